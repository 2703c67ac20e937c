"""`bench suite`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from . import flags
from .run import RUNS


@click.command()
@click.argument("name", required=False, metavar="[NAME|SUITE.toml]")
@flags.method
@click.option("--data", metavar="NAME", help="Another corpus of every task, such as `sample`.")
@flags.execution
@flags.boards_folder
@click.option("--dry-run", is_flag=True, help="Check the data, state the cost, and stop.")
def suite(
    name: str | None,
    out: Path | None,
    root: Path,
    as_json: bool,
    dry_run: bool,
    cluster: str | None,
    workers: int | None,
    **arguments: Any,
) -> None:
    """Run one method on a suite of tasks, and rank it. Alone, list the suites."""
    from ..api.context import Context
    from ..features.cluster import open_worker_pool
    from ..leaderboard.among_published import describe_cost, finish
    from ..multirun.suite_runs import find_suite, planned
    from ..output.suite_tables import suite_facts, suite_tables
    from ..planning.registry import Registry
    from ..planning.request import Request
    from ..results.record import NOTICE
    from . import terminal
    from .progress import show_progress

    request = Request.of(**arguments)
    if name is None:
        _print_suites(arguments["plugins"], as_json)
        return
    card = find_suite(name, Registry(request.plugins))
    with show_progress() as on_progress, open_worker_pool(cluster, workers) as pool:
        context = Context(request.device, on_progress)
        series = planned(card, request, context, pool)
        folder = out or RUNS / series.folder_name("suite", card.name)
        if dry_run:
            cost = series.cost(folder)
            click.echo(json.dumps(asdict(cost), indent=1) if as_json else describe_cost(cost, series))
            return
        record = finish(card, series, context, folder, root).record
    if as_json:
        click.echo(record.as_json(), nl=False)
        return
    terminal.print_heading(record.name, record.title)
    terminal.print_facts(suite_facts(record))
    terminal.print_tables(suite_tables(record))
    alone = [] if record.standings else ["No published method has run these tasks. `bench compare` tests two suites."]
    terminal.print_notes([*alone, NOTICE])
    terminal.print_line(f"Saved in {folder}")


def _print_suites(plugins: tuple[Path, ...], as_json: bool) -> None:
    from ..multirun.suite_runs import installed_suites
    from ..planning.registry import Registry
    from . import terminal

    cards = installed_suites(Registry(plugins))
    if as_json:
        click.echo(json.dumps([card.model_dump() for card in cards], indent=1))
        return
    for card in cards:
        settings = [card.head, card.layers, *(f"{key}={value}" for key, value in card.options.items())]
        terminal.print_heading(card.name, card.title)
        terminal.print_facts(
            {"  tasks": ", ".join(own.task for own in card.tasks), "  method": ", ".join(filter(None, settings))}
        )
    terminal.print_notes(["Run one with `bench suite NAME --encoder ENCODER`."])
