"""Adds runs to the leaderboards. It refuses whatever `bench leaderboard check` would."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ..api.context import log
from ..base.errors import UserError
from ..base.staging import clear_leftovers
from ..results.folder import Result
from ..results.suite_record import SuiteResult
from .building import BoardBuilder
from .describing import EntryDescriber
from .entry import Entry
from .folder import path_of, publish, read_valid_boards
from .from_run import entry_of
from .private_tests import PrivateTester, stated_pairs, stated_test_faults
from .recompute import self_reported_faults

# Two runs of one method count as the same if no prediction differs by more than this, on a scale with an SD of 1.
PREDICTION_TOLERANCE = 1e-4


def add_entries(
    runs: Sequence[Result | SuiteResult],
    builder: BoardBuilder,
    *,
    replace: bool,
    trained_on: Sequence[str],
    board: str | None,
) -> list[Path]:
    """Write an entry for each run, and for each run of a suite, into the builder's folder. Return the entries' paths.

    Nothing is written unless every run can be published. A suite's run that is already published is passed over.
    `board` is the name under which the runs' private or restricted corpus is published.
    """
    results = [
        (result, isinstance(run, SuiteResult))
        for run in runs
        for result in (run.results.values() if isinstance(run, SuiteResult) else [run])
    ]
    # If an earlier command was killed when it had added only some of its entries, this takes them away again.
    clear_leftovers(builder.root)
    boards = read_valid_boards(builder.root)
    files: dict[Path, str] = {}
    describer, tester = EntryDescriber(builder.registry), PrivateTester(builder.root, builder.registry)
    private_boards = set()
    for result, in_suite in results:
        entry = entry_of(result, trained_on, board)
        others = boards.get(entry.board.folder, [])
        entry.method.file_beside([other.method for other in others])
        path = path_of(entry, builder.root)
        if others and (difference := others[0].board.difference(entry.board)):
            raise UserError(f"{result.folder} does not belong on the {entry.board.name} board: it has {difference}.")
        if path in files:
            raise UserError(f"{result.folder} is the same method as another of these runs. Add one of them.")
        if path.exists() and not replace:
            if in_suite and _adds_nothing(entry, Entry.read(path)):
                continue
            raise UserError(f"{path} already holds this method. Pass --replace to replace it.")
        # The entry that this one replaces no longer counts.
        others = [other for other in others if other.method.file_name != path.name]
        entry = describer.completed(entry, result)
        _refuse_faults(result, builder.validator.faults(entry, boards))
        if entry.self_reported:
            _refuse_faults(result, self_reported_faults(entry, result, builder.registry))
            entry = tester.tested(entry, result, others)
            if next(stated_test_faults(entry, others), None):
                raise UserError(
                    f"The predictions in {tester.folder} are not those of the board's entries. Move that folder away, "
                    "and add all the board's runs again with --replace."
                )
            private_boards.add(entry.board.folder)
        else:
            _refuse_faults(result, builder.scorer(entry.board).faults(entry))
        boards[entry.board.folder] = [*others, entry]
        files[path] = entry.as_json()
    if tester.keep():
        log.info(
            "Keep %s, and do not publish it. It holds the predictions that later runs are paired with.", tester.folder
        )
    # An entry that is at one of these paths is of the same method, and `replace` has allowed it to go.
    publish(files, builder.root, superseded=list(files))
    for folder in sorted(private_boards):
        if stated_pairs(boards[folder]) is None:
            log.warning(
                "%s has no paired tests, because the predictions of some of its entries are not in %s. If you have all "
                "its runs, add them again with --replace.",
                boards[folder][0].board.name,
                tester.folder,
            )
    return list(files)


def _refuse_faults(result: Result, faults: Iterable[str]) -> None:
    """Raise `UserError` with the first of the faults in a run's entry, if it has any."""
    if fault := next(iter(faults), None):
        raise UserError(f"{result.folder or 'This run'} cannot be published: {fault}.")


def _adds_nothing(new: Entry, old: Entry) -> bool:
    """Tell whether a new entry has the published one's results, and declares no further training corpus."""
    if not set(new.method.trained_on) <= set(old.method.trained_on):
        return False
    if new.predictions is None or old.predictions is None:
        return new.metrics == old.metrics
    return bool(np.allclose(new.predictions, old.predictions, rtol=0, atol=tolerance_for(new.predictions)))


def tolerance_for(predictions: Sequence[float]) -> float:
    """Return how far another run's predictions may be from these. Processors' rounding errors grow with the scale."""
    return PREDICTION_TOLERANCE * max(1.0, float(np.std(predictions)))
