"""A user's table, found under whatever title rows, and read by column name."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ...base.errors import UserError, first_line, listing, suggestion
from ...base.files import DISK_FULL
from ...base.names import column_key
from .formats import MAX_LINE_BYTES, READ_ERRORS, WORKBOOKS, Rows, frame_rows, tables_in

HEADER_WITHIN = 30
# A float cannot tell whole numbers apart beyond this, and spreadsheets keep 15 digits.
EXACT_INTEGERS = 1e15


CHECK_QUOTES = (
    "Check that every row has the header's columns, that text with a \" is quoted and has it doubled, "
    f"and that no row passes {MAX_LINE_BYTES // 10**6} MB."
)


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return as_text(cell.decode())
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < EXACT_INTEGERS else f"{cell:E}"
    return str(cell)


@dataclass(frozen=True)
class SourceTable:
    name: str
    columns: list[str]
    _rows: Rows
    _header_row: int

    def has(self, column: str) -> bool:
        return column_key(column) in map(column_key, self.columns)

    def position(self, column: str) -> int:
        found = [at for at, name in enumerate(self.columns) if column_key(name) == column_key(column)]
        exact = [at for at in found if self.columns[at] == column]
        if len(exact or found) > 1:
            raise UserError(f"{self.name} has several columns called {column!r}. Rename all but one.")
        if not found:
            raise UserError(_missing(self.name, column, self.columns))
        return (exact or found)[0]

    def rows(self, columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Streams each row's number and the named cells, as stripped text. Blank rows are passed over."""
        positions = [self.position(column) for column in columns]
        width = max(at for at, name in enumerate(self.columns, 1) if name)
        in_workbook = self.name.partition("::")[0].lower().endswith(WORKBOOKS)
        with _reading(self.name):
            for number, row in islice(enumerate(self._rows(), 1), self._header_row, None):
                cells = [as_text(row[at]) for at in positions]
                # Beside a sheet's table there may be notes, but in a text file this is a message cut in two.
                if len(row) > width and not in_workbook and any(map(as_text, row[width:])):
                    raise UserError(
                        f"{self.name}, row {number}, has more cells than its header has names. "
                        "Put quotes around text that holds the separator, or name the last column."
                    )
                if any(cells) or any(map(as_text, row)):
                    yield number, cells

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        """The named columns as stripped text, indexed by row number."""
        rows = dict(self.rows(columns))
        return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=object)


def read_table(
    source: str | Path | pd.DataFrame, wanted: Sequence[str | Sequence[str]], *, encoding: str | None = None
) -> SourceTable:
    """Open the table whose header has the `wanted` columns; a nested list means any one of its names.

    `source` is CSV, TSV, JSON Lines (each may be gzipped), Parquet, a workbook, SQLite or a DataFrame.
    `FILE::NAME` picks a sheet or a database's table where several have those columns.
    """
    choices = [[names] if isinstance(names, str) else list(names) for names in wanted]
    tables = _open(source, encoding)
    found: list[SourceTable] = []
    near: list[tuple[int, int, str, list[str]]] = []
    for name, rows in tables.items():
        with _reading(name):
            top = [[as_text(cell) for cell in row] for row in islice(rows(), HEADER_WITHIN)]
        for number, row in enumerate(top, 1):
            matches = sum(_holds(row, names) for names in choices)
            if matches == len(choices):
                found.append(SourceTable(name, row, rows, number))
                break
            near.append((matches, min(sum(map(bool, row)), 2), name, row))
    if len(found) > 1:
        raise UserError(f"Several tables have those columns. Name one: {listing(t.name for t in found)}.")
    if found:
        return found[0]
    if not near:
        raise UserError(f"{listing(tables) or source} is empty.")
    _, _, name, header = max(near, key=lambda candidate: candidate[:2])
    if len(header) == 1 and all(_holds(re.split(r'[,;|\t"]', header[0]), names) for names in choices):
        raise UserError(f"The rows of {name} cannot be split into columns.\n{CHECK_QUOTES}")
    absent = next(names for names in choices if not _holds(header, names))
    raise UserError(_missing(name, absent[0], header))


def _holds(row: list[str], names: list[str]) -> bool:
    return not set(map(column_key, row)).isdisjoint(map(column_key, names))


def _missing(table: str, column: str, header: list[str]) -> str:
    return (
        f"{table} has no column {column!r}.{suggestion(column, header)} It has: {listing(filter(None, header))}."
        "\nName the columns with --id-column, --text-column and --outcome; scores in another file need --outcomes."
    )


def _open(source: str | Path | pd.DataFrame, encoding: str | None) -> dict[str, Rows]:
    if isinstance(source, pd.DataFrame):
        return {"The DataFrame": partial(frame_rows, source)}
    file, _, chosen = str(source).partition("::")
    path = Path(file).expanduser()
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    with _reading(file):
        tables = tables_in(path, encoding)
    if chosen and chosen not in tables:
        raise UserError(f"{file} has no table {chosen!r}. It has: {listing(tables)}.")
    return {f"{file}::{name}" if name else file: rows for name, rows in tables.items() if chosen in ("", name)}


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        mend = CHECK_QUOTES if "CSV" in str(error) else "Check that it is whole, and is what its name says."
        if isinstance(error, UnicodeError):
            mend = "Pass the right --encoding."
        # DuckDB 1 puts a line of its own before the cause of a late error.
        cause = str(error).partition("query result\nError: ")[2] or error
        raise UserError(f"Cannot read {name}: {first_line(cause)[:160]}\n{mend}") from error
