"""For few people: a set's kernel is the sum of its layers' kernels, each computed once per fold."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ...streams import in_streams
from .problem import Problem, cholesky_in_place


class DualSolver:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._held = [problem.folds == fold for fold in range(problem.fold_count)]
        self._kernels: dict[int, list[torch.Tensor]] = {}

    def predict(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> NDArray[Any]:
        """Out-of-fold predictions `[candidate, alpha, unit]` from `shared` and each candidate."""
        problem = self._problem
        new = sorted({*shared, *candidates} - set(self._kernels))
        self._kernels.update(zip(new, in_streams(self._layer_kernels, new, problem.device), strict=True))
        predictions = np.empty((len(candidates), len(alphas), len(problem.y)))
        predict_fold = partial(self._predict_fold, shared, candidates, problem.tensor(np.array(alphas)))
        by_fold = in_streams(predict_fold, range(len(self._held)), problem.device)
        for held, own in zip(self._held, by_fold, strict=True):
            predictions[..., held] = own.cpu().numpy()
        return predictions

    def _predict_fold(
        self, shared: Sequence[int], candidates: Sequence[int], alphas: torch.Tensor, fold: int
    ) -> torch.Tensor:
        problem = self._problem
        y = problem.tensor(problem.y[~self._held[fold]])
        base = sum(self._kernels[layer][fold] for layer in shared)
        # Symmetric, so the transposed view is the same matrix in LAPACK's own order.
        factors = y.new_empty(len(alphas), len(y), len(y)).mT
        predictions = []
        for candidate in candidates:
            kernel = self._kernels[candidate][fold] + base
            factors.mT.copy_(kernel[: len(y)]).diagonal(dim1=1, dim2=2).add_(alphas[:, None])
            cholesky_in_place(factors)
            halfway = torch.linalg.solve_triangular(factors, (y - y.mean())[:, None], upper=False)
            duals = torch.linalg.solve_triangular(factors.mT, halfway, upper=True)[..., 0]
            predictions.append(duals @ kernel[len(y) :].T + y.mean())
        return torch.stack(predictions)

    def _layer_kernels(self, layer: int) -> list[torch.Tensor]:
        x = self._problem.tensor(self._problem.layer(layer))
        return [self._kernel(x, held) for held in self._held]

    def _kernel(self, x: torch.Tensor, held: NDArray[Any]) -> torch.Tensor:
        """Training rows, then held-out rows, against training rows, under this fold's own scaling."""
        x, count = x[np.argsort(held, kind="stable")], int((~held).sum())
        x -= x[0].clone()  # so that a constant feature is exactly zero
        x -= x[:count].mean(0)
        if self._problem.standardise:
            spread = x[:count].square().mean(0).sqrt()
            x /= torch.where(spread > 0, spread, 1)
        return x @ x[:count].T
