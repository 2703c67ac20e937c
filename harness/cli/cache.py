"""`bench cache`: shows or empties the feature store, which has a folder of features for each encoder."""

import shutil

import click

from ..api.findings import Table
from ..base.errors import UserError, list_names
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

    from ..features.store import EncoderStore
    from . import terminal

    stores = EncoderStore.all()
    terminal.print_heading(str(cache_folder()), decimal(sum(store.size() for store in stores)))
    if stores:
        columns = {"encoder": "", "key": "", "units": ",", "size": ""}
        rows = sorted([store.name(), store.key[:8], len(store.scan()), decimal(store.size())] for store in stores)
        terminal.print_tables([Table(name="store", title="", columns=columns, rows=rows)])


@cache.command()
@click.argument("encoder", required=False)
def purge(encoder: str | None) -> None:
    """Delete stored features: all, or those of one ENCODER (its name or key). Corpora and runs stay."""
    from rich.filesize import decimal

    from ..features.store import EncoderStore
    from . import terminal

    stores = [store for store in EncoderStore.all() if encoder in (None, store.name(), store.key[:8])]
    if encoder and not stores:
        stored = list_names(sorted({store.name() for store in EncoderStore.all()})) or "nothing"
        raise UserError(f"The store has no features of {encoder!r}. It has: {stored}.")
    freed = sum(store.size() for store in stores)
    for store in stores:
        store.purge()
    if encoder is None:
        # Release 0.1, if it was killed while it read a table, left its working copy here.
        for leftover in cache_folder().glob("reading-*"):
            shutil.rmtree(leftover)
    terminal.print_line(f"Freed {decimal(freed)}.")
