"""What a run read, so that nothing is written over it."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..base.errors import UserError
from ..corpus.tables.loader import locate
from .registry import Registry
from .request import Request, resolve_task


def inputs_of(request: Request, registry: Registry) -> list[Path]:
    given: list[object] = [request.task, *request.plugins]
    for value in request.options.values():
        given += value if isinstance(value, list | tuple) else value.split(",") if isinstance(value, str) else [value]
    paths = [request.directory / own for own in given if isinstance(own, str | Path)]
    # The card may be gone by now, and with it the names of its files.
    with suppress(UserError):
        card = resolve_task(request, registry)[2]
        paths += [locate(own, card) for own in (card.messages, card.outcomes) if isinstance(own, str | Path)]
        if card.loader and card.folder and request.data and card.folder == request.directory / request.data:
            paths += card.folder.rglob("*.csv")
    # Unlike Path's, this takes any text, however long.
    return [Path(file) for path in paths if os.path.isfile(file := str(path).partition("::")[0])]  # noqa: PTH113


def refuse_overwriting(targets: Iterable[Path], inputs: list[Path]) -> None:
    """A target may be a folder that would be replaced whole."""
    for target in filter(Path.exists, targets):
        if any(target.samefile(own) or own.resolve().is_relative_to(target.resolve()) for own in inputs):
            raise UserError(f"{target} is part of this run, or of its input, and would be lost. Write somewhere else.")
