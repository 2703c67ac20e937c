"""Shows what a run came to, and then each analysis that failed."""

import sys
from pathlib import Path

import click

from ..base.errors import UserError
from ..engine.analyse import Outcome
from ..output.cells import metrics_table, run_facts
from ..results.record import NOTICE
from . import terminal


def print_outcome(outcome: Outcome, as_json: bool, model: Path | None = None) -> None:
    record = outcome.result.record
    if as_json:
        click.echo(record.as_json(), nl=False)
    else:
        terminal.print_heading(record.title, record.task_title)
        terminal.print_facts(run_facts(record))
        terminal.print_tables([metrics_table(record), *record.tables])
        credit = [f"Corpus: {record.corpus_facts.credit}"] if record.corpus_facts.credit else []
        terminal.print_notes([*record.notes, *credit, NOTICE])
        terminal.print_line(f"Saved in {outcome.result.folder}" + (f", and the model in {model}" if model else ""))
    for failure in outcome.failures:
        terminal.print_error(failure.line)
    if outcome.failures:
        sys.exit(2 if all(isinstance(failure.error, UserError) for failure in outcome.failures) else 1)
