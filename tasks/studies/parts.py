"""Gives a run's tables and figures the numbers that they have in a paper."""

from collections.abc import Iterable
from typing import TypeVar

from harness import Figure, Table

PartT = TypeVar("PartT", Table, Figure)


def numbered(parts: Iterable[PartT], name: str, label: str, title_suffix: str = "") -> list[PartT]:
    """Return a list of the part called `name`, or an empty list if there is no such part.

    The part is a copy, whose name and title start with `label`, such as "Table 2".
    """
    prefix = label.lower().replace(" ", "")
    return [
        part.model_copy(update={"name": f"{prefix}_{name}", "title": f"{label}. {part.title}{title_suffix}"})
        for part in parts
        if part.name == name
    ]
