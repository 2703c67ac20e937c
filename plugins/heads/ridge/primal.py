"""Cross-validates ridge regression for many units, by conjugate gradients on every fold, alpha and candidate at once.

Let X hold the features of all units, standardised together. The slopes of a fit that holds out one fold solve

    (X'X - H + alpha D) slopes = X'y, with X'y taken over the fold's training rows.

H is what X'X loses when the held-out rows are removed and the others are centred again. D is diagonal, and holds the
features' variances in the training rows: to penalise by them is the same as to standardise within the fold.

That matrix is close to M = X'X + alpha I, so one Cholesky factor of M preconditions every fold, and an iteration has
to touch only the held-out rows. The factor may be in float32. Iterative refinement, with residuals that are computed
from the data itself, then removes the error that its rounding left.

Slopes and vectors like them are `[alpha, candidate, fold, layer, feature]`, where the layers are the shared ones and
then the candidate. Alphas are in ascending order. Large ones converge first, so the unfinished ones are always the
first few. `held_out` is the held-out predictions `[alpha, candidate, unit]`, less their fold's training mean. Units
are sorted by fold, so that a fold's rows are one slice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ...streams import in_streams
from .factor import BorderedFactor
from .problem import Imprecise, RidgeProblem, divide_or_zero

# These three are relative to the size of a fold's held-out errors. Conjugate gradients stop at a residual of TOLERANCE.
# An alpha is refined until a round moves its predictions by no more than SETTLED. If the first round moves them by no
# more than NEGLIGIBLE, larger alphas are not refined at all.
TOLERANCE, SETTLED, NEGLIGIBLE = 3e-6, 3e-3, 2e-4
# This many of the smallest alphas are always refined.
ALWAYS_REFINED = 2
MAX_REFINEMENTS = 4
MAX_ITERATIONS = 1000


@dataclass(frozen=True)
class PrimalLayer:
    """One layer's columns of X, with its parts of each fold's D and X'y, which are both `[fold, feature]`."""

    x: Tensor
    variances: Tensor
    x_times_y: Tensor


