"""Checks heads, strategies and analyses by whole runs on a small synthetic corpus, and tasks by loading them."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..comparing import COMPARISON, compare_results
from ..context import Quiet
from ..corpus.cards import read_card
from ..corpus.dataset import load_dataset
from ..registry import Entry, Registry
from ..request import Request, resolve_task
from ..results import Result
from ..runner import Job, checked_plan
from . import toy
from .samples import AWKWARD, require, require_same

ARGUMENTS = {"head": "head", "strategy": "layers"}


def _corpus() -> pd.DataFrame:
    random, rows = np.random.default_rng(0), np.arange(72)
    gloom = random.uniform(size=len(rows))
    return pd.DataFrame(
        {
            "user_id": [f"{row:02}" for row in rows],
            "message": [
                " ".join(random.choice(["so low", "very glad"], random.integers(5, 15), p=[p, 1 - p])) + f" {p:.5f}"
                for p in gloom
            ],
            "regression": gloom + random.normal(scale=0.1, size=len(rows)),
            "classification": np.where(gloom > 0.5, "high", "low"),
            "age": random.integers(18, 80, len(rows)),
            "gender": random.choice(["f", "m"], len(rows)),
            "source": random.choice(["expert", "crowd"], len(rows)),
            "part": np.where(rows < 48, "train", "test"),
        }
    )


def method_checks(entry: Entry, registry: Registry, request: Request) -> dict[str, Callable[[], object]]:
    needs, corpus = set(entry.card.needs), _corpus()
    comparing = COMPARISON in needs
    arguments: dict[str, Any] = {
        "encoder": request.encoder or toy.NAME,
        "plugins": [*request.plugins, Path(toy.__file__)],
    }
    kind, unsuited = ("classification", "regression") if "classification" in needs else ("regression", "classification")
    helpers = [
        other for other in registry.entries if needs & set(other.card.provides) and unsuited not in other.card.needs
    ]
    for other in [entry, *helpers]:
        if other.kind in ARGUMENTS:
            arguments.setdefault(ARGUMENTS[other.kind], other.name)
    if not comparing:
        arguments |= {"options": request.options, "analyses": [entry.name] * (entry.kind == "analysis")}
    arguments |= {
        "outcome": kind,
        "controls": ["age"] * ("controls" in needs),
        "split_column": "part",
        "source_column": "source",
    }

    def run(messages: pd.DataFrame) -> Result:
        context = Quiet("cpu")
        return Job(checked_plan(Request.of(messages=messages, **arguments), context), context).execute(None)

    def findings(result: Result) -> Any:
        if not comparing:
            return result.record.metrics, result.record.tables
        asked = request.model_copy(update={"analyses": (entry.name,)})
        return compare_results({"first": result, "second": other_run()}, asked, Quiet("cpu")).tables

    def predicted(result: Result) -> Any:
        return result.predictions.set_index("id").filter(regex="^p").select_dtypes("number")

    base = cache(lambda: run(corpus))
    other_run = cache(lambda: run(corpus.assign(message=corpus["message"].to_numpy()[::-1])))

    def deterministic() -> None:
        again = run(corpus)
        require_same(predicted(base()), predicted(again), "a second run's predictions differ")
        require(findings(base()) == findings(again), "a second run's findings differ")

    def batching() -> None:
        fewer = predicted(run(corpus[:60]))
        require_same(predicted(base()).loc[fewer.index], fewer, "predictions change with who else is tested")

    def awkward(units: list[list[str]]) -> Callable[[], object]:
        texts = [text for unit in units for text in unit] * 2
        extra = corpus.iloc[[*range(len(texts) // 2), *range(-len(texts) // 2, 0)]].assign(message=texts)
        return lambda: findings(run(pd.concat([corpus, extra])))

    return {
        "shape and finite values": lambda: findings(base()),
        "determinism": deterministic,
        "batching": batching,
        "order": lambda: require_same(predicted(base()), predicted(run(corpus[::-1])), "reversed rows differ"),
        **{title: awkward(units) for title, units in AWKWARD.items()},
    }


def task_checks(entry: Entry, request: Request) -> dict[str, Callable[[], object]]:
    """Corpora that a user must bring are not loaded."""
    registry, asked = Registry(request.plugins), request.model_copy(update={"task": entry.name})

    def loads_alike(corpus: str) -> None:
        _, _, card = resolve_task(asked.model_copy(update={"data": corpus}), registry)
        first, second = (load_dataset(card, (), False, Quiet("cpu")) for _ in range(2))
        require(first.corpus_hash() == second.corpus_hash(), "a second load gives other texts or outcomes")
        require(first.split_hash() == second.split_hash(), "a second load gives another split")

    corpora = read_card(entry.factory()()).corpora
    checks = {
        f"the corpus {name}": partial(loads_alike, name) for name in corpora if not corpora[name].get("how_to_get")
    }
    return dict(checks)
