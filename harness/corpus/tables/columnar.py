"""The base class of tables whose file names its columns, so that any of them can be read without the others."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from ...base.errors import UserError


class UnreadableColumn(UserError):
    """A column that was asked for cannot be read. The message names it and gives the cause."""


class Columnar(ABC):
    """A table such as that of an R, SPSS, Parquet or JSON file. It converts only the columns that are asked for."""

    @property
    @abstractmethod
    def header(self) -> list[str]:
        """The names of the columns, with any that are repeated."""

    @abstractmethod
    def cells(self, positions: Sequence[int]) -> Iterator[Sequence[Any]]:
        """Stream each row's cells in the columns at these positions of `header`, which may repeat.

        A missing value is None. `UnreadableColumn` is raised if one of those columns cannot be read.
        """
