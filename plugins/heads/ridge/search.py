"""Cross-validated ridge errors for many sets of layers and every alpha, by the solver that suits the size."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from harness import Training, UserError

from ..options import FINE, RidgeOptions
from .dual import DualSolver
from .fine import bracketed
from .primal import PrimalSolver
from .problem import Imprecise, Problem
from .sketched import SketchedSolver

# Entries in one layer's kernels, over all folds: up to 800 people in 10 folds, they are cheap to keep and to factor.
DUAL_UP_TO = 10 * 800**2
# The sketch is quickest while the features outnumber half the people, and float32 suffices while alpha is not small.
SKETCHED_UP_TO, SKETCHED_FROM_FEATURES, SKETCHED_FROM_ALPHA = 6000, 1000, 10
# Up to this many people or features, every alpha of the fine grid is cheap to solve.
EXHAUSTIVE_UP_TO = 128


def cross_validation(
    training: Training, options: RidgeOptions, device: str, *, best_only: bool = False
) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
    """Returns a function from sets of layers to squared out-of-fold errors `[set, alpha, unit]`.

    With `best_only`, those of an alpha that is plainly not its set's best may be rough.
    """
    problem = Problem(
        layer=lambda layer: training.units.features([layer])[:, 0],
        y=training.y,
        folds=training.folds,
        standardise=options.standardise,
        # Both solvers need float64, which MPS lacks.
        device=torch.device(device if device.startswith("cuda") else "cpu"),
    )
    return Search(problem, options.alphas, best_only=best_only).squared_errors


class Search:
    def __init__(self, problem: Problem, alphas: tuple[float, ...], *, best_only: bool) -> None:
        self._problem, self._alphas = problem, alphas
        few = problem.fold_count * len(problem.y) ** 2 <= DUAL_UP_TO
        suited = not few and len(problem.y) <= SKETCHED_UP_TO and problem.standardise
        self._sketched = SketchedSolver(problem, best_only=best_only) if suited else None
        self._width = 0
        # The first that is precise enough does the work.
        self._solvers: list[DualSolver | PrimalSolver] = (
            [DualSolver(problem)]
            if few
            else [PrimalSolver(problem, torch.float32), PrimalSolver(problem, torch.float64)]
        )

    def squared_errors(self, sets: Sequence[Sequence[int]]) -> NDArray[Any]:
        """Sets that differ only in their last layer are solved together."""
        families = defaultdict(list)
        for at, layers in enumerate(sets):
            families[tuple(layers[:-1])].append(at)
        errors = np.empty((len(sets), len(self._alphas), len(self._problem.y)))
        for shared, members in families.items():
            solve = partial(self._solve, shared, [sets[at][-1] for at in members])
            errors[members] = bracketed(solve) if self._brackets(sets[members[0]]) else solve(self._alphas)
        return errors

    def _brackets(self, layers: Sequence[int]) -> bool:
        if self._alphas != FINE:
            return False
        return min(len(self._problem.y), self._features(layers)) > EXHAUSTIVE_UP_TO

    def _features(self, layers: Sequence[int]) -> int:
        self._width = self._width or int(self._problem.layer(layers[0]).shape[1])
        return self._width * len(layers)

    def _solve(self, shared: tuple[int, ...], candidates: list[int], alphas: tuple[float, ...]) -> NDArray[Any]:
        wide = self._features([*shared, candidates[0]]) > max(len(self._problem.y) / 2, SKETCHED_FROM_FEATURES)
        if self._sketched and wide and min(alphas) >= SKETCHED_FROM_ALPHA:
            try:
                return np.asarray((self._sketched.predict(shared, candidates, alphas) - self._problem.y) ** 2)
            except Imprecise:
                self._sketched = None
        while self._solvers:
            try:
                return np.asarray((self._solvers[0].predict(shared, candidates, alphas) - self._problem.y) ** 2)
            except Imprecise:
                self._solvers.pop(0)
        raise UserError(
            f"Ridge cannot be solved precisely at alpha {min(alphas):g} on these features. "
            "Raise the smallest of ridge.alphas, or leave ridge.standardise on."
        )
