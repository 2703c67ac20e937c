"""Turns each kind of file into rows. No type is guessed here, so the texts `007` and `None` stay as they are."""

import glob
import json
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ...base.errors import UserError, first_line
from ...base.names import column_key
from ..file_warnings import warn_of_file
from ..text_files import TextFile
from .columnar import Columnar
from .delimited import SEPARATORS, Delimited
from .packages import PACKAGE_READERS, refuse_too_large

Rows = Callable[[], Iterator[Sequence[Any]]]
"""A function that streams a table's rows from the very first, which may be a title or the header."""
Tables = list[tuple[str, Rows | Columnar]]
"""Each table in a file, with its name. The name is "" in a kind of file that holds only one table."""

KINDS = (
    "These are read: CSV, TSV, JSON and JSON Lines (each may be gzipped), Parquet, xlsx, xls, ods, SQLite, "
    "SPSS (.sav), Stata (.dta), R (.rds, .rda, .RData), and a folder of .txt files."
)
DELIMITED_SUFFIXES = ("", ".csv", ".tsv", ".tab", ".txt")
# What the readers raise for a file that is damaged, or is not what its name says.
READ_ERRORS = (duckdb.Error, sqlite3.Error, CalamineError, OSError, EOFError, UnicodeError, zlib.error, LZMAError)
MAX_JSON_CHARACTERS = 100_000_000
PARQUET_ROWS_AT_ONCE = 2048


@dataclass(frozen=True)
class Dialect:
    """What the user has said about how a text file is written. Whatever is None is detected."""

    encoding: str | None = None
    separator: str | None = None
    quoting: str | None = None


def suffix_of(path: Path) -> str:
    """Return the suffix that tells a file's kind, in lower case. That of "a.CSV.gz" is ".csv"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def tables_in(path: Path, dialect: Dialect) -> Tables:
    """List the tables in a file or a folder. A file with an unknown suffix is taken for delimited text."""
    read = _folder if path.is_dir() else READERS.get(suffix_of(path), _delimited)
    return read(path, dialect)


def frame_rows(frame: pd.DataFrame) -> Iterator[Sequence[Any]]:
    """Stream a DataFrame's header and then its rows, with None for missing values. A named index is a column."""
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame.columns)
    yield list(frame.columns)
    yield from frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


def _delimited(path: Path, dialect: Dialect) -> Tables:
    """List the file once for each separator that it might have. The caller picks the one that gives a header."""
    file = TextFile(path, dialect.encoding)
    usual = dict.fromkeys(["\t", *SEPARATORS]) if suffix_of(path) == ".tsv" else SEPARATORS
    return [
        ("", Delimited(file, separator, dialect.quoting))
        for separator in ([dialect.separator] if dialect.separator else usual)
    ]


def _json(path: Path, dialect: Dialect) -> Tables:
    """Read an array of objects whole, or stream a file that has one object on each line."""
    file = TextFile(path, dialect.encoding)
    if not file.starts_with("["):
        return [("", partial(_object_rows, path, partial(_json_lines, file)))]
    array = _parse_json(file.read(MAX_JSON_CHARACTERS, "Save it as JSON Lines, which is streamed."), str(path))
    return [("", partial(_object_rows, path, lambda: ((f"item {n}", item) for n, item in enumerate(array, 1))))]


def _json_lines(file: TextFile) -> Iterator[tuple[str, Any]]:
    """Stream the place and the parsed value of each line that is not blank."""
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield f"line {number}", _parse_json(line, f"{file.path}, line {number},")


def _parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{place} is not JSON: {first_line(error)}. Give an array of objects, or one a line."
        ) from error


def _object_rows(path: Path, objects: Callable[[], Iterable[tuple[str, Any]]]) -> Iterator[Sequence[Any]]:
    """Stream JSON objects as a header and rows. `objects()` gives each with its place in the file, and is called twice.

    Keys that differ only in case or spacing, such as "user_id" and "User ID", are one column, unless one object
    has both.
    """
    column_of: dict[str, str] = {}
    for place, fields in objects():
        if not isinstance(fields, dict):
            raise UserError(f"{path}, {place}: each must be one JSON object.")
        for new_key in [key for key in fields if key not in column_of]:
            taken = {column_of[key] for key in fields if key in column_of}
            alike = (column for column in column_of.values() if column_key(column) == column_key(new_key))
            column_of[new_key] = next((column for column in alike if column not in taken), new_key)
    header = list(dict.fromkeys(column_of.values()))
    yield header
    for _, fields in objects():
        cells = {column_of[key]: cell for key, cell in fields.items()}
        yield [cells.get(column) for column in header]


