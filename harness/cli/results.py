"""Shows what a run came to, and then each analysis that failed; or what several did."""

import sys
from pathlib import Path

import click

from ..base.errors import UserError
from ..base.names import slug
from ..engine.analyse import AnalysedRun
from ..output.cells import metrics_table, run_facts
from ..output.reports import REPORT
from ..output.sentences import join_with_and
from ..results.record import NOTICE
from ..results.study import StudyResult
from . import terminal


def print_outcome(outcome: AnalysedRun, as_json: bool, model: Path | None = None) -> None:
    record = outcome.result.record
    if as_json:
        click.echo(record.as_json(), nl=False)
    else:
        terminal.print_heading(record.title, record.subtitle)
        terminal.print_facts(run_facts(record))
        terminal.print_tables([metrics_table(record), *record.tables])
        credit = [f"Corpus: {record.corpus_facts.credit}"] if record.corpus_facts.credit else []
        terminal.print_notes([*record.notes, *credit, NOTICE])
        terminal.print_line(f"Saved in {outcome.result.folder}" + (f", and the model in {model}" if model else ""))
    for failure in outcome.failures:
        terminal.print_error(failure.line)
    if outcome.failures:
        sys.exit(2 if all(isinstance(failure.error, UserError) for failure in outcome.failures) else 1)


def print_study(result: StudyResult, as_json: bool) -> None:
    record = result.record
    if as_json:
        click.echo(record.as_json(), nl=False)
        return
    terminal.print_heading(record.title, record.question or f"The {record.study} study")
    terminal.print_facts(record.facts | ({"answer": record.answer} if record.answer else {}))
    terminal.print_tables(record.tables)
    terminal.print_notes([*record.notes, NOTICE])
    beside = [*(f"{slug(name)}.csv" for name in result.frames), "tables/", "figures/"]
    terminal.print_line(f"Report: {(result.folder or Path()) / REPORT}, with {join_with_and(beside)} beside it")
