"""Every standard error, interval and test. Intervals are 95%, tests two-sided, and what is undefined is NaN.

Authors are the clusters. Under cross-validation, one person's error depends on the people of the other folds, and
theirs on that person, so each such pair counts twice: every variance is doubled. With one unit an author and a single
test set, the formulas are the textbook's.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from .draws import RESAMPLES, author_draws

Array = NDArray[Any]

UPPER = 0.975
POWER = 0.8
SHARED_TRAINING = np.sqrt(2)
CORRECTION = "variance doubled for shared training sets"
# Fisher's z has no variance below this.
FEWEST_FOR_R = 4


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class Test(NamedTuple):
    """Of a difference against zero."""

    difference: Estimate
    statistic: float
    p: float
    detectable: float
    """The smallest true difference that it would find 80% of the time."""


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


class Inference:
    """For one set of tested units. Every array that it is given has a row for each of them."""

    def __init__(self, authors: Any, folds: Any, *, corrected: bool | None = None) -> None:
        """It corrects for shared training sets wherever there are several folds, unless `corrected` says."""
        self._authors, self._folds = (pd.factorize(np.asarray(own), sort=True)[0] for own in (authors, folds))
        self._sizes = np.bincount(self._authors)
        self._fold_of = np.zeros(len(self._sizes), int)
        self._fold_of[self._authors] = self._folds
        self.corrected = bool(self._folds.any()) if corrected is None else corrected
        self.clustered = len(self._sizes) < len(self._authors)
        self._inflation = SHARED_TRAINING if self.corrected else 1.0

    @classmethod
    def of(cls, predictions: pd.DataFrame, *, corrected: bool | None = None) -> Self:
        return cls(predictions["author"], predictions["fold"], corrected=corrected)

    def take(self, rows: Array) -> Self:
        return type(self)(self._authors[rows], self._folds[rows], corrected=self.corrected)

    def method(self, textbook: str) -> str:
        """In words, for the record."""
        name = "jackknife of authors" if self.clustered else textbook
        return f"{name}; {CORRECTION}" if self.corrected else name

    @property
    def bootstrap_method(self) -> str:
        name = f"percentile bootstrap of authors, {RESAMPLES:,} resamples"
        return f"{name}; {CORRECTION}" if self.corrected else name

    def mean(self, values: Array) -> Estimate:
        """Every unit weighs the same."""
        return self.test(values).difference

    def test(self, differences: Array) -> Test:
        """Of their mean. Where all are zero, p is 1."""
        mean, sums = float(differences.mean()), np.bincount(self._authors, differences)
        with np.errstate(divide="ignore", invalid="ignore"):
            error = self._jackknife((sums.sum() - sums) / (len(differences) - self._sizes))
            t = np.float64(mean) / error if differences.any() else 0.0
        estimate = Estimate(mean, *self._around(mean, error))
        p = float(2 * stdtr(self._freedom, -abs(t))) if t else 1.0
        return Test(estimate, float(t), p, float(stdtrit(self._freedom, [UPPER, POWER]).sum() * error))

    def correlation(self, observed: Array, predicted: Array) -> Estimate:
        """The mean of the folds' own r. Pooling would bias it: a high fold leaves a low training set.

        A fold has no r if it has too few authors or a single observed value, and folds that hold half the units must
        have one. Constant predictions count as 0 in a fold, and have no r if they are in all.
        """
        return self._correlation(observed, predicted)[0]

    def _correlation(self, observed: Array, predicted: Array) -> tuple[Estimate, float]:
        """With its p against zero."""
        usable, units = self._with_r(observed), np.bincount(self._folds)
        if not self._varies(predicted)[usable].any():
            return UNDEFINED, np.nan
        if not usable.all():
            rows = usable[self._folds]
            return self.take(rows)._correlation(observed[rows], predicted[rows])
        own, by_fold = self._moments(predicted, observed)
        each = _pearson(by_fold)
        r = float(each.mean())
        with np.errstate(divide="ignore", invalid="ignore"):
            z = np.arctanh(r)
            if self.clustered:
                changes = (_pearson(by_fold[self._fold_of] - own) - each[self._fold_of]) / len(each)
                error = self._jackknife(changes) / (1 - r**2) if abs(r) < 1 else 0
                ends, tail = self._around(z, error), stdtr(self._freedom, -abs(z) / error)
            else:
                error = self._inflation * np.sqrt((1 / (units - 3)).sum()) / len(each) if units.min() > 3 else np.nan
                ends, tail = (z - ndtri(UPPER) * error, z + ndtri(UPPER) * error), ndtr(-abs(z) / error)
        return Estimate(r, *np.tanh(ends)), float(2 * tail)

    def share(self, hits: Array) -> Estimate:
        """Wilson's interval, on as many independent units as these are worth. Unlike t's, it holds near 0 and 1."""
        share, sums, count = float(hits.mean()), np.bincount(self._authors, hits), len(hits) / self._inflation**2
        if self.clustered and 0 < share < 1 and len(sums) > 1:
            error = self._jackknife((sums.sum() - sums) / (len(hits) - self._sizes))
            count = min(count, share * (1 - share) / max(error**2, 1e-300))
        elif self.clustered:
            count = len(sums) / self._inflation**2
        pull = ndtri(UPPER) ** 2 / count
        margin = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
        return Estimate(share, *np.clip((share + pull / 2 + np.array([-margin, margin])) / (1 + pull), 0, 1))

    def line(self, observed: Array, predicted: Array) -> tuple[Estimate, Estimate]:
        """The intercept and the slope of observed on predicted. The slope is within folds, as r is."""
        if not self._varies(predicted).any():
            return UNDEFINED, UNDEFINED
        own, by_fold = self._moments(predicted, observed)
        spread, shared, total = _scatter(by_fold).sum(axis=0)
        slope, count, centre = shared / spread, len(observed), predicted.mean()
        intercept = observed.mean() - slope * centre
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.clustered:
                lost = _scatter(by_fold)[self._fold_of] - _scatter(by_fold[self._fold_of] - own)
                slopes = (shared - lost[:, 1]) / (spread - lost[:, 0])
                x, y = (
                    (v.sum() - np.bincount(self._authors, v)) / (count - self._sizes) for v in (predicted, observed)
                )
                errors, freedom = [self._jackknife(y - slopes * x), self._jackknife(slopes)], self._freedom
            else:
                freedom = count - len(by_fold) - 1
                noise = self._inflation * np.sqrt(max(total - slope * shared, 0) / np.float64(freedom))
                errors = [noise * np.sqrt(1 / count + centre**2 / spread), noise / np.sqrt(spread)]
        first, second = (
            Estimate(v, *self._around(v, e, freedom)) for v, e in zip((intercept, slope), errors, strict=True)
        )
        return first, second

    def resampled_counts(self, cells: Array, size: int) -> Array:
        """Each unit falls in one of `size` cells -> `[resample, cell]`. Every run meets the same resamples."""
        by_author = sparse.csr_array((np.ones(len(cells)), (cells, self._authors)), (size, len(self._sizes)))
        return np.concatenate([(by_author @ draws).T for draws in author_draws(len(self._sizes))])

    def resampled_interval(self, value: Any, resampled: Array) -> tuple[Any, Any]:
        """Of a statistic or an array of them, from its values `[resample, ...]`."""
        low, high = np.nanpercentile(resampled, [100 * (1 - UPPER), 100 * UPPER], axis=0)
        extra = self._widening - 1
        return low + extra * (low - value), high + extra * (high - value)

    def resampled_test(self, difference: float, resampled: Array) -> Test:
        noise = self._widening * (resampled - difference)
        error, as_large = noise.std(ddof=1), (abs(noise) >= abs(difference)).sum()
        p = (1 + as_large) / (1 + len(noise))
        if not as_large and error:
            # Past the last resample. A count would stop at 1 in 2,001, where no large board could reject anything.
            p = min(p, 2 * ndtr(-abs(difference) / error))
        estimate = Estimate(difference, *self.resampled_interval(difference, resampled))
        return Test(estimate, np.nan, float(p), float(ndtri([UPPER, POWER]).sum() * error))

    def error_over_folds(self, values: Array) -> float:
        """The usual band around a cross-validated loss. It describes, and is no interval."""
        means = np.bincount(self._folds, values) / np.bincount(self._folds)
        return float(means.std(ddof=1) / np.sqrt(len(means)))

    @staticmethod
    def holm(p_values: Sequence[float | None], tests: int = 0) -> list[float]:
        """Holm's correction, as part of a family of `tests` if that is more. An undefined p counts as 1."""
        # statsmodels' collects all garbage on each call, which takes longer than all else here.
        given = np.nan_to_num(np.array(p_values, float), nan=1)
        order = np.argsort(given)
        adjusted = np.maximum.accumulate(given[order] * (max(tests, len(given)) - np.arange(len(given))))
        return [float(p) for p in np.minimum(adjusted, 1)[np.argsort(order)]]

    @property
    def _freedom(self) -> float:
        """Satterthwaite's: one less than the authors, and fewer where a few of them wrote most of the posts."""
        weights = self._sizes.astype(float) ** 2
        return float(max(weights.sum() ** 2 / (weights**2).sum() - 1, min(len(weights) - 1, 1)))

    @property
    def _widening(self) -> float:
        """Of a bootstrap's spread. With the correction comes that for few authors: t for z, and n - 1 for n."""
        if not self.corrected or not self._freedom:
            return self._inflation
        return float(self._inflation * stdtrit(self._freedom, UPPER) / ndtri(UPPER) * np.sqrt(1 + 1 / self._freedom))

    def _jackknife(self, left_out: Array) -> float:
        """The standard error, from a statistic's values without each author."""
        return float(self._inflation * np.sqrt((len(left_out) - 1) * left_out.var()))

    def _around(self, value: float, error: float, freedom: float | None = None) -> tuple[float, float]:
        margin = float(stdtrit(self._freedom if freedom is None else freedom, UPPER)) * error
        return value - margin, value + margin

    def _with_r(self, observed: Array) -> Array:
        """Which folds have an r: none, unless they hold half the units."""
        fewest = FEWEST_FOR_R if self._folds.any() else 1
        authors, units = np.bincount(self._fold_of), np.bincount(self._folds)
        usable = (authors >= fewest) & (units >= 3) & self._varies(observed)
        return np.asarray(usable & (2 * units[usable].sum() >= units.sum()))

    def _varies(self, values: Array) -> Array:
        some = np.zeros(self._folds.max() + 1)
        some[self._folds] = values
        return np.bincount(self._folds, values != some[self._folds]) > 0

    def _moments(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The count and the sums of x, y, xx, xy and yy, for each author and for each fold."""
        counts = np.bincount(self._folds)
        x, y = (
            np.where(self._varies(v)[self._folds], v - (np.bincount(self._folds, v) / counts)[self._folds], 0)
            for v in (x, y)
        )
        terms = (np.ones(len(x)), x, y, x * x, x * y, y * y)
        own, by_fold = (
            np.column_stack([np.bincount(of, term) for term in terms]) for of in (self._authors, self._folds)
        )
        return own, by_fold


def tested_correlation(predictions: pd.DataFrame) -> tuple[Estimate, float]:
    """A run's r, and its p against zero."""
    return Inference.of(predictions)._correlation(*predictions[["observed", "predicted"]].to_numpy(float).T)


def resampled_correlations(
    folds: Array, observed: Array, predicted: Array, draws: Iterable[Array]
) -> tuple[Array, Array] | None:
    """For one unit an author, several methods' r and its resamples `[method, resample]`, corrected in their spread.

    `predicted` is `[method, author]`, and `draws` come `[author, resample]`. A constant prediction counts as 0.
    """
    inference = Inference(np.arange(len(folds)), folds)
    members = [inference._folds == fold for fold in np.flatnonzero(inference._with_r(observed))]
    if not members:
        return None
    moments = np.stack([inference._moments(own, observed)[0] for own in predicted], axis=1)

    def under(counts: Array) -> Array:
        sums = (np.tensordot(counts[rows], moments[rows], (0, 0)).reshape(-1, 6) for rows in members)
        return np.asarray(np.mean([_pearson(own) for own in sums], axis=0).reshape(-1, len(predicted)).T)

    values = under(np.ones((len(folds), 1)))
    return values[:, 0], values + inference._widening * (np.hstack(list(map(under, draws))) - values)


def normal_test(difference: float, resampled: Array) -> Test:
    """From the resamples' spread, for a mean over so many people that their tail would only add noise."""
    error = float(resampled.std(ddof=1))
    z = difference / error if error else 0.0
    margin = float(ndtri(UPPER)) * error
    estimate = Estimate(difference, difference - margin, difference + margin)
    return Test(estimate, z, float(2 * ndtr(-abs(z))), float(ndtri([UPPER, POWER]).sum() * error))


def percentile_interval(value: float, resampled: Array) -> Estimate:
    return Estimate(value, *np.percentile(resampled, [100 * (1 - UPPER), 100 * UPPER]))


def _scatter(moments: Array) -> Array:
    """xx, xy and yy about their means."""
    count, x, y = moments.T[:3]
    return np.asarray(moments[:, 3:] - np.column_stack([x * x, x * y, y * y]) / np.maximum(count, 1)[:, None])


def _pearson(moments: Array) -> Array:
    xx, xy, yy = _scatter(moments).T
    return np.asarray(np.clip(xy / np.sqrt(np.where(xx * yy > 0, xx * yy, np.inf)), -1, 1))
