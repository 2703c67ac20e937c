"""Checks influence scores by really training again without the examples that they single out."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import cast

import numpy as np

from harness import Figure, Findings, Fit, Model, Run, Series, Table

from ...protocols import Retrainable
from .summaries import FoldSummary

DROPPED_SHARE = 0.1
EXPECTED_NOTE = (
    "If the influence scores are right, dropping the helpful raises the loss, dropping the harmful lowers it, and a "
    "random drop stays near 0."
)


def retraining_check(
    run: Run, first_summary: FoldSummary, summarise_fit: Callable[[Run, Fit], FoldSummary], seed_count: int
) -> Findings:
    """Report how the first fold's test loss changes without the most helpful, most harmful or random examples.

    `first_summary` summarises the influence in that fold's existing fit. Each further seed needs a new fit, which is
    given to `summarise_fit`.
    """
    first_fit = run.fits[0]
    seeds = range(first_fit.training.seed, first_fit.training.seed + seed_count)
    changes = defaultdict(list)
    for seed in seeds:
        # Each seed is compared with a full model of the same seed, or the noise between seeds would swamp the effect.
        fit = first_fit if seed == seeds[0] else run.refit(first_fit.fold, seed=seed)
        summary = first_summary if seed == seeds[0] else summarise_fit(run, fit)
        ranked = np.argsort(summary.examples["mean_influence"].to_numpy())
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
    labels = [f"seed {seed}" for seed in seeds]
    table = Table(
        name="retraining",
        title=title,
        columns={"dropped": ""} | dict.fromkeys(["mean", *labels], "+.4f"),
        rows=[[name, np.mean(by_seed), *by_seed] for name, by_seed in changes.items()],
        note=f"{EXPECTED_NOTE} In-sample: the examples were ranked on the same test set, so this checks the scores and "
        "promises no gain on new data. Each retraining keeps its base's seed and choices."
        + (" It is of the first outer fold." if len(run.folds) > 1 else ""),
    )
    series = [
        Series(label=label, x=list(changes), y=[by_seed[number] for by_seed in changes.values()], style="bars")
        for number, label in enumerate(labels)
    ]
    figure = Figure(
        name="retraining",
        title=title,
        x_label="dropped",
        y_label="change in test loss",
        series=series,
        note=EXPECTED_NOTE,
    )
    return Findings(tables=[table], figures=[figure])


def _test_loss(run: Run, fit: Fit, model: Model) -> float:
    """Return the mean cross-entropy or squared error on the fit's test units, with `model` in place of the fit's."""
    # Influence is about the classifier's own loss, so its probabilities are not converted to the real class shares.
    predicted = replace(fit.predictor, model=model, class_shares=None).predict(run.units.take(fit.fold.test))
    y = run.y[fit.fold.test]
    losses = -np.log(predicted[np.arange(len(y)), y]) if run.classes else (predicted - y) ** 2
    return float(losses.mean())
