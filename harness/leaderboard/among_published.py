"""Shows where a suite's method would stand among the published ones."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from ..api.findings import Table
from ..corpus.suite_cards import SuiteCard
from ..multirun.suite_runs import tested_by
from ..results.suite_record import SuiteResult
from .entry import Entry, Method
from .folder import read_entries
from .ranking import Ranking, complete, method_of

INSTALLED_BOARDS = "harness_boards"
THIS_RUN = "this run: "


def standings_among_published(card: SuiteCard, result: SuiteResult, root: Path) -> Table | None:
    published, own = _published(root), Method.of(next(iter(result.results.values())).record)
    boards = {}
    for name, run in result.results.items():
        facts = run.record.corpus_facts
        boards[name] = [
            entry
            for entry in published
            if (entry.board.corpus_hash, entry.board.split_hash) == (facts.hash, facts.split_hash)
            and entry.board.task == run.record.task
            and entry.board.tested == len(run.predictions)
            and entry.predictions
        ]
    rows, _ = complete(card, boards)
    if not rows:
        return None
    others = [row for row in rows if method_of(row).identity != own.identity]
    tasks = [
        replace(task, predicted=[*task.predicted, *(row[task.name].predictions for row in others)])
        for task in tested_by([result])
    ]
    corpora = [run.record.corpus for run in result.results.values()]
    ranking = Ranking.of(card, [own, *map(method_of, others)], tasks, {}, corpora)
    places = [
        replace(place, label=THIS_RUN + place.label) if place.method is own else place for place in ranking.places
    ]
    table = replace(ranking, places=places).table(["command"], by_task=False)
    return table.model_copy(update={"name": "standings", "title": "Where it would stand among the published methods"})


def _published(root: Path) -> list[Entry]:
    """The installed entries, and then those of `root`, which take the place of the same method's."""
    spec = find_spec(INSTALLED_BOARDS)
    roots = dict.fromkeys(
        path.resolve() for path in [*([Path(spec.origin).parent] if spec and spec.origin else []), root]
    )
    return [entry for own in roots for entries in read_entries(own)[0].values() for entry in entries]
