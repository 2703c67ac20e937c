"""`bench cache`: shows or empties the feature store, which has a folder of features for each encoder.

The store also has the keys of saved models' training texts. Those cannot be made again from a model, so they are
deleted only when they are named.
"""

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
    from ..features.training_keys import training_key_files
    from . import terminal

    stores = EncoderStore.all()
    total = sum(store.size() for store in stores) + sum(path.stat().st_size for path in training_key_files())
    terminal.print_heading(str(cache_folder()), decimal(total))
    if stores:
        columns = {"encoder": "", "key": "", "units": ",", "size": ""}
        rows = sorted([store.name(), store.key[:8], len(store.scan()), decimal(store.size())] for store in stores)
        terminal.print_tables([Table(name="store", title="", columns=columns, rows=rows)])
    _print_training_keys()


@cache.command()
@click.argument("encoder", required=False)
def purge(encoder: str | None) -> None:
    """Delete stored features: all, or those of one ENCODER (its name or key). Corpora and runs stay.

    The keys of saved models' training texts stay too, unless ENCODER is "training-keys".
    """
    from rich.filesize import decimal

    from ..features.store import EncoderStore
    from ..features.training_keys import TRAINING_KEYS, purge_training_keys, training_key_files
    from . import terminal

    if encoder == TRAINING_KEYS:
        freed = sum(path.stat().st_size for path in training_key_files())
        purge_training_keys()
        terminal.print_line(f"Freed {decimal(freed)}.")
        return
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
    if encoder is None:
        _print_training_keys()


def _print_training_keys() -> None:
    """Say how many saved models have the keys of their training texts in the store, if any have."""
    from ..features.training_keys import TRAINING_KEYS, training_key_files
    from . import terminal

    if count := len(training_key_files()):
        models = "1 saved model" if count == 1 else f"{count:,} saved models"
        terminal.print_line(
            f"The store keeps the keys of the training texts of {models}, so that a validation can leave those "
            f"people out. `bench cache purge {TRAINING_KEYS}` deletes them."
        )
