"""A run or a study as a page, and a study's tables and figures as files."""

from collections.abc import Sequence
from pathlib import Path

from ..api.findings import Figure, Table
from ..base.files import write_private
from ..base.names import slug
from ..results.record import Record
from ..results.study import STUDY, StudyRecord
from ..results.suite import SUITE, SuiteRecord
from . import figures, markup
from .cells import metrics_table, run_facts
from .pages import report
from .suites import suite_facts, suite_tables

REPORT = "report.html"


def run_page(record: Record, quotes: Sequence[Table]) -> str:
    corpus, warnings = record.corpus_facts, list(record.warnings)
    if record.unfinished:
        warnings.append(f"These analyses did not finish: {', '.join(record.unfinished)}.")
    facts = run_facts(record) | ({"credit": corpus.credit} if corpus.credit else {})
    if quotes:
        warnings.append("This page quotes people's own texts. Share it with care.")
    tables = [metrics_table(record), *record.tables, *quotes]
    return report(record.title, record.task_title, facts, tables, record.figures, record.notes, warnings)


def study_page(record: StudyRecord) -> str:
    subtitle = f"The {record.study} study"
    return report(record.title, subtitle, record.facts, record.tables, record.figures, record.notes, record.warnings)


def suite_page(record: SuiteRecord) -> str:
    return report(record.name, record.title, suite_facts(record), suite_tables(record), [], [], record.warnings)


def save_suite(record: SuiteRecord, folder: Path) -> None:
    save_parts(suite_tables(record), [], record.name, folder)
    write_private(folder / REPORT, suite_page(record))
    write_private(folder / SUITE, record.as_json())


def save_study(record: StudyRecord, folder: Path) -> None:
    save_parts(record.tables, record.figures, record.title, folder)
    write_private(folder / REPORT, study_page(record))
    write_private(folder / STUDY, record.as_json())


def save_parts(tables: Sequence[Table], drawn: Sequence[Figure], corpus: str, folder: Path) -> None:
    for table in tables:
        # A table may travel without its report, so it says which corpus it is of.
        titled = table.model_copy(update={"title": f"{table.title}, on {corpus}"})
        for suffix, write in markup.FORMATS.items():
            write_private(folder / "tables" / f"{slug(table.name)}.{suffix}", write(titled))
    for figure in drawn:
        write_private(folder / "figures" / f"{slug(figure.name)}.svg", figures.draw(figure, "svg"))
        write_private(folder / "figures" / f"{slug(figure.name)}.png", figures.draw(figure, "png"))
