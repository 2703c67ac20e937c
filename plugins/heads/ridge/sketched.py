"""For a few thousand people and more features than that: conjugate gradients on the kernel, which is never formed.

A set's kernel is the sum of its layers', and so is its Nystrom sketch, which holds the large eigenvalues. That sketch
preconditions every fold and alpha, and nothing of the features' own size is ever factored.

Vectors are `[alpha, fold, unit]`. They are zero on a fold's held-out units, and sum to zero, for the intercept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...streams import in_streams
from .problem import Imprecise, Problem, cholesky_in_place, ratio, standardised

RANK = 384
# An alpha's preconditioner leaves out the directions that weigh less than this share of it.
SLIGHT = 0.1
# A residual's share of the size of the held-out errors.
TOLERANCE = 2e-5
# Held-out errors are taken to be off by at most this many times the residual.
DOUBT = 3
MAX_ITERATIONS = 300


@dataclass(frozen=True)
class Layer:
    x: Tensor
    weights: Tensor
    """`[fold, width]`: scaling within a fold is the same as weighing each feature by 1 over that fold's variance."""
    sketch: Tensor
    """The kernel times the probes."""
    core: Tensor
    trace: float


class SketchedSolver:
    def __init__(self, problem: Problem, *, best_only: bool) -> None:
        """With `best_only`, an alpha is left unfinished once it cannot be its set's best."""
        self._problem, self._best_only = problem, best_only
        self._held = [
            torch.as_tensor(np.flatnonzero(problem.folds == fold), device=problem.device)
            for fold in range(problem.fold_count)
        ]
        self._trains = problem.tensor(problem.folds != np.arange(problem.fold_count)[:, None])
        y = problem.tensor(problem.y)
        self._means = self._trains @ y / self._trains.sum(1)
        self._spread = y.std()
        self._targets = ((y - self._means[:, None]) / self._spread).float()
        self._trains = self._trains.float()
        self._counts = self._trains.sum(1, keepdim=True)
        self._layers: dict[int, Layer] = {}
        self._probes: Tensor | None = None

    def predict(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> NDArray[Any]:
        """Out-of-fold predictions `[candidate, alpha, unit]` from `shared` and each candidate."""
        problem, new = self._problem, sorted({*shared, *candidates} - set(self._layers))
        if self._probes is None:
            self._probes = self._probes_from([*shared, candidates[0]])
        self._layers.update(zip(new, in_streams(self._read, new, problem.device), strict=True))
        sets = [[self._layers[layer] for layer in (*shared, candidate)] for candidate in candidates]
        solve = partial(self._solve, problem.tensor(np.array(alphas)).float())
        held = torch.stack(list(in_streams(solve, sets, problem.device))).double()
        return np.asarray((held * self._spread + self._means[problem.folds]).cpu().numpy())

    def _probes_from(self, layers: Sequence[int]) -> Tensor:
        """Layers are much alike, so a few of them point at the others' large directions better than chance does."""
        people = len(self._problem.y)
        random = self._problem.tensor(np.random.default_rng(0).normal(size=(people, min(RANK, people // 2))))
        features = (standardised(self._problem, self._problem.layer(layer), self._held)[0] for layer in layers)
        return torch.as_tensor(torch.linalg.qr(sum(x @ (x.T @ random) for x in features))[0].float())

    def _read(self, layer: int) -> Layer:
        x, penalties = (own.float() for own in standardised(self._problem, self._problem.layer(layer), self._held))
        assert self._probes is not None
        projected = x.T @ self._probes
        return Layer(
            x, 1 / penalties, x @ projected, projected.double().T @ projected.double(), float(x.square().sum())
        )

    def _centred(self, vectors: Tensor) -> Tensor:
        return vectors - (vectors * self._trains).sum(-1, keepdim=True) / self._counts

    def _solve(self, alphas: Tensor, layers: list[Layer]) -> Tensor:
        preconditioner = _Preconditioner(layers, alphas, self._held, self._counts)
        residuals = (self._targets * self._trains).repeat(len(alphas), 1, 1)
        observed, held = (
            (self._targets * (1 - self._trains)).sum(0),
            residuals.new_zeros(len(alphas), len(self._problem.y)),
        )
        directions, previous = torch.zeros_like(residuals), residuals.new_ones(*residuals.shape[:2], 1)
        active = torch.arange(len(alphas), device=held.device)
        off = held.new_zeros(len(alphas))
        for _ in range(MAX_ITERATIONS):
            preconditioned = self._trains * self._centred(preconditioner(residuals, active))
            size = (residuals * preconditioned).sum(-1, keepdim=True)
            directions = preconditioned + directions * ratio(size, previous)
            products = self._centred(_kernel_times(layers, directions))
            change = products * self._trains + alphas[active, None, None] * directions
            step = ratio(size, (directions * change).sum(-1, keepdim=True))
            residuals = residuals - step * change
            held[active] += (step * products * (1 - self._trains)).sum(1)
            errors = (held - observed).square().mean(1).sqrt()
            off[active] = (residuals.square().sum(-1) / self._counts[:, 0]).amax(1).sqrt()
            going = ~(off <= TOLERANCE * errors)
            if self._best_only:
                going &= ~(errors - DOUBT * off > (errors + DOUBT * off).min())
            going = going[active]
            if not going.any():
                return held
            active, residuals, directions, previous = active[going], residuals[going], directions[going], size[going]
        raise Imprecise


class _Preconditioner:
    """(U U' + alpha + rest)^-1 on each fold's training units. U U' is the sketch, and `rest` its mean remainder."""

    def __init__(self, layers: list[Layer], alphas: Tensor, held: list[Tensor], counts: Tensor) -> None:
        core = torch.stack([layer.core for layer in layers]).sum(0)
        # Features of a low rank leave some probes with nothing.
        core.diagonal().add_(1e-6 * core.diagonal().max() + 1e-12)
        sketch = torch.stack([layer.sketch for layer in layers]).sum(0)
        self._u = u = torch.linalg.solve_triangular(
            torch.linalg.cholesky(core).T.float(), sketch, upper=True, left=False
        )
        self._shifts = alphas + max(sum(layer.trace for layer in layers) - float(u.square().sum()), 0) / len(u)
        grams, sums = (
            torch.stack([u[rows].T @ u[rows] for rows in held]),
            torch.stack([u[rows].sum(0) for rows in held]),
        )
        sums = sums.sum(0) - sums
        grams = grams.sum(0) - grams - sums[:, :, None] * sums[:, None] / counts[:, None]
        weights = u.square().sum(0).flip(0).cummax(0).values
        self._factors = []
        for shift in self._shifts.tolist():
            rank = max(int((weights > SLIGHT * shift).sum()), 1)
            # Symmetric, so the transposed view is the same matrix in LAPACK's own order.
            system = grams[:, :rank, :rank].clone(memory_format=torch.contiguous_format).mT
            system.diagonal(dim1=1, dim2=2).add_(shift)
            cholesky_in_place(system)
            self._factors.append(system)

    def __call__(self, vectors: Tensor, active: Tensor) -> Tensor:
        projected = vectors @ self._u
        solved = torch.zeros_like(projected)
        for at, factor in enumerate(self._factors[alpha] for alpha in active.tolist()):
            rank = factor.shape[1]
            halfway = torch.linalg.solve_triangular(factor, projected[at, :, :rank, None], upper=False)
            solved[at, :, :rank] = torch.linalg.solve_triangular(factor.mT, halfway, upper=True)[..., 0]
        return torch.as_tensor(vectors - solved @ self._u.T) / self._shifts[active, None, None]


def _kernel_times(layers: list[Layer], vectors: Tensor) -> Tensor:
    products = vectors.new_zeros(vectors.shape).flatten(0, 1)
    for layer in layers:
        products.addmm_(((vectors @ layer.x) * layer.weights).flatten(0, 1), layer.x.T)
    return products.view(vectors.shape)
