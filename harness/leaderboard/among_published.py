"""Shows where a method that has just run a suite would stand among the published methods."""

from dataclasses import replace
from pathlib import Path

from ..api.findings import Table
from ..corpus.suite_cards import SuiteCard
from ..multirun.suite_runs import predictions_by_task
from ..output.suite_tables import THIS_RUN
from ..planning.registry import Registry
from ..results.suite_record import SuiteResult
from .installed import comparable_entries
from .method import Method
from .ranking import group_by_method, method_of, rank_methods


def standings_among_published(card: SuiteCard, result: SuiteResult, root: Path, registry: Registry) -> Table | None:
    """Rank a suite's method among the installed entries and those in the leaderboards' folder `root`.

    A method is an encoder, layers, head and options. A published row of the run's method gives way to the run.
    Return None if no published method has an entry for every task of the suite.
    """
    runs = list(result.results.values())
    entries_by_task = {task: comparable_entries(run, root) for task, run in result.results.items()}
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
    corpora = [run.record.corpus for run in runs]
    ranked = rank_methods(card, [method, *map(method_of, others)], tasks, corpora, registry)
    rows = [replace(row, name=f"{THIS_RUN}{row.name}") if row.method is method else row for row in ranked.rows]
    table = replace(ranked, rows=rows).as_text(ranked.layouts.terminal)
    return table.model_copy(update={"name": "standings", "title": "Where it would stand among the published methods"})
