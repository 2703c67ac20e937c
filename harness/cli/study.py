"""`bench study`."""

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
@flags.corpus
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
    from ..engine.request import Request
    from ..engine.study import conduct
    from ..features.cluster import connected
    from ..output.reports import REPORT, save_study
    from ..results.record import NOTICE
    from . import terminal
    from .progress import show_progress

    request = Request.of(**arguments)
    with show_progress() as on_progress, connected(cluster, workers) as pool:
        record = conduct(name, request, encoders, Context(request.device, on_progress), pool, (out or Path()) / RUNS)
    folder = out or RUNS / f"study_{slug(name)}_{slug(record.title)}_{digest(record.runs)[:8]}"
    save_study(record, folder)
    if as_json:
        click.echo(record.model_dump_json(indent=1))
        return
    terminal.print_heading(record.title, f"The {record.study} study")
    terminal.print_facts(record.facts)
    terminal.print_tables(record.tables)
    terminal.print_notes([*record.notes, NOTICE])
    terminal.print_line(f"Report: {folder / REPORT}, with tables/ and figures/ beside it")
