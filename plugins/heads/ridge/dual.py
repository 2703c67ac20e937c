"""For few people: a set's kernel is the sum of its layers' kernels, each computed once per fold."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .problem import Problem, cholesky


class DualSolver:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._held = [problem.folds == fold for fold in range(problem.fold_count)]
        self._kernels: dict[int, list[torch.Tensor]] = {}

    def predict(self, shared: Sequence[int], candidates: Sequence[int]) -> NDArray[Any]:
        """Out-of-fold predictions `[candidate, alpha, unit]` from `shared` and each candidate."""
        problem = self._problem
        alphas = problem.tensor(np.array(problem.alphas))
        for layer in {*shared, *candidates} - set(self._kernels):
            x = problem.tensor(problem.layer(layer))
            self._kernels[layer] = [self._kernel(x, held) for held in self._held]
        predictions = np.empty((len(candidates), len(alphas), len(problem.y)))
        for fold, held in enumerate(self._held):
            y = problem.tensor(problem.y[~held])
            targets = (y - y.mean())[:, None]
            base = sum(self._kernels[layer][fold] for layer in shared)
            for at, candidate in enumerate(candidates):
                kernel = self._kernels[candidate][fold] + base
                # Symmetric, so the transposed view is the same matrix in LAPACK's own order.
                systems = kernel[: len(y)].repeat(len(alphas), 1, 1).mT
                systems.diagonal(dim1=1, dim2=2).add_(alphas[:, None])
                factors = cholesky(systems)
                halfway = torch.linalg.solve_triangular(factors, targets, upper=False)
                duals = torch.linalg.solve_triangular(factors.mT, halfway, upper=True)[..., 0]
                predictions[at][:, held] = (duals @ kernel[len(y) :].T + y.mean()).cpu().numpy()
        return predictions

    def _kernel(self, x: torch.Tensor, held: NDArray[Any]) -> torch.Tensor:
        """Training rows, then held-out rows, against training rows, under this fold's own scaling."""
        x, count = x[np.argsort(held, kind="stable")], int((~held).sum())
        x -= x[0].clone()  # so that a constant feature is exactly zero
        x -= x[:count].mean(0)
        if self._problem.standardise:
            spread = x[:count].square().mean(0).sqrt()
            x /= torch.where(spread > 0, spread, 1)
        return x @ x[:count].T
