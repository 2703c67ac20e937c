"""Tells the whole rows of delimited text from those that a line break has cut, or that stray quotes have swallowed."""

import re
from collections import Counter
from collections.abc import Sequence
from statistics import median_high

from .cells import may_be_writing
from .values import is_missing, is_number, mostly_numbers

# A quoted cell holds rows of the table if more than this share of its lines look like rows.
ROW_LIKE_SHARE = 2 / 3
# What no more than this share of a column's cells have is unusual there, and may come from broken rows.
RARE_SHARE = 0.1


class RowPattern:
    """What the rows of one table look like, judged by its first rows.

    Attributes:
        width: The number of cells up to the header's last name.
    """

    def __init__(self, width: int, first_rows: Sequence[Sequence[str]], id_position: int) -> None:
        """`first_rows` are the first rows of data, and may include broken ones."""
        filled = [row for row in first_rows if any(row)]
        self.width, self._id_position = width, id_position
        # Some programs leave out the empty cells at the end of a row, so whole rows may all be shorter than the header.
        self._usual_length = min(width, median_high([len(row) for row in filled] or [width]))
        self._shortest = min(map(len, filled), default=width)
        whole = filled[:1] + [row for row in filled[1:] if len(row) >= self._usual_length]
        # Short rows that start with writing are suspect, unless most rows start so.
        if 2 * sum(may_be_writing(row[0]) for row in filled) <= len(filled):
            whole = [row for row in whole if len(row) >= width or not may_be_writing(row[0])]
        columns = [[row[at] for row in whole if at < len(row) and not is_missing(row[at])] for at in range(width)]
        self._holds_numbers = {at: mostly_numbers(cells) for at, cells in enumerate(columns) if cells}
        self._usual_traits = {at: _usual_traits(columns[at]) for at in (0, id_position) if at in self._holds_numbers}

    def is_cut(self, row: Sequence[str], previous_length: int, *, spaced: bool) -> bool:
        """Return whether a row that is not blank is a piece of one, and does not just lack its empty last cells.

        Args:
            row: The row's cells.
            previous_length: The number of cells in the row above.
            spaced: Whether a space follows the first separator, as it does in writing.
        """
        # A word on its own could be a name or the end of a text. Only a code is surely an id.
        if len(row) == 1:
            return self.width > 1 and bool(self._odd_traits(row, 0) or _traits(row[0]) & {"no digit", "writing"})
        # Any other piece goes on with a text in which the row above ends.
        if previous_length == 1 or self._holds_numbers.get(min(previous_length, self.width) - 1):
            return False
        odd = self._odd_traits(row, 0)
        if (spaced and odd) or (max(len(row), previous_length) < self.width and odd >= {"spaces", "writing"}):
            return True
        joined = previous_length + len(row) - 1
        completes_previous = joined == self.width or (joined < self.width and previous_length < self._usual_length)
        return (
            completes_previous
            and self._has_numbers_in_place(row[1:], previous_length)
            and (bool(odd) or not self._has_numbers_in_place(row))
        )

    def are_rows(self, lines: Sequence[Sequence[str]], *, padded: bool) -> bool:
        """Return whether most lines of a quoted cell have the table's width, its kind of id and its numbers.

        Args:
            lines: The cells that each line would have as a row.
            padded: Whether the table has a space after its separators. If not, such a space is a sign of writing.
        """
        rows = sum(
            len(cells) >= self._shortest
            and any(map(str.strip, cells[1:]))
            and not any(map(str.strip, cells[self.width :]))
            and not (self._odd_traits(cells, 0) or self._odd_traits(cells, self._id_position))
            and self._has_numbers_in_place(cells)
            and (padded or not self._has_punctuation_for_separator(cells))
            for cells in lines
        )
        return rows > max(1, ROW_LIKE_SHARE * len(lines))

    def _has_punctuation_for_separator(self, cells: Sequence[str]) -> bool:
        """Return whether a line's first separator is that of "well, no" or of "1,200 a month"."""
        splits_a_number = cells[0][-1:].isdigit() and re.match(r"\d{3}\b", cells[1]) and not self._holds_numbers.get(1)
        return cells[1].startswith(" ") or bool(splits_a_number and self._id_position != 1)

    def _odd_traits(self, row: Sequence[str], position: int) -> set[str]:
        """Name the ways in which a row's cell is unlike those of its column."""
        if position >= len(row) or position not in self._usual_traits:
            return set()
        return _traits(row[position]) - self._usual_traits[position]

    def _has_numbers_in_place(self, cells: Sequence[str], start: int = 0) -> bool:
        """Return whether cells, put from this column on, have numbers where the table has them and nowhere else."""
        given = ((at, cell) for at, cell in enumerate(map(str.strip, cells), start) if not is_missing(cell))
        return all(self._holds_numbers.get(at) in (None, is_number(cell)) for at, cell in given)


def _usual_traits(cells: Sequence[str]) -> set[str]:
    counts = Counter(trait for cell in cells for trait in _traits(cell))
    return {trait for trait, count in counts.items() if count > RARE_SHARE * len(cells)}


def _traits(cell: str) -> set[str]:
    """Name the traits that tell numbers, codes, names and writing apart."""
    cell = cell.strip()
    traits = {
        "no digit": not any(map(str.isdigit, cell)),
        "spaces": " " in cell,
        "writing": may_be_writing(cell),
    }
    kind = "letters" if any(map(str.isalpha, cell)) else "no letter"
    return {kind, *(name for name, present in traits.items() if present)}
