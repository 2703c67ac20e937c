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
    return int(_has_tool_labels(header, rows[0]) or _has_wordings_over_numbers(header, rows, id_position))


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


def _has_wordings_over_numbers(header: Sequence[str], rows: Sequence[Sequence[str]], id_position: int) -> bool:
    """Return whether the first row has text in every column that otherwise holds numbers.

    A person may have a remark such as "not answered" for a score. So two different wordings are needed, in those
    columns or over the ids, unless the ids are the only numbers.
    """
    first, *below = rows
    columns = [[row[position] for row in below if not is_missing(row[position])] for position in range(len(header))]
    numeric = {position for position, cells in enumerate(columns) if cells and mostly_numbers(cells)}
    has_ids = _are_ids(columns[id_position])
    if has_ids and not first[id_position]:
        numeric.discard(id_position)
    if not numeric or any(is_missing(first[position]) or is_number(first[position]) for position in numeric):
        return False
    filled = {position for position, cell in enumerate(first) if cell}
    # A row of units, such as "points" and "years", has no id and no text, and so is nobody's.
    if has_ids and len(numeric) > 1 and filled == numeric - {id_position}:
        return True
    telling = numeric | ({id_position} if has_ids else set())
    wordings = {first[position] for position in telling if _is_wording(first[position], header[position])}
    return len(wordings) >= (1 if numeric == {id_position} else 2)


def _is_wording(cell: str, name: str) -> bool:
    """Return whether a cell could describe the column of this name, as a single stray word would not."""
    return count_words(cell) > 1 or column_key(cell) == column_key(name) or bool(re.search(r"\bID\b", cell))
