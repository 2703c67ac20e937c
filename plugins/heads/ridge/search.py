"""Cross-validated ridge errors for many sets of layers and every alpha, by the solver that suits the size."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from harness import Training, UserError

from ..options import RidgeOptions
from .dual import DualSolver
from .primal import PrimalSolver
from .problem import Imprecise, Problem

# Entries in one layer's kernels, over all folds: up to 800 people in 10 folds, they are cheap to keep and to factor.
DUAL_UP_TO = 10 * 800**2


def cross_validation(
    training: Training, options: RidgeOptions, device: str
) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
    """Returns a function from sets of layers to squared out-of-fold errors `[set, alpha, unit]`."""
    problem = Problem(
        layer=lambda layer: training.units.features([layer])[:, 0],
        y=training.y,
        folds=training.folds,
        alphas=options.alphas,
        standardise=options.standardise,
        # Both solvers need float64, which MPS lacks.
        device=torch.device(device if device.startswith("cuda") else "cpu"),
    )
    return Search(problem).squared_errors


class Search:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        # The first that is precise enough does the work.
        self._solvers: list[DualSolver | PrimalSolver] = (
            [DualSolver(problem)]
            if problem.fold_count * len(problem.y) ** 2 <= DUAL_UP_TO
            else [PrimalSolver(problem, torch.float32), PrimalSolver(problem, torch.float64)]
        )

    def squared_errors(self, sets: Sequence[Sequence[int]]) -> NDArray[Any]:
        """Sets that differ only in their last layer are solved together."""
        families = defaultdict(list)
        for at, layers in enumerate(sets):
            families[tuple(layers[:-1])].append(at)
        predictions = np.empty((len(sets), len(self._problem.alphas), len(self._problem.y)))
        for shared, members in families.items():
            predictions[members] = self._predict(shared, [sets[at][-1] for at in members])
        return np.asarray((predictions - self._problem.y) ** 2)

    def _predict(self, shared: tuple[int, ...], candidates: list[int]) -> NDArray[Any]:
        while self._solvers:
            try:
                return self._solvers[0].predict(shared, candidates)
            except Imprecise:
                self._solvers.pop(0)
        raise UserError(
            f"Ridge cannot be solved precisely at alpha {min(self._problem.alphas):g} on these features. "
            "Raise the smallest of ridge.alphas, or leave ridge.standardise on."
        )
