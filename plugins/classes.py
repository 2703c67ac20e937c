"""Arithmetic for classification that heads and analyses share. Classes are numbered from 0."""

from typing import Any

import numpy as np


def confusion(observed: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Return the confusion matrix, which counts the units by `[observed class, predicted class]`."""
    return np.bincount(observed * classes + predicted, minlength=classes**2).reshape(classes, classes)


def class_scores(counts: np.ndarray) -> np.ndarray:
    """Return each class's precision, recall and F1, as `[..., 3, class]`.

    `counts` holds one confusion matrix or a stack of them, `[..., observed class, predicted class]`. A class without
    members has NaN for all three. One that has members but is never predicted has a precision of 0.
    """
    correct = np.diagonal(counts, axis1=-2, axis2=-1)
    predicted, observed = counts.sum(axis=-2), counts.sum(axis=-1)
    denominators = np.stack([predicted, observed, (predicted + observed) / 2], axis=-2)
    scores = correct[..., None, :] / np.where(denominators > 0, denominators, 1)
    return np.where(observed[..., None, :] > 0, scores, np.nan)


def macro_scores(counts: np.ndarray) -> np.ndarray:
    """Return the means of `class_scores` over the classes that have members, as `[..., 3]`."""
    return np.asarray(np.nanmean(class_scores(counts), axis=-1))


def macro_f1(counts: np.ndarray) -> np.ndarray:
    """Return the mean F1 of the classes that have members, for one confusion matrix or for each of a stack."""
    return macro_scores(counts)[..., 2]


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """Weight each unit inversely to the size of its class in `y`, so that all classes count alike. The mean is 1."""
    counts = np.bincount(y)
    return np.asarray(len(y) / (np.count_nonzero(counts) * counts[y]))


def logit_coefficients(regression: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the slopes `[feature, class]` and intercepts `[class]` of scikit-learn's fitted `LogisticRegression`.

    For two classes, scikit-learn keeps only the second one's. The first gets zeros, so that a softmax always applies.
    """
    missing = len(regression.classes_) - len(regression.intercept_)
    return np.pad(regression.coef_.T, ((0, 0), (missing, 0))), np.pad(regression.intercept_, (missing, 0))
