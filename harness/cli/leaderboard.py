"""`bench leaderboard`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..planning.registry import Registry
from .flags import Group, boards_folder, device, plugin_files, settings


@click.group(cls=Group, invoke_without_command=True)
@boards_folder
@click.pass_context
def leaderboard(ctx: click.Context, root: Path) -> None:
    """Show the leaderboards, or add to, check, verify or build them."""
    if ctx.invoked_subcommand:
        ctx.default_map = {ctx.invoked_subcommand: {"root": root}}
        return
    from ..leaderboard.building import current_standings
    from ..results.record import NOTICE
    from . import terminal

    hidden = ("revision", "size", "r_dis", "precision", "recall", "Holm p", "command")
    boards, rankings = current_standings(root, Registry())
    terminal.print_tables(standings.table(without=hidden) for standings in boards)
    terminal.print_tables(ranking.table(["command"], by_task=False) for ranking in rankings)
    terminal.print_notes([f"Each board's README.md in {root} has every metric, and each row's command.", NOTICE])


@leaderboard.command()
@click.argument("runs", nargs=-1, required=True, type=Path, metavar="RUN...")
@click.option("--replace", is_flag=True, help="Replace an entry of the same method.")
@click.option(
    "--trained-on", multiple=True, metavar="CORPUS", help="A corpus that the encoder was trained on. Repeats."
)
@boards_folder
def add(runs: tuple[Path, ...], replace: bool, trained_on: tuple[str, ...], root: Path) -> None:
    """Write an entry for each run, or for each run of a suite."""
    from ..commands.leaderboard import add_to_leaderboard
    from .terminal import print_line

    for path in add_to_leaderboard(*runs, folder=root, replace=replace, trained_on=trained_on):
        print_line(f"Wrote {path}")
    print_line("Run `bench leaderboard build` to bring the tables up to date.", "dim")


@leaderboard.command()
@boards_folder
def check(root: Path) -> None:
    """Validate every entry, recompute its scores, and see that the built tables are current."""
    from ..leaderboard.building import check
    from .terminal import print_line

    verdict = check(root, Registry())
    for note in verdict.unverified:
        print_line(f"not recomputed: {note}", "yellow")
    for problem in verdict.problems:
        print_line(f"FAIL: {problem}", "red")
    print_line(f"Entries recomputed: {verdict.recomputed}. Problems: {len(verdict.problems)}.")
    if verdict.problems:
        sys.exit(1)


@leaderboard.command()
@click.argument("entry", type=Path)
@click.option("--encoder", metavar="FOLDER", help="Where the model is, if the entry ran a local folder.")
@plugin_files
@settings
@device
def verify(entry: Path, **given: Any) -> None:
    """Run an entry's method again, and compare its predictions, revision and size."""
    from ..commands.start import start
    from ..leaderboard.verify import verify
    from ..planning.request import Request
    from .progress import show_progress
    from .terminal import print_line

    request = Request.of(**given)
    with show_progress(), start(request) as runtime:
        found = verify(entry, request, runtime)
    for problem in found.problems:
        print_line(f"FAIL: {entry}: {problem}.", "red")
    if found.problems:
        sys.exit(1)
    print_line(f"{entry} is verified. {found.summary}")


@leaderboard.command()
@boards_folder
def build(root: Path) -> None:
    """Write each board's README, CSV and LaTeX, and the static site."""
    from ..leaderboard.building import build
    from ..leaderboard.site import SITE
    from .terminal import print_line

    print_line(f"Wrote {len(build(root, Registry()))} files. The site starts at {root / SITE / 'index.html'}")
