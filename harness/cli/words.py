"""`bench words`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from . import flags
from .run import RUNS


@click.command()
@flags.corpus()
@flags.controls
@click.option("--analysis", "analyses", metavar="NAME", help="Another description of the corpus than the default.")
@flags.settings
@flags.seed
@flags.plugin_files
@flags.out_folder
@flags.as_json
def words(out: Path | None, as_json: bool, **arguments: Any) -> None:
    """Find the words and phrases that go with an outcome.

    `bench list analysis` shows the options, for lexica and for how many people must use a term.
    """
    from ..api.context import Context
    from ..base.names import digest, slug
    from ..engine.describe import describe
    from ..output.reports import save_study
    from ..planning.request import Request
    from .progress import show_progress
    from .results import print_study

    with show_progress() as on_progress:
        result = describe(Request.of(**arguments), Context("cpu", on_progress), out)
    folder = out or RUNS / f"words_{slug(result.record.title)}_{digest(result.record.as_json())[:8]}"
    save_study(result, folder)
    print_study(replace(result, folder=folder), as_json)
