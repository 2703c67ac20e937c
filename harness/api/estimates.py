"""The results of statistical inference: an estimate with its 95% confidence interval, and a two-sided test."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

Array = NDArray[Any]

# The quantile at the upper end of a 95% interval.
UPPER = 0.975
POWER = 0.8
# In scipy, `ndtr` is the normal distribution function, and `ndtri` is its inverse.
CRITICAL_Z = float(ndtri(UPPER))
# A z-test finds a true difference of this many standard errors with the probability POWER.
DETECTABLE_Z = float(ndtri([UPPER, POWER]).sum())


class Estimate(NamedTuple):
    """A statistic and the ends of its 95% confidence interval. Whatever is undefined is NaN."""

    value: float
    low: float
    high: float


class Test(NamedTuple):
    """A two-sided test of a difference against zero.

    `detectable` is the smallest true difference that the test would find 80% of the time.
    """

    difference: Estimate
    statistic: float
    p: float
    detectable: float


UNDEFINED = Estimate(np.nan, np.nan, np.nan)


def normal_test(difference: float, resampled: Array) -> Test:
    """Test a difference with a z-test, whose standard error is the spread of its bootstrap resamples.

    This suits a mean over many people. It is close to normal, so counting the resamples' tail would only add noise.
    """
    error = float(resampled.std(ddof=1))
    z = difference / error if error else 0.0
    estimate = Estimate(difference, difference - CRITICAL_Z * error, difference + CRITICAL_Z * error)
    return Test(estimate, z, float(2 * ndtr(-abs(z))), DETECTABLE_Z * error)


def percentile_interval(value: float, resampled: Array) -> Estimate:
    """Give a statistic the interval that holds the middle 95% of its bootstrap resamples."""
    return Estimate(value, *np.percentile(resampled, [100 * (1 - UPPER), 100 * UPPER]))
