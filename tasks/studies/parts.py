"""Takes tables and figures from runs, under a paper's numbers."""

from collections.abc import Iterable
from typing import TypeVar

from harness import Figure, Table

PartT = TypeVar("PartT", Table, Figure)


def renamed(parts: Iterable[PartT], name: str, label: str) -> list[PartT]:
    """The part called `name`, if the run has it, with `label` before its title."""
    prefix = label.lower().replace(" ", "")
    return [
        part.model_copy(update={"name": f"{prefix}_{name}", "title": f"{label}. {part.title}"})
        for part in parts
        if part.name == name
    ]
