"""Checks the covariates that serve as controls, and turns them into columns of numbers for a regression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..api.units import Units
from ..base.errors import UserError
from .tables import values
from .tables.cells import as_text

MAX_LEVELS = 50

Levels = dict[str, list[str] | None]
"""The categories of each control, by its name. A numeric control has None."""


def check_controls(units: Units, names: Sequence[str]) -> None:
    """Refuse a control that has too many categories, or that is numeric but for a few mistyped cells."""
    for name in names:
        column = units.covariate(name)
        if column.dtype != float and values.mostly_numbers(column.dropna()):
            _refuse_non_numbers(column, units)
        if column.dtype != float and column.nunique() > MAX_LEVELS:
            raise UserError(f"The control {name!r} has {column.nunique()} categories; the limit is {MAX_LEVELS}.")


def levels_of(units: Units, names: Sequence[str]) -> Levels:
    """Return the sorted categories that each named control has among these units."""
    columns = {name: units.covariate(name) for name in names}
    return {name: None if column.dtype == float else sorted(set(column)) for name, column in columns.items()}


def in_unknown_category(units: Units, levels: Levels) -> np.ndarray:
    """Flag each unit that has a category outside `levels`, which are those that a model was trained on."""
    unknown = np.zeros(len(units), bool)
    for name, categories in levels.items():
        column = units.covariate(name)
        if categories is not None:
            unknown |= ~_one_hot(column, categories).any(axis=1)
        elif column.dtype != float:
            _refuse_non_numbers(column, units)
            raise UserError(f"The control {name!r} was a number in training, and here it is categories.")
    return unknown


def design_matrix(units: Units, levels: Levels) -> np.ndarray:
    """Return a row for each unit, with a column for each numeric control and a 0/1 column for each category."""
    blocks = [
        units.covariate(name).to_numpy(float) if categories is None else _one_hot(units.covariate(name), categories)
        for name, categories in levels.items()
    ]
    return np.column_stack(blocks).astype(float)


def _refuse_non_numbers(column: pd.Series, units: Units) -> None:
    """Raise an error that names the first cell which is not a number, and whose it is, if there is such a cell."""
    row_names = [f"of {unit!r}" for unit in units.ids]
    values.numbers(column.fillna("").set_axis(row_names), "The covariates", None)


def _one_hot(column: pd.Series, categories: list[str]) -> np.ndarray:
    """Return whether each unit is in each category, as `[unit, category]`.

    Cells are compared as text in any case. The column may come from another file than the categories did, where
    case may differ, and where categories that are all numbers were read as floats.
    """
    folded = np.array([as_text(cell).casefold() for cell in column.to_numpy(object, na_value="")], object)
    return np.asarray(folded[:, None] == np.array([category.casefold() for category in categories], object))
