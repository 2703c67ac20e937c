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
