"""Gives each class's precision, recall and F1, and their macro averages, their confidence intervals.

A frame of predictions here has class numbers in `observed`, `predicted` and `baseline`.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from harness import Inference

from ..classes import class_scores, confusion, macro_scores
from .shares import is_constant_model, share_among

# The position of each score in what `class_scores` returns.
PRECISION, RECALL, F1 = range(3)


def with_class_numbers(predictions: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """Return the predictions with each class's name replaced by its index in `classes`."""
    columns = ("observed", "predicted", "baseline")
    return predictions.assign(**{name: pd.Index(classes).get_indexer(pd.Index(predictions[name])) for name in columns})


def confusion_of(frame: pd.DataFrame, classes: Sequence[str], column: str = "predicted") -> np.ndarray:
    """Count a frame of class numbers into a confusion matrix `[observed class, class in column]`."""
    return confusion(frame["observed"].to_numpy(), frame[column].to_numpy(), len(classes))


def guesses_one_class(frame: pd.DataFrame) -> bool:
    """Tell whether everyone is put in one class, or in the commonest class of their fold's training set."""
    return bool(frame["predicted"].nunique() == 1 or (frame["predicted"] == frame["baseline"]).all())


def class_estimates(frame: pd.DataFrame, classes: Sequence[str], inference: Inference) -> np.ndarray:
    """Return each class's scores as `[score, class, 3]`: the value, and the two ends of Wilson's interval.

    A class without members has no scores. A class that is never predicted has a precision of 0, with no interval.
    A share is `fixed`, and has no interval, if the model ignores the texts and so gives it by construction.
    """
    observed, predicted = frame["observed"].to_numpy(), frame["predicted"].to_numpy()
    correct, constant = observed == predicted, is_constant_model(frame)
    estimates = np.full((3, len(classes), 3), np.nan)
    for number in np.unique(observed):
        members, chosen = observed == number, predicted == number
        estimates[PRECISION, number] = share_among(inference, correct, chosen)
        estimates[RECALL, number] = share_among(inference, correct, members, fixed=constant)
        # F1 is a rising function of a share: the right predictions, among the units in the class or put in it.
        overlap = np.array(share_among(inference, correct, members | chosen, fixed=constant and not chosen.any()))
        estimates[F1, number] = 2 * overlap / (1 + overlap)
    estimates[..., 0] = class_scores(confusion_of(frame, classes))
    return estimates


def resampled_macro_scores(frame: pd.DataFrame, classes: Sequence[str], inference: Inference) -> np.ndarray:
    """Return the macro averages in each bootstrap resample of the authors, as `[resample, score]`.

    A resample may lack a rare class. The class then keeps its real scores, so that all averages have the same classes.
    """
    cells = (frame["observed"] * len(classes) + frame["predicted"]).to_numpy()
    counts = inference.resampled_counts(cells, len(classes) ** 2).reshape(-1, len(classes), len(classes))
    resampled, real = class_scores(counts), class_scores(confusion_of(frame, classes))
    return np.asarray(np.nanmean(np.where(np.isnan(resampled), real, resampled), axis=-1))


def macro_estimates(frame: pd.DataFrame, classes: Sequence[str], inference: Inference) -> np.ndarray:
    """Return the macro averages as `[score, 3]`: the value, and the two ends of its bootstrap interval.

    They depend on the predicted classes alone, since a leaderboard's entry holds no probabilities.
    """
    values = macro_scores(confusion_of(frame, classes))
    ends = np.column_stack(inference.resampled_interval(values, resampled_macro_scores(frame, classes, inference)))
    if guesses_one_class(frame):
        # One guess for everyone has the same macro recall whoever is tested, so that score has no interval.
        ends[RECALL] = np.nan
    else:
        ends = _widened_for_unanimous_classes(values, ends, class_estimates(frame, classes, inference))
    return np.column_stack([values, np.clip(ends, 0, 1)])


def _widened_for_unanimous_classes(values: np.ndarray, ends: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    """Add to the averages' intervals `[score, 2]` the uncertainty of each class whose score is 0 or 1.

    Such a score is the same in every resample, so the bootstrap takes it for certain. The margins of its own interval
    are added to the bootstrap's in squares, as variances are.
    """
    scores = by_class[..., :1]
    margins = np.where((scores == 0) | (scores == 1), by_class[..., 1:] - scores, 0)
    # This is `[score, 2]`, for the lower and the upper end.
    added_margins = np.sqrt(np.nansum(margins**2, axis=1)) / np.isfinite(scores).sum(axis=1)
    widened = values[:, None] + [-1, 1] * np.hypot(np.nan_to_num(ends - values[:, None]), added_margins)
    return np.where(added_margins.any(axis=1, keepdims=True), widened, ends)
