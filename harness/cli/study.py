"""`bench study`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from . import flags
from .run import RUNS


@click.command()
@click.argument("name")
@click.option(
    "--encoder", "encoders", multiple=True, metavar="NAME|HUB_ID|DIR", help="Instead of the paper's. Repeats."
)
@flags.corpus()
@flags.controls
@flags.splits
@flags.execution
def study(
    name: str,
    encoders: tuple[str, ...],
    out: Path | None,
    as_json: bool,
    cluster: str | None,
    workers: int | None,
    **arguments: Any,
) -> None:
    """Repeat a paper on a corpus: NAME is `layers` or `annotation`."""
    from ..api.context import Context
    from ..base.names import digest, slug
    from ..features.cluster import open_worker_pool
    from ..multirun.study import conduct
    from ..output.reports import save_study
    from ..planning.request import Request
    from .progress import show_progress
    from .results import print_study

    request = Request.of(**arguments)
    with show_progress() as on_progress, open_worker_pool(cluster, workers) as pool:
        result = conduct(name, request, encoders, Context(request.device, on_progress), pool, (out or Path()) / RUNS)
    folder = out or RUNS / f"study_{slug(name)}_{slug(result.record.title)}_{digest(result.record.runs)[:8]}"
    save_study(result, folder)
    print_study(replace(result, folder=folder), as_json)
