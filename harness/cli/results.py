"""Prints the result of a run, or of a study."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..base.names import slug
from ..base.plugin_errors import analysis_failures
from ..output.cells import metrics_table, run_facts
from ..output.model_card import describe_sharing, saved_form_table
from ..output.sentences import answer, join_with_and
from ..results.contents import REPORT
from ..results.folder import Result
from ..results.model import MODEL, ModelRecord
from ..results.record import NOTICE, Record
from ..results.study import StudyResult
from . import terminal


def print_run(result: Result, as_json: bool, model: Path | None = None) -> None:
    """Print a run's facts, metrics and tables, and where it and its `model` were saved."""
    record = result.record
    if as_json:
        terminal.print_record(record)
        return
    terminal.print_heading(record.title, record.subtitle)
    terminal.print_facts(run_facts(record) | _answer_with_controls(record))
    terminal.print_tables([metrics_table(record), *record.tables])
    saved = f", and the model in {_print_saved_form(model, result)}" if model else ""
    credit = [f"Corpus: {record.corpus_facts.credit}"] if record.corpus_facts.credit else []
    terminal.print_notes([*record.notes, *credit, NOTICE])
    terminal.print_line(f"Saved in {result.folder}{saved}")


def _answer_with_controls(record: Record) -> dict[str, str]:
    """Return the answer of a run with controls, whose first metrics might otherwise be credited to language alone."""
    return {"answer": text} if record.controls and (text := answer(record)) else {}


def _print_saved_form(folder: Path, result: Result) -> str:
    """If the model in `folder` is reduced, print its scores beside its run's. Return the folder with its mark."""
    record = ModelRecord.read(folder / MODEL)
    if not record.private:
        terminal.print_tables([saved_form_table(record, result.record)])
    return f"{folder} ({describe_sharing(record)})"


@contextmanager
def showing_what_finished(as_json: bool, model: Path | None = None) -> Iterator[None]:
    """If an analysis fails within this block, print the rest of its run before the failure is reported."""
    try:
        yield
    except Exception as error:
        if analysis_failures(error):
            print_run(vars(error)["result"], as_json, model)
        raise


def print_study(result: StudyResult, as_json: bool, models: Path | None = None) -> None:
    """Print the findings of a study, of several outcomes or of `bench words`, and where their report is.

    `models` is the folder in which each run saved a model, under the name of the run's own folder.
    """
    record = result.record
    if as_json:
        terminal.print_record(record)
        return
    terminal.print_heading(record.title, record.question or f"The {record.study} study")
    terminal.print_facts(record.facts | ({"answer": record.answer} if record.answer else {}))
    terminal.print_tables(record.tables)
    saved = [_print_saved_form(models / run.folder.name, run) for run in result.values() if models and run.folder]
    terminal.print_notes([*record.notes, NOTICE])
    for model in saved:
        terminal.print_line(f"Model: {model}")
    beside = [*(f"{slug(name)}.csv" for name in result.frames), "tables/", "figures/"]
    terminal.print_line(f"Report: {(result.folder or Path()) / REPORT}, with {join_with_and(beside)} beside it")
