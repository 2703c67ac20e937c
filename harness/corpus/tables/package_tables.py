"""What the tables of SPSS, Stata and R share: each column is converted once, when it is first asked for."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .columnar import Columnar, UnreadableColumn
from .sizes import refuse_too_large

# A cell takes at least this much memory.
CELL_BYTES = 8
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class ColumnFault(Exception):
    """A column cannot be converted. The message gives the cause, and the table adds the column's name."""


class PackageTable(Columnar):
    """A table of a statistics package. A run streams it several times, so the columns that it asked for are kept."""

    def __init__(self, path: Path, name: str, header: list[str], row_count: int) -> None:
        """Describe the table that the file at `path` has under `name`, which is "" if it is the file's only one."""
        self._path, self._name, self._header, self._row_count = path, name, header, row_count
        self._columns: dict[int, Sequence[Any]] = {}

    @property
    def header(self) -> list[str]:
        """The names of the columns, with any that are repeated."""
        return self._header

    def cells(self, positions: Sequence[int]) -> Iterator[Sequence[Any]]:
        """Stream each row's cells in the columns at these positions of `header`."""
        if new := [position for position in dict.fromkeys(positions) if position not in self._columns]:
            refuse_too_large(self._path, CELL_BYTES * self._row_count * (len(self._columns) + len(new)))
            columns = self._convert(new)
            for position in new:
                try:
                    self._columns[position] = next(columns)
                except ColumnFault as fault:
                    table = f"{self._path}::{self._name}" if self._name else self._path
                    raise UnreadableColumn(
                        f"{table}, column {self._header[position]!r}, cannot be read: {fault}"
                    ) from fault
        columns_asked_for = [self._columns[position] for position in positions]
        return zip(*columns_asked_for, strict=True) if positions else iter([()] * self._row_count)

    @abstractmethod
    def _convert(self, positions: list[int]) -> Iterator[Sequence[Any]]:
        """Yield the cells of each of these columns in turn, or raise `ColumnFault` in its place."""


def convert_distinct(values: Any, convert: Callable[[Any], Any]) -> list[Any]:
    """Convert each distinct one of `values` once, so that equal cells share their memory. NaN becomes None."""
    codes, distinct = pd.factorize(values)
    # A missing value has the code -1, which picks the last item.
    converted = np.fromiter([*map(convert, distinct.tolist()), None], object)
    return list(converted[codes])


def as_datetime(seconds: float, zone: tzinfo = UTC) -> datetime:
    """Return what a clock in a time zone shows, this many seconds after 1970 began in UTC."""
    try:
        return (EPOCH + timedelta(seconds=seconds)).astimezone(zone).replace(tzinfo=None)
    except OverflowError:
        raise ColumnFault("it has a date outside the years 1 to 9999. Correct that date.") from None


def as_date(seconds: float) -> date:
    """Return the day in UTC, this many seconds after 1970 began."""
    return as_datetime(seconds).date()


def as_time(seconds: float) -> str:
    """Write a time of day as "09:30:00". It may also be a duration, which can be negative or pass 24 hours."""
    minutes, rest = divmod(round(abs(seconds), 6), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{'-' if seconds < 0 else ''}{hours:02.0f}:{minutes:02.0f}:{rest:09.6f}".removesuffix(".000000")
