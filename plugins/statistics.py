"""Intervals and tests that several plugins share. All intervals are 95%; what is undefined is NaN."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr, stdtrit

RESAMPLES = 2000
BOOTSTRAP_SEED = 0


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class PairedTest(NamedTuple):
    difference: Estimate
    t: float
    p: float


def mean_interval(values: NDArray[Any]) -> Estimate:
    mean, count = float(values.mean()), len(values)
    margin = stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count) if count > 1 else np.nan
    return Estimate(mean, mean - margin, mean + margin)


def correlation(x: NDArray[Any], y: NDArray[Any]) -> Estimate:
    """Pearson's r, with the interval of Fisher's z."""
    if len(x) < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    r = float(np.corrcoef(x, y)[0, 1])
    margin = ndtri(0.975) / np.sqrt(len(x) - 3) if len(x) > 3 else np.nan
    with np.errstate(divide="ignore"):
        return Estimate(r, *np.tanh(np.arctanh(r) + np.array([-margin, margin])))


def paired_t(a: NDArray[Any], b: NDArray[Any]) -> PairedTest:
    """Two-sided, of a - b. Identical samples give t = 0 and p = 1."""
    differences = a - b
    estimate = mean_interval(differences)
    if not differences.any():
        return PairedTest(estimate, 0.0, 1.0)
    with np.errstate(divide="ignore"):
        t = float(estimate.value / (differences.std(ddof=1) / np.sqrt(len(differences))))
    return PairedTest(estimate, t, float(2 * stdtr(len(differences) - 1, -abs(t))))


def holm(p_values: Sequence[float]) -> list[float]:
    from statsmodels.stats.multitest import multipletests

    return list(multipletests(p_values, method="holm")[1])


def author_resamples(authors: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """How many times each unit is drawn, in each seeded resample of authors."""
    names, author_of = np.unique(authors, return_inverse=True)
    random = np.random.default_rng(BOOTSTRAP_SEED)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[author_of]


def confusion(observed: NDArray[Any], predicted: NDArray[Any], classes: int, weights: Any = None) -> NDArray[Any]:
    """`[observed, predicted]` counts."""
    return np.bincount(observed * classes + predicted, weights, classes**2).reshape(classes, classes)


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
