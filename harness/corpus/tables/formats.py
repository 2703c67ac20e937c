"""Lists the tables in each kind of file. No type is guessed here, so the texts `007` and `None` stay as they are."""

import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from lzma import LZMAError
from pathlib import Path
from typing import Any

import duckdb
from python_calamine import CalamineError

from ...base.errors import UserError, first_line
from ...base.files import DISK_FULL
from ..file_warnings import warn_of_file
from ..text_files import TextFile
from .columnar import Columnar
from .databases import database_tables
from .delimited import SEPARATORS, Delimited
from .json_tables import json_tables
from .packages import PACKAGE_READERS
from .parquet import ParquetTable
from .workbooks import sheets

Rows = Callable[[], Iterator[Sequence[Any]]]
"""A function that streams a table's rows from the very first, which may be a title or the header."""
Tables = Sequence[tuple[str, Rows | Columnar]]
"""Each table in a file, with its name. The name is "" in a kind of file that holds only one table."""

KINDS = (
    "These are read: CSV, TSV, JSON and JSON Lines (each may be gzipped), Parquet, xlsx, xls, ods, SQLite, "
    "SPSS (.sav, .zsav), Stata (.dta), R (.rds, .rda, .RData), and a folder of .txt files."
)
DELIMITED_SUFFIXES = ("", ".csv", ".tsv", ".tab", ".txt")
# What the readers raise for a file that is damaged, or is not what its name says.
READ_ERRORS = (
    duckdb.Error,
    sqlite3.Error,
    CalamineError,
    zipfile.BadZipFile,
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    LZMAError,
)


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


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    """Turn the errors of the libraries that read files into a `UserError`. A full disk is not the file's fault."""
    try:
        yield
    except READ_ERRORS as error:
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise
        bad_bytes = isinstance(error, UnicodeError)
        advice = "Pass the right --encoding." if bad_bytes else "Check that it is whole, and is what its name says."
        raise UserError(f"Cannot read {name}: {first_line(error)[:160]}\n{advice}") from error


def _delimited(path: Path, dialect: Dialect) -> Tables:
    """List the file once for each separator that it might have. The caller picks the one that gives a header."""
    file = TextFile(path, dialect.encoding)
    usual = dict.fromkeys(["\t", *SEPARATORS]) if suffix_of(path) == ".tsv" else SEPARATORS
    return [
        ("", Delimited(file, separator, dialect.quoting))
        for separator in ([dialect.separator] if dialect.separator else usual)
    ]


def _json(path: Path, dialect: Dialect) -> Tables:
    """List the tables in a file of JSON or of JSON Lines."""
    return json_tables(TextFile(path, dialect.encoding), named_as_lines=suffix_of(path) != ".json")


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


def _package(read: Callable[[Path, str | None], Mapping[str, Columnar]], path: Path, dialect: Dialect) -> Tables:
    """List the tables that the function `read` finds in a file of SPSS, Stata or R."""
    return list(read(path, dialect.encoding).items())


# The function that lists a file's tables, by the file's suffix.
READERS: dict[str, Callable[[Path, Dialect], Tables]] = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), lambda path, _: sheets(path)),
    **dict.fromkeys((".db", ".sqlite", ".sqlite3"), lambda path, _: database_tables(path)),
    **{suffix: partial(_package, read) for suffix, read in PACKAGE_READERS.items()},
    ".parquet": lambda path, _: [("", ParquetTable(path))],
}
