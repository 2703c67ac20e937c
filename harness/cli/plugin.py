"""`bench plugin`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..planning.registry import HOOKS
from . import flags

KINDS = [*HOOKS, "comparison", "message-encoder"]
STYLES = {"ok": "", "warn": "yellow", "skip": "dim", "FAIL": "red"}


@click.group(cls=flags.Group)
def plugin() -> None:
    """Start a plugin, or check one."""


@plugin.command()
@click.argument("name", type=Path)
@click.option("--kind", type=click.Choice(KINDS), default="encoder", show_default=True)
def new(name: Path, kind: str) -> None:
    """Write an installable plugin package, with its test, into the folder NAME."""
    from ..testing.scaffold import write_package
    from .terminal import print_line

    source, command = write_package(name, kind)
    print_line(f"Wrote {name}. Put your code in {source}, then:")
    print_line(f"  pip install -e {name if name.is_absolute() else f'./{name}'}")
    print_line(f"  bench plugin check {name.name}")
    print_line(f"  {command}")


@plugin.command()
@click.argument("name")
@click.option("--encoder", metavar="NAME", help="For a head or analysis that needs a real encoder.")
@flags.settings
@flags.plugin_files
def check(name: str, **arguments: Any) -> None:
    """Run the conformance suite on a plugin, a hub id or a model folder."""
    from ..planning.request import Request
    from ..testing.conformance import all_verdicts
    from .terminal import print_line

    failed = False
    for verdict in all_verdicts(name, Request.of(**arguments)):
        print_line(f"{verdict.word:<6}{verdict}", STYLES[verdict.word])
        failed |= verdict.word == "FAIL"
    if failed:
        sys.exit(1)
