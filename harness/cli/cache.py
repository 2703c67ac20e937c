"""`bench cache`."""

import shutil

import click

from ..api.findings import Table
from ..base.errors import UserError, listing
from ..base.files import cache_folder


@click.group(invoke_without_command=True)
@click.pass_context
def cache(ctx: click.Context) -> None:
    """Show or empty the feature store."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(size)


@cache.command()
def size() -> None:
    """Show what each encoder's features take."""
    from rich.filesize import decimal

    from ..features.store import Shelf
    from . import terminal

    shelves = Shelf.all()
    terminal.print_heading(str(cache_folder()), decimal(sum(shelf.size() for shelf in shelves)))
    if shelves:
        columns = {"encoder": "", "key": "", "units": ",", "size": ""}
        rows = sorted([shelf.name(), shelf.key[:8], len(shelf.scan()), decimal(shelf.size())] for shelf in shelves)
        terminal.print_tables([Table(name="store", title="", columns=columns, rows=rows)])


@cache.command()
@click.argument("encoder", required=False)
def purge(encoder: str | None) -> None:
    """Delete stored features: all, or those of one ENCODER (its name or key). Corpora and runs stay."""
    from rich.filesize import decimal

    from ..features.store import Shelf
    from . import terminal

    shelves = [shelf for shelf in Shelf.all() if encoder in (None, shelf.name(), shelf.key[:8])]
    if encoder and not shelves:
        stored = listing(sorted({shelf.name() for shelf in Shelf.all()})) or "nothing"
        raise UserError(f"The store has no features of {encoder!r}. It has: {stored}.")
    freed = sum(shelf.size() for shelf in shelves)
    for shelf in shelves:
        shelf.purge()
    if encoder is None:
        # Release 0.1, if it was killed while it read a table, left its working copy here.
        for leftover in cache_folder().glob("reading-*"):
            shutil.rmtree(leftover)
    terminal.print_line(f"Freed {decimal(freed)}.")
