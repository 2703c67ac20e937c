"""Presents a run, a suite or a study as an HTML page, and as the files that a paper needs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

from ..api.findings import Figure, Series, Table
from ..base.outputs import Outputs
from ..corpus.flow import plural
from ..results.contents import FIGURES, TABLES, part_files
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

METHODS, REFERENCES = "methods.txt", "references.bib"
AnyResult = Result | SuiteResult | StudyResult


def report_of(result: AnyResult) -> Report:
    """Gather all that is shown of a run, a suite or a study."""
    if isinstance(result, Result):
        return _report_of_run(result)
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
    return Report(
        title=study.title,
        subtitle="" if study.question else f"The {study.study} study",
        question=study.question,
        answer=study.answer,
        facts=study.facts,
        tables=study.tables,
        figures=study.figures,
        notes=study.notes,
        warnings=study.warnings,
    )


def _report_of_run(result: Result) -> Report:
    record, corpus = result.record, result.record.corpus_facts
    unfinished = [f"These analyses did not finish: {', '.join(record.unfinished)}."] if record.unfinished else []
    return Report(
        title=record.title,
        subtitle=record.subtitle,
        question=question(record),
        answer=answer(record),
        facts=run_facts(record) | ({"credit": corpus.credit} if corpus.credit else {}),
        tables=[metrics_table(record, "Scores on held-out people"), *record.tables],
        figures=[*([] if corpus.classes else [_predicted_against_observed(result)]), *record.figures],
        meanings=meanings_of(record.metrics),
        notes=record.notes,
        warnings=[*record.warnings, *unfinished],
        methods=methods_paragraph(record),
        references=bibtex(citations_of(record)),
    )


def _predicted_against_observed(result: Result) -> Figure:
    """Plot each held-out prediction against the observed score.

    The points come from the predictions file, since a record holds nothing about any one person. They are sorted, so
    that their order in the page does not tell who is who.
    """
    record, corpus = result.record, result.record.corpus_facts
    frame = result.predictions.sort_values(["observed", "predicted"])
    ends = [float(frame["observed"].min()), float(frame["observed"].max())]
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


def page_of(result: AnyResult, example_texts: Sequence[Table] = ()) -> str:
    """Render a result as an HTML page. `example_texts` are tables of people's texts, to add with a warning.

    An empty table is left out, and a table of one row becomes a sentence among the notes.
    """
    report = report_of(result)
    warning = "This page quotes people's own texts. Share it with care."
    report = replace(
        report,
        tables=[*(table for table in report.tables if len(table.rows) > 1), *example_texts],
        notes=[*(_as_sentence(table) for table in report.tables if len(table.rows) == 1), *report.notes],
        warnings=[*report.warnings, warning] if example_texts else report.warnings,
    )
    return render("report", title=report.title, subtitle=report.subtitle, report=report)


def _as_sentence(table: Table) -> str:
    """Write a table of one row as its title, each heading with its cell, and its note."""
    cells = ", ".join(f"{heading} {cell}" for heading, cell in zip(table.columns, table_text(table)[0], strict=True))
    return f"{table.title}: {cells}. {table.note}"


def paper_files(result: AnyResult, folder: Path) -> list[Path]:
    """List the files that `write_for_paper` writes."""
    report = report_of(result)
    return [
        *part_files(folder, TABLES, [table.name for table in report.tables]),
        *part_files(folder, FIGURES, [figure.name for figure in report.figures]),
        *([folder / METHODS, folder / REFERENCES] if report.methods else []),
    ]


def write_for_paper(result: AnyResult, folder: Path, outputs: Outputs) -> None:
    """Write a result's tables and figures into `folder` in each format, and a run's methods and references too."""
    report = report_of(result)
    for table in report.tables:
        # A table may be read without its report, so its title names the corpus.
        titled = table.model_copy(update={"title": f"{table.title}, on {report.title}"})
        for path in part_files(folder, TABLES, [table.name]):
            outputs.write(path, markup.FORMATS[path.suffix.removeprefix(".")](titled))
    for figure in report.figures:
        for path in part_files(folder, FIGURES, [figure.name]):
            outputs.write(path, figures.draw(figure, cast(figures.Format, path.suffix.removeprefix("."))))
    if report.methods:
        outputs.write(folder / METHODS, report.methods + "\n")
        outputs.write(folder / REFERENCES, report.references)