def _folder(path: Path, dialect: Dialect) -> Tables:
    """Read each .txt file as a message. Its author's id is the name of its subfolder, or else of the file."""
    files = sorted(file.relative_to(path) for file in path.rglob("*") if file.is_file())
    visible = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    texts = [file for file in visible if file.suffix.lower() == ".txt"]
    if not texts:
        raise UserError(f"{path} is a folder without .txt files.\n{KINDS}")
    if 0 < sum(len(file.parts) == 1 for file in texts) < len(texts):
        raise UserError(
            f"{path} has .txt files both at its top and in subfolders. Give each person a file, or a subfolder."
        )
    if len(texts) < len(visible):
        warn_of_file(path, f" has {len(visible) - len(texts)} files that are not .txt, and those are not read.")

    def rows() -> Iterator[Sequence[Any]]:
        yield "user_id", "message"
        for file in texts:
            yield file.parts[0] if file.parent.name else file.stem, TextFile(path / file, dialect.encoding).read()

    return [("", rows)]


def _workbook(path: Path, dialect: Dialect) -> Tables:
    """List the sheets of a spreadsheet."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            refuse_too_large(path, sum(member.file_size for member in archive.infolist()))
    book = CalamineWorkbook.from_path(path)
    return [(name, partial(_sheet_rows, book, name)) for name in book.sheet_names]


def _sheet_rows(book: CalamineWorkbook, name: str) -> Iterator[Sequence[Any]]:
    # Empty rows at the top are kept, so that errors give the row numbers that the user sees.
    yield from book.get_sheet_by_name(name).to_python(skip_empty_area=False)


def _database(path: Path, dialect: Dialect) -> Tables:
    """List the tables and views of an SQLite database."""
    _header, *names = _sqlite_rows(
        path, "SELECT name, printf('\"%w\"', name) FROM sqlite_master WHERE type IN ('table', 'view')"
    )
    # SQLite's `%w` has escaped each name for use between double quotes.
    return [(name, partial(_sqlite_rows, path, f"SELECT * FROM {quoted}")) for name, quoted in names]


def _sqlite_rows(path: Path, query: str) -> Iterator[Sequence[Any]]:
    """Stream the header and the rows of a query's result, with the database opened read-only."""
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        cursor = database.execute(query)
        yield [column[0] for column in cursor.description]
        yield from cursor


def _frames(read: Callable[[Path, str | None], dict[str, Any]], path: Path, dialect: Dialect) -> Tables:
    """List the DataFrames that the function `read` finds in a file."""
    tables = read(path, dialect.encoding).items()
    return [(name, table if isinstance(table, Columnar) else partial(frame_rows, table)) for name, table in tables]


def _parquet_rows(path: Path) -> Iterator[Sequence[Any]]:
    """Stream the header and the rows of a Parquet file, in bounded memory and with no temporary file."""
    with duckdb.connect(config={"memory_limit": "600MB", "threads": 1, "temp_directory": ""}) as database:
        database.execute("SET enable_progress_bar = false")
        # DuckDB would take a `*` or a `[` in the file's name for a pattern.
        cursor = database.execute(
            "SELECT * FROM read_parquet(?, hive_partitioning=false)", [glob.escape(str(path.resolve()))]
        )
        yield [column[0] for column in cursor.description]
        while rows := cursor.fetchmany(PARQUET_ROWS_AT_ONCE):
            yield from rows


# The function that lists a file's tables, by the file's suffix.
READERS: dict[str, Callable[[Path, Dialect], Tables]] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), _database),
    **{suffix: partial(_frames, read) for suffix, read in PACKAGE_READERS.items()},
    ".parquet": lambda path, dialect: [("", partial(_parquet_rows, path))],
}
