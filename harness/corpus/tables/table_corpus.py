"""What the loader of a user's tables returns: a corpus whose covariates have not yet been read."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from ...api.corpora import Corpus


@dataclass(frozen=True)
class CovariateSource:
    """The columns that may be covariates, and the way to read them.

    Attributes:
        names: The names of the columns, once each.
        read: A function that returns the cells of each named column, with one for each of the corpus's units.
        origin: The DataFrame or the file that holds the columns.
    """

    names: list[str]
    read: Callable[[Sequence[str]], list[pd.Series]]
    origin: pd.DataFrame | Path

    @cached_property
    def checksum(self) -> str:
        """A hash that changes whenever any of the columns does. None of them is converted for it."""
        if self.names and isinstance(self.origin, pd.DataFrame):
            return hashlib.sha256(self.origin.to_csv().encode(errors="replace")).hexdigest()
        if self.names and isinstance(self.origin, Path):
            # A run must not fail at its end because its file has been moved since it was read.
            with suppress(OSError), self.origin.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        return ""


@dataclass(frozen=True, kw_only=True)
class TableCorpus(Corpus):
    """A corpus that is made of a user's tables. Its `covariates` are None, and come from `covariate_source` instead."""

    covariate_source: CovariateSource
    rows_left_out: Mapping[str, int]
    """How many rows of the tables were passed over, under the keys that `flow.py` gives to the reasons."""
