"""Turns each kind of file into rows. Nothing is typed here: `007` and `None` stay as they are."""

import glob
import json
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from lzma import LZMAError
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ...api.context import log
from ...base.errors import UserError, first_line
from ...base.names import column_key
from ..text_files import TextFile
from .delimited import SEPARATORS, Delimited
from .packages import r_objects, refuse_too_large, spss_or_stata

Rows = Callable[[], Iterator[Sequence[Any]]]
"""Streams a table's rows from its very first, which may be a title or the header."""
Tables = list[tuple[str, Rows]]
"""By name. Delimited text comes once for each separator that it might have, and its header decides."""

KINDS = (
    "These are read: CSV, TSV, JSON and JSON Lines (each may be gzipped), Parquet, xlsx, xls, ods, SQLite, "
    "SPSS (.sav), Stata (.dta), R (.rds, .rda, .RData), and a folder of .txt files."
)
DELIMITED = ("", ".csv", ".tsv", ".tab", ".txt")
READ_ERRORS = (duckdb.Error, sqlite3.Error, CalamineError, OSError, EOFError, UnicodeError, zlib.error, LZMAError)
MAX_JSON = 100_000_000
FOLDER_COLUMNS = ("user_id", "message")


@dataclass(frozen=True)
class Dialect:
    encoding: str | None = None
    separator: str | None = None
    quoting: str | None = None


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def tables_in(path: Path, dialect: Dialect) -> Tables:
    return (_folder if path.is_dir() else READERS.get(suffix_of(path), _delimited))(path, dialect)


def frame_rows(frame: pd.DataFrame) -> Iterator[Sequence[Any]]:
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame.columns)
    yield list(frame.columns)
    yield from frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


def _delimited(path: Path, dialect: Dialect) -> Tables:
    file = TextFile(path, dialect.encoding)
    usual = sorted(SEPARATORS, key=lambda own: own != "\t") if suffix_of(path) == ".tsv" else SEPARATORS
    return [
        ("", Delimited(file, own, dialect.quoting)) for own in ([dialect.separator] if dialect.separator else usual)
    ]


def _json(path: Path, dialect: Dialect) -> Tables:
    file = TextFile(path, dialect.encoding)
    if not file.starts_with("["):
        return [("", partial(_object_rows, file, lambda: _json_lines(file)))]
    array = _parsed(file.read(MAX_JSON, "Save it as JSON Lines, which is streamed."), str(path))
    return [("", partial(_object_rows, file, lambda: ((f"item {at}", own) for at, own in enumerate(array, 1))))]


def _json_lines(file: TextFile) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            yield f"line {number}", _parsed(line, f"{file.path}, line {number},")


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{place} is not JSON: {first_line(error)}. Give an array of objects, or one a line."
        ) from error


def _object_rows(file: TextFile, objects: Callable[[], Iterable[tuple[str, Any]]]) -> Iterator[Sequence[Any]]:
    """Keys that differ only as column names may are one column, unless an object has both."""
    columns: dict[str, str] = {}
    for place, fields in objects():
        if not isinstance(fields, dict):
            raise UserError(f"{file.path}, {place}: each must be one JSON object.")
        for key in [key for key in fields if key not in columns]:
            taken = {columns[own] for own in fields if own in columns}
            columns[key] = next(
                (own for own in columns.values() if column_key(own) == column_key(key) and own not in taken), key
            )
    header = list(dict.fromkeys(columns.values()))
    yield header
    for _, fields in objects():
        cells = {columns[key]: cell for key, cell in fields.items()}
        yield [cells.get(name) for name in header]


def _folder(path: Path, dialect: Dialect) -> Tables:
    found = sorted(
        own for own in path.rglob("*") if own.is_file() and "/." not in f"/{own.relative_to(path).as_posix()}"
    )
    texts = [own.relative_to(path) for own in found if own.suffix.lower() == ".txt"]
    if not texts:
        raise UserError(f"{path} is a folder without .txt files.\n{KINDS}")
    if len({len(own.parts) == 1 for own in texts}) > 1:
        raise UserError(
            f"{path} has .txt files both at its top and in subfolders. Give each person a file, or a subfolder."
        )
    if len(texts) < len(found):
        log.warning("%s has %d files that are not .txt, and those are not read.", path, len(found) - len(texts))

    def rows() -> Iterator[Sequence[Any]]:
        yield FOLDER_COLUMNS
        for own in texts:
            yield own.parts[0] if own.parent.name else own.stem, TextFile(path / own, dialect.encoding).read()

    return [("", rows)]


def _workbook(path: Path, dialect: Dialect) -> Tables:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            refuse_too_large(path, sum(member.file_size for member in archive.infolist()))
    book = CalamineWorkbook.from_path(path)
    return [(name, partial(_sheet_rows, book, name)) for name in book.sheet_names]


def _database(path: Path, dialect: Dialect) -> Tables:
    names = islice(_sqlite_rows(path, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"), 1, None)
    return [
        (name, partial(_sqlite_rows, path, 'SELECT * FROM "{}"'.format(name.replace('"', '""')))) for (name,) in names
    ]


def _frames(read: Callable[[Path, str | None], dict[str, pd.DataFrame]], path: Path, dialect: Dialect) -> Tables:
    return [(name, partial(frame_rows, frame)) for name, frame in read(path, dialect.encoding).items()]


def _parquet_rows(path: Path) -> Iterator[Sequence[Any]]:
    with duckdb.connect(config={"memory_limit": "600MB", "threads": 1, "temp_directory": ""}) as database:
        database.execute("SET enable_progress_bar = false")
        query = "SELECT * FROM read_parquet(?, hive_partitioning=false)"
        cursor = database.execute(query, [glob.escape(str(path.resolve()))])
        yield [column[0] for column in cursor.description]
        while rows := cursor.fetchmany(2048):
            yield from rows


def _sheet_rows(book: CalamineWorkbook, name: str) -> Iterator[Sequence[Any]]:
    yield from book.get_sheet_by_name(name).to_python(skip_empty_area=False)


def _sqlite_rows(path: Path, query: str) -> Iterator[Sequence[Any]]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        cursor = database.execute(query)
        yield [column[0] for column in cursor.description]
        yield from cursor


READERS: dict[str, Callable[[Path, Dialect], Tables]] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), _workbook),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), _database),
    **dict.fromkeys((".sav", ".dta"), partial(_frames, spss_or_stata)),
    **dict.fromkeys((".rds", ".rda", ".rdata"), partial(_frames, r_objects)),
    ".parquet": lambda path, dialect: [("", partial(_parquet_rows, path))],
}
