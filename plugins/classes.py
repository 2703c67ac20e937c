"""Counts, scores and weights of classes, which heads and analyses share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def confusion(observed: NDArray[Any], predicted: NDArray[Any], classes: int) -> NDArray[Any]:
    """`[observed, predicted]` counts."""
    return np.bincount(observed * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(counts: NDArray[Any]) -> NDArray[Any]:
    """Confusion matrices `[..., class, class]` -> `[..., precision|recall|F1, class]`, 0 where undefined."""
    hits, predicted, observed = np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(axis=-2), counts.sum(axis=-1)
    totals = np.stack([predicted, observed, (predicted + observed) / 2], axis=-2)
    return np.asarray(hits[..., None, :] / np.where(totals > 0, totals, 1))


def macro_f1(counts: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(class_scores(counts)[..., 2, :].mean(axis=-1))


def balanced_weights(y: NDArray[Any]) -> NDArray[Any]:
    """For each unit, a weight inverse to its class's frequency. Their mean is 1."""
    counts = np.bincount(y)
    return np.asarray(len(y) / (np.count_nonzero(counts) * counts[y]))


def logit_map(fitted: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """A logistic regression's slopes `[feature, class]` and intercepts. Of two classes, scikit-learn keeps one."""
    missing = len(fitted.classes_) - len(fitted.intercept_)
    return np.pad(fitted.coef_.T, ((0, 0), (missing, 0))), np.pad(fitted.intercept_, (missing, 0))
