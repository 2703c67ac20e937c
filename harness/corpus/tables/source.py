"""A user's table, found under whatever title rows, and read by column name."""

import re
from collections import defaultdict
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
from ..text_files import NotText
from .cells import as_text, may_be_writing
from .delimited import Delimited
from .formats import DELIMITED, KINDS, READ_ERRORS, READERS, Dialect, Rows, Tables, frame_rows, suffix_of, tables_in

HEADER_WITHIN = 30
# Qualtrics puts the questions, and then these, under its header.
IMPORT_ID = '{"ImportId"'


@dataclass(frozen=True)
class SourceTable:
    name: str
    columns: list[str]
    _rows: Rows
    _header_row: int
    _told: set[int] = field(default_factory=set)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for at, name in enumerate(self.columns):
            positions[column_key(name)].append(at)
        return dict(positions)

    @property
    def file_name(self) -> str:
        """Without its folders, so that a record may hold it."""
        file = Path(self.name.partition("::")[0])
        return "the folder" if file.is_dir() else file.name

    def has(self, column: str) -> bool:
        return column_key(column) in self._positions

    def position(self, column: str) -> int:
        found = self._positions.get(column_key(column), [])
        exact = [at for at in found if self.columns[at] == column]
        if len(exact or found) > 1:
            raise UserError(f"{self.name} has several columns called {column!r}. Rename all but one.")
        if not found:
            raise UserError(_missing(self.name, column, self.columns))
        return (exact or found)[0]

    def rows(self, columns: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
        """Streams each row's number and the named cells, as stripped text. Blank rows are passed over."""
        positions = [self.position(column) for column in columns]
        short: list[int] = []
        width, needed = max(at for at, name in enumerate(self.columns, 1) if name), max(positions, default=-1) + 1
        # Beside a sheet's table there may be notes, but in a text file a further cell is a message cut in two.
        bounded = isinstance(self._rows, Delimited)
        with _reading(self.name):
            for number, row in islice(enumerate(self._rows(), 1), self._header_row, None):
                if len(row) < needed:
                    if len(short) < HEADER_WITHIN and any(map(as_text, row)):
                        short.append(number)
                    row = [*row, *[""] * (needed - len(row))]
                elif len(row) > width and bounded and any(map(as_text, row[width:])):
                    raise UserError(
                        f"{self.name}, row {number}, has more cells than its header has names. "
                        "Put quotes around text that holds the separator, or name the last column."
                    )
                cells = [as_text(row[at]) for at in positions]
                if any(cells) or any(map(as_text, row)):
                    yield number, cells
        if untold := [number for number in short if number not in self._told]:
            self._told.update(short)
            log.warning(
                "%s has fewer cells than its header in row %s. If a text has a line break there, the rest of it is "
                "lost and taken for a person: put quotes around it.",
                self.name,
                ", ".join(map(str, untold[:5])) + (" and more" if untold[5:] else ""),
            )

    def frame(self, columns: Sequence[str]) -> pd.DataFrame:
        """The named columns as stripped text, indexed by row number."""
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
    """Open the table whose header has the `wanted` columns; a nested list means any one of its names.

    `source` is a DataFrame, or any kind of file that `--messages` takes. `FILE::NAME` picks a sheet, a database's
    table or an R object where several have those columns.
    """
    choices = [{column_key(name) for name in ([names] if isinstance(names, str) else names)} for names in wanted]
    found: dict[str, SourceTable] = {}
    near: list[tuple[int, int, str, list[str]]] = []
    faults: list[UserError] = []
    for name, rows in _open(source, Dialect(encoding, separator, quoting)):
        top = _top(name, rows, faults)
        for number, row in enumerate(top[:HEADER_WITHIN], 1):
            keys = set(map(column_key, row))
            matches = sum(not keys.isdisjoint(names) for names in choices)
            if matches == len(choices):
                if name not in found or len(row) > len(found[name].columns):
                    found[name] = SourceTable(name, row, rows, number + _further_headers(name, top[number:]))
                break
            near.append((matches, min(sum(map(bool, row)), 2), name, row))
    if len(found) > 1:
        raise UserError(f"Several tables have those columns. Name one: {list_names(found)}.")
    if found:
        return next(iter(found.values()))
    matches, _, name, header = max(near, key=lambda candidate: candidate[:2], default=(0, 0, "", []))
    if not matches and isinstance(source, str | Path):
        _refuse_other_kind(Path(str(source).partition("::")[0]))
    if not matches and faults:
        raise faults[0]
    if not any(header):
        raise UserError(f"{'The DataFrame' if isinstance(source, pd.DataFrame) else source} is empty.")
    keys = set(map(column_key, header))
    absent = next(names for names, own in zip(wanted, choices, strict=True) if keys.isdisjoint(own))
    raise UserError(_missing(name, absent if isinstance(absent, str) else absent[0], header, surely_header=matches > 0))


def _top(name: str, rows: Rows, faults: list[UserError]) -> list[list[str]]:
    """Under the wrong separator, sound quotes look faulty. A real fault is met again when the rows are read."""
    top = []
    try:
        with _reading(name):
            for row in islice(rows(), HEADER_WITHIN + 2):
                top.append(list(map(as_text, row)))
    except UserError as fault:
        if not isinstance(rows, Delimited):
            raise
        faults.append(fault)
    return top


def _further_headers(name: str, below: list[list[str]]) -> int:
    for count, row in enumerate(below[:2], 1):
        if any(cell.startswith(IMPORT_ID) for cell in row):
            log.info("%s is from Qualtrics: its question row and its ImportId row are passed over.", name)
            return count
    return 0


def _missing(table: str, column: str, header: list[str], *, surely_header: bool = True) -> str:
    """A file without a header would have its first person's text listed as a column."""
    headless = any(re.fullmatch(r"-?[\d.,]+", name) for name in header)
    hidden = set() if surely_header else {name for name in header if may_be_writing(name) or (headless and " " in name)}
    names = [name for name in header if name and name not in hidden]
    others = sum(map(bool, header)) - len(names)
    has = ", and ".join(filter(None, [list_names(names), f"{others} that may be texts" if others else ""]))
    return f"{table} has no column {column!r}.{did_you_mean(column, header)} It has: {has}.\n" + (
        "If something other than a comma, tab, semicolon or bar lies between its cells, pass --separator."
        if len(header) == 1
        else "Name the columns with --id-column, --text-column and --outcome; scores in another file need --outcomes."
    )


def _refuse_other_kind(path: Path) -> None:
    if suffix_of(path) not in (*DELIMITED, *READERS) and not path.is_dir():
        raise UserError(
            f"{path} is a {suffix_of(path)} file, and holds no delimited table with those columns.\n{KINDS}"
        )


def _open(source: str | Path | pd.DataFrame, dialect: Dialect) -> Tables:
    if isinstance(source, pd.DataFrame):
        return [("The DataFrame", partial(frame_rows, source))]
    file, _, chosen = str(source).partition("::")
    path = Path(file).expanduser()
    if not (path.is_file() or path.is_dir()):
        raise UserError(f"There is no file {path}.")
    try:
        with _reading(file):
            tables = tables_in(path, dialect)
    except NotText as error:
        _refuse_other_kind(path)
        raise UserError(f"{error}\n{KINDS}") from None
    if chosen and chosen not in dict(tables):
        raise UserError(f"{file} has no table {chosen!r}. It has: {list_names(dict(tables))}.")
    return [(f"{file}::{name}" if name else file, rows) for name, rows in tables if chosen in ("", name)]


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except READ_ERRORS as error:
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        unreadable = isinstance(error, UnicodeError)
        mend = "Pass the right --encoding." if unreadable else "Check that it is whole, and is what its name says."
        raise UserError(f"Cannot read {name}: {first_line(error)[:160]}\n{mend}") from error
