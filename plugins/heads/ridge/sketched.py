"""Cross-validates ridge regression for a few thousand units with many features, by conjugate gradients on its dual.

Each fold solves (K + alpha I) duals = y on its training units, where the kernel K is X W X'. X holds the features of
all units, standardised together. W is diagonal, and holds 1 over each feature's variance in the fold's training rows,
which is the same as standardising within the fold. K is never formed, and no matrix of the features' size is factored.

The preconditioner is a Nystrom approximation of X X', which has a low rank and captures the large eigenvalues. It is
made from the sketch X X' Q, for a few hundred orthonormal columns Q, the probes. The sketch of several layers side by
side is the sum of their sketches, so each layer is sketched once, for all sets, folds and alphas.

Vectors are `[alpha, fold, unit]`, in float32. They are zero on a fold's held-out units, and they sum to zero, which
takes care of the intercept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from ...streams import in_streams
from .problem import Imprecise, RidgeProblem, cholesky_in_place, divide_or_zero

# This is the number of probes, unless there are fewer than twice as many units.
RANK = 384
# A preconditioner leaves out the last columns of U, whose squared lengths are under this share of its diagonal shift.
NEGLIGIBLE = 0.1
# An alpha is solved once the root mean square of its residuals is this share of that of its held-out errors.
TOLERANCE = 2e-5
# The root mean squared held-out error is taken to be off by at most this many times the residuals' root mean square.
SAFETY_FACTOR = 3
MAX_ITERATIONS = 300


@dataclass(frozen=True)
class SketchedLayer:
    """One layer's features, and its terms in the sums that make up a preconditioner.

    Attributes:
        x: The layer's columns of X.
        inverse_variances: The layer's part of each fold's W, `[fold, feature]`.
        sketch: The product x x' Q.
        core: The product Q' x x' Q, in float64.
        trace: The trace of x x'.
    """

    x: Tensor
    inverse_variances: Tensor
    sketch: Tensor
    core: Tensor
    trace: float


class SketchedSolver:
    """Solves all folds and alphas of a set of layers together, and keeps each layer's sketch for later calls."""

    def __init__(self, problem: RidgeProblem, *, best_only: bool) -> None:
        """With `best_only`, an alpha is left unfinished as soon as it cannot be its set's best."""
        self._problem, self._best_only = problem, best_only
        self._fold_rows = [
            torch.as_tensor(np.flatnonzero(problem.folds == fold), device=problem.device)
            for fold in range(problem.fold_count)
        ]
        # This mask of 0 and 1 is `[fold, unit]`. So are the targets, which are the scores less each fold's training
        # mean, in standard deviations.
        in_training = problem.tensor(problem.folds != np.arange(problem.fold_count)[:, None])
        y = problem.tensor(problem.y)
        self._train_means = in_training @ y / in_training.sum(1)
        self._y_deviation = y.std()
        self._targets = ((y - self._train_means[:, None]) / self._y_deviation).float()
        self._in_training = in_training.float()
        self._train_counts = self._in_training.sum(1, keepdim=True)
        self._layers: dict[int, SketchedLayer] = {}
        self._probes: Tensor | None = None

    def predict(self, shared: Sequence[int], candidates: Sequence[int], alphas: tuple[float, ...]) -> np.ndarray:
        """Return the held-out predictions `[candidate, alpha, unit]` from the shared layers plus each candidate."""
        problem, new_layers = self._problem, sorted({*shared, *candidates} - set(self._layers))
        if self._probes is None:
            self._probes = self._make_probes([*shared, candidates[0]])
        sketched = in_streams(partial(self._sketch_layer, self._probes), new_layers, problem.device)
        self._layers.update(zip(new_layers, sketched, strict=True))
        sets = [[self._layers[layer] for layer in (*shared, candidate)] for candidate in candidates]
        solve = partial(self._conjugate_gradients, problem.tensor(np.array(alphas)).float())
        held_out = torch.stack(list(in_streams(solve, sets, problem.device))).double()
        return np.asarray((held_out * self._y_deviation + self._train_means[problem.folds]).cpu().numpy())

    def _make_probes(self, layers: Sequence[int]) -> Tensor:
        """Return Q, an orthonormal basis of random vectors that have been multiplied by these layers' kernel.

        An encoder's layers are much alike, so this finds the other layers' large eigenvectors better than chance does.
        """
        problem, units = self._problem, len(self._problem.y)
        random = problem.tensor(np.random.default_rng(0).normal(size=(units, min(RANK, units // 2))))
        features = (problem.standardised(problem.layer(layer), self._fold_rows)[0] for layer in layers)
        return torch.as_tensor(torch.linalg.qr(sum(x @ (x.T @ random) for x in features))[0].float())

    def _sketch_layer(self, probes: Tensor, layer: int) -> SketchedLayer:
        x, variances = map(Tensor.float, self._problem.standardised(self._problem.layer(layer), self._fold_rows))
        projected = x.T @ probes
        return SketchedLayer(
            x=x,
            inverse_variances=1 / variances,
            sketch=x @ projected,
            core=projected.double().T @ projected.double(),
            trace=float(x.square().sum()),
        )

    def _centred(self, vectors: Tensor) -> Tensor:
        """Subtract from each fold's vectors their mean over its training units."""
        return vectors - (vectors * self._in_training).sum(-1, keepdim=True) / self._train_counts

    def _conjugate_gradients(self, alphas: Tensor, layers: list[SketchedLayer]) -> Tensor:
        """Return one set's held-out predictions `[alpha, unit]`, on the scale of the targets.

        The duals themselves are not kept: each step adds what it predicts. Raise `Imprecise` if they do not converge.
        """
        precondition = _NystromPreconditioner(layers, alphas, self._fold_rows, self._train_counts)
        residuals = (self._targets * self._in_training).repeat(len(alphas), 1, 1)
        observed = (self._targets * (1 - self._in_training)).sum(0)
        held_out, residual_rms = residuals.new_zeros(len(alphas), len(observed)), residuals.new_zeros(len(alphas))
        directions, previous_norms = torch.zeros_like(residuals), residuals.new_ones(*residuals.shape[:2], 1)
        # These are the indices of the unfinished alphas. The vectors have rows for those alone.
        active = torch.arange(len(alphas), device=held_out.device)
        for _ in range(MAX_ITERATIONS):
            preconditioned = self._in_training * self._centred(precondition(residuals, active))
            # These are the residuals' squared norms under the preconditioner.
            norms = (residuals * preconditioned).sum(-1, keepdim=True)
            directions = preconditioned + directions * divide_or_zero(norms, previous_norms)
            # K times a direction gives the system's product on the training units, and predictions on the others.
            predictions = self._centred(_kernel_times(layers, directions))
            products = predictions * self._in_training + alphas[active, None, None] * directions
            step = divide_or_zero(norms, (directions * products).sum(-1, keepdim=True))
            residuals = residuals - step * products
            held_out[active] += (step * predictions * (1 - self._in_training)).sum(1)

            error_rms = (held_out - observed).square().mean(1).sqrt()
            # Each alpha is judged by its worst fold. The comparisons are negated, so that a NaN counts as unfinished.
            residual_rms[active] = (residuals.square().sum(-1) / self._train_counts[:, 0]).amax(1).sqrt()
            unfinished = ~(residual_rms <= TOLERANCE * error_rms)
            if self._best_only:
                margin = SAFETY_FACTOR * residual_rms
                unfinished &= ~(error_rms - margin > (error_rms + margin).min())
            kept = unfinished[active]
            if not kept.any():
                return held_out
            active, residuals, directions, previous_norms = active[kept], residuals[kept], directions[kept], norms[kept]
        raise Imprecise


class _NystromPreconditioner:
    """Applies (U U' + shift I)^-1 on each fold's training units, as an approximation of (K + alpha I)^-1.

    U U' is the Nystrom approximation, sketch core^-1 sketch'. An alpha's shift is that alpha plus the mean eigenvalue
    of what U U' leaves out. By Woodbury's identity the inverse is (I - U (U'U + shift I)^-1 U') / shift, so only small
    matrices are factored.
    """

    def __init__(
        self, layers: list[SketchedLayer], alphas: Tensor, fold_rows: list[Tensor], train_counts: Tensor
    ) -> None:
        core = torch.stack([layer.core for layer in layers]).sum(0)
        # Features of a low rank make the core singular, so a little is added to its diagonal.
        core.diagonal().add_(1e-6 * core.diagonal().max() + 1e-12)
        sketch = torch.stack([layer.sketch for layer in layers]).sum(0)
        self._u = u = torch.linalg.solve_triangular(
            torch.linalg.cholesky(core).T.float(), sketch, upper=True, left=False
        )
        self._shifts = alphas + max(sum(layer.trace for layer in layers) - float(u.square().sum()), 0) / len(u)
        # Each fold's U'U, over its centred training rows, is the total less what its held-out rows add.
        held_out_grams = torch.stack([u[rows].T @ u[rows] for rows in fold_rows])
        held_out_sums = torch.stack([u[rows].sum(0) for rows in fold_rows])
        sums = held_out_sums.sum(0) - held_out_sums
        grams = held_out_grams.sum(0) - held_out_grams - sums[:, :, None] * sums[:, None] / train_counts[:, None]
        # Counting from the last column of U, this is the largest squared length so far.
        largest_from_end = u.square().sum(0).flip(0).cummax(0).values
        self._factors = []
        for shift in self._shifts.tolist():
            rank = max(int((largest_from_end > NEGLIGIBLE * shift).sum()), 1)
            # LAPACK wants matrices column by column. These are symmetric, so their transposed view serves as that.
            systems = grams[:, :rank, :rank].clone(memory_format=torch.contiguous_format).mT
            systems.diagonal(dim1=1, dim2=2).add_(shift)
            cholesky_in_place(systems)
            self._factors.append(systems)

    def __call__(self, vectors: Tensor, active: Tensor) -> Tensor:
        """Precondition the vectors of the alphas whose indices are in `active`."""
        projected = vectors @ self._u
        solved = torch.zeros_like(projected)
        for row, factor in enumerate(self._factors[index] for index in active.tolist()):
            rank = factor.shape[1]
            halfway = torch.linalg.solve_triangular(factor, projected[row, :, :rank, None], upper=False)
            solved[row, :, :rank] = torch.linalg.solve_triangular(factor.mT, halfway, upper=True)[..., 0]
        return torch.as_tensor(vectors - solved @ self._u.T) / self._shifts[active, None, None]


def _kernel_times(layers: list[SketchedLayer], vectors: Tensor) -> Tensor:
    """Multiply each fold's vectors by its kernel X W X', one layer at a time."""
    products = vectors.new_zeros(vectors.shape).flatten(0, 1)
    for layer in layers:
        products.addmm_(((vectors @ layer.x) * layer.inverse_variances).flatten(0, 1), layer.x.T)
    return products.view(vectors.shape)
