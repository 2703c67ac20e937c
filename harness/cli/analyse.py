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
def analyse(as_json: bool, **arguments: Any) -> None:
    """Add analyses to a finished run."""
    from ..commands.analyse import analyse
    from .progress import show_progress
    from .results import print_run, showing_what_finished

    with showing_what_finished(as_json), show_progress():
        result = analyse(**arguments)
    print_run(result, as_json)
