"""`bench run`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import click

from . import flags

RUNS = Path("runs")


@click.command()
@flags.method
@click.option("--analysis", "analyses", multiple=True, metavar="NAME", help="A further analysis. Repeats.")
@flags.corpus(outcomes=True)
@flags.controls
@flags.splits
@flags.execution
@click.option("--save-model", type=Path, metavar="DIR", help="Then fit on everyone, and save that for `bench predict`.")
@click.option("--dry-run", is_flag=True, help="Check the data, count its tokens, and stop.")
def run(
    outcome: tuple[str, ...],
    out: Path | None,
    save_model: Path | None,
    as_json: bool,
    dry_run: bool,
    cluster: str | None,
    workers: int | None,
    **arguments: Any,
) -> None:
    """Train and test one method on one task, or on several outcomes."""
    from ..api.context import Context
    from ..engine.job import Job
    from ..features.cluster import open_worker_pool
    from ..multirun.outcomes import execute, planned
    from ..planning.plan import checked_plan
    from ..planning.request import Request
    from ..saved_models.saving import ModelSaver
    from .dry_run import print_dry_runs
    from .progress import show_progress
    from .results import print_outcome, print_study

    names = list(dict.fromkeys(outcome))
    request = Request.of(**arguments, outcome=names[0] if len(names) == 1 else None)
    with show_progress() as on_progress, open_worker_pool(cluster, workers) as pool:
        context = Context(request.device, on_progress)
        if len(names) > 1:
            series = planned(names, request, context, pool)
            folder = out or RUNS / series.folder_name("outcomes", series.first.corpus)
            if dry_run and save_model:
                series.savers(folder, save_model)
            show = (
                partial(print_dry_runs, series.jobs)
                if dry_run
                else partial(print_study, execute(series, context, folder, save_model))
            )
        else:
            job = Job(checked_plan(request, context), context, pool)
            own = out if dry_run else out or RUNS / job.folder_name()
            work = ModelSaver(job, save_model, own, context).execute if save_model else partial(job.execute, own)
            show = partial(print_dry_runs, job) if dry_run else partial(print_outcome, work(), model=save_model)
    show(as_json)
