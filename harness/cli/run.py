"""`bench run`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from . import flags

RUNS = Path("runs")


@click.command()
@flags.method
@click.option("--analysis", "analyses", multiple=True, metavar="NAME", help="A further analysis. Repeats.")
@flags.corpus
@flags.controls
@flags.splits
@flags.execution
@click.option("--save-model", type=Path, metavar="DIR", help="Then fit on everyone, and save that for `bench predict`.")
@click.option("--dry-run", is_flag=True, help="Check the data, count its tokens, and stop.")
def run(
    out: Path | None,
    save_model: Path | None,
    as_json: bool,
    dry_run: bool,
    cluster: str | None,
    workers: int | None,
    **arguments: Any,
) -> None:
    """Train and test one method on one task."""
    from ..api.context import Context
    from ..engine.job import Job
    from ..engine.plan import checked_plan
    from ..engine.request import Request
    from ..engine.saving import Saver
    from ..features.cluster import connected
    from .dry_run import print_dry_run
    from .outcome import print_outcome
    from .progress import show_progress

    request = Request.of(**arguments)
    with show_progress() as on_progress, connected(cluster, workers) as pool:
        context = Context(request.device, on_progress)
        job = Job(checked_plan(request, context), context, pool)
        folder = out if dry_run else out or RUNS / job.folder_name()
        saver = save_model and Saver(job, save_model, folder, context)
        outcome = None if dry_run else saver.execute() if saver else job.execute(folder)
    if outcome is None:
        print_dry_run(job, as_json)
    else:
        print_outcome(outcome, as_json, save_model)
