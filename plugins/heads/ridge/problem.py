"""The cross-validation problem that the solvers take, and what they share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray

CONSTANT_BELOW = 1e-13


class Imprecise(Exception):
    """Rounding has overwhelmed the penalty."""


@dataclass(frozen=True, kw_only=True)
class Problem:
    layer: Callable[[int], NDArray[Any]]
    """A layer's features, `[unit, width]`."""
    y: NDArray[Any]
    folds: NDArray[Any]
    standardise: bool
    device: torch.device

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    def tensor(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device).double()


def cholesky_in_place(matrices: torch.Tensor) -> None:
    """`matrices` are `[alpha, n, n]`, and must be stored column by column, or torch works on a copy."""
    failures = matrices.new_empty(len(matrices), dtype=torch.int32)
    torch.linalg.cholesky_ex(matrices, out=(matrices, failures))
    if failures.any():
        raise Imprecise


def standardised(problem: Problem, features: NDArray[Any], held: Sequence[Any]) -> tuple[torch.Tensor, torch.Tensor]:
    """Centred and scaled over everyone, with the variances `[fold, width]` without each fold's `held` rows."""
    x = problem.tensor(features)
    x = x - x[0]  # so that a constant feature is exactly zero
    x -= x.mean(0)
    squares = torch.stack([x[rows].square().sum(0) for rows in held])
    sums = torch.stack([x[rows].sum(0) for rows in held])
    counts = x.new_tensor([[len(x) - len(x[rows])] for rows in held])
    variances = (squares.sum(0) - squares) / counts - ((sums.sum(0) - sums) / counts) ** 2
    if not problem.standardise:
        return x, torch.ones_like(variances)
    overall = squares.sum(0) / len(x)
    overall = torch.where(overall > 0, overall, 1)
    x /= overall.sqrt()
    return x, torch.where(variances > CONSTANT_BELOW * overall, variances / overall, 1)


def ratio(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.where(b > 0, a / b, 0)
