"""Turns runs into entries, and holds them to all that `check` would."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..base.errors import UserError
from ..planning.registry import Registry
from ..results.folder import Result
from ..results.suite_record import SuiteResult
from .audit import EntryValidator
from .entry import Entry, entry_of
from .folder import path_of, publish, sound_boards
from .recompute import BoardScorers, unsupported_by

SAME_WITHIN = 1e-4


def add_entries(
    runs: Sequence[Result | SuiteResult], root: Path, registry: Registry, *, replace: bool, trained_on: Sequence[str]
) -> list[Path]:
    """Write an entry under `root` for each run, and for each run of a suite, and return the entries' paths."""
    results = [
        (result, isinstance(own, SuiteResult))
        for own in runs
        for result in (own.results.values() if isinstance(own, SuiteResult) else [own])
    ]
    auditor, referees = EntryValidator(registry), BoardScorers(registry)
    boards = sound_boards(root)
    files: dict[Path, str] = {}
    for result, of_suite in results:
        entry = entry_of(result, trained_on)
        others, path = boards.get(entry.board.folder, []), path_of(entry, root)
        if others and (difference := others[0].board.difference(entry.board)):
            raise UserError(f"{result.folder} does not belong on the {entry.board.name} board: it has {difference}.")
        if path in files:
            raise UserError(f"{result.folder} is the same method as another of these runs. Add one of them.")
        if path.exists() and not replace:
            if of_suite and _published_already(entry, Entry.read(path)):
                continue
            raise UserError(f"{path} already holds this method. Pass --replace to replace it.")
        if faults := auditor.faults(entry, boards) or list(
            unsupported_by(result, entry) if entry.self_reported else referees.of(entry.board).faults(entry)
        ):
            raise UserError(f"{result.folder or 'This run'} cannot be published: {faults[0]}.")
        boards[entry.board.folder] = [*others, entry]
        files[path] = entry.as_json()
    publish(files)
    return list(files)


def _published_already(new: Entry, old: Entry) -> bool:
    if not set(new.method.trained_on) <= set(old.method.trained_on):
        return False
    if new.predictions is None or old.predictions is None:
        return new.metrics == old.metrics
    return bool(np.allclose(new.predictions, old.predictions, rtol=0, atol=SAME_WITHIN))
