"""Draws the resamples of a bootstrap of authors, and turns a statistic's resampled values into a test or an interval.

The draws are seeded, so all runs on the same people get the same ones.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from .clusters import CRITICAL_Z, DETECTABLE_Z, ROUNDING, UPPER, Estimate, Test, with_width

RESAMPLES = 2000
# These two limit the memory that the draws take.
DRAWS_PER_BLOCK = 2_000_000
MOST_AUTHORS_CACHED = 5000


def author_draws(authors: int, seed: int = 0) -> Iterable[np.ndarray]:
    """Return how often each author is drawn in each resample, as blocks of the shape `[author, resample]`."""
    return _cached_blocks(authors, seed) if authors <= MOST_AUTHORS_CACHED else _draw_blocks(authors, seed)


@lru_cache(maxsize=8)
def _cached_blocks(authors: int, seed: int) -> list[np.ndarray]:
    return list(_draw_blocks(authors, seed))


def _draw_blocks(authors: int, seed: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(seed)
    per_block = max(DRAWS_PER_BLOCK // authors, 1)
    for start in range(0, RESAMPLES, per_block):
        resamples = [random.integers(authors, size=authors) for _ in range(min(per_block, RESAMPLES - start))]
        yield np.column_stack([np.bincount(drawn, minlength=authors) for drawn in resamples]).astype(np.uint8)


def normal_test(difference: float, resampled: np.ndarray) -> Test:
    """Test a difference with a z-test, whose standard error is the spread of its bootstrap resamples.

    This suits a mean over many people. It is close to normal, so counting the resamples' tail would only add noise.
    """
    error = float(resampled.std(ddof=1))
    if error < ROUNDING:
        return Test(Estimate(difference, np.nan, np.nan), 0.0, 1.0, np.nan)
    z = difference / error
    estimate = Estimate(difference, difference - CRITICAL_Z * error, difference + CRITICAL_Z * error)
    return Test(estimate, z, float(2 * ndtr(-abs(z))), DETECTABLE_Z * error)


def percentile_interval(value: float, resampled: np.ndarray) -> Estimate:
    """Give a statistic the interval that holds the middle 95% of its bootstrap resamples, if they differ."""
    return Estimate(value, *with_width(*np.percentile(resampled, [100 * (1 - UPPER), 100 * UPPER])))
