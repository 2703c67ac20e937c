"""Lists the files that a run reads, and refuses to write an output over any of them."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..base.errors import UserError
from ..corpus.tables.loader import locate
from .registry import Registry
from .request import Request, resolve_task


def inputs_of(request: Request, registry: Registry) -> list[Path]:
    """List the existing files that a request names: its task card, its plugin files, its tables and its options."""
    values: list[object] = [request.task, *request.plugins]
    for value in request.options.values():
        # An option may name several files, in a list or between commas.
        items = value.split(",") if isinstance(value, str) else value
        values += items if isinstance(items, list | tuple) else [items]
    paths = [request.directory / value for value in values if isinstance(value, str | Path)]
    # The task card may have been deleted since the run, and then the files that it named are unknown.
    with suppress(UserError):
        _, _, card = resolve_task(request, registry)
        paths += [locate(table, card) for table in (card.messages, card.outcomes) if isinstance(table, str | Path)]
        if card.loader and card.folder and request.data and card.folder == request.directory / request.data:
            paths += card.folder.rglob("*.csv")
    # "FILE::TABLE" names one table of a file.
    files = (str(path).partition("::")[0] for path in paths)
    # An option can be any text, and `Path.is_file` raises an error for one that is too long to be a file's name.
    return [Path(file) for file in files if os.path.isfile(file)]  # noqa: PTH113


def refuse_overwriting(targets: Iterable[Path], inputs: list[Path]) -> None:
    """Raise `UserError` if a target is one of the inputs, or is a folder that holds one."""
    for target in filter(Path.exists, targets):
        if any(target.samefile(file) or file.resolve().is_relative_to(target.resolve()) for file in inputs):
            raise UserError(f"{target} is part of this run, or of its input, and would be lost. Write somewhere else.")
