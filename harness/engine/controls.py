"""Covariates fitted without penalty on a fold's training people, so that the head learns only the rest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.methods import Model
from ..api.units import Units
from ..base.errors import UserError
from ..corpus.tables import values

MAX_LEVELS = 50


def check_controls(units: Units, names: Sequence[str]) -> None:
    for name in names:
        column = units.covariate(name)
        if column.dtype == float:
            continue
        if values.mostly_numbers(column.dropna()):
            values.numbers(column.fillna("").set_axis([f"of {name!r}" for name in units.ids]), "The covariates", None)
        if column.nunique() > MAX_LEVELS:
            raise UserError(f"The control {name!r} has {column.nunique()} categories; the limit is {MAX_LEVELS}.")


class Controls(Model):
    def __init__(self, names: Sequence[str], units: Units, y: NDArray[Any]) -> None:
        self._names = names
        design = self._design(units)
        self._means, self._scales = design.mean(), design.std(ddof=0).replace(0, 1)
        self._intercept = y.mean()
        self._slopes = np.linalg.lstsq(self._standardised(design), y - self._intercept, rcond=None)[0]

    def predict(self, units: Units) -> NDArray[Any]:
        return np.asarray(self._intercept + self._standardised(self._design(units)) @ self._slopes)

    def _design(self, units: Units) -> pd.DataFrame:
        return pd.get_dummies(pd.DataFrame({name: units.covariate(name) for name in self._names}), dtype=float)

    def _standardised(self, design: pd.DataFrame) -> NDArray[Any]:
        return ((design.reindex(columns=self._means.index, fill_value=0) - self._means) / self._scales).to_numpy()
