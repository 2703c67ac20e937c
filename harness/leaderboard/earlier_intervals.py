"""The intervals that releases 0.1 and 0.2 put in entries, where they differ from today's.

Those releases stated intervals of no width. Their bootstrap of a macro average counted a class that a resample lacked
as 0, and took a class's score of 0 or 1 for certain. An entry that states such an interval is not false.
"""

import math

import numpy as np

from ..api.inference import Inference
from ..api.runs import Run
from .entry import Score

MACRO_AVERAGES = ("macro_precision", "macro_recall", "macro_f1")


def has_no_width(score: Score) -> bool:
    """Tell whether both ends of a score's interval are its value."""
    return all(is_close(end, score.value) for end in (score.low, score.high)) and score.value is not None


def is_close(stated: float | None, true: float | None) -> bool:
    """Tell whether two figures are both undefined, or differ by no more than another machine's arithmetic may."""
    if stated is None or true is None:
        return stated is true
    return math.isclose(stated, true, rel_tol=1e-7, abs_tol=1e-12)


def is_earlier_interval(name: str, stated: Score, todays: Score, run: Run) -> bool:
    """Tell whether an earlier release gave the metric `name` of this run the interval that is stated."""
    low, high = _macro_interval(name, run) if name in MACRO_AVERAGES else (todays.low, todays.high)
    if low is None or math.isnan(low):
        return has_no_width(stated)
    return is_close(stated.low, low) and is_close(stated.high, high)


def _macro_interval(name: str, run: Run) -> tuple[float | None, float | None]:
    """Return the plain percentile interval of a macro average, in which any score that is undefined is 0."""
    size, inference = len(run.classes), Inference.of(run.predictions)
    observed, predicted = (run.predictions[column].map(run.classes.index) for column in ("observed", "predicted"))
    cells = (observed * size + predicted).to_numpy()
    # The first confusion matrix is the real one, and the others are the resamples'.
    counts = np.vstack([np.bincount(cells, minlength=size**2), inference.resampled_counts(cells, size**2)])
    counts = counts.reshape(-1, size, size)
    chosen, members = counts.sum(axis=1), counts.sum(axis=2)
    totals = (chosen, members, (chosen + members) / 2)[MACRO_AVERAGES.index(name)]
    scores = (np.diagonal(counts, axis1=1, axis2=2) / np.where(totals > 0, totals, 1)).mean(axis=1)
    low, high = np.clip(inference.resampled_interval(scores[0], scores[1:]), 0, 1)
    return low, high
