"""The cross-validation problem that the ridge solvers take, and the routines that they share.

Each solver has the method `predict(shared, candidates, alphas)`. For every candidate layer and every penalty, it fits
ridge regression on the shared layers and that candidate, once without each fold. It returns the held-out predictions
`[candidate, alpha, unit]`, or raises `Imprecise`. Each fit centres and scales by its training units alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# A feature is constant in a fold's training rows if less than this share of its overall variance is left in them.
CONSTANT_BELOW = 1e-13


class Imprecise(Exception):
    """A solver cannot reach its precision, as happens when rounding errors are large beside the penalty."""


@dataclass(frozen=True, kw_only=True)
class RidgeProblem:
    """The data to cross-validate on.

    Attributes:
        layer: A function from a layer's number to its features, `[unit, feature]`.
        y: Each unit's score.
        folds: The fold in which each unit is held out, counted from 0.
        standardise: Whether each fit scales its features to a variance of 1, besides centring them.
        device: Where the solvers compute.
    """

    layer: Callable[[int], np.ndarray]
    y: np.ndarray
    folds: np.ndarray
    standardise: bool
    device: torch.device

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    def tensor(self, array: np.ndarray) -> Tensor:
        """Return the array as a float64 tensor on the device."""
        return torch.as_tensor(array, device=self.device).double()

    def standardised(self, features: np.ndarray, fold_rows: Sequence[slice | Tensor]) -> tuple[Tensor, Tensor]:
        """Standardise a layer over all units, and find the variance that is left in each fold's training rows.

        `fold_rows` holds each fold's held-out rows. Return the features, and the variances `[fold, feature]`, with 1
        for a constant feature. If the problem does not standardise, the features are only centred, and all get a 1.
        """
        x = self.tensor(features)
        # Subtracting a row first makes a constant feature exactly zero, which subtracting its mean may not.
        x = x - x[0]
        x -= x.mean(0)
        squares = torch.stack([x[rows].square().sum(0) for rows in fold_rows])
        sums = torch.stack([x[rows].sum(0) for rows in fold_rows])
        train_counts = x.new_tensor([[len(x) - len(x[rows])] for rows in fold_rows])
        variances = (squares.sum(0) - squares) / train_counts - ((sums.sum(0) - sums) / train_counts) ** 2
        if not self.standardise:
            return x, torch.ones_like(variances)
        overall = squares.sum(0) / len(x)
        overall = torch.where(overall > 0, overall, 1)
        x /= overall.sqrt()
        return x, torch.where(variances > CONSTANT_BELOW * overall, variances / overall, 1)


def cholesky_in_place(matrices: Tensor) -> None:
    """Replace each of a stack of matrices by its lower Cholesky factor. Raise `Imprecise` if one has none.

    The matrices must be stored column by column, or torch works on a copy.
    """
    failures = matrices.new_empty(len(matrices), dtype=torch.int32)
    torch.linalg.cholesky_ex(matrices, out=(matrices, failures))
    if failures.any():
        raise Imprecise


def divide_or_zero(numerator: Tensor, denominator: Tensor) -> Tensor:
    """Divide, with 0 wherever the denominator is not positive. A system that is already solved then takes no step."""
    return torch.where(denominator > 0, numerator / denominator, 0)
