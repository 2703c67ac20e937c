"""Cross-validates ridge regression for a few hundred units, by solving its dual form directly.

With the kernel K = X X' of a fold's training units, the dual coefficients are (K + alpha I)^-1 y. The kernel of
several layers side by side is the sum of their kernels, so each layer's kernel is computed only once for each fold.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...streams import in_streams
from .problem import RidgeProblem, cholesky_in_place


class DualSolver:
    """Factors the kernel of each fold, candidate and alpha, in float64."""

    def __init__(self, problem: RidgeProblem) -> None:
        self._problem = problem
        self._fold_masks = [problem.folds == fold for fold in range(problem.fold_count)]
        self._kernels: dict[int, list[Tensor]] = {}

    def predict(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> np.ndarray:
        """Return the held-out predictions `[candidate, alpha, unit]` from the shared layers plus each candidate."""
        problem = self._problem
        new_layers = sorted({*shared, *candidates} - set(self._kernels))
        self._kernels.update(zip(new_layers, in_streams(self._layer_kernels, new_layers, problem.device), strict=True))
        predictions = np.empty((len(candidates), len(alphas), len(problem.y)))
        predict_fold = partial(self._predict_fold, shared, candidates, problem.tensor(np.array(alphas)))
        for fold, of_fold in enumerate(in_streams(predict_fold, range(problem.fold_count), problem.device)):
            predictions[..., self._fold_masks[fold]] = of_fold.cpu().numpy()
        return predictions

    def _predict_fold(self, shared: Sequence[int], candidates: Sequence[int], alphas: Tensor, fold: int) -> Tensor:
        """Fit without one fold, and return the predictions `[candidate, alpha, held-out unit]` for it."""
        y = self._problem.tensor(self._problem.y[~self._fold_masks[fold]])
        shared_kernel = sum(self._kernels[layer][fold] for layer in shared)
        # LAPACK wants matrices column by column. A kernel is symmetric, so its transposed view serves as that.
        factors = y.new_empty(len(alphas), len(y), len(y)).mT
        predictions = []
        for candidate in candidates:
            kernel = self._kernels[candidate][fold] + shared_kernel
            factors.mT.copy_(kernel[: len(y)]).diagonal(dim1=1, dim2=2).add_(alphas[:, None])
            cholesky_in_place(factors)
            halfway = torch.linalg.solve_triangular(factors, (y - y.mean())[:, None], upper=False)
            duals = torch.linalg.solve_triangular(factors.mT, halfway, upper=True)[..., 0]
            predictions.append(duals @ kernel[len(y) :].T + y.mean())
        return torch.stack(predictions)

    def _layer_kernels(self, layer: int) -> list[Tensor]:
        """Return one layer's kernel for each fold."""
        x = self._problem.tensor(self._problem.layer(layer))
        return [self._kernel(x, held_out) for held_out in self._fold_masks]

    def _kernel(self, x: Tensor, held_out: np.ndarray) -> Tensor:
        """Scale `x` by a fold's training rows, and return the inner products `[unit, training unit]`.

        The rows of the training units come first, and then those of the units that the mask `held_out` marks.
        """
        x, train_count = x[np.argsort(held_out, kind="stable")], int((~held_out).sum())
        # Subtracting a row first makes a constant feature exactly zero, which subtracting its mean may not.
        x -= x[0].clone()
        x -= x[:train_count].mean(0)
        if self._problem.standardise:
            deviations = x[:train_count].square().mean(0).sqrt()
            x /= torch.where(deviations > 0, deviations, 1)
        return x @ x[:train_count].T
