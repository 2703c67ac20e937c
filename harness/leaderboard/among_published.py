"""Shows where a method that has just run a suite would stand among the published methods."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ..api.findings import Table
from ..corpus.suite_cards import SuiteCard
from ..multirun.suite_runs import predictions_by_task
from ..results.folder import Result
from ..results.suite_record import SuiteResult
from .entry import Entry
from .folder import read_entries
from .method import Method
from .ranking import group_by_method, method_of, rank_methods

# The published entries are installed with personbench, as the data of this package.
INSTALLED_BOARDS = "harness_boards"


def standings_among_published(card: SuiteCard, result: SuiteResult, root: Path) -> Table | None:
    """Rank a suite's method among the installed entries and those in the leaderboards' folder `root`.

    A method is an encoder, layers, head and options. A published row of the run's method gives way to the run.
    Return None if no published method has an entry for every task of the suite.
    """
    published, runs = _published_entries(root), list(result.results.values())
    entries_by_task = {
        task: [entry for entry in published if _is_comparable(entry, run)] for task, run in result.results.items()
    }
    # Each item of `complete` is one method's entries, by task. Methods that lack a task are not ranked.
    complete, _ = group_by_method(entries_by_task)
    if not complete:
        return None
    method = Method.of(runs[0].record)
    others = [entries for entries in complete if method_of(entries).identity != method.identity]
    # Each task holds one set of predictions for each method: the run's first, and then those of the others.
    tasks = [
        replace(task, predicted=[*task.predicted, *(entries[task.name].predictions for entries in others)])
        for task in predictions_by_task([result])
    ]
    ranked = rank_methods(card, [method, *map(method_of, others)], tasks, [run.record.corpus for run in runs])
    rows = [replace(row, name=f"this run: {row.name}") if row.method is method else row for row in ranked.rows]
    table = replace(ranked, rows=rows).as_text(ranked.layouts.terminal)
    return table.model_copy(update={"name": "standings", "title": "Where it would stand among the published methods"})


def _is_comparable(entry: Entry, run: Result) -> bool:
    """Tell whether an entry has predictions for the same task, corpus, split and number of people as a run."""
    board, facts = entry.board, run.record.corpus_facts
    tested_in_run = (run.record.task, facts.hash, facts.split_hash, len(run.predictions))
    return bool(entry.predictions) and (board.task, board.corpus_hash, board.split_hash, board.tested) == tested_in_run


def _published_entries(root: Path) -> list[Entry]:
    """Read the installed entries and then those under `root`. Invalid entries are left out.

    The order matters, because `group_by_method` keeps the later of two entries of one method.
    """
    spec = find_spec(INSTALLED_BOARDS)
    installed = [Path(spec.origin).parent] if spec and spec.origin else []
    folders = dict.fromkeys(folder.resolve() for folder in [*installed, root])
    return [entry for boards, _ in map(read_entries, folders) for entries in boards.values() for entry in entries]