class PrimalSolver:
    """Solves for the slopes in the precision `dtype`, and keeps its layers and factors for later calls."""

    def __init__(self, problem: RidgeProblem, dtype: torch.dtype) -> None:
        self._problem, self._dtype = problem, dtype
        self._by_fold = np.argsort(problem.folds, kind="stable")
        edges = np.cumsum([0, *np.bincount(problem.folds)]).tolist()
        self._fold_rows = [slice(start, stop) for start, stop in pairwise(edges)]
        # These masks of 0 and 1 are `[fold, unit]`, and so are the targets: the scores less each fold's training mean.
        self._in_training = problem.tensor(problem.folds[self._by_fold] != np.arange(problem.fold_count)[:, None])
        self._in_fold = 1 - self._in_training
        self._train_counts = self._in_training.sum(1)
        y = problem.tensor(problem.y[self._by_fold])
        self._train_means = self._in_training @ y / self._train_counts
        self._targets = y - self._train_means[:, None]
        self._layers: dict[int, PrimalLayer] = {}
        self._factors: dict[tuple[float, ...], BorderedFactor] = {}

    def predict(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> np.ndarray:
        """Return the held-out predictions `[candidate, alpha, unit]` from the shared layers plus each candidate."""
        self._set_up(shared, candidates, alphas)
        sets = [[*self._shared, candidate] for candidate in self._candidates]
        self._variances = torch.stack([torch.stack([layer.variances for layer in layers], 1) for layers in sets])
        x_times_y = torch.stack([torch.stack([layer.x_times_y for layer in layers], 1) for layers in sets])

        held_out = self._targets.new_zeros(len(alphas), len(candidates), len(self._by_fold))
        slopes = self._conjugate_gradients(x_times_y.repeat(len(alphas), 1, 1, 1, 1), held_out)
        # Rounding matters less as alpha grows. Once it is negligible at one alpha, it is so at all larger ones.
        if self._refine(slopes[:ALWAYS_REFINED], held_out)[-1] > NEGLIGIBLE and len(alphas) > ALWAYS_REFINED:
            self._refine(slopes, held_out)
        predictions = (held_out + self._train_means @ self._in_fold).cpu().numpy()
        # The alphas and the units go back into the caller's order.
        alpha_ranks = np.argsort(np.argsort(alphas))
        return np.asarray(predictions[alpha_ranks][..., np.argsort(self._by_fold)].transpose(1, 0, 2))

    def _set_up(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> None:
        """Make these the layers and alphas that the other methods work on, and bring the factor of M up to date."""
        self._alphas = self._problem.tensor(np.sort(alphas)).to(self._dtype)
        if alphas not in self._factors:
            # Factors take much memory, so only two are kept. The first alphas come back at every step of a search
            # for layers, and the latest may.
            self._factors = dict(list(self._factors.items())[:1]) | {alphas: BorderedFactor(self._alphas)}
        self._factor = self._factors[alphas]
        new = sorted({*shared, *candidates} - set(self._layers))
        self._layers.update(zip(new, in_streams(self._read_layer, new, self._problem.device), strict=True))
        self._factor.prepare(shared, candidates, {number: layer.x for number, layer in self._layers.items()})
        self._shared = [self._layers[number] for number in shared]
        self._candidates = [self._layers[number] for number in candidates]

    def _read_layer(self, layer: int) -> PrimalLayer:
        x, variances = self._problem.standardised(self._problem.layer(layer)[self._by_fold], self._fold_rows)
        x_times_y = (self._targets * self._in_training) @ x
        return PrimalLayer(x.to(self._dtype), variances.to(self._dtype), x_times_y.to(self._dtype))

    def _refine(self, slopes: Tensor, held_out: Tensor) -> Tensor:
        """Correct these slopes, which are the first few alphas', and their predictions in `held_out`, all in place.

        Return how far the first round moved each alpha's predictions. Raise `Imprecise` if they do not settle.
        """
        movements = []
        for _ in range(MAX_REFINEMENTS):
            predictions = held_out[: len(slopes)]
            before = predictions.clone()
            slopes += self._conjugate_gradients(self._residuals_from_data(slopes, predictions), predictions)
            by_fold = (predictions - before) ** 2 @ self._in_fold.T / self._error_scale(predictions)
            movements.append(by_fold.amax((1, 2)).sqrt())
            # The comparison is negated, so that a NaN counts as not settled.
            slopes = slopes[: _unfinished_alphas(~(movements[-1][:, None] <= SETTLED))]
            if not len(slopes):
                return movements[0]
        raise Imprecise

    def _error_scale(self, held_out: Tensor) -> Tensor:
        """Estimate each fold's sum of squared errors, `[alpha, candidate, fold]`, from the mean over all units."""
        errors = held_out - (self._targets * self._in_fold).sum(0)
        return errors.square().mean(-1, keepdim=True) * (len(self._by_fold) - self._train_counts)

    def _conjugate_gradients(self, residuals: Tensor, held_out: Tensor) -> Tensor:
        """Solve each fold's system for the right-hand sides `residuals`, which are overwritten, and return the slopes.

        What those slopes predict is added to `held_out`. Raise `Imprecise` if the iteration breaks down or never ends.
        """
        slopes, directions, m_times_directions = (torch.zeros_like(residuals) for _ in range(3))
        previous_norms = residuals.new_ones(residuals.shape[:3])
        for _ in range(MAX_ITERATIONS):
            preconditioned = self._factor.solve(residuals)
            # These are the residuals' squared norms under the preconditioner, r' M^-1 r.
            norms = _dot(residuals, preconditioned)
            unsolved = norms > TOLERANCE**2 * self._error_scale(held_out[: len(norms)])
            active = _unfinished_alphas(unsolved)
            if not active:
                return slopes
            residuals, directions, m_times_directions, norms = (
                tensor[:active] for tensor in (residuals, directions, m_times_directions, norms)
            )
            momentum = divide_or_zero(norms, previous_norms[:active])[..., None, None]
            torch.addcmul(preconditioned[:active], directions, momentum, out=directions)
            # Since M times `preconditioned` is `residuals`, the same recurrence gives M d with no matrix product.
            torch.addcmul(residuals, m_times_directions, momentum, out=m_times_directions)
            # A fold's matrix times the direction d is -H d + M d + alpha (D - I) d. It is built in the memory of H d.
            products, predictions = self._held_out_products(directions)
            products.neg_().add_(m_times_directions)
            products.addcmul_(self._alphas[:active].view(-1, 1, 1, 1, 1) * (self._variances - 1), directions)
            curvature = _dot(directions, products)
            # The matrix is positive definite, so only rounding can make a curvature that is not positive.
            if (unsolved[:active] & ~(curvature > 0)).any():
                break
            step = divide_or_zero(norms, curvature)
            slopes[:active].addcmul_(directions, step[..., None, None])
            residuals.addcmul_(products, step[..., None, None], value=-1)
            held_out[:active] += predictions * (step.double() @ self._in_fold)
            previous_norms = norms
        raise Imprecise

    def _held_out_products(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return each fold's H times its vectors, and what the vectors predict, as slopes, for the held-out units."""
        products = torch.empty_like(vectors)
        predictions = vectors.new_empty(*vectors.shape[:2], len(self._by_fold))

        def fill_fold(fold: int) -> None:
            rows, of_fold = self._fold_rows[fold], vectors[:, :, fold]
            scores = vectors.new_zeros(*vectors.shape[:2], rows.stop - rows.start)
            for position, layer in enumerate(self._shared):
                scores.flatten(0, 1).addmm_(of_fold[:, :, position].flatten(0, 1), layer.x[rows].T)
            for candidate, layer in enumerate(self._candidates):
                # This is a view, so `scores` changes with it.
                of_candidate = scores[:, candidate].addmm_(of_fold[:, candidate, -1], layer.x[rows].T)
                # This subtracts the training rows' mean. All rows sum to zero, so it follows from the held-out rows.
                of_candidate += of_candidate.sum(-1, keepdim=True) / self._train_counts[fold]
                products[:, candidate, fold, -1] = of_candidate @ layer.x[rows]
            for position, layer in enumerate(self._shared):
                products[:, :, fold, position] = scores @ layer.x[rows]
            predictions[..., rows] = scores

        list(in_streams(fill_fold, range(len(self._fold_rows)), vectors.device))
        return products, predictions

    def _residuals_from_data(self, slopes: Tensor, held_out: Tensor) -> Tensor:
        """Return X'(training errors) - alpha D slopes, which is each system's residual, without using the factor.

        This also sets `held_out` to exactly what the slopes predict.
        """
        residuals = -self._alphas[: len(slopes)].view(-1, 1, 1, 1, 1) * self._variances * slopes
        # This is `[alpha, candidate, fold, unit]`. It holds the shared layers' part of the predictions at first, and
        # `fill_candidate` replaces that by the training errors.
        errors = slopes.new_zeros(*slopes.shape[:3], len(self._by_fold))
        for position, layer in enumerate(self._shared):
            errors.flatten(0, 2).addmm_(slopes[:, :, :, position].flatten(0, 2), layer.x.T)

        def fill_candidate(candidate: int) -> None:
            x = self._candidates[candidate].x
            scores = (errors[:, candidate] + slopes[:, candidate, :, -1].contiguous() @ x.T).double()
            scores -= (scores * self._in_training).sum(-1, keepdim=True) / self._train_counts[:, None]
            held_out[:, candidate] = (scores * self._in_fold).sum(1)
            errors[:, candidate] = (self._targets - scores) * self._in_training
            residuals[:, candidate, :, -1] += errors[:, candidate].contiguous() @ x

        list(in_streams(fill_candidate, range(len(self._candidates)), slopes.device))
        for position, layer in enumerate(self._shared):
            residuals[:, :, :, position] += errors @ layer.x
        return residuals


def _dot(left: Tensor, right: Tensor) -> Tensor:
    """Return the inner products over all layers and features, `[alpha, candidate, fold]`."""
    return (left * right).sum((-2, -1))


def _unfinished_alphas(unfinished: Tensor) -> int:
    """Count the alphas up to the last one for which the mask `[alpha, ...]` has any true value."""
    return int(max(unfinished.flatten(1).any(1).nonzero().flatten().tolist(), default=-1)) + 1
