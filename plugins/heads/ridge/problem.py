"""The cross-validation problem that both solvers take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from numpy.typing import NDArray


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
