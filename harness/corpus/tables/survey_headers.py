"""Recognises the further header rows, such as the questions' wordings, that survey tools put above the first person."""

import re
from collections.abc import Sequence

from ...api.tokens import count_words
from ...base.names import column_key
from .cells import may_be_writing
from .values import is_missing, is_number, mostly_numbers

# Qualtrics ends its header with a row of cells that start like this, at most two rows below the names.
IMPORT_ID = '{"ImportId"'
MOST_HEADER_ROWS = 2
# These are the normalised labels that Qualtrics and SurveyMonkey write in the second row, under any name.
TOOL_LABELS = frozenset({"responseid", "openendedresponse"})
# Qualtrics repeats these names in the second row, with spaces.
REPEATED_LABELS = frozenset({"startdate", "enddate", "recordeddate"})
# SurveyMonkey leaves the second row blank under these names.
BLANK_BELOW = frozenset({"respondentid", "collectorid"})
# These words name a column of ids, as in "Participant number", and are in nobody's name.
ID_LABEL = re.compile(r"\bID\b|\b(?i:id|identifier|code|number)$")
# A person may have such a remark in place of a number, as in "not answered", "prefer not to say" or "over 65".
REMARK = re.compile(r"(?i)^(no|not|none|prefer|rather|did|do|don.t|refused?|declined?|skipped|over|under|about)\b")


def count_header_rows(header: Sequence[str], rows: Sequence[Sequence[str]], id_position: int) -> int:
    """Count the rows at the top of a table that are part of its header.

    Args:
        header: The names of the columns.
        rows: The first rows below those names, each as wide as the header.
        id_position: The position of the column that should hold ids. It holds texts in a table that has no ids.
    """
    for count, row in enumerate(rows[:MOST_HEADER_ROWS], 1):
        if any(cell.startswith(IMPORT_ID) for cell in row):
            return count
    if not rows or starts_with_an_id(header[id_position], [row[id_position] for row in rows]):
        return 0
    return int(_has_tool_labels(header, rows[0]) or _has_labels_over_numbers(header, rows, id_position))


def starts_with_an_id(name: str, cells: Sequence[str]) -> bool:
    """Return whether the first cell of a column of ids looks like those below it, and so is surely a person's."""
    first, *below = cells
    return (
        _are_ids(below)
        and not below[0].startswith(IMPORT_ID)
        and bool(first)
        and column_key(first) not in (column_key(name), *TOOL_LABELS)
        and _shape(first) in map(_shape, below)
    )


def _are_ids(cells: Sequence[str]) -> bool:
    return any(cells) and not any(map(may_be_writing, cells))


def _shape(cell: str) -> tuple[bool, bool]:
    """Return whether a cell has a digit, and whether it has several words."""
    return any(map(str.isdigit, cell)), count_words(cell) > 1


def _has_tool_labels(header: Sequence[str], row: Sequence[str]) -> bool:
    """Return whether a row has a sign that only Qualtrics or SurveyMonkey would write."""
    pairs = list(zip(map(column_key, header), map(column_key, row), strict=True))
    if any(cell in TOOL_LABELS or (cell == name and cell in REPEATED_LABELS) for name, cell in pairs):
        return True
    return any(row) and {name for name, cell in pairs if not cell} >= BLANK_BELOW


def _has_labels_over_numbers(header: Sequence[str], rows: Sequence[Sequence[str]], id_position: int) -> bool:
    """Return whether the first row has text in every column that otherwise holds numbers, and is nobody's."""
    first, *below = rows
    columns = [[row[position] for row in below if not is_missing(row[position])] for position in range(len(header))]
    numeric = {position for position, cells in enumerate(columns) if cells and mostly_numbers(cells)}
    has_ids, id_cell = _are_ids(columns[id_position]), first[id_position]
    if not id_cell:
        numeric.discard(id_position)
    if not numeric or any(is_missing(first[position]) or is_number(first[position]) for position in numeric):
        return False
    # A cell that someone else has too, such as a class, is an answer.
    if any(cell in cells for cell, cells in zip(first, columns, strict=True)):
        return False
    over_numbers = [first[position] for position in numeric]
    asks = any(_is_label(first[position], header[position]) for position in numeric)
    describes = any(count_words(first[position]) > 1 for position in numeric - {id_position}) and not any(
        map(REMARK.match, over_numbers)
    )
    if has_ids and id_cell:
        could_label_ids = not any(map(str.isdigit, id_cell))
        is_evident = ID_LABEL.search(id_cell) or asks or describes
        return bool(could_label_ids and is_evident) or _is_label(id_cell, header[id_position])
    # A row of units, such as "points" and "years", has no id and no text.
    is_units = len(numeric) > 1 and numeric == {position for position, cell in enumerate(first) if cell}
    return is_units or asks or describes


def _is_label(cell: str, name: str) -> bool:
    """Return whether a cell repeats its column's name, or asks for something."""
    return column_key(cell) == column_key(name) or (count_words(cell) > 1 and cell.endswith(("?", ":")))
