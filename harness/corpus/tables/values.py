"""Reads numbers and classes from a column of text, and refuses to guess where it could be wrong."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import UserError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "\\n", "."})
_GROUPING = r"[ '\u00a0\u202f\u2019]"
_NUMBERS = {
    decimal: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}(({group}|{_GROUPING})\d{{3}})+)({mark}\d*)?|{mark}\d+)([eE][+-]?\d+)?"
    )
    for decimal, mark, group in ((".", r"\.", ","), (",", ",", r"\."))
}


def first_row(flags: pd.Series) -> Any:
    """The label of the first row that is flagged."""
    return flags.idxmax()


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.map(str.casefold).isin(MISSING)


def _fits(cells: pd.Series, decimal: str) -> pd.Series:
    return cells.map(lambda cell: bool(_NUMBERS[decimal].fullmatch(cell.replace("\u2212", "-")))).astype(bool)


def mostly_numbers(cells: pd.Series) -> bool:
    """A stray word among scores is a typo, not a reason to treat each score as a class."""
    given = cells[~is_missing(cells)]
    return given.empty or bool((_fits(given, ".") | _fits(given, ",")).mean() > 0.5)


def numbers(cells: pd.Series, table: str, decimal: str | None) -> pd.Series:
    """`cells` is indexed by row number and named after its column. Missing values become NaN."""
    given = cells[~is_missing(cells)]
    fitting = {mark: _fits(given, mark) for mark in ([decimal] if decimal else [".", ","])}
    mark = max(fitting, key=lambda mark: fitting[mark].sum())

    def refuse(bad: pd.Series, why: str) -> None:
        if bad.any():
            row = first_row(bad)
            raise UserError(f"{table}, row {row}, column {cells.name!r}: {given[row][:40]!r} {why}")

    refuse(~fitting[mark], "is not a number like the others. Correct it, or leave it empty.")
    if not decimal and fitting[","].all() and fitting["."].all():
        refuse(
            given.str.contains(",").astype(bool),
            "may have a decimal comma or a thousands separator. Pass --decimal , or --decimal .",
        )
    grouping = re.compile(rf"[{',' if mark == '.' else '.'}]|{_GROUPING}")
    parsed = given.map(lambda cell: float(grouping.sub("", cell).replace(",", ".").replace("\u2212", "-")))
    refuse(parsed.isin([np.inf, -np.inf]), "is too large. Correct it.")
    return parsed.reindex(cells.index).astype(float)


def labels(cells: pd.Series) -> pd.Series:
    """Classes as text, with `2.0` the same class as `2`. Missing values become None."""
    return (
        cells.map(lambda cell: re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)).astype(object).where(~is_missing(cells), None)
    )
