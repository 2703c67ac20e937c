"""How good predicted scores are."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness import Analysis, Findings, Inference, Metric, Options, Run

from .answers import answer_for_scores
from .meanings import explained

SMALL_FOLD = 10


def squared_errors(predictions: pd.DataFrame, column: str = "predicted") -> NDArray[Any]:
    return ((predictions[column] - predictions["observed"]) ** 2).to_numpy()


def with_predictions(run: Run, predicted: Iterable[Any]) -> pd.DataFrame:
    """The run's predictions frame, holding these predictions for each fold's test units instead."""
    folds = [pd.Series(own, fold.test) for fold, own in zip(run.folds, predicted, strict=True)]
    return run.predictions.assign(predicted=pd.concat(folds))


def mse(predictions: pd.DataFrame, inference: Inference) -> dict[str, Any]:
    value, low, high = inference.mean(squared_errors(predictions))
    return {"value": value, "low": max(low, 0), "high": high}


def correlation(predictions: pd.DataFrame, inference: Inference) -> dict[str, Any]:
    return inference.correlation(predictions["observed"].to_numpy(), predictions["predicted"].to_numpy())._asdict()


def r_metric(label: str, predictions: pd.DataFrame, inference: Inference) -> Metric:
    method = inference.method("Fisher's z")
    if predictions["fold"].nunique() > 1:
        method = f"mean of the folds' r; {method}"
    return Metric(label=label, **correlation(predictions, inference), method=method, better="higher")


def between_and_within(predictions: pd.DataFrame, inference: Inference) -> dict[str, Metric]:
    """One r over all posts confounds how people differ with how each of them changes."""
    authors, scores = predictions.groupby("author"), ["observed", "predicted"]
    # Exactly zero where all of an author's values are alike. Their plain mean would be off by its rounding.
    shifted = predictions[scores] - authors[scores].transform("first")
    means = authors[scores].first() + shifted.groupby(predictions["author"]).mean()
    people = means.assign(fold=authors["fold"].first()).reset_index()
    deviations = shifted - shifted.groupby(predictions["author"]).transform("mean")
    several = (authors["observed"].transform("size") > 1).to_numpy()
    # No fold's own level is left in deviations, so pooling them is unbiased, and works with folds of one person.
    changes = predictions.assign(**dict(deviations), fold=0)[several]
    return {
        "r_between": r_metric("r between people", people, Inference.of(people)),
        "r_within": r_metric("r within people", changes, Inference.of(changes, corrected=inference.corrected)),
    }


def _pooled_r(predictions: pd.DataFrame) -> Metric:
    """It is biased, so no interval around it would hold its level."""
    # A constant per fold has no r, though pooling the folds would give it a spurious, negative one.
    varies = (predictions.groupby("fold")["predicted"].nunique() > 1).any()
    value = correlation(predictions, Inference.of(predictions.assign(fold=0)))["value"] if varies else None
    return Metric(label="pooled r", value=value, method="pooled over the folds", better="higher")


class RegressionMetrics(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        frame, inference = run.predictions, Inference.of(run.predictions)
        error = Metric(
            label="MSE",
            **mse(frame, inference),
            baseline=squared_errors(frame, "baseline").mean(),
            method=inference.method("t interval"),
            better="lower",
        )
        r, people = r_metric("r", frame, inference), frame.groupby("fold")["author"].nunique()
        pooled = _pooled_r(frame) if len(people) > 1 else r.model_copy(update={"label": "pooled r"})
        metrics, notes = {"mse": error, "r": r, "r_pooled": pooled}, []
        if run.other_scale:
            del metrics["mse"]
            notes.append("The outcome is on another scale than the model's, so there is no MSE.")
        if frame.groupby("author")["observed"].nunique().max() > 1:
            metrics |= between_and_within(frame, inference)
        if len(people) > 1 and pooled.value is not None:
            notes.append("r is the mean of the folds' own r. Pooled r, the usual one, is biased low.")
        if len(people) > 1 and people.min() < SMALL_FOLD and (pooled.value is not None or people.max() == 1):
            notes.append(
                f"A fold tests as few as {people.min()}. With under {SMALL_FOLD} people its r reads low, and with "
                "under 4 it has none. Fewer, larger folds would help: --set corpus.outer_folds=N."
            )
        return Findings(metrics=explained(metrics), notes=notes, answer=answer_for_scores(run, metrics))


class DisattenuatedR(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        card, alpha = run.card, run.cronbach_alpha
        label = "disattenuated r"
        notes = [] if alpha is None else [f"Cronbach's alpha of the questionnaire's items is {alpha:.3f}."]
        reliability = card.reliability or alpha
        if reliability is None or reliability <= 0:
            notes.append("The outcome has no known reliability, so there is no disattenuated r.")
            return Findings(metrics=explained({"r_dis": Metric(label=label, value=None)}), notes=notes)
        r = r_metric("r", run.predictions, Inference.of(run.predictions))
        value, low, high = np.array([r.value, r.low, r.high], float) / np.sqrt(reliability * card.language_reliability)
        source = (card.reliability_source or "as declared") if card.reliability else "Cronbach's alpha"
        formula = f"r / sqrt({reliability:.3g} x {card.language_reliability:g})"
        notes.append(f"Disattenuated r is {formula}: {source}.")
        if max(high, value) > 1 or min(low, value) < -1:
            self.context.warn("Disattenuated r or its interval passes 1, so the reliabilities may be too low.")
        method = f"{r.method}; rescaled as {formula}"
        metric = Metric(label=label, value=value, low=low, high=high, method=method, better="higher")
        return Findings(metrics=explained({"r_dis": metric}), notes=notes)
