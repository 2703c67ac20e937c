"""People or posts as a plugin sees them: lazy, and without their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .contracts import Encoder
from .corpus.dataset import Dataset, find_covariates
from .corpus.texts import TextSpool
from .encoding import Features


@dataclass(frozen=True, eq=False, repr=False)
class Units:
    _table: pd.DataFrame
    _covariates: pd.DataFrame
    _texts: TextSpool
    _features: Features | None

    def __len__(self) -> int:
        return len(self._table)

    @property
    def ids(self) -> NDArray[Any]:
        return self._table["id"].to_numpy(object)

    @property
    def authors(self) -> NDArray[Any]:
        return self._table["author"].to_numpy(object)

    @property
    def sources(self) -> NDArray[Any] | None:
        """Who gave each label, such as `expert` or `crowd`."""
        return self._table["source"].to_numpy(object) if "source" in self._table else None

    @property
    def words(self) -> NDArray[Any]:
        return np.asarray(self._texts.words[self._spool_rows])

    @property
    def encoder(self) -> Encoder[Any]:
        return self._encoded.backend.encoder

    def covariate(self, name: str) -> pd.Series:
        """Floats or text, with missing values."""
        return self._covariates[find_covariates(self._covariates, (name,))[0]].reset_index(drop=True)

    def texts(self) -> Iterator[list[str]]:
        """Streams each unit's messages."""
        return (self._texts[row] for row in self._spool_rows)

    def features(self, layers: Sequence[int]) -> NDArray[np.float32]:
        """`[unit, layer, width]`, encoded when first asked for."""
        return self._encoded.read(self._spool_rows, layers)

    def take(self, rows: NDArray[Any]) -> Self:
        return replace(self, _table=self._table.iloc[rows], _covariates=self._covariates.iloc[rows])

    @property
    def _spool_rows(self) -> NDArray[Any]:
        return self._table["spool_row"].to_numpy()

    @property
    def _encoded(self) -> Features:
        if self._features is None:
            raise RuntimeError("This run has no encoder: put `encoder` among the needs on the head's card.")
        return self._features


def units_of(dataset: Dataset, features: Features | None) -> Units:
    return Units(dataset.table, dataset.covariates, dataset.texts, features)
