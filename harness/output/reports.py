"""A run, a suite or a study as a page, and its tables and figures as files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from ..api.findings import Figure, Series, Table
from ..base.files import write_private
from ..base.names import slug
from ..corpus.flow import plural
from ..results.folder import Result
from ..results.study import StudyResult
from ..results.suite_record import SuiteResult
from . import figures, markup
from .cells import meanings_of, metrics_table, run_facts, table_text
from .pages import Report, render
from .paragraph import citations_of, methods_paragraph
from .references import bibtex
from .sentences import answer, question, with_interval
from .suite_tables import suite_facts, suite_tables

REPORT = "report.html"
AnyResult = Result | SuiteResult | StudyResult


def report_of(result: AnyResult) -> Report:
    if isinstance(result, Result):
        return _of_run(result)
    if isinstance(result, SuiteResult):
        suite = result.record
        return Report(
            title=suite.name,
            subtitle=suite.title,
            question=f"How well does this method read people, over {len(suite.tasks)} tasks?",
            answer=f"Its predictions correlate with people's scores at an overall r of {with_interval(suite.overall)}.",
            facts=suite_facts(suite),
            tables=suite_tables(suite),
            warnings=suite.warnings,
        )
    study = result.record
    own = {
        name: getattr(study, name)
        for name in ("title", "question", "answer", "facts", "tables", "figures", "notes", "warnings")
    }
    return Report(subtitle="" if study.question else f"The {study.study} study", **own)


def _of_run(result: Result) -> Report:
    record, corpus = result.record, result.record.corpus_facts
    unfinished = [f"These analyses did not finish: {', '.join(record.unfinished)}."] if record.unfinished else []
    return Report(
        title=record.title,
        subtitle=record.subtitle,
        question=question(record),
        answer=answer(record),
        facts=run_facts(record) | ({"credit": corpus.credit} if corpus.credit else {}),
        tables=[metrics_table(record).model_copy(update={"title": "Scores on held-out people"}), *record.tables],
        figures=[*([] if corpus.classes else [_predicted_against_observed(result)]), *record.figures],
        meanings=meanings_of(record.metrics),
        notes=record.notes,
        warnings=[*record.warnings, *unfinished],
        methods=methods_paragraph(record),
        references=bibtex(citations_of(record)),
    )


def _predicted_against_observed(result: Result) -> Figure:
    """From the predictions, since the record holds nothing of one person. Sorted, so that order tells nothing."""
    record, frame = result.record, result.predictions.sort_values(["observed", "predicted"])
    corpus, ends = record.corpus_facts, [float(frame["observed"].min()), float(frame["observed"].max())]
    series = [
        Series(label=plural(corpus.unit), x=frame["observed"].tolist(), y=frame["predicted"].tolist(), style="cloud")
    ]
    note = f"Each dot is a held-out {corpus.unit}. The more closely the dots rise together, the better."
    if not (record.saved_model and record.saved_model.other_scale):
        series.append(Series(label="ideal", x=list(ends), y=list(ends), style="reference"))
        note += (
            " Perfect predictions would lie on the dashed line. A flatter cloud is usual: a model that is unsure stays "
            "near the mean."
        )
    return Figure(
        name="predicted_against_observed",
        title="Predicted against observed",
        x_label=f"observed {corpus.outcome}",
        y_label="predicted",
        series=series,
        note=note,
    )


def without_trivial_tables(report: Report) -> Report:
    """An empty table says nothing. One of a single row is a sentence, among the notes."""
    kept = [table for table in report.tables if len(table.rows) > 1]
    sentences = [
        f"{table.title}: "
        f"{', '.join(f'{name} {cell}' for name, cell in zip(table.columns, table_text(table)[0], strict=True))}. "
        f"{table.note}"
        for table in report.tables
        if len(table.rows) == 1
    ]
    return replace(report, tables=kept, notes=[*sentences, *report.notes])


def page_of(result: AnyResult, quotes: Sequence[Table] = ()) -> str:
    report = without_trivial_tables(report_of(result))
    if quotes:
        warning = "This page quotes people's own texts. Share it with care."
        report = replace(report, tables=[*report.tables, *quotes], warnings=[*report.warnings, warning])
    return render("report", title=report.title, subtitle=report.subtitle, report=report)


def save_for_paper(result: AnyResult, folder: Path) -> None:
    report = report_of(result)
    for table in report.tables:
        # A table may travel without its report, so it says which corpus it is of.
        titled = table.model_copy(update={"title": f"{table.title}, on {report.title}"})
        for suffix, write in markup.FORMATS.items():
            write_private(folder / "tables" / f"{slug(table.name)}.{suffix}", write(titled))
    for figure in report.figures:
        for kind in get_args(figures.Format):
            write_private(folder / "figures" / f"{slug(figure.name)}.{kind}", figures.draw(figure, kind))
    if report.methods:
        write_private(folder / "methods.txt", report.methods + "\n")
        write_private(folder / "references.bib", report.references)
