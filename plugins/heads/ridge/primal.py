"""For many people: conjugate gradients on every fold, alpha and candidate at once.

A fold's system differs from everyone's only by its held-out rows and its own scaling, so one factor of
everyone's Gram matrix preconditions them all, and an iteration touches only the held-out rows. Residuals
taken from the data itself then remove what the factor's rounding left.

Vectors are `[alpha, candidate, fold, layer, width]`: the shared layers, then the candidate's own.
Alphas ascend, and the large ones converge first, so those still at work are always the first few.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...streams import in_streams
from .factor import BorderedFactor
from .problem import Imprecise, Problem, ratio, standardised

# Each is a share of the size of a fold's held-out errors.
TOLERANCE = 3e-6
NEGLIGIBLE = 2e-4
SETTLED = 3e-3

FIRST_CHECKED = 2
MAX_REFINEMENTS = 4
MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class Layer:
    x: Tensor
    """Rows in fold order, centred and scaled over everyone."""
    penalties: Tensor
    """`[fold, width]`: scaling within a fold is the same as a penalty of alpha x that fold's variance."""
    moments: Tensor
    """`[fold, width]`: x'y over each fold's training rows."""


class PrimalSolver:
    def __init__(self, problem: Problem, dtype: torch.dtype) -> None:
        self._problem, self._dtype = problem, dtype
        self._order = np.argsort(problem.folds, kind="stable")
        edges = np.cumsum([0, *np.bincount(problem.folds)]).tolist()
        self._held = [slice(start, stop) for start, stop in pairwise(edges)]
        self._trains = problem.tensor(problem.folds[self._order] != np.arange(len(self._held))[:, None])
        self._counts = self._trains.sum(1)
        y = problem.tensor(problem.y[self._order])
        self._means = self._trains @ y / self._counts
        self._targets = y - self._means[:, None]
        self._layers: dict[int, Layer] = {}
        self._factors: dict[tuple[float, ...], BorderedFactor] = {}

    def predict(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> NDArray[Any]:
        """Out-of-fold predictions `[candidate, alpha, unit]` from `shared` and each candidate."""
        self._use(alphas)
        new = sorted({*shared, *candidates} - set(self._layers))
        self._layers.update(zip(new, in_streams(self._read, new, self._problem.device), strict=True))
        self._factor.prepare(shared, candidates, {number: layer.x for number, layer in self._layers.items()})
        self._shared, self._candidates = ([self._layers[number] for number in own] for own in (shared, candidates))
        sets = [[*self._shared, candidate] for candidate in self._candidates]
        self._penalties = torch.stack([torch.stack([layer.penalties for layer in own], 1) for own in sets])
        moments = torch.stack([torch.stack([layer.moments for layer in own], 1) for own in sets])

        held = self._targets.new_zeros(len(self._alphas), len(candidates), len(self._order))
        weights = self._descend(moments.repeat(len(self._alphas), 1, 1, 1, 1), held)
        # Rounding weighs less as alpha grows. Once it is negligible at one alpha, it is so at all larger ones.
        if self._refine(weights[:FIRST_CHECKED], held)[-1] > NEGLIGIBLE and len(weights) > FIRST_CHECKED:
            self._refine(weights, held)
        predictions = (held + self._means @ (1 - self._trains)).cpu().numpy()
        ranks = np.argsort(np.argsort(alphas))
        return np.asarray(predictions[ranks][..., np.argsort(self._order)].transpose(1, 0, 2))

    def _use(self, alphas: tuple[float, ...]) -> None:
        self._alphas = self._problem.tensor(np.sort(alphas)).to(self._dtype)
        if alphas not in self._factors:
            # Factors fill the memory. The first alphas come back at every step of a search, and the latest may.
            self._factors = dict(list(self._factors.items())[:1]) | {alphas: BorderedFactor(self._alphas)}
        self._factor = self._factors[alphas]

    def _refine(self, weights: Tensor, held: Tensor) -> Tensor:
        """Corrects the first alphas' solutions in place, and returns how far off each alpha's was."""
        corrections = []
        for _ in range(MAX_REFINEMENTS):
            active = held[: len(weights)]
            before = active.clone()
            weights += self._descend(self._true_residuals(weights, active), active)
            corrections.append((self._fold_sums((active - before) ** 2) / self._scale(active)).amax((1, 2)).sqrt())
            weights = weights[: _still_active(~(corrections[-1][:, None] <= SETTLED))]
            if not len(weights):
                return corrections[0]
        raise Imprecise

    def _read(self, layer: int) -> Layer:
        x, penalties = standardised(self._problem, self._problem.layer(layer)[self._order], self._held)
        moments = (self._targets * self._trains) @ x
        return Layer(*(part.to(self._dtype) for part in (x, penalties, moments)))

    def _fold_sums(self, values: Tensor) -> Tensor:
        return values @ (1 - self._trains).T

    def _scale(self, held: Tensor) -> Tensor:
        """The squared size of each fold's held-out errors, as far as they are known."""
        errors = held - (self._targets * (1 - self._trains)).sum(0)
        return errors.square().mean(-1, keepdim=True) * (len(self._order) - self._counts)

    def _descend(self, residuals: Tensor, held: Tensor) -> Tensor:
        """Solves for `residuals`, which it uses up, and adds the solution's held-out predictions to `held`."""
        weights, directions, products = (torch.zeros_like(residuals) for _ in range(3))
        previous = residuals.new_ones(residuals.shape[:3])
        for _ in range(MAX_ITERATIONS):
            preconditioned = self._factor.solve(residuals)
            size = _dot(residuals, preconditioned)
            unsolved = size > TOLERANCE**2 * self._scale(held[: len(size)])
            count = _still_active(unsolved)
            if not count:
                return weights
            residuals, directions, products, size = (
                residuals[:count],
                directions[:count],
                products[:count],
                size[:count],
            )
            momentum = ratio(size, previous[:count])[..., None, None]
            torch.addcmul(preconditioned[:count], directions, momentum, out=directions)
            # Everyone's system times the direction follows from the same recurrence, with no product.
            torch.addcmul(residuals, products, momentum, out=products)
            change, predictions = self._held_out_share(directions)
            change.neg_().add_(products).addcmul_(
                self._alphas[:count].view(-1, 1, 1, 1, 1) * (self._penalties - 1), directions
            )
            curvature = _dot(directions, change)
            if (unsolved[:count] & ~(curvature > 0)).any():
                break
            step = ratio(size, curvature)
            weights[:count].addcmul_(directions, step[..., None, None])
            residuals.addcmul_(change, step[..., None, None], value=-1)
            held[:count] += predictions * (step.double() @ (1 - self._trains))
            previous = size
        raise Imprecise

    def _held_out_share(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """What each fold's held-out rows add to everyone's Gram product, and the vectors' predictions for them."""
        share = torch.empty_like(vectors)
        predictions = vectors.new_empty(*vectors.shape[:2], len(self._order))

        def of_fold(fold: int) -> None:
            rows, own = self._held[fold], vectors[:, :, fold]
            scores = vectors.new_zeros(*vectors.shape[:2], rows.stop - rows.start)
            for at, layer in enumerate(self._shared):
                scores.flatten(0, 1).addmm_(own[:, :, at].flatten(0, 1), layer.x[rows].T)
            for at, layer in enumerate(self._candidates):
                total = scores[:, at].addmm_(own[:, at, -1], layer.x[rows].T)
                # Everyone's mean is zero, so the training rows' mean follows from the held-out rows' sum.
                total += total.sum(-1, keepdim=True) / self._counts[fold]
                share[:, at, fold, -1] = total @ layer.x[rows]
            for at, layer in enumerate(self._shared):
                share[:, :, fold, at] = scores @ layer.x[rows]
            predictions[..., rows] = scores

        list(in_streams(of_fold, range(len(self._held)), vectors.device))
        return share, predictions

    def _true_residuals(self, weights: Tensor, held: Tensor) -> Tensor:
        """From the data rather than the factor. Also sets `held` to exactly what `weights` predict."""
        residuals = -self._alphas[: len(weights)].view(-1, 1, 1, 1, 1) * self._penalties * weights
        errors = weights.new_zeros(*weights.shape[:3], len(self._order))
        for at, layer in enumerate(self._shared):
            errors.flatten(0, 2).addmm_(weights[:, :, :, at].flatten(0, 2), layer.x.T)

        def of_candidate(at: int) -> None:
            x = self._candidates[at].x
            scores = (errors[:, at] + weights[:, at, :, -1].contiguous() @ x.T).double()
            scores -= (scores * self._trains).sum(-1, keepdim=True) / self._counts[:, None]
            held[:, at] = (scores * (1 - self._trains)).sum(1)
            errors[:, at] = (self._targets - scores) * self._trains
            residuals[:, at, :, -1] += errors[:, at].contiguous() @ x

        list(in_streams(of_candidate, range(len(self._candidates)), weights.device))
        for at, layer in enumerate(self._shared):
            residuals[:, :, :, at] += errors @ layer.x
        return residuals


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum((-2, -1))


def _still_active(unfinished: Tensor) -> int:
    """How many alphas there are up to the last that has anything unfinished."""
    return int(max(unfinished.flatten(1).any(1).nonzero().flatten().tolist(), default=-1)) + 1
