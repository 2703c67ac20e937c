"""Computes a classifier's influence scores under the true Hessian of its loss, as FastIF does (Guo et al. 2020).

LiSSA estimates (Hessian + damping)^-1 g, for a test loss's gradient g, without forming the Hessian. It repeats

    estimate = g + (1 - (Hessian + damping) / scale) estimate

with the Hessian of a new random batch at each step, and divides the result by the scale.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harness import Context, UserError

from ...protocols import Examples
from ..options import InfluenceOptions
from .jacobian import BATCH_SIZE, trained_parameters
from .matrices import empty_matrix
from .scores import InfluenceProblem

# If the recursion converges, the estimate after k steps is at most about k times as long as g. It counts as diverged
# once it is this many times longer than that.
DIVERGED_AT = 10
# The error shrinks by exp(-depth x damping / scale), so that ratio must be about this large.
CONVERGES_AT = 3


class Lissa:
    """Run the recursion once for each test example."""

    def __init__(self, problem: InfluenceProblem, options: InfluenceOptions, seed: int, context: Context) -> None:
        self._problem, self._options, self._context = problem, options, context
        self._parameters = trained_parameters(problem.classifier)
        self._random = np.random.default_rng(seed)

    def pairs(self) -> np.ndarray:
        """Return the influences as `[test example, training example]`. Warn if there are too few steps to converge."""
        problem, options = self._problem, self._options
        if (reach := options.lissa_depth * options.damping / options.lissa_scale) < CONVERGES_AT:
            self._context.warn(
                f"LiSSA stops short: depth x damping / scale is {reach:.2g}, and it needs about {CONVERGES_AT} to "
                f"converge. It acts as a damping of about {options.lissa_scale / options.lissa_depth:.3g}."
            )
        pairs = empty_matrix(len(problem.test), len(problem.train), self._context)
        with self._context.progress("LiSSA", len(problem.test) * options.lissa_depth):
            for row in range(len(problem.test)):
                pairs[row] = self._influences(self._inverse_hessian_product(row))
        return pairs

    def _losses(self, examples: Examples, y: np.ndarray, rows: np.ndarray) -> Tensor:
        """Return the cross-entropy of each example in `rows`."""
        logits = self._problem.classifier(*examples.batch(rows))
        return cross_entropy(logits, torch.as_tensor(y[rows], device=logits.device), reduction="none")

    def _training_losses(self, rows: np.ndarray) -> Tensor:
        """Return the weighted cross-entropy of each training example in `rows`."""
        losses = self._losses(self._problem.train, self._problem.train_y, rows)
        return losses * losses.new_tensor(self._problem.weights[rows])

    def _gradient(self, loss: Tensor, *, differentiable: bool = False) -> Sequence[Tensor]:
        """Return the gradient of `loss` for each trained parameter. If `differentiable`, it has gradients too."""
        return torch.autograd.grad(loss, self._parameters, create_graph=differentiable, materialize_grads=True)

    def _inverse_hessian_product(self, test_row: int) -> list[Tensor]:
        """Estimate (Hessian + damping)^-1 times the gradient of one test example's loss."""
        problem, scale, count = self._problem, self._options.lissa_scale, len(self._problem.train)
        target = self._gradient(self._losses(problem.test, problem.test_y, np.array([test_row])).sum())
        estimate = [part.clone() for part in target]
        target_norm = _dot(target, target).sqrt()
        for step in range(self._options.lissa_depth):
            rows = self._random.choice(count, min(self._options.lissa_batch, count), replace=False)
            batch_gradient = self._gradient(self._training_losses(rows).mean(), differentiable=True)
            hessian_product = self._gradient(_dot(batch_gradient, estimate))
            for part, target_part, product_part in zip(estimate, target, hessian_product, strict=True):
                part.mul_(1 - problem.damping / scale).add_(target_part).sub_(product_part, alpha=1 / scale)
            # The test is negated so that NaN also counts as diverged.
            if not _dot(estimate, estimate).sqrt() <= DIVERGED_AT * (step + 2) * target_norm:
                raise UserError(
                    f"LiSSA diverged at step {step + 1}: the Hessian has an eigenvalue below -damping or above twice "
                    "the scale.\nRaise influence.lissa_scale or influence.damping, or use influence.solver=exact."
                )
            self._context.advance()
        return [part / scale for part in estimate]

    def _influences(self, vector: list[Tensor]) -> np.ndarray:
        """Return minus the inner product of `vector` with each training example's gradient.

        Each loss in a batch gets a weight of 1. Differentiating the batch's inner product with respect to those
        weights gives each example's, without forming each example's gradient.
        """
        products: list[Tensor] = []
        for rows in np.array_split(
            np.arange(len(self._problem.train)), (len(self._problem.train) - 1) // BATCH_SIZE + 1
        ):
            losses = self._training_losses(rows)
            weights = torch.ones_like(losses, requires_grad=True)
            products += torch.autograd.grad(
                _dot(self._gradient(losses @ weights, differentiable=True), vector), weights
            )
        return -torch.cat(products).cpu().double().numpy()


def _dot(a: Sequence[Tensor], b: Sequence[Tensor]) -> Tensor:
    """Return the inner product of two vectors that are each held as one tensor for each parameter."""
    return torch.stack([torch.vdot(x.flatten(), y.flatten()) for x, y in zip(a, b, strict=True)]).sum()
