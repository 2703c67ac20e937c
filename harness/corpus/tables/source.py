"""Finds a user's table in a file by the names of its columns, below any title rows, and reads it by those names."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import pandas as pd

from ...api.context import log
from ...base.errors import UserError, did_you_mean, first_line, list_names
from ...base.files import DISK_FULL
from ...base.names import column_key
from ..file_warnings import warn_of_file
from ..text_files import NotText
from . import formats
from .cells import as_text, may_be_writing
from .columnar import Columnar
from .delimited import Delimited

# The header is looked for in this many rows at the top of a table.
HEADER_WITHIN = 30
# Qualtrics puts two rows under its header: the questions, and then cells that start with `IMPORT_ID`.
QUALTRICS_ROWS = 2
IMPORT_ID = '{"ImportId"'
# Of the rows that have too few cells, this many are noted, and this many are listed in a warning.
NOTED_ROWS = 30
LISTED_ROWS = 5


@dataclass(frozen=True)
class SourceTable:
    """A table whose header has been found. Columns match by name, whatever their case, spaces, `_` and `-`.

    Attributes:
        name: What messages call the table: its path, followed by "::NAME" if the file can hold several tables.
        columns: The names in the header, as the file spells them.
        header_rows_passed_over: How many rows under the header are a survey tool's further header rows.
    """

    name: str
    columns: list[str]
    _rows: formats.Rows | Columnar
    _rows_above_data: int
    header_rows_passed_over: int = 0
    _reported_rows: set[int] = field(default_factory=set)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        """The positions of the columns that have each normalised name."""
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            positions.setdefault(column_key(name), []).append(position)
        return positions

    @property
    def file_name(self) -> str:
        """The file's name without its folders, which may be private, so that a run's record may hold it."""
        file = Path(self.name.partition("::")[0])
        return "the folder" if file.is_dir() else file.name

    def has(self, column: str) -> bool:
        """Return whether the table has a column of this name."""
        return column_key(column) in self._positions

    def position(self, column: str) -> int:
        """Return a column's position, from 0. Raise `UserError` if no column, or more than one, has that name."""
        alike = self._positions.get(column_key(column), [])
        found = [position for position in alike if self.columns[position] == column] or alike
        if len(found) > 1:
            raise UserError(f"{self.name} has several columns called {column!r}. Rename all but one.")
        if not found:
            raise UserError(_no_column_message(self.name, column, self.columns))
        return found[0]

    def spelling(self, column: str) -> str:
        """Return a column's name as the file spells it. Raise `UserError` as `position` does."""
        return self.columns[self.position(column)]

    def distinct(self, columns: Sequence[str]) -> list[str]:
        """Return the names without those that find the same column as an earlier one."""
        first_names: dict[int, str] = {}
        for column in columns:
            first_names.setdefault(self.position(column), column)
        return list(first_names.values())

    def rows(self, columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Stream the rows below the header, without the blank ones.

        Args:
            columns: The names of the columns to read.

        Yields:
            Each row's number in the file, from 1, and its cells in those columns as stripped text.

        Raises:
            UserError: A column is missing, or a row cannot be read.
        """
        positions = [self.position(column) for column in columns]
        if isinstance(self._rows, Columnar):
            with _read_errors(self.name):
                for number, row in enumerate(self._rows.cells(positions), 2):
                    if any(cells := list(map(as_text, row))):
                        yield number, cells
            return
        needed_width = max(positions, default=-1) + 1
        header_width = max(number for number, name in enumerate(self.columns, 1) if name)
        short_rows: list[int] = []
        with _read_errors(self.name):
            for number, row in islice(enumerate(self._rows(), 1), self._rows_above_data, None):
                if len(row) < needed_width:
                    if len(short_rows) < NOTED_ROWS and any(map(as_text, row)):
                        short_rows.append(number)
                    row = [*row, *[""] * (needed_width - len(row))]
                # Beside a sheet's table there may be notes, but in a text file a further cell is a message cut in two.
                elif (
                    len(row) > header_width
                    and isinstance(self._rows, Delimited)
                    and any(map(as_text, row[header_width:]))
                ):
                    raise UserError(
                        f"{self.name}, row {number}, has more cells than its header has names. "
                        "Put quotes around text that holds the separator, or name the last column."
                    )
                cells = [as_text(row[position]) for position in positions]
                if any(cells) or any(map(as_text, row)):
                    yield number, cells
        # A table is read several times, but each short row is reported once.
        if unreported := [number for number in short_rows if number not in self._reported_rows]:
            self._reported_rows.update(short_rows)
            rows = ", ".join(map(str, unreported[:LISTED_ROWS])) + (" and more" if unreported[LISTED_ROWS:] else "")
            warn_of_file(
                self.name,
                f" has fewer cells than its header in row {rows}. If a text has a line break there, the rest of it is "
                "lost and taken for a person: put quotes around it.",
            )

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        """Return all that `rows(columns)` gives, as a DataFrame of text that is indexed by row number."""
        rows = dict(self.rows(columns))
        return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=object)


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
            database's table or an R object, where several have the wanted columns.
        wanted: The names of the columns that the table must have. A nested list stands for any one of its names.
        encoding: The character encoding of a text file. By default it is detected.
        separator: The character between the cells of delimited text. By default the header shows it.
        quoting: With "off", every quotation mark is part of its cell. With "on", quoted cells are accepted even if
            they seem to hold whole rows of the table.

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
    for name, rows in _open(source, formats.Dialect(encoding, separator, quoting)):
        top = _top_rows(name, rows, faults)
        for number, row in enumerate(top[:HEADER_WITHIN], 1):
            if not _absent_columns(choices, row):
                # Delimited text comes once for each separator, and the one that gives the most columns is right.
                if name not in found or len(row) > len(found[name].columns):
                    found[name] = SourceTable(name, row, rows, number + _qualtrics_rows(name, top[number:]))
                break
            other_rows.append((name, row))
    if len(found) > 1:
        raise UserError(f"Several tables have those columns. Name one: {list_names(found)}.")
    if found:
        return next(iter(found.values()))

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
    raise UserError(_no_column_message(name, absent[0], header, surely_header=partly_matches))


def _open(source: str | Path | pd.DataFrame, dialect: formats.Dialect) -> formats.Tables:
    """List the tables in `source`, or the one that its "::NAME" picks, under the names that messages call them by."""
    if isinstance(source, pd.DataFrame):
        return [("The DataFrame", partial(formats.frame_rows, source))]
    file, _, chosen = str(source).partition("::")
    path = Path(file).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"There is no file {path}.")
    try:
        with _read_errors(file):
            tables = formats.tables_in(path, dialect)
    except NotText as error:
        _refuse_unknown_kind(path)
        raise UserError(f"{error}\n{formats.KINDS}") from None
    if chosen and chosen not in dict(tables):
        raise UserError(f"{file} has no table {chosen!r}. It has: {list_names(dict(tables))}.")
    return [(f"{file}::{name}" if name else file, rows) for name, rows in tables if chosen in ("", name)]


def _top_rows(name: str, rows: formats.Rows | Columnar, faults: list[UserError]) -> list[list[str]]:
    """Read the rows in which a header may be. In delimited text, stop at an error and add it to `faults`.

    Under the wrong separator, sound quotes look faulty. A real fault is met again when the table is read.
    """
    if isinstance(rows, Columnar):
        with _read_errors(name):
            return [list(map(as_text, rows.header))]
    top = []
    try:
        with _read_errors(name):
            for row in islice(rows(), HEADER_WITHIN + QUALTRICS_ROWS):
                top.append(list(map(as_text, row)))
    except UserError as fault:
        if not isinstance(rows, Delimited):
            raise
        faults.append(fault)
    return top


def _absent_columns(choices: Sequence[Sequence[str]], row: list[str]) -> list[str]:
    """List the wanted columns that a row lacks. Each is a choice among names, and is listed under the first."""
    keys = set(map(column_key, row))
    return [names[0] for names in choices if keys.isdisjoint(map(column_key, names))]


def _qualtrics_rows(name: str, below_header: list[list[str]]) -> int:
    """Count the rows that a Qualtrics export has between its header and its data. Any other table has none."""
    for count, row in enumerate(below_header[:QUALTRICS_ROWS], 1):
        if any(cell.startswith(IMPORT_ID) for cell in row):
            log.info("%s is from Qualtrics: its question row and its ImportId row are passed over.", name)
            return count
    return 0


def _no_column_message(table: str, column: str, header: list[str], *, surely_header: bool = True) -> str:
    """Say that a column is missing, and list those that there are.

    In a file without a header, `header` is the first person's row. So unless it is `surely_header`, the cells
    that may be what someone wrote are counted and not shown.
    """
    has_numbers = any(re.fullmatch(r"-?[\d.,]+", name) for name in header)
    hidden = [name for name in header if not surely_header and (may_be_writing(name) or (has_numbers and " " in name))]
    listed = list_names(name for name in header if name and name not in hidden)
    contents = ", and ".join(filter(None, [listed, f"{len(hidden)} that may be texts" if hidden else ""]))
    return f"{table} has no column {column!r}.{did_you_mean(column, header)} It has: {contents}.\n" + (
        "If something other than a comma, tab, semicolon or bar lies between its cells, pass --separator."
        if len(header) == 1
        else "Name the columns with --id-column, --text-column and --outcome; scores in another file need --outcomes."
    )


def _refuse_unknown_kind(path: Path) -> None:
    """If a file's suffix is none that is read, raise an error that says so and lists the kinds that are."""
    suffix = formats.suffix_of(path)
    if suffix not in (*formats.DELIMITED_SUFFIXES, *formats.READERS) and not path.is_dir():
        raise UserError(f"{path} is a {suffix} file, and holds no delimited table with those columns.\n{formats.KINDS}")


@contextmanager
def _read_errors(name: str) -> Iterator[None]:
    """Turn the errors of the libraries that read files into a `UserError`. A full disk is not the file's fault."""
    try:
        yield
    except formats.READ_ERRORS as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise
        bad_bytes = isinstance(error, UnicodeError)
        advice = "Pass the right --encoding." if bad_bytes else "Check that it is whole, and is what its name says."
        raise UserError(f"Cannot read {name}: {first_line(error)[:160]}\n{advice}") from error
