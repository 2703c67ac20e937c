"""Shows where a method that has just run a suite would stand among the published methods."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ..api.findings import Table
from ..corpus.suite_cards import SuiteCard
from ..multirun.suite_runs import tested_by
from ..results.folder import Result
from ..results.suite_record import SuiteResult
from .entry import Entry
from .folder import read_entries
from .method import Method
from .ranking import group_by_method, method_of, rank_methods

# The package in which the repository's entries are installed.
INSTALLED_BOARDS = "harness_boards"


def standings_among_published(card: SuiteCard, result: SuiteResult, root: Path) -> Table | None:
    """Rank a suite's method with those that are installed or under `root`. Return None if none has every task."""
    published, runs = _published_entries(root), list(result.results.values())
    complete, _ = group_by_method(
        {name: [entry for entry in published if _is_comparable(entry, run)] for name, run in result.results.items()}
    )
    if not complete:
        return None
    method = Method.of(runs[0].record)
    others = [entries for entries in complete if method_of(entries).identity != method.identity]
    tasks = [
        replace(task, predicted=[*task.predicted, *(entries[task.name].predictions for entries in others)])
        for task in tested_by([result])
    ]
    ranked = rank_methods(card, [method, *map(method_of, others)], tasks, [run.record.corpus for run in runs])
    rows = [replace(row, name=f"this run: {row.name}") if row.method is method else row for row in ranked.rows]
    table = replace(ranked, rows=rows).as_text(ranked.layouts.terminal)
    return table.model_copy(update={"name": "standings", "title": "Where it would stand among the published methods"})


def _is_comparable(entry: Entry, run: Result) -> bool:
    """Tell whether an entry has predictions for the same task, corpus and split as a run."""
    board, corpus = entry.board, run.record.corpus_facts
    tested_in_run = (run.record.task, corpus.hash, corpus.split_hash, len(run.predictions))
    return bool(entry.predictions) and (board.task, board.corpus_hash, board.split_hash, board.tested) == tested_in_run


def _published_entries(root: Path) -> list[Entry]:
    """Read the installed entries and then those under `root`. Of two entries of one method, the later one counts."""
    spec = find_spec(INSTALLED_BOARDS)
    installed = [Path(spec.origin).parent] if spec and spec.origin else []
    folders = dict.fromkeys(folder.resolve() for folder in [*installed, root])
    return [entry for folder in folders for entries in read_entries(folder)[0].values() for entry in entries]
