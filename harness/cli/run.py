"""`bench run`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import flags

if TYPE_CHECKING:
    from ..engine.job import Job

RUNS = Path("runs")


@click.command()
@click.option(
    "--encoder",
    metavar="NAME|HUB_ID|DIR",
    help="A registered encoder, a hub id or a folder; st:ID for a sentence model.",
)
@click.option("--layers", metavar="STRATEGY", help="second-to-last (default), top-4, greedy, last, or 16,19,24.")
@click.option("--head", metavar="NAME", help="The model on top.  [default: the task's, or ridge for scores]")
@click.option("--analysis", "analyses", multiple=True, metavar="NAME", help="A further analysis. Repeats.")
@flags.corpus
@flags.execution
@click.option("--dry-run", is_flag=True, help="Check the data, count its tokens, and stop.")
def run(
    out: Path | None, as_json: bool, dry_run: bool, cluster: str | None, workers: int | None, **arguments: Any
) -> None:
    """Train and test one method on one task."""
    from ..api.context import Context
    from ..engine.job import Job
    from ..engine.plan import checked_plan
    from ..engine.request import Request
    from ..features.cluster import connected
    from .outcome import print_outcome
    from .progress import show_progress

    request = Request.of(**arguments)
    with show_progress() as on_progress, connected(cluster, workers) as pool:
        context = Context(request.device, on_progress)
        job = Job(checked_plan(request, context), context, pool)
        outcome = None if dry_run else job.execute(out or RUNS / job.folder_name())
    if outcome is None:
        _print_dry_run(job, as_json)
    else:
        print_outcome(outcome, as_json)


def _print_dry_run(job: Job, as_json: bool) -> None:
    from ..base.blame import blamed
    from ..corpus.flow import describe_flow
    from ..engine.recording import counts
    from ..output.cells import describe_tally
    from ..results.record import title_of, unknown_share
    from . import terminal

    plan, card = job.plan, job.plan.dataset.card
    synthetic = card.access == "synthetic"
    words = int(job.units.words.sum())
    tally = job.tally(stored=False)
    if job.features:
        with blamed(job.features.backend.title):
            tally = tally | {"tokens": sum(map(job.units.encoder.count_tokens, job.units.texts()))}
    if as_json:
        facts = {"task": plan.task.name, "corpus": plan.corpus, "synthetic": synthetic, "flow": plan.dataset.flow}
        sizes = {"words": words, "tokens": None, **tally, "unknown_share": unknown_share(tally)}
        click.echo(json.dumps({**facts, "counts": counts(plan).model_dump(), **sizes}, indent=1))
        return
    terminal.print_heading(title_of(plan.task.name, plan.corpus, synthetic), "dry run: the checks passed")
    terminal.print_facts(
        {
            "corpus": describe_flow(plan.dataset.flow, card.unit, card.min_words),
            "outcome": f"{card.outcome}: " + (", ".join(plan.dataset.classes) or "a score"),
            "text": describe_tally({"words": words, **tally}),
        }
    )
