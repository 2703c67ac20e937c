"""Finds a user's table in a file by the names of its columns, below any title rows."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd

from ...base.errors import UserError, list_names
from ...base.names import column_key
from ..text_files import NotText
from . import formats
from .broken_rows import RowPattern
from .cells import as_text
from .columnar import Columnar
from .delimited import Delimited
from .frames import FrameTable
from .survey_headers import count_header_rows, starts_with_an_id
from .table import SourceTable, no_column_message, positions_by_key

__all__ = ["SourceTable", "read_table"]

# The header is looked for in this many rows at the top of a table.
HEADER_WITHIN = 30
# This many rows below the header show what a row of data looks like. Of a `Columnar`, only so many columns are read.
SAMPLE_ROWS = 50
SAMPLE_COLUMNS = 30

Choices = Sequence[Sequence[str]]
"""The columns that a table must have. Each is a choice among names."""


def read_table(
    source: str | Path | pd.DataFrame,
    wanted: Sequence[str | Sequence[str]],
    *,
    encoding: str | None = None,
    separator: str | None = None,
    quoting: str | None = None,
) -> SourceTable:
    """Open a table in the way that the harness opens a user's messages and outcomes.

    The header is the first of the top 30 rows that has all the wanted columns. Names match whatever their case,
    spaces, underscores and hyphens. Every cell is read as text, so the id "007" stays as it is.

    Args:
        source: A DataFrame, or the path of any kind of file that `--messages` takes. "FILE::NAME" picks a sheet, a
            database's table, an R object or an array inside a JSON object, where several have the wanted columns.
        wanted: The names of the columns that the table must have. A nested list stands for any one of its names.
            Give the id first. A dotted name, such as "user.id", reaches into the objects of JSON and Parquet.
        encoding: The character encoding of a text file. By default it is detected.
        separator: The character between the cells of delimited text. By default the header shows it.
        quoting: With "off", every quotation mark is part of its cell. With "on", rows are accepted even if they
            seem to be cut by a line break, or to hold further rows in a quoted cell.

    Returns:
        The table. Its `columns` lists the header's names, and `has(name)` tells whether one is there.
        `rows(names)` streams each row's number and those cells, and `frame(names)` gives them as a DataFrame.

    Raises:
        UserError: The file cannot be read, or not exactly one of its tables has the wanted columns.

    Example:
        >>> table = harness.read_table(pd.DataFrame({"User ID": ["007"], "text": ["hello"]}), ["user_id"])
        >>> list(table.rows(["user_id", "text"]))
        [(2, ['007', 'hello'])]
    """
    choices = [[names] if isinstance(names, str) else names for names in wanted]
    found: dict[str, SourceTable] = {}
    other_rows: list[tuple[str, list[str]]] = []
    faults: list[UserError] = []
    unreadable: list[UserError] = []
    for name, rows in _open(source, formats.Dialect(encoding, separator, quoting)):
        try:
            top = _top_rows(name, rows, choices, faults)
        except UserError as fault:
            # A sheet or a view that cannot be read matters only if no other has the columns.
            unreadable.append(fault)
            continue
        for number, row in enumerate(top[:HEADER_WITHIN], 1):
            absent = _absent_columns(choices, row)
            # In a sheet or a text file, a second header row may supply the names that this row lacks.
            if not absent or (len(absent) < len(choices) and not isinstance(rows, Columnar)):
                table = _table_from(name, rows, top, number, choices)
                if not _absent_columns(choices, table.columns):
                    # Delimited text comes once for each separator, and the one that gives the most columns is right.
                    if name not in found or len(row) > len(found[name].columns):
                        found[name] = table
                    break
            other_rows.append((name, row))
    if len(found) > 1:
        raise UserError(f"Several tables have those columns. Name one: {list_names(found)}.")
    if found:
        return next(iter(found.values()))
    if unreadable:
        raise unreadable[0]

    # No row is the header. The error is about the row that comes closest, and a title of one cell comes last.
    name, header = min(
        other_rows,
        key=lambda named: (len(_absent_columns(choices, named[1])), -min(sum(map(bool, named[1])), 2)),
        default=("", []),
    )
    absent = _absent_columns(choices, header)
    partly_matches = len(absent) < len(choices)
    if not partly_matches and isinstance(source, str | Path):
        _refuse_unknown_kind(Path(str(source).partition("::")[0]))
    if not partly_matches and faults:
        raise faults[0]
    if not any(header):
        raise UserError(f"{'The DataFrame' if isinstance(source, pd.DataFrame) else source} is empty.")
    raise UserError(no_column_message(name, absent[0], header, surely_header=partly_matches))


def _open(source: str | Path | pd.DataFrame, dialect: formats.Dialect) -> formats.Tables:
    """List the tables in `source`, or the one that its "::NAME" picks, under the names that messages call them by."""
    if isinstance(source, pd.DataFrame):
        return [("The DataFrame", FrameTable(source))]
    file, _, chosen = str(source).partition("::")
    path = Path(file).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"There is no file {path}.")
    try:
        with formats.read_errors(file):
            tables = formats.tables_in(path, dialect)
    except NotText as error:
        _refuse_unknown_kind(path)
        raise UserError(f"{error}\n{formats.KINDS}") from None
    if chosen and chosen not in dict(tables):
        raise UserError(f"{file} has no table {chosen!r}. It has: {list_names(dict(tables))}.")
    return [(f"{file}::{name}" if name else file, rows) for name, rows in tables if chosen in ("", name)]


def _top_rows(name: str, rows: formats.Rows | Columnar, choices: Choices, faults: list[UserError]) -> list[list[str]]:
    """Read the rows in which a header may be, and some below. In delimited text, add an error to `faults` and stop.

    Under the wrong separator, sound quotes look faulty. A real fault is met again when the table is read.
    """
    top = []
    try:
        with formats.read_errors(name):
            if isinstance(rows, Columnar):
                top.append(list(map(as_text, rows.header)))
                # A DataFrame that was read from a sheet with a title has its header among its rows.
                if isinstance(rows, FrameTable) and _absent_columns(choices, top[0]):
                    top += rows.readable_cells(range(len(top[0])), HEADER_WITHIN)
            else:
                for row in islice(rows(), HEADER_WITHIN + SAMPLE_ROWS):
                    top.append(list(map(as_text, row)))
    except UserError as fault:
        if not isinstance(rows, Delimited):
            raise
        faults.append(fault)
    return top


def _absent_columns(choices: Choices, row: list[str]) -> list[str]:
    """List the wanted columns that a row lacks. Each is a choice among names, and is listed under the first."""
    keys = positions_by_key(row).keys()
    return [names[0] for names in choices if keys.isdisjoint(map(column_key, names))]


def _table_from(
    name: str, rows: formats.Rows | Columnar, top: list[list[str]], header_number: int, choices: Choices
) -> SourceTable:
    """Make the table whose header is the row of this number, from 1, among its `top` rows."""
    header = top[header_number - 1]
    positions = positions_by_key(header)
    id_position = next(
        (positions[key][0] for names in choices for key in map(column_key, names) if key in positions), 0
    )
    if isinstance(rows, Columnar):
        with formats.read_errors(name):
            below = _sample_of_columns(rows, header, header_number, id_position)
    else:
        below = top[header_number : header_number + SAMPLE_ROWS]
    padded = [[*row, *[""] * (len(header) - len(row))][: len(header)] for row in below]
    passed_over = count_header_rows(header, padded, id_position)
    if passed_over:
        # SurveyMonkey names the further columns of one question only in the second row.
        header = [first or second for first, second in zip_longest(header, below[0], fillvalue="")]
    pattern = None
    if isinstance(rows, Delimited):
        width = max((number for number, column in enumerate(header, 1) if column), default=0)
        pattern = RowPattern(width, below[passed_over:], id_position)
    return SourceTable(name, header, rows, header_number + passed_over, passed_over, pattern)


def _sample_of_columns(table: Columnar, header: list[str], header_number: int, id_position: int) -> list[list[str]]:
    """Read the first rows below the header, unless the first id shows that none of them is part of it."""
    skipped = header_number - 1
    ids = [cell for (cell,) in table.readable_cells([id_position], skipped + SAMPLE_ROWS)[skipped:]]
    if not ids or starts_with_an_id(header[id_position], ids):
        return []
    rows = table.readable_cells(range(min(len(header), SAMPLE_COLUMNS)), skipped + SAMPLE_ROWS)[skipped:]
    sample = [[*row, *[""] * (len(header) - len(row))] for row in rows]
    for row, cell in zip(sample, ids, strict=False):
        row[id_position] = cell
    return sample


def _refuse_unknown_kind(path: Path) -> None:
    """If a file's suffix is none that is read, raise an error that says so and lists the kinds that are."""
    suffix = formats.suffix_of(path)
    if suffix not in (*formats.DELIMITED_SUFFIXES, *formats.READERS) and not path.is_dir():
        raise UserError(f"{path} is a {suffix} file, and holds no delimited table with those columns.\n{formats.KINDS}")
