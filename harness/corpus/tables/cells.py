"""A cell as text. A few know more than their text says."""

import unicodedata
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from ...api.tokens import count_words

# A float cannot tell whole numbers apart beyond this, and spreadsheets keep 15 digits.
EXACT_INTEGERS = 1e15
LONGEST_SHOWN = 40


class Labelled(str):
    """A number of SPSS, Stata or R, with the name that it has as a class or a category."""

    label: str

    @classmethod
    def each(cls, cells: Any, labels: Mapping[Any, Any]) -> list[Any]:
        named = {value: cls(as_text(value)) for value in labels}
        for value, cell in named.items():
            cell.label = as_text(labels[value])
        return [named.get(cell, cell) for cell in cells]


class Several(str):
    """A list or an object."""

    texts: list[str] | None
    """None unless it is a list of strings."""

    @classmethod
    def of(cls, cell: Any) -> Self:
        items = [cell] if isinstance(cell, Mapping) else [item for item in cell if item is not None]
        several = cls(items or "")
        several.texts = list(map(as_text, items)) if all(isinstance(item, str) for item in items) else None
        return several


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell if isinstance(cell, Labelled) else unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, list | tuple | Mapping | np.ndarray):
        return Several.of(cell)
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return as_text(cell.decode())
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < EXACT_INTEGERS else f"{cell:E}"
    return str(cell)


def named(cell: str) -> str:
    return getattr(cell, "label", cell)


def may_be_writing(cell: str) -> bool:
    return len(cell) > LONGEST_SHOWN or count_words(cell) > 2


def shown(cell: object) -> str:
    """For an error. A cell in the wrong column may be what someone wrote."""
    text = as_text(cell)
    return f"a text of {len(text):,} characters" if may_be_writing(text) else repr(str(text))
