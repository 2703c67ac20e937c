"""Refuses, before any work, an output that would replace a command's input or a file of a stored result."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ..base.errors import UserError
from ..base.outputs import refuse_unless_file
from ..corpus.tables.opening import locate
from ..results.contents import PER_UNIT, RECORD, RUN_FILES, SPLITS, STUDY, SUITE, result_files, run_files, stored_fields
from ..results.model import MODEL
from .registry import Registry
from .request import Request, resolve_task


def inputs_of(request: Request, registry: Registry) -> list[Path]:
    """List the existing files that a request names: its task card, its plugin files, its tables and its options."""
    values: list[object] = [request.task, *request.plugins]
    values += [Path(table).expanduser() for table in request.features if isinstance(table, str | Path)]
    for value in request.options.values():
        # An option may name several files, in a list or between commas.
        items = [value, *value.split(",")] if isinstance(value, str) else value
        values += items if isinstance(items, list | tuple) else [items]
    paths = [request.directory / value for value in values if isinstance(value, str | Path)]
    # The task card may have been deleted since the run, and then the files that it named are unknown.
    with suppress(UserError):
        _, _, card = resolve_task(request, registry)
        tables = [locate(table, card) for table in (card.messages, card.outcomes) if isinstance(table, str | Path)]
        # The texts may be a folder of .txt files.
        paths += [*tables, *(file for table in tables for file in table.rglob("*.[tT][xX][tT]"))]
        if card.loader and card.folder and request.data and card.folder == request.directory / request.data:
            paths += card.folder.rglob("*.csv")
    # "FILE::TABLE" names one table of a file.
    files = (str(path).partition("::")[0] for path in paths)
    # An option can be any text, and `Path.is_file` raises an error for one that is too long to be a file's name.
    return [Path(file) for file in files if os.path.isfile(file)]  # noqa: PTH113


def refuse_overwriting(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise a `UserError` if a file that is to be written is an input, or belongs to a stored run, summary or model."""
    targets = list(targets)
    refuse_inputs(targets, inputs)
    for target in targets:
        refuse_unless_file(target)
        refuse_inside_model(target.parent)
        if owner := _stored_result_with(target.resolve()):
            raise UserError(f"{target} is part of a stored {owner}, and would be lost. Write somewhere else.")


def check_result_folder(folder: Path, targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise a `UserError` unless a run or a summary, whose files are `targets`, may be saved in `folder`.

    An earlier result in that folder is no obstacle, since it will move aside. But none of its files may be an input.
    """
    targets = list(targets)
    refuse_inputs([*targets, *result_files(folder)], inputs)
    for target in targets:
        refuse_unless_file(target)
    refuse_inside_model(folder)


def check_run_folder(folder: Path, inputs: list[Path]) -> None:
    """Raise a `UserError` unless a run that reads `inputs` may be saved in `folder`."""
    # The analyses have not named their frames yet, so any of the subfolder's tables might be written.
    frames = (folder / PER_UNIT).glob("*.csv")
    check_result_folder(folder, [*(folder / name for name in RUN_FILES), *frames], inputs)


def refuse_inputs(targets: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raise a `UserError` if a target is one of the inputs, under any name or link."""
    identities = set(map(_identity, inputs)) - {None}
    for target in targets:
        if _identity(target) in identities:
            raise UserError(f"{target} is an input of this command, and would be lost. Write somewhere else.")


def _identity(path: Path) -> tuple[int, int] | None:
    """Return the device and the inode of a file, which all its names share, or None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def refuse_inside_model(folder: Path) -> None:
    """Raise a `UserError` if `folder` is a saved model's folder, or lies anywhere within one."""
    resolved = folder.resolve()
    for holder in (resolved, *resolved.parents):
        if stored_fields(holder / MODEL):
            where = "holds a saved model, and is" if holder == resolved else "lies in a saved model's folder, which is"
            raise UserError(f"{folder} {where} for sharing. Write somewhere else.")


def _stored_result_with(path: Path) -> str | None:
    """Return "run", "study" or "suite" if that kind of stored result cannot be read without the file `path`."""
    if path.name in (STUDY, SUITE) and stored_fields(path):
        return path.stem
    for folder in path.parents[:2]:
        # A run reads the splits that it finds, even if it did not write them.
        if path in run_files(folder) or (path == folder / SPLITS and stored_fields(folder / RECORD)):
            return "run"
    return None
