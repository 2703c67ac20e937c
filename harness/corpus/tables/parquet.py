"""Streams the columns of a Parquet file. A field of a struct is a column with a dotted name, as in "user.id"."""

import glob
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from ...base.errors import first_line, list_names
from .columnar import Columnar, UnreadableColumn

# DuckDB takes only what it needs, which is about twice the size of 2,048 rows of the columns that are read.
MAX_MEMORY = "4GB"
ROWS_AT_ONCE = 256

SchemaTree = list[tuple[str, "SchemaTree"]]
"""The name of each column as the file spells it, with the fields inside it."""


@dataclass(frozen=True)
class _ParquetColumn:
    """A column's dotted name, the SQL that selects it, and the names of its fields if it is a struct."""

    name: str
    sql: str
    fields: list[str]


class ParquetTable(Columnar):
    """A Parquet file, which is read in bounded memory and with no temporary file."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # DuckDB would take a `*` or a `[` in the file's name for a pattern.
        self._pattern = glob.escape(str(path.resolve()))

    @cached_property
    def _columns(self) -> list[_ParquetColumn]:
        with _connect() as database:
            # DuckDB renames a repeated column, so the true names are taken from the file's schema.
            schema = database.execute("SELECT name, num_children FROM parquet_schema(?)", [self._pattern]).fetchall()
            relation = database.read_parquet(self._pattern, hive_partitioning=False)
            ((_, tree),) = _schema_tree(iter(schema), 1)
            return list(_flattened(tree, list(zip(relation.columns, relation.types, strict=True)), "", "file."))

    @property
    def header(self) -> list[str]:
        """The names of the columns, each struct followed by its fields."""
        return [column.name for column in self._columns]

    def cells(self, positions: Sequence[int]) -> Iterator[Sequence[Any]]:
        """Stream the rows of these columns, none of which may be a struct."""
        columns = [self._columns[position] for position in positions]
        for column in columns:
            if column.fields:
                raise UnreadableColumn(
                    f"{self._path}: {column.name!r} holds objects. Name one of its parts: {list_names(column.fields)}."
                )
        try:
            yield from self._select(columns) if columns else (() for _ in self._select([]))
        except duckdb.OutOfMemoryException:
            raise UnreadableColumn(
                f"{self._path} has texts so long that reading it takes over {MAX_MEMORY}, which is the limit. "
                "Save it as CSV or JSON Lines, which are read a row at a time."
            ) from None
        except duckdb.Error:
            for column in columns:
                self._refuse_if_unreadable(column)
            raise

    def _select(self, columns: list[_ParquetColumn]) -> Iterator[Sequence[Any]]:
        selected = ", ".join(column.sql for column in columns) or "NULL"
        with _connect() as database:
            query = f"SELECT {selected} FROM read_parquet(?, hive_partitioning=false) AS file"
            cursor = database.execute(query, [self._pattern])
            while rows := cursor.fetchmany(ROWS_AT_ONCE):
                yield from rows

    def _refuse_if_unreadable(self, column: _ParquetColumn) -> None:
        """Read one column to its end, and name it if that fails."""
        try:
            for _ in self._select([column]):
                pass
        except duckdb.Error as error:
            # DuckDB's message for this fault quotes the text.
            cause = "it has bytes that are not UTF-8 text" if "string encoding" in str(error) else first_line(error)
            raise UnreadableColumn(f"Cannot read the column {column.name!r} of {self._path}: {cause[:160]}.") from None


def _connect() -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"memory_limit": MAX_MEMORY, "threads": 1, "temp_directory": ""})
    return database.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")


def _schema_tree(nodes: Iterator[tuple[str, int | None]], count: int) -> SchemaTree:
    """Take `count` nodes, with all below them, from a schema that lists each name and its number of children."""
    return [(name, _schema_tree(nodes, children or 0)) for name, children in islice(nodes, count)]


def _flattened(
    tree: SchemaTree, typed: list[tuple[str, Any]], prefix: str, sql_prefix: str
) -> Iterator[_ParquetColumn]:
    """Stream columns and the fields of structs. `typed` has DuckDB's name and type for each entry of `tree`."""
    for (name, fields), (sql_name, kind) in zip(tree, typed, strict=True):
        sql = sql_prefix + '"' + sql_name.replace('"', '""') + '"'
        if kind.id == "struct":
            yield _ParquetColumn(prefix + name, sql, [f"{prefix}{name}.{field}" for field, _ in fields])
            yield from _flattened(fields, kind.children, f"{prefix}{name}.", f"{sql}.")
        else:
            # DuckDB needs the package pytz to give Python a time with a zone, so that is read as text.
            yield _ParquetColumn(prefix + name, f"{sql}::VARCHAR" if "time zone" in kind.id else sql, [])
