"""Checks influence scores by really training again without the examples that they single out."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from harness import Figure, Findings, Fit, Model, Run, Series, Table

from ...protocols import Retrainable
from .scores import Scores

DROPPED_SHARE = 0.1
EXPECTED = (
    "If the influence scores are right, dropping the helpful raises the loss, dropping the harmful lowers it, and a "
    "random drop stays near 0."
)


def retraining_check(run: Run, first: Scores, score: Callable[[Run, Fit], Scores], seeds: int) -> Findings:
    base = run.fits[0]
    changes = defaultdict(list)
    for offset in range(seeds):
        seed = base.training.seed + offset
        # Each seed has its own base and its own ranking, or the seed's noise would swamp the effect.
        fit = run.refit(base.fold, seed=seed) if offset else base
        ranked = np.argsort((score(run, fit) if offset else first).pairs.mean(axis=0))
        count = max(1, round(DROPPED_SHARE * len(ranked)))
        choices = {
            "most helpful": ranked[:count],
            "most harmful": ranked[-count:],
            "random": np.random.default_rng(seed).permutation(len(ranked))[:count],
        }
        before = _test_loss(run, fit, fit.model)
        for name, rows in choices.items():
            retrained = cast(Retrainable, fit.model).without(fit.training, np.isin(np.arange(len(ranked)), rows))
            changes[name].append(_test_loss(run, fit, retrained) - before)
    title = f"Change in test loss after retraining without {DROPPED_SHARE:.0%} of the examples (in-sample)"
    labels = [f"seed {base.training.seed + offset}" for offset in range(seeds)]
    table = Table(
        name="retraining",
        title=title,
        columns={"dropped": ""} | dict.fromkeys(["mean", *labels], "+.4f"),
        rows=[[name, np.mean(own), *own] for name, own in changes.items()],
        note=f"{EXPECTED} In-sample: the examples were ranked on the same test set, so this checks the scores and "
        "promises no gain on new data. Each retraining keeps its base's seed and choices."
        + (" It is of the first outer fold." if len(run.folds) > 1 else ""),
    )
    series = [
        Series(label=label, x=list(changes), y=[own[at] for own in changes.values()], style="bars")
        for at, label in enumerate(labels)
    ]
    figure = Figure(
        name="retraining", title=title, x_label="dropped", y_label="change in test loss", series=series, note=EXPECTED
    )
    return Findings(tables=[table], figures=[figure])


def _test_loss(run: Run, fit: Fit, model: Model) -> float:
    predicted, y = replace(fit.predictor, model=model).predict(run.units.take(fit.fold.test)), run.y[fit.fold.test]
    if run.classes:
        return float(-np.log(predicted[np.arange(len(y)), y]).mean())
    return float(((predicted - y) ** 2).mean())
