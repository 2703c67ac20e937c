"""Turns each kind of file into rows of text. Nothing is typed here: `007` and `None` stay as they are."""

import codecs
import glob
import gzip
import io
import json
import logging
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import duckdb
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from ...base.errors import UserError, first_line
from ...base.files import cache_folder, private_folder

Rows = Callable[[], Iterator[Sequence[Any]]]
"""Streams a table's rows from its very first, which may be a title or the header."""

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
READ_ERRORS = (duckdb.Error, sqlite3.Error, CalamineError, OSError, EOFError, UnicodeError)
MAX_LINE_BYTES = 32_000_000


def tables_in(path: Path, encoding: str | None) -> dict[str, Rows]:
    """A file's tables by name. Workbooks and databases may have several."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in WORKBOOKS:
        book = CalamineWorkbook.from_path(path)
        return {name: partial(_sheet_rows, book, name) for name in book.sheet_names}
    if suffix in (".db", ".sqlite", ".sqlite3"):
        names = _sqlite_rows(path, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return {
            name: partial(_sqlite_rows, path, 'SELECT * FROM "{}"'.format(name.replace('"', '""')))
            for (name,) in islice(names, 1, None)
        }
    if suffix == ".parquet":
        return {"": partial(_duckdb_rows, "read_parquet(?, hive_partitioning=false)", path)}
    text = TextFile(path, encoding)
    return {"": text.json_rows if suffix in (".jsonl", ".ndjson") else text.delimited_rows}


def frame_rows(frame: pd.DataFrame) -> Iterator[Sequence[Any]]:
    frame = frame.reset_index(drop=frame.index.name is None or frame.index.name in frame.columns)
    yield list(frame.columns)
    yield from frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self._open: Callable[..., Any] = gzip.open if path.suffix.lower() == ".gz" else open
        self.encoding = encoding or self._detect()
        try:
            self.encoding = codecs.lookup(self.encoding).name
        except LookupError:
            raise UserError(f"There is no encoding called {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
        self._utf8: Path | None = None

    def _detect(self) -> str:
        with self._open(self.path, "rb") as file:
            data = file.read()
        if not data.strip():
            raise UserError(f"{self.path} is empty.")
        candidates = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
        found = chardet.detect(data, include_encodings=candidates, max_bytes=len(data))["encoding"]
        if found is None:
            raise UserError(f"{self.path} is not text that can be read. If it is text, pass --encoding.")
        if not found.lower().startswith(("ascii", "utf-8")):
            logging.getLogger("harness").warning(
                "%s is read as %s. If that is wrong, pass --encoding.", self.path, found
            )
        return found

    def _text(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self._open(self.path, "rb"), encoding=self.encoding)

    def delimited_rows(self) -> Iterator[Sequence[Any]]:
        if self._utf8 is None:
            # DuckDB takes UTF-8 with one kind of line end.
            folder = Path(tempfile.mkdtemp(prefix="reading-", dir=private_folder(cache_folder())))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            with self._text() as text, (folder / "table.csv").open("w", encoding="utf-8", newline="\n") as copy:
                shutil.copyfileobj(text, copy)
            self._utf8 = folder / "table.csv"
        # Each option closes a silent misread. Never add strict_mode=false: it cuts text.
        # Without null_padding, one short line makes the whole file a single column.
        reader = (
            """read_csv(?, all_varchar=true, header=false, quote='"', escape='"', comment='', """
            "null_padding=true, parallel=false, hive_partitioning=false, "
            f"max_line_size={MAX_LINE_BYTES}, buffer_size={2 * MAX_LINE_BYTES})"
        )
        yield from islice(_duckdb_rows(reader, self._utf8), 1, None)

    def json_rows(self) -> Iterator[Sequence[Any]]:
        keys = list(dict.fromkeys(key for fields in self._objects() for key in fields))
        yield keys
        for fields in self._objects():
            yield [fields.get(key) for key in keys]

    def _objects(self) -> Iterable[dict[str, Any]]:
        with self._text() as text:
            for number, line in enumerate(text, 1):
                if not line.strip():
                    continue
                try:
                    fields = json.loads(line)
                except ValueError as error:
                    raise UserError(f"{self.path}, line {number}, is not JSON: {first_line(error)}.") from error
                if not isinstance(fields, dict):
                    raise UserError(f"{self.path}, line {number}: each line must be one JSON object.")
                yield fields


def _duckdb_rows(reader: str, path: Path) -> Iterator[Sequence[Any]]:
    with duckdb.connect(config={"memory_limit": "600MB", "threads": 1, "temp_directory": ""}) as database:
        database.execute("SET enable_progress_bar = false")
        cursor = database.execute(f"SELECT * FROM {reader}", [glob.escape(str(path.resolve()))])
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
