"""How well predictions rank cases above the rest: the ROC curve, and the area under it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from harness import Figure, Findings, Inference, Metric, Series

from .meanings import explained

# For the resamples alone, predictions fall into this many bins, or memory would grow with the people.
MOST_BINS = 500
CURVE_POINTS = 101


def _area(counts: NDArray[Any]) -> Any:
    """`counts` is `[..., rank, case]`. A tie counts half."""
    others, cases = counts[..., 0], counts[..., 1]
    with np.errstate(invalid="ignore"):
        return (cases * (others.cumsum(axis=-1) - others / 2)).sum(axis=-1) / (cases.sum(axis=-1) * others.sum(axis=-1))


def _counts(ranks: NDArray[Any], cases: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(2 * ranks + cases, minlength=2 * (ranks.max() + 1)).reshape(-1, 2)


def roc(frame: pd.DataFrame, cases: NDArray[Any], scores: NDArray[Any], case: str, marks: list[Series]) -> Findings:
    """Over all tested units together. `case` says in words who is one."""
    if cases.all() or not cases.any():
        return Findings(metrics=explained({"auc": Metric(label="AUC", value=None, better="higher")}))
    # A constant in each fold ranks nobody, though pooling the folds would seem to.
    varies = (pd.Series(scores).groupby(frame["fold"].to_numpy()).nunique() > 1).any()
    ranks = rankdata(scores if varies else np.zeros(len(scores)), "min").astype(int) - 1
    counts, inference = _counts(ranks, cases), Inference.of(frame)
    value, bins = _area(counts), ranks * min(MOST_BINS, len(ranks)) // len(ranks)
    resampled = _area(inference.resampled_counts(2 * bins + cases, 2 * (bins.max() + 1)).reshape(-1, bins.max() + 1, 2))
    low, high = np.clip(inference.resampled_interval(value, resampled + value - _area(_counts(bins, cases))), 0, 1)
    pooled = "pooled over the folds; " if inference.corrected else ""
    metric = Metric(
        label="AUC",
        value=value,
        low=low,
        high=high,
        baseline=0.5,
        method=pooled + inference.bootstrap_method,
        better="higher",
    )
    false, true = np.vstack([[0, 0], counts[::-1].cumsum(axis=0) / counts.sum(axis=0)]).T
    grid = np.linspace(0, 1, CURVE_POINTS)
    curve = Series(label=f"AUC {value:.2f}", x=[0.0, *grid], y=[0, *np.interp(grid, false, true)], style="curve")
    figure = Figure(
        name="roc",
        title="ROC curve",
        x_label="share of non-cases flagged (1 - specificity)",
        y_label="share of cases flagged (sensitivity)",
        series=[curve, *marks, Series(label="chance", x=[0.0, 1.0], y=[0, 1], style="reference")],
        note=f"A case is {case}. The curve shows every threshold on the predictions: the nearer the top left corner, "
        "the better. A threshold that is picked from this curve will do worse on new people than it does here.",
    )
    return Findings(metrics=explained({"auc": metric}), figures=[figure])
