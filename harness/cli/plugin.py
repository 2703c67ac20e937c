"""`bench plugin`."""

import sys
from pathlib import Path
from typing import Any

import click

from . import flags


@click.group()
def plugin() -> None:
    """Start a plugin, or check one."""


@plugin.command()
@click.argument("name", type=Path)
def new(name: Path) -> None:
    """Write an installable encoder package, with its test, into the folder NAME."""
    from ..scaffold import write_package
    from .terminal import print_line

    encoder = write_package(name)
    print_line(f"Wrote {name}. Put your model in {encoder}, then:")
    print_line(f"  pip install -e {name if name.is_absolute() else f'./{name}'}")
    print_line(f"  bench plugin check {name.name}")
    print_line(f"  bench run --task ddep --data sample --encoder {name.name}")


@plugin.command()
@click.argument("name")
@click.option("--encoder", metavar="NAME", help="For a head or analysis that needs a real encoder.")
@flags.settings
@flags.plugin_files
def check(name: str, **arguments: Any) -> None:
    """Run the conformance suite on a plugin, a hub id or a model folder."""
    from ..request import Request
    from ..testing.suite import outcomes
    from .terminal import print_line

    failed = False
    for title, problem in outcomes(name, Request.of(**arguments)):
        print_line(f"FAIL  {title}: {problem}" if problem else f"ok    {title}", "red" if problem else "")
        failed |= problem is not None
    if failed:
        sys.exit(1)
