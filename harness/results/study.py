"""The study record: the findings of a study, of several outcomes or of a corpus's words, and the names of any runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import pandas as pd

from ..api.findings import Figure, Findings, Table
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

    @classmethod
    def of(
        cls,
        study: str,
        title: str,
        findings: Findings,
        *,
        facts: Mapping[str, str],
        warnings: Sequence[str],
        results: Mapping[str, Result] | None = None,
        run_folders: Sequence[str] = (),
        frames: Mapping[str, pd.DataFrame] | None = None,
    ) -> Self:
        """Assemble a result that is not yet saved. Empty facts and repeated warnings are left out."""
        record = StudyRecord(
            study=study,
            title=title,
            question=findings.question,
            answer=findings.answer,
            facts={name: value for name, value in facts.items() if value},
            tables=list(findings.tables),
            figures=list(findings.figures),
            notes=list(findings.notes),
            warnings=list(dict.fromkeys(warnings)),
            runs=list(run_folders),
        )
        return cls(record=record, results=results or {}, frames=frames or {})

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
