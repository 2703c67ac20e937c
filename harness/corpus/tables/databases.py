"""Streams the tables and views of an SQLite database, which is opened read-only."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any

from .columnar import Columnar


def database_tables(path: Path) -> list[tuple[str, Columnar]]:
    """List a database's tables and views, with their names."""
    names = _query(path, "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return [(name.decode(), SqliteTable(path, name.decode())) for (name,) in names]


class SqliteTable(Columnar):
    """A table or a view."""

    def __init__(self, path: Path, name: str) -> None:
        self._path, self._name = path, name

    @cached_property
    def _sql_names(self) -> list[str]:
        with closing(_connect(self._path)) as database:
            cursor = database.execute(f"SELECT * FROM {_quoted(self._name)} LIMIT 0")
            return [column[0] for column in cursor.description]

    @property
    def header(self) -> list[str]:
        """The names of the columns. SQLite calls a view's second "score" "score:1", and that is undone."""
        names = {name.casefold() for name in self._sql_names}
        stems = (re.sub(r":\d+$", "", name) for name in self._sql_names)
        return [stem if stem.casefold() in names else name for name, stem in zip(self._sql_names, stems, strict=True)]

    def cells(self, positions: Sequence[int]) -> Iterator[Sequence[Any]]:
        """Stream the rows of these columns."""
        # With fewer columns, SQLite might read them from an index, in another order. So the others are dropped here.
        rows = _query(self._path, f"SELECT * FROM {_quoted(self._name)}")
        return ([row[position] for position in positions] for row in rows)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _query(path: Path, query: str) -> Iterator[Sequence[Any]]:
    """Stream a query's rows. Text stays bytes, so that only what is asked for is decoded."""
    with closing(_connect(path)) as database:
        database.text_factory = bytes
        yield from database.execute(query)
