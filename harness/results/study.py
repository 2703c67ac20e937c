"""The study record: a study's findings, and the names of its runs."""

from ..api.findings import Figure, Table
from ..base.stored import Versioned

STUDY = "study.json"


class StudyRecord(Versioned):
    study: str
    title: str
    facts: dict[str, str]
    tables: list[Table]
    figures: list[Figure]
    notes: list[str]
    warnings: list[str]
    runs: list[str]
