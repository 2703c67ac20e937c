"""Saves what summarises several runs: its record, its report, and the report's tables and figures."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..base.files import write_private
from ..base.names import slug
from ..output.reports import REPORT, page_of, save_for_paper
from ..results.spreadsheet import to_csv
from ..results.study import STUDY, StudyResult
from ..results.suite_record import SUITE, SuiteResult

SummaryT = TypeVar("SummaryT", StudyResult, SuiteResult)


def save_summary(summary: SummaryT, folder: Path | None) -> SummaryT:
    """Save a study's or a suite's result in `folder`, if there is one, and return the result with that folder."""
    if folder is None:
        return summary
    if isinstance(summary, StudyResult):
        for name, frame in summary.frames.items():
            write_private(folder / f"{slug(name)}.csv", to_csv(frame))
    save_for_paper(summary, folder)
    write_private(folder / REPORT, page_of(summary))
    write_private(folder / (STUDY if isinstance(summary, StudyResult) else SUITE), summary.record.as_json())
    return replace(summary, folder=folder)
