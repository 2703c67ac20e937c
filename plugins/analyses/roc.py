"""Measures how well predictions rank cases above non-cases: the ROC curve, and the area under it (AUC)."""

from typing import Any

import numpy as np
import pandas as pd

from harness import Figure, Findings, Inference, Metric, Series

from .wording import with_meanings

# The bootstrap sorts the predictions into at most this many bins, so that its memory does not grow with the corpus.
MOST_BINS = 500
CURVE_POINTS = 101


def roc(frame: pd.DataFrame, is_case: np.ndarray, scores: np.ndarray, definition: str, *marks: Series) -> Findings:
    """Return the AUC and the ROC curve, over all the held-out units together.

    `frame`, `is_case` and `scores` each have a row for each unit, and a higher score means a likelier case.
    `definition` completes the sentence "A case is ...". `marks` are points to draw beside the curve.
    """
    if is_case.all() or not is_case.any():
        return Findings(metrics=with_meanings({"auc": Metric(label="AUC", value=None, better="higher")}))
    # Predictions that are constant in each fold rank nobody, although they would seem to once the folds are pooled.
    varies = (pd.Series(scores).groupby(frame["fold"].to_numpy()).nunique() > 1).any()
    ranks = pd.Series(scores if varies else np.zeros(len(scores))).rank(method="min").to_numpy(int) - 1
    counts = _counts_by_rank(ranks, is_case)
    auc = _auc(counts)
    inference = Inference.of(frame)
    low, high = np.clip(inference.resampled_interval(auc, _resampled_aucs(auc, ranks, is_case, inference)), 0, 1)
    metric = Metric(
        label="AUC",
        value=auc,
        low=low,
        high=high,
        baseline=0.5,
        method=("pooled over the folds; " if inference.corrected else "") + inference.bootstrap_method,
        better="higher",
    )
    # Lowering the threshold flags one more rank at a time, from the highest down.
    false_positives, true_positives = np.vstack([[0, 0], counts[::-1].cumsum(axis=0) / counts.sum(axis=0)]).T
    grid = np.linspace(0, 1, CURVE_POINTS)
    curve = Series(
        label=f"AUC {auc:.2f}", x=[0.0, *grid], y=[0, *np.interp(grid, false_positives, true_positives)], style="curve"
    )
    figure = Figure(
        name="roc",
        title="ROC curve",
        x_label="share of non-cases flagged (1 - specificity)",
        y_label="share of cases flagged (sensitivity)",
        series=[curve, *marks, Series(label="chance", x=[0.0, 1.0], y=[0, 1], style="reference")],
        note=f"A case is {definition}. The curve shows every threshold on the predictions: the nearer the top left "
        "corner, the better. A threshold that is picked from this curve will do worse on new people than it does here.",
    )
    return Findings(metrics=with_meanings({"auc": metric}), figures=[figure])


def _counts_by_rank(ranks: np.ndarray, is_case: np.ndarray) -> np.ndarray:
    """Return a row for each rank, with its number of non-cases and its number of cases."""
    return np.bincount(2 * ranks + is_case, minlength=2 * (ranks.max() + 1)).reshape(-1, 2)


def _auc(counts: np.ndarray) -> Any:
    """Return the share of pairs of a case and a non-case in which the case ranks higher. A tie counts as half.

    `counts` is a result of `_counts_by_rank`, or a stack of them.
    """
    others, cases = counts[..., 0], counts[..., 1]
    with np.errstate(invalid="ignore"):
        return (cases * (others.cumsum(axis=-1) - others / 2)).sum(axis=-1) / (cases.sum(axis=-1) * others.sum(axis=-1))


def _resampled_aucs(auc: float, ranks: np.ndarray, is_case: np.ndarray, inference: Inference) -> Any:
    """Return the AUC of each bootstrap resample of the authors.

    Binning the ranks changes the AUC a little, so the resamples are shifted by its difference from the exact `auc`.
    """
    bins = ranks * min(MOST_BINS, len(ranks)) // len(ranks)
    counts = inference.resampled_counts(2 * bins + is_case, 2 * (bins.max() + 1)).reshape(-1, bins.max() + 1, 2)
    return _auc(counts) + auc - _auc(_counts_by_rank(bins, is_case))
