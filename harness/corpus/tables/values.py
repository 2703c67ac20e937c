"""Reads numbers and classes from a column of text, and refuses to guess where it could be wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...base.errors import UserError
from .cells import Labelled, named, shown

SPREADSHEET_ERRORS = ("#null!", "#value!", "#div/0!", "#ref!", "#name?", "#num!")
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "\\n", ".", *SPREADSHEET_ERRORS})
LONGEST_NUMBER = 400
# Its square must be a number too.
LARGEST = 1e150
_WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
_CODE = re.compile(r"-?(9*[7-9]|9+[0-9]|6{2,}|7{2,}|8{2,})")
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


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def without_codes(cells: pd.DataFrame, codes: Sequence[str]) -> pd.DataFrame:
    """With each cell that the user declares missing left empty. `-99` also stands for `-99.0`."""
    known = {_label(code).casefold() for code in codes}
    if not known:
        return cells
    rows = [["" if _label(cell).casefold() in known else cell for cell in row] for row in cells.to_numpy()]
    return pd.DataFrame(rows, cells.index, cells.columns, dtype=object)


def _fits(cell: str, decimal: str) -> bool:
    return len(cell) < LONGEST_NUMBER and bool(_NUMBERS[decimal].fullmatch(cell.replace("\u2212", "-")))


def mostly_numbers(cells: Iterable[str]) -> bool:
    """A stray word among scores is a typo, not a reason to treat each score as a class."""
    fitting = [_fits(cell, ".") or _fits(cell, ",") for cell in cells if not is_missing(cell)]
    return not fitting or 2 * sum(fitting) > len(fitting)


class _NoNumber(Exception):
    """Carries the cell, and why."""


def _parsed(cells: Sequence[str], decimal: str | None) -> list[float]:
    counts = Counter(cell for cell in cells if not is_missing(cell))
    misfits = {mark: [cell for cell in counts if not _fits(cell, mark)] for mark in ([decimal] if decimal else ".,")}
    mark = min(misfits, key=lambda mark: sum(counts[cell] for cell in misfits[mark]))
    if misfits[mark]:
        raise _NoNumber(
            misfits[mark][0],
            "is not a number like the others. Correct it, leave it empty, or declare it with --missing.",
        )
    if not decimal and not any(misfits.values()) and (doubtful := next((cell for cell in counts if "," in cell), None)):
        raise _NoNumber(doubtful, "may have a decimal comma or a thousands separator. Pass --decimal , or --decimal .")
    grouping = re.compile(rf"[{',' if mark == '.' else '.'}]|{_GROUPING}")
    parsed = {cell: float(grouping.sub("", cell).replace(",", ".").replace("\u2212", "-")) for cell in counts}
    if huge := next((cell for cell, number in parsed.items() if abs(number) > LARGEST), None):
        raise _NoNumber(huge, "is too large. Correct it.")
    return [parsed.get(cell, np.nan) for cell in cells]


def numbers(cells: pd.Series, table: str, decimal: str | None) -> pd.Series:
    """`cells` is indexed by row number and named after its column. Missing values become NaN."""
    try:
        return pd.Series(_parsed(cells.tolist(), decimal), cells.index, float, cells.name)
    except _NoNumber as fault:
        cell, why = fault.args
        raise UserError(
            f"{table}, row {first_row(cells == cell)}, column {cells.name!r}: {shown(cell)} {why}"
        ) from None


def _label(cell: str) -> str:
    return _WHOLE.sub(r"\1", cell)


def same_label(first: str, second: str) -> bool:
    return _label(first).casefold() == _label(second).casefold()


def labels(cells: pd.Series) -> pd.Series:
    """Classes as text, with `2.0` the same class as `2`. Missing values become None."""
    return pd.Series(
        [None if is_missing(cell) else _label(named(cell)) for cell in cells], cells.index, object, cells.name
    )


def covariate(cells: Sequence[str], decimal: str | None) -> NDArray[Any]:
    """Floats, or else categories. Those that differ only in case are one, under its commonest spelling."""
    given = [cell for cell in cells if not is_missing(cell)]
    if not given or not all(isinstance(cell, Labelled) for cell in given):
        with suppress(_NoNumber):
            return np.array(_parsed(cells, decimal))
    names = {cell: _label(named(cell)) for cell in given}
    counts = Counter(names[cell] for cell in given)
    spellings = {name.casefold(): name for name in sorted(counts, key=lambda name: (counts[name], name))}
    return np.array([spellings[names[cell].casefold()] if cell in names else None for cell in cells], object)


def likely_codes(scores: NDArray[Any]) -> list[float]:
    """Such as -99 or 999, where they lie further from the other scores than those do from one another."""
    values = np.unique(scores[~np.isnan(scores)])
    coded = np.array([bool(_CODE.fullmatch(f"{value:.10g}")) for value in values], bool)
    if (~coded).sum() < 2:
        return []
    low, high, found = values[~coded].min(), values[~coded].max(), []
    for value in sorted(values[coded], key=abs):
        if value >= 2 * high - low or value <= 2 * low - high or value < 0 <= low:
            found.append(float(value))
        else:
            low, high = min(low, value), max(high, value)
    return found
