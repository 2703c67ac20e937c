"""Measures how well predictions rank cases above non-cases: the ROC curve, and the area under it (AUC).

Each fold has a model of its own, so only the predictions of one fold are compared with each other.
"""

import numpy as np
import pandas as pd

from harness import Figure, Findings, Inference, Metric, Series

from .wording import with_meanings

CURVE_POINTS = 101
# With fewer people than this among the cases or among the others, the AUC gets no interval.
FEWEST_PEOPLE = 5


def roc(frame: pd.DataFrame, is_case: np.ndarray, scores: np.ndarray, definition: str, *marks: Series) -> Findings:
    """Return the AUC and the ROC curve, with a note if the AUC or its interval cannot be given.

    `frame`, `is_case` and `scores` each have a row for each unit, and a higher score means a likelier case.
    `definition` completes the sentence "A case is ...". `marks` are points to draw beside the curve.
    """
    inference = Inference.of(frame)
    auc, low, high = inference.auc(is_case, scores)
    if np.isnan(auc):
        return Findings(
            metrics=with_meanings({"auc": Metric(label="AUC", value=None, better="higher")}),
            notes=["There is no AUC, because no fold tests both a case and a non-case."],
        )
    units = pd.DataFrame({"is_case": is_case, "score": scores}, frame.index).join(frame[["author", "fold"]])
    paired = units[units.groupby("fold")["is_case"].transform("nunique") == 2]
    others, cases = paired.groupby("is_case")["author"].nunique()
    reason = "each fold's predictions are constant, which gives 0.5 whoever is tested" if np.isnan(low) else ""
    if min(cases, others) < FEWEST_PEOPLE:
        low = high = np.nan
        reason = (
            f"there are too few people: it compares {cases:,} among the cases with {others:,} among the non-cases, "
            f"and an interval needs {FEWEST_PEOPLE} of each"
        )
    cross_validated = frame["fold"].nunique() > 1
    method = ("pairs within folds; " if cross_validated else "") + inference.method("Newcombe's score interval")
    metric = Metric(label="AUC", value=auc, low=low, high=high, baseline=0.5, method=method, better="higher")
    figure = Figure(
        name="roc",
        title="ROC curve",
        x_label="share of non-cases flagged (1 - specificity)",
        y_label="share of cases flagged (sensitivity)",
        series=[
            _mean_curve(f"AUC {auc:.2f}", paired),
            *marks,
            Series(label="chance", x=[0.0, 1.0], y=[0, 1], style="reference"),
        ],
        note=f"A case is {definition}. The curve shows every threshold on the predictions: the nearer the top left "
        f"corner, the better. {'It is the mean of the curves of the folds. ' if cross_validated else ''}A threshold "
        "that is picked from this curve will do worse on new people than it does here.",
    )
    notes = [f"The AUC has no interval, because {reason}."] if reason else []
    return Findings(metrics=with_meanings({"auc": metric}), figures=[figure], notes=notes)


def _mean_curve(label: str, units: pd.DataFrame) -> Series:
    """Average the folds' ROC curves. Each is weighted by its number of pairs, so the area under the mean is the AUC."""
    grid = np.linspace(0, 1, CURVE_POINTS)
    curves, pairs = [], []
    for _, fold in units.groupby("fold"):
        # This counts the non-cases and the cases that have each score. Lowering the threshold flags one more row.
        counts = fold.groupby(["score", "is_case"]).size().unstack(fill_value=0).to_numpy()[::-1]
        false_positives, true_positives = np.vstack([[0, 0], counts.cumsum(axis=0) / counts.sum(axis=0)]).T
        curves.append(np.interp(grid, false_positives, true_positives))
        pairs.append(counts.sum(axis=0).prod())
    return Series(label=label, x=[0.0, *grid], y=[0, *np.average(curves, axis=0, weights=pairs)], style="curve")
