"""People or posts as a plugin sees them: lazy, and without their labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..base.errors import UserError, list_names
from ..base.names import column_key
from .encoders import Encoder


class Texts(Protocol):
    """A corpus's messages, by row."""

    words: NDArray[Any]

    def __getitem__(self, row: int) -> list[str]: ...


class Vectors(Protocol):
    """The features of those rows."""

    @property
    def encoder(self) -> Encoder[Any]: ...

    def read(self, rows: NDArray[Any], layers: Sequence[int]) -> NDArray[np.float32]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Units:
    _table: pd.DataFrame
    _covariates: pd.DataFrame
    _texts: Texts
    _features: Vectors | None

    def __len__(self) -> int:
        return len(self._table)

    @property
    def ids(self) -> NDArray[Any]:
        return self._table["id"].to_numpy(object, copy=True)

    @property
    def authors(self) -> NDArray[Any]:
        return self._table["author"].to_numpy(object, copy=True)

    @property
    def sources(self) -> NDArray[Any] | None:
        """Who gave each label, such as `expert` or `crowd`."""
        return self._table["source"].to_numpy(object, copy=True) if "source" in self._table else None

    @property
    def words(self) -> NDArray[Any]:
        return np.asarray(self._texts.words[self._spool_rows])

    @property
    def encoder(self) -> Encoder[Any]:
        return self._encoded.encoder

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
    def _encoded(self) -> Vectors:
        if self._features is None:
            raise RuntimeError("This run has no encoder: put `encoder` among the needs on the head's card.")
        return self._features


def find_covariates(covariates: pd.DataFrame, names: tuple[str, ...]) -> list[str]:
    known = {column_key(column): column for column in covariates.columns}
    for name in names:
        if column_key(name) not in known:
            raise UserError(
                f"The corpus has no covariate {name!r} with one value a unit. "
                f"It has: {list_names(covariates) or 'none'}."
            )
    return [known[column_key(name)] for name in names]
