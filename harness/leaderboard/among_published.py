"""Runs a suite, and shows where its method would stand among the published ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..api.context import Context, log
from ..api.findings import Table
from ..corpus.suite_cards import SuiteCard
from ..features.cluster import open_worker_pool
from ..multirun.runner import Cost, Series
from ..multirun.suite_runs import execute, find_suite, installed_suites, planned, tested_by
from ..output.progress import python_context
from ..output.reports import save_suite
from ..planning.registry import Registry
from ..planning.request import Request
from ..results.suite_record import SuiteResult
from .entry import Entry, Method
from .folder import ROOT, read_entries
from .ranking import Ranking, complete, method_of

INSTALLED_BOARDS = "harness_boards"
THIS_RUN = "this run: "


def suite(
    name: str | Path,
    *,
    data: str | None = None,
    encoder: str | Path | None = None,
    layers: str | int | Sequence[int] | None = None,
    head: str | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    device: str = "auto",
    cluster: Any = None,
    workers: int | None = None,
    plugins: Sequence[Any] = (),
    leaderboards: str | Path = ROOT,
    out: str | Path | None = None,
) -> SuiteResult:
    """Do what `bench suite NAME` does. A folder is written, and its finished runs reused, only with `out`."""
    request = Request.of(
        data=data, encoder=encoder, layers=layers, head=head, options=options, seed=seed, device=device, plugins=plugins
    )
    card, context = find_suite(str(name), Registry(request.plugins)), python_context(device)
    with open_worker_pool(cluster, workers) as pool:
        series = planned(card, request, context, pool)
        return finish(card, series, context, None if out is None else Path(out), Path(leaderboards))


def suites(plugins: Sequence[Any] = ()) -> dict[str, list[str]]:
    """Each installed suite's tasks."""
    return {
        card.name: [own.task for own in card.tasks]
        for card in installed_suites(Registry(Request.of(plugins=plugins).plugins))
    }


def describe_cost(cost: Cost, series: Series) -> str:
    from rich.filesize import decimal

    runs = f"{cost.runs} of {len(series.jobs)} tasks to fit"
    if not cost.messages:
        return f"{runs}, and nothing to encode."
    tokens = f" ({cost.tokens:,} tokens)" if cost.tokens else ""
    size = f", into {decimal(cost.store_bytes)} of stored features" if cost.store_bytes else ""
    return f"{runs}, and {cost.messages:,} texts of {cost.words:,} words{tokens} to encode{size}."


def finish(card: SuiteCard, series: Series, context: Context, out: Path | None, root: Path) -> SuiteResult:
    log.info("%s: %s", card.name, describe_cost(series.cost(out), series))
    result = execute(card, series, context, out)
    result = replace(result, record=result.record.model_copy(update={"standings": _standings(card, result, root)}))
    if out:
        save_suite(result, out)
    return result


def _standings(card: SuiteCard, result: SuiteResult, root: Path) -> Table | None:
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
