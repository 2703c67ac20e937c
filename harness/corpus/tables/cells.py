"""Turns any cell of a table into text. Some subclasses of `str` keep what the text alone would lose."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...api.tokens import count_words

# Spreadsheets keep 15 digits, and floats hardly more, so a whole number from here on may have been rounded.
EXACT_INTEGERS = 1e15
# Error messages quote a cell only within both of these limits.
MAX_QUOTED_CHARACTERS = 40
MAX_QUOTED_WORDS = 2


class Labelled(str):
    """A number from SPSS, Stata or R that has a value label, such as "1" with the label "low"."""

    label: str


class OrderedLevel(str):
    """A level of an ordered factor from R, or of an ordered pandas Categorical."""

    levels: tuple[str, ...]
    """All the levels of its column, from the lowest to the highest."""


class NestedCell(str):
    """A cell that holds a list or an object, as those of JSON and Parquet may."""

    texts: list[str] | None
    """Its items, if it is a list of strings. Otherwise None."""


def as_text(cell: Any) -> str:
    """Return a cell as stripped, normalised text. A missing value becomes "", and 3.0 becomes "3"."""
    if isinstance(cell, str):
        # Nearly all of millions of cells are plain strings, which the first test settles more quickly than the second.
        is_plain = type(cell) is str or not isinstance(cell, Labelled | OrderedLevel)
        return unicodedata.normalize("NFC", cell.strip()) if is_plain else cell
    if isinstance(cell, list | tuple | Mapping | np.ndarray):
        items = [cell] if isinstance(cell, Mapping) else [item for item in cell if item is not None]
        nested = NestedCell(items or "")
        nested.texts = list(map(as_text, items)) if all(isinstance(item, str) for item in items) else None
        return nested
    # Only NaN and its kin differ from themselves.
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return as_text(cell.decode())
    if isinstance(cell, float) and cell.is_integer():
        # The exponent lets a rounded id be recognised and refused.
        return str(int(cell)) if abs(cell) < EXACT_INTEGERS else f"{cell:E}"
    return str(cell)


def with_labels(cells: Any, labels: Mapping[Any, Any]) -> list[Any]:
    """Replace each cell whose value is a key of `labels` with a `Labelled` one."""
    labelled = {value: Labelled(as_text(value)) for value in labels}
    for value, cell in labelled.items():
        cell.label = as_text(labels[value])
    return [labelled.get(cell, cell) for cell in cells]


def ordered_levels(names: Iterable[Any]) -> list[OrderedLevel | None]:
    """Return the levels of an ordered factor, given from the lowest to the highest. A missing one stays None."""
    levels = [None if name is None else OrderedLevel(as_text(name)) for name in names]
    order = tuple(str(level) for level in levels if level)
    for level in levels:
        if level is not None:
            level.levels = order
    return levels


def label_of(cell: str) -> str:
    """Return a cell's value label if it has one, or else the cell."""
    return cell.label if isinstance(cell, Labelled) else cell


def may_be_writing(cell: str) -> bool:
    """Return whether a cell is long enough to be what someone wrote, and so must not be shown."""
    return len(cell) > MAX_QUOTED_CHARACTERS or count_words(cell) > MAX_QUOTED_WORDS


def shown(cell: object) -> str:
    """Quote a cell for an error message. A long one may be someone's private text, so only its length is given."""
    text = as_text(cell)
    return f"a text of {len(text):,} characters" if may_be_writing(text) else repr(str(text))
