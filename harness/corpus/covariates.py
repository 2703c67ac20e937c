"""Covariates that serve as controls: checked, and turned into columns of numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.units import Units
from ..base.errors import UserError
from .tables import values
from .tables.cells import as_text

MAX_LEVELS = 50

Array = NDArray[Any]
Levels = dict[str, list[str] | None]
"""Each control's categories. A number has none."""


def check_controls(units: Units, names: Sequence[str]) -> None:
    for name in names:
        column = units.covariate(name)
        if column.dtype == float:
            continue
        if values.mostly_numbers(column.dropna()):
            _name_the_misfit(column, units)
        if column.nunique() > MAX_LEVELS:
            raise UserError(f"The control {name!r} has {column.nunique()} categories; the limit is {MAX_LEVELS}.")


def _name_the_misfit(column: pd.Series, units: Units) -> None:
    values.numbers(column.fillna("").set_axis([f"of {who!r}" for who in units.ids]), "The covariates", None)


def levels_of(units: Units, names: Sequence[str]) -> Levels:
    columns = {name: units.covariate(name) for name in names}
    return {name: None if own.dtype == float else sorted(set(own)) for name, own in columns.items()}


def _categories(column: pd.Series, levels: list[str]) -> Array:
    """`[unit, level]`. In another file, case may differ, and categories that are all numbers were read as such."""
    given = column.map(as_text, na_action="ignore").fillna("").map(str).map(str.casefold).to_numpy(object)
    return np.asarray(given[:, None] == np.array([level.casefold() for level in levels], object))


def in_unknown_category(units: Units, levels: Levels) -> Array:
    unknown = np.zeros(len(units), bool)
    for name, own in levels.items():
        column = units.covariate(name)
        if own is not None:
            unknown |= ~_categories(column, own).any(axis=1)
        elif column.dtype != float:
            _name_the_misfit(column, units)
            raise UserError(f"The control {name!r} was a number in training, and here it is categories.")
    return unknown


def design_matrix(units: Units, levels: Levels) -> Array:
    columns = {name: units.covariate(name) for name in levels}
    return np.column_stack(
        [
            columns[name].to_numpy(float) if own is None else _categories(columns[name], own)
            for name, own in levels.items()
        ]
    ).astype(float)
