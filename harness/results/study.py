"""The study record: the findings of a study, of several outcomes or of a corpus's words, and the names of any runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..api.findings import Figure, Table
from ..base.display import Displayed
from ..base.stored import Versioned
from .folder import Result

STUDY = "study.json"


class StudyRecord(Versioned):
    migrations = (dict,)
    schema_version: int = 2
    study: str
    title: str
    question: str = ""
    answer: str = ""
    """Version 1 had neither."""
    facts: dict[str, str]
    tables: list[Table]
    figures: list[Figure]
    notes: list[str]
    warnings: list[str]
    runs: list[str]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StudyResult(Mapping[str, Result], Displayed):
    """Its runs by name, and what was found over them."""

    record: StudyRecord
    results: Mapping[str, Result]
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Tables too long for a report."""
    folder: Path | None = None

    @property
    def tables(self) -> Sequence[Table]:
        return self.record.tables

    def __getitem__(self, name: str) -> Result:
        return self.results[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"<{self.record.title}: {self.record.answer}>"
