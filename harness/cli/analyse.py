"""`bench analyse`."""

from pathlib import Path
from typing import Any

import click

from . import flags


@click.command()
@click.argument("run", type=Path)
@click.option(
    "--analysis", "analyses", multiple=True, metavar="NAME", help="Repeats.  [default: those that did not finish]"
)
@flags.settings
@click.option("--device", metavar="D", help="For one that needs the models.  [default: the run's]")
@flags.plugin_files
@flags.as_json
def analyse(run: Path, device: str | None, as_json: bool, **arguments: Any) -> None:
    """Add analyses to a finished run."""
    from ..api.context import Context
    from ..planning.request import Request
    from ..results.folder import Result
    from ..stored_runs.reanalyse import reanalyse
    from ..stored_runs.replay import stored_request
    from .progress import show_progress
    from .results import print_outcome

    result = Result.load(run)
    with show_progress() as on_progress:
        context = Context(device or stored_request(result).device, on_progress)
        outcome = reanalyse(result, Request.of(**arguments), {}, context)
    print_outcome(outcome, as_json)
