"""Tells the whole rows of delimited text from those that a line break has cut, or that stray quotes have swallowed."""

import re
from collections.abc import Sequence
from statistics import median_high

from .cells import may_be_writing
from .values import is_missing, is_number, mostly_numbers

# A quoted cell may hold rows of the table if more than this share of its lines look like rows.
ROW_LIKE_SHARE = 2 / 3
# The first column holds codes if at least this share of the first rows start with one.
CODE_SHARE = 0.9


class RowPattern:
    """What the rows of one table look like, judged by its first rows.

    Attributes:
        width: The number of cells up to the header's last name.
        starts_with_codes: Whether the first column holds ids of one word with a digit, such as "p07".
    """

    def __init__(self, width: int, first_rows: Sequence[Sequence[str]], *, ids_come_first: bool) -> None:
        """`first_rows` are the first rows of data, and may include broken ones."""
        filled = [row for row in first_rows if any(row)]
        self.width = width
        # Some programs leave out the empty cells at the end of a row, so whole rows may all be shorter than the header.
        self._usual_length = min(width, median_high([len(row) for row in filled] or [width]))
        self._shortest = min(map(len, filled), default=width)
        codes = sum(_traits(row[0]) <= {"letters"} for row in filled)
        self.starts_with_codes = ids_come_first and codes >= CODE_SHARE * len(filled)
        # The very first row starts as a row should. Unless it starts with writing, those that do are suspect.
        whole = filled[:1] + [row for row in filled[1:] if len(row) >= self._usual_length]
        if whole and not may_be_writing(whole[0][0]):
            whole = [
                row for row in whole if not may_be_writing(row[0]) or (len(row) >= width and not self.starts_with_codes)
            ]
        self._first_traits = {trait for row in whole for trait in _traits(row[0])}
        columns = ([row[at] for row in whole if at < len(row) and not is_missing(row[at])] for at in range(width))
        self._holds_numbers = {at: mostly_numbers(cells) for at, cells in enumerate(columns) if cells}

    def is_cut(self, row: Sequence[str], previous_length: int) -> bool:
        """Return whether a row that is not blank is a piece of one, and does not just lack its empty last cells."""
        if len(row) >= self.width and previous_length >= self.width:
            return self.starts_with_codes and may_be_writing(row[0]) and "no digit" in _traits(row[0])
        if len(row) < self.width and not self._starts_like_a_row(row):
            return True
        # A word on its own could be a name or the end of a text. Only a code is surely an id.
        if len(row) == 1:
            return bool(self._first_traits & {"no digit", "writing"})
        # The two pieces of a row have one cell more than it, and the second has its cells under the wrong names.
        completes_previous = previous_length + len(row) - 1 in (self.width, self._usual_length) and previous_length > 1
        return (completes_previous and not self._has_numbers_in_place(row)) or (
            may_be_writing(row[0]) and "writing" not in self._first_traits
        )

    def rows_among(self, lines: Sequence[Sequence[str]]) -> list[Sequence[str]]:
        """Return the lines of a quoted cell that look like rows, or none if too few of them do."""
        rows = [cells for cells in lines if len(cells) >= max(2, self._shortest) and self._starts_like_a_row(cells)]
        return rows if len(rows) > max(1, ROW_LIKE_SHARE * len(lines)) else []

    def _starts_like_a_row(self, row: Sequence[str]) -> bool:
        return _traits(row[0]) <= self._first_traits

    def _has_numbers_in_place(self, row: Sequence[str]) -> bool:
        """Return whether a row has numbers where the table has them, and nowhere else."""
        given = ((at, cell) for at, cell in enumerate(map(str.strip, row)) if not is_missing(cell))
        return all(self._holds_numbers.get(at) in (None, is_number(cell)) for at, cell in given)


def shared_number_patterns(rows: Sequence[Sequence[str]]) -> list[str]:
    """List the patterns, such as "p0" for "p17", of the columns that have numbers of one pattern in all these rows."""
    columns = ({re.sub(r"\d+([.:/-]\d+)*", "0", cell) for cell in column} for column in zip(*rows, strict=False))
    return [pattern for patterns in columns if len(patterns) == 1 for pattern in patterns if "0" in pattern]


def _traits(cell: str) -> set[str]:
    """Name the ways in which a cell is more like a piece of a text than like a number."""
    cell = cell.strip()
    traits = {
        "letters": any(map(str.isalpha, cell)),
        "no digit": not any(map(str.isdigit, cell)),
        "spaces": " " in cell,
        "writing": may_be_writing(cell),
    }
    return {name for name, present in traits.items() if present}
