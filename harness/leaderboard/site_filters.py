"""The choices by which a visitor to the site narrows a ranked table: a limit on size, and a kind of method."""

from collections.abc import Sequence
from typing import NamedTuple

from .columns import size_text
from .table import SMALL_COST, TableRow

PARAMETER_LIMITS = (50 * 10**6, 150 * 10**6, 500 * 10**6, 2 * 10**9, 10 * 10**9)


class FilterChoice(NamedTuple):
    """One option of a filter's menu."""

    key: str
    """The word that stands for the choice in the page's address."""
    text: str
    rows: list[int]
    """The indices of the rows that it keeps."""


def size_choices(rows: Sequence[TableRow]) -> list[FilterChoice]:
    """Offer the small methods, and each limit on parameters that keeps other rows than the limit before it.

    A row whose size is not known is within no limit.
    """
    small = [index for index, row in enumerate(rows) if row.is_small]
    # A method that runs no model has no parameters to count.
    sizes = [0 if row.cost == 0 else row.method.parameters for row in rows]
    choices = [FilterChoice("small", f"small: a cost of at most {size_text(SMALL_COST)}", small)]
    kept_before: list[int] = []
    for limit in PARAMETER_LIMITS:
        kept = [index for index, size in enumerate(sizes) if size is not None and size <= limit]
        if kept != kept_before:
            choices.append(FilterChoice(size_text(limit), f"at most {size_text(limit)} parameters", kept))
        kept_before = kept
    return _that_narrow(choices, rows)


def kind_choices(rows: Sequence[TableRow]) -> list[FilterChoice]:
    """Offer each kind of method that the rows' heads declare."""
    kinds = sorted({row.category for row in rows} - {""})
    choices = [
        FilterChoice(kind, kind, [index for index, row in enumerate(rows) if row.category == kind]) for kind in kinds
    ]
    return _that_narrow(choices, rows)


def _that_narrow(choices: Sequence[FilterChoice], rows: Sequence[TableRow]) -> list[FilterChoice]:
    """Leave out the choices that would keep every row, or none."""
    return [choice for choice in choices if 0 < len(choice.rows) < len(rows)]
