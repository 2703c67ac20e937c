"""The entries on disk: `<board>/entries/<method>.json`, a file each, so that pull requests do not conflict."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..base.errors import UserError
from ..base.files import cannot_write, write_private
from ..results.folder import Result
from ..results.suite import SuiteResult, load_any
from .entry import Entry, entry_of

ROOT = "leaderboards"
SAME_WITHIN = 1e-4


def path_of(entry: Entry, root: Path) -> Path:
    return root / entry.board.folder / "entries" / entry.method.file_name


def read_boards(root: Path) -> tuple[dict[str, list[Entry]], list[str]]:
    """Each board's sound entries, best first, and what is wrong with the others."""
    boards: dict[str, list[Entry]] = defaultdict(list)
    problems = []
    for path in sorted(root.glob("*/entries/*.json")):
        try:
            entry = Entry.read(path)
        except UserError as error:
            problems.append(str(error))
            continue
        home, others = path_of(entry, root), boards[entry.board.folder]
        if path != home:
            problems.append(f"{path} is a duplicate of {home}." if home.exists() else f"{path} belongs at {home}.")
        elif others and (difference := others[0].board.difference(entry.board)):
            problems.append(f"{path} does not belong on its board: it has {difference}.")
        else:
            others.append(entry)
    return {
        name: sorted(entries, key=lambda entry: entry.loss) for name, entries in boards.items() if entries
    }, problems


def sound_boards(root: Path) -> dict[str, list[Entry]]:
    boards, problems = read_boards(root)
    if problems:
        raise UserError(f"{problems[0]}\n`bench leaderboard check` lists every problem.")
    return boards


def add(given: Sequence[Result | SuiteResult], root: Path, *, replace: bool) -> list[Path]:
    """All of them, or none. Of a suite, a run whose predictions are published already is passed over."""
    results = [
        (result, isinstance(own, SuiteResult))
        for own in given
        for result in (own.results.values() if isinstance(own, SuiteResult) else [own])
    ]
    boards = {name: entries[0].board for name, entries in sound_boards(root).items()}
    files: dict[Path, str] = {}
    for result, of_suite in results:
        entry = entry_of(result)
        board, path = boards.setdefault(entry.board.folder, entry.board), path_of(entry, root)
        if difference := board.difference(entry.board):
            raise UserError(f"{result.folder} does not belong on the {board.name} board: it has {difference}.")
        if path in files:
            raise UserError(f"{result.folder} is the same method as another of these runs. Add one of them.")
        if path.exists() and not replace:
            if of_suite and same_predictions(Entry.read(path), entry):
                continue
            raise UserError(f"{path} already holds this method. Pass --replace to replace it.")
        files[path] = entry.as_json()
    publish(files)
    return list(files)


def same_predictions(first: Entry, second: Entry) -> bool:
    if first.predictions is None or second.predictions is None:
        return first.metrics == second.metrics
    return bool(np.allclose(first.predictions, second.predictions, rtol=0, atol=SAME_WITHIN))


def publish(files: Mapping[Path, str]) -> None:
    """Unlike a run's files, these are for everyone to read."""
    for path, content in files.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise cannot_write(path, error) from error
        write_private(path, content)
        path.chmod(0o644)


def add_to_leaderboard(
    *runs: Result | SuiteResult | str | Path, folder: str | Path = ROOT, replace: bool = False
) -> list[Path]:
    """Do what `bench leaderboard add` does, to results or their folders. It returns the entries that it wrote."""
    return add([load_any(run) if isinstance(run, str | Path) else run for run in runs], Path(folder), replace=replace)
