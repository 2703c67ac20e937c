"""The sentences that explain the metrics to a report's reader.

`MEANINGS` says what each metric measures, by the metric's name. Reports and leaderboards show it beside the metric.
An answer is the sentence with which a report opens, and says how well the model did.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness import Metric, Run

SIGNIFICANCE_LEVEL = 0.05
MEANINGS = {
    "mse": "The mean squared error of the predictions, in the outcome's units squared. Lower is better, and 0 is "
    "perfect.",
    "r": "Pearson's correlation of predicted and observed scores. Higher is better: 1 is perfect, and 0 is chance.",
    "r_pooled": "One r over all folds together, as most papers report it. Under cross-validation it reads a "
    "little low.",
    "r_dis": "What r would be if the questionnaire had no noise of its own. Higher is better, and 1 is ideal.",
    "r_between": "The r of people's mean scores: can it tell one person from another? Higher is better, and 1 is "
    "perfect.",
    "r_within": "The r of each person's ups and downs: can it follow one person's posts? Higher is better, and 1 is "
    "perfect.",
    "macro_f1": "The balance of precision and recall, averaged over the classes. Higher is better, and 1 is perfect.",
    "macro_precision": "The share of a class's predictions that are right, averaged over the classes. 1 is perfect.",
    "macro_recall": "The share of a class's members that are found, averaged over the classes. 1 is perfect.",
    "under_rated": "The share of the highest class that is put in a lower one. Lower is better, and 0 is perfect.",
    "controls_mse": "The MSE of a model that has the controls and no language. Language must get below it.",
    "controls_r": "The r of a model that has the controls and no language. Language must get above it.",
    "controls_macro_f1": "The macro-F1 of a model that has the controls and no language. Language must get above it.",
    "gain": "How much language adds to the controls. Higher is better, and 0 means nothing at all.",
    "calibration_slope": "How far the outcome rises for each point of prediction. 1 is ideal, and under 1 is too "
    "extreme.",
    "calibration_intercept": "The outcome where the prediction is 0. With a slope of 1, 0 is ideal.",
    "auc": "The chance that a case is ranked above a non-case of its fold. Higher is better: 1 is perfect, and 0.5 is "
    "chance.",
    "sensitivity": "The share of cases that are flagged. Higher is better, and 1 is perfect.",
    "specificity": "The share of non-cases that are not flagged. Higher is better, and 1 is perfect.",
    "ppv": "The share of those flagged who are cases. Higher is better; it falls where cases are rarer.",
    "npv": "The share of those not flagged who are not cases. Higher is better; it rises where cases are rarer.",
    "prevalence": "The share who are cases. It describes the people, and not the model.",
}
# The two reasons for which a score may have no interval.
CONSTANT_BY_CONSTRUCTION = "a model that predicts the same for everyone gets that score whoever is tested"
NO_SPREAD = "the tested people are too few, or show no spread from which to make one"


def with_meanings(metrics: Mapping[str, Metric], remark: str = "") -> dict[str, Metric]:
    """Return copies of the metrics whose `meaning` is their entry in `MEANINGS`, followed by `remark`."""
    return {
        name: metric.model_copy(update={"meaning": f"{MEANINGS[name.removeprefix('author_')]} {remark}".strip()})
        for name, metric in metrics.items()
    }


def missing_intervals(metrics: Mapping[str, Metric], *, constant: bool = False) -> list[str]:
    """Return a note that says why some of the metrics have a value but no interval, or no note if none is so.

    `constant` says that the model predicts the same for everyone.
    """
    labels = [metric.label for metric in metrics.values() if metric.value is not None and metric.low is None]
    reason = CONSTANT_BY_CONSTRUCTION if constant else NO_SPREAD
    return [f"There is no interval for {' or '.join(labels)}, because {reason}."] if labels else []


def answer_for_scores(run: Run, metrics: Mapping[str, Metric]) -> str:
    """State the correlation, and the typical error beside that of predicting the mean."""
    r, mse = metrics["r"], metrics.get("mse")
    sentences = [
        f"{_held_out(run)}, it has no r: its predictions are constant, or its folds too small."
        if r.value is None
        else f"{_held_out(run)}, its predictions correlate with the observed scores at r = {with_interval(r)}."
    ]
    if r.low is not None and r.low <= 0:
        sentences.append("That is no better than chance could give.")
    if mse and mse.value is not None and mse.baseline is not None:
        sentences.append(
            f"A prediction is typically {mse.value**0.5:.3g} points off (the root of the MSE), against "
            f"{mse.baseline**0.5:.3g} for always guessing the mean."
        )
    return " ".join(sentences)


def answer_for_classes(run: Run, macro_f1: Metric) -> str:
    """State the macro-F1 beside that of always guessing the commonest class."""
    return (
        f"{_held_out(run)}, it tells the {run.predictions['observed'].nunique()} classes apart with a macro-F1 of "
        f"{with_interval(macro_f1)}, where 1 is perfect and always guessing the commonest class gives "
        f"{macro_f1.baseline:.2f}."
    )


def _held_out(run: Run) -> str:
    """Open a sentence with the number of held-out people or posts."""
    return f"On {len(run.predictions):,} {'posts' if run.card.unit == 'post' else 'people'} that it was not trained on"


def with_interval(metric: Metric, spec: str = ".2f") -> str:
    """Write a metric's value, and its confidence interval if it has one. The numbers have the format `spec`."""
    interval = "" if metric.low is None else f" (95% interval {metric.low:{spec}} to {metric.high:{spec}})"
    return f"{metric.value:{spec}}{interval}"
