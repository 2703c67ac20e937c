"""Finds the fine grid's best alpha by solving about 11 of its 28: the error is smooth over a decade of alpha."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..options import FINE, PER_DECADE

DECADES = np.arange(0, len(FINE), PER_DECADE)
# Alphas under 10 are the slowest to solve, and are skipped where 10 already overfits by this much.
SMALL = 3
OVERFIT = 1.05


def bracketed(solve: Callable[[tuple[float, ...]], NDArray[Any]]) -> NDArray[Any]:
    """`solve(alphas)` gives errors `[set, alpha, unit]`. So does this, with infinity for each alpha that is skipped."""
    first = solve(tuple(FINE[place] for place in DECADES[SMALL:]))
    errors = np.full((len(first), len(FINE), first.shape[2]), np.inf)
    errors[:, DECADES[SMALL:]] = first
    losses = first.mean(axis=2)
    if (losses[:, 0] < OVERFIT * losses.min(axis=1)).any():
        errors[:, DECADES[:SMALL]] = solve(tuple(FINE[place] for place in DECADES[:SMALL]))

    # Every dip is searched, on both sides, since a curve may have two.
    losses = np.pad(errors[:, DECADES].mean(axis=2), ((0, 0), (1, 1)), constant_values=np.inf)
    dips = ((losses[:, 1:-1] < losses[:, :-2]) & (losses[:, 1:-1] <= losses[:, 2:])).any(axis=0)
    near = [place for place in range(len(FINE)) if 0 < abs(place - DECADES[dips]).min() < PER_DECADE]
    errors[:, near] = solve(tuple(FINE[place] for place in near))
    return errors
