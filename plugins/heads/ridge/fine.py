"""Finds the best of the fine grid's 28 penalties by solving only about 11 of them.

The cross-validated error changes smoothly within a decade of alpha. So the powers of ten are solved first, and then
only the alphas on either side of each local minimum among them.
"""

from collections.abc import Callable

import numpy as np

from ..options import FINE, PER_DECADE

# These are the positions of the powers of ten in the grid. The first three are 0.01, 0.1 and 1.
DECADES = np.arange(0, len(FINE), PER_DECADE)
BELOW_TEN, FROM_TEN = DECADES[:3], DECADES[3:]
# Alphas under 10 are the slowest to solve. They are skipped if the error at 10 is already this many times the lowest.
OVERFIT = 1.05


def search_fine_grid(solve: Callable[[tuple[float, ...]], np.ndarray]) -> np.ndarray:
    """Return the errors `[set of layers, alpha, unit]` on the fine grid, with infinity for each alpha that is skipped.

    `solve(alphas)` returns such errors for the alphas that it is given.
    """
    from_ten = solve(tuple(FINE[index] for index in FROM_TEN))
    errors = np.full((len(from_ten), len(FINE), from_ten.shape[2]), np.inf)
    errors[:, FROM_TEN] = from_ten
    means = from_ten.mean(axis=2)
    if (means[:, 0] < OVERFIT * means.min(axis=1)).any():
        errors[:, BELOW_TEN] = solve(tuple(FINE[index] for index in BELOW_TEN))

    # Every local minimum of every set is searched, since a curve may have two. The padding lets an end be one.
    means = np.pad(errors[:, DECADES].mean(axis=2), ((0, 0), (1, 1)), constant_values=np.inf)
    is_minimum = ((means[:, 1:-1] < means[:, :-2]) & (means[:, 1:-1] <= means[:, 2:])).any(axis=0)
    nearby = [index for index in range(len(FINE)) if 0 < abs(index - DECADES[is_minimum]).min() < PER_DECADE]
    errors[:, nearby] = solve(tuple(FINE[index] for index in nearby))
    return errors
