"""Computes a classifier's influence scores under the true Hessian of its loss, as FastIF does (Guo et al. 2020).

LiSSA estimates (Hessian + damping)^-1 g, for a test loss's gradient g, without forming the Hessian. It repeats

    estimate = g + (1 - (Hessian + damping) / scale) estimate

with the Hessian of a new random batch at each step, and divides the result by the scale.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harness import Context, UserError

from ...classifier_input import in_batches
from ..options import InfluenceOptions
from .jacobian import BATCH_SIZE, trained_parameters
from .matrices import zero_matrix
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
        pairs = zero_matrix(len(problem.test), len(problem.train), self._context)
        with self._context.progress("LiSSA", len(problem.test) * options.lissa_depth):
            for row in range(len(problem.test)):
                pairs[row] = self._influences(self._inverse_hessian_product(row))
        return pairs

    def _gradient(self, value: Tensor, *, differentiable: bool = False) -> Sequence[Tensor]:
        """Return the gradient of `value` for each trained parameter. If `differentiable`, it has gradients too."""
        return torch.autograd.grad(value, self._parameters, create_graph=differentiable, materialize_grads=True)

    def _training_logits(self, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return these training examples' logits, and the gradient of each one's weighted loss with respect to them.

        The gradient is differentiable with respect to the logits. Neither is with respect to the parameters.
        """
        problem = self._problem
        with torch.no_grad():
            logits = problem.train.logits(problem.classifier, rows, BATCH_SIZE)
        losses = _losses(logits.requires_grad_(), problem.train_y[rows])
        (slopes,) = torch.autograd.grad(losses @ losses.new_tensor(problem.weights[rows]), logits, create_graph=True)
        return logits, slopes

    def _part_products(self, rows: np.ndarray, slopes: Tensor, vector: list[Tensor]) -> Iterator[Tensor]:
        """Yield numbers whose sum is the inner product of `vector` with the gradient of `slopes` times the logits.

        Each comes from a few windows, and can be differentiated again. So only those windows need be in memory.
        """
        examples = self._problem.train
        for part in examples.parts(rows, BATCH_SIZE):
            logits = examples.part_logits(self._problem.classifier, *part)
            yield _dot(self._gradient((slopes * logits).sum(), differentiable=True), vector)

    def _hessian_product(self, rows: np.ndarray, vector: list[Tensor]) -> list[Tensor]:
        """Multiply `vector` by the Hessian of these training examples' mean loss.

        By the chain rule, one term comes from the logits' second derivatives, and one from the loss's curvature in
        the logits. The second needs the change in all the logits along `vector`, which is found with the first.
        """
        logits, slopes = self._training_logits(rows)
        fixed_slopes = slopes.detach().requires_grad_()
        totals = [torch.zeros_like(tensor) for tensor in (fixed_slopes, *self._parameters)]
        for product in self._part_products(rows, fixed_slopes, vector):
            gradients = torch.autograd.grad(product, [fixed_slopes, *self._parameters], materialize_grads=True)
            for total, gradient in zip(totals, gradients, strict=True):
                total += gradient
        logit_changes, *through_logits = totals
        (slope_changes,) = torch.autograd.grad(slopes, logits, logit_changes)
        logits = self._problem.train.logits(self._problem.classifier, rows, BATCH_SIZE)
        through_loss = self._gradient((slope_changes * logits).sum())
        return [first.add_(second).div_(len(rows)) for first, second in zip(through_logits, through_loss, strict=True)]

    def _inverse_hessian_product(self, test_row: int) -> list[Tensor]:
        """Estimate (Hessian + damping)^-1 times the gradient of one test example's loss."""
        problem, scale, count = self._problem, self._options.lissa_scale, len(self._problem.train)
        test_logits = problem.test.logits(problem.classifier, np.array([test_row]), BATCH_SIZE)
        target = self._gradient(_losses(test_logits, problem.test_y[[test_row]]).sum())
        estimate = [part.clone() for part in target]
        target_norm = _dot(target, target).sqrt()
        for step in range(self._options.lissa_depth):
            rows = self._random.choice(count, min(self._options.lissa_batch, count), replace=False)
            hessian_product = self._hessian_product(rows, estimate)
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

        Differentiating a batch's inner product with respect to the slopes of its losses gives the change in each
        example's logits along `vector`, without forming each example's gradient.
        """
        products: list[Tensor] = []
        for rows in in_batches(np.arange(len(self._problem.train)), BATCH_SIZE):
            slopes = self._training_logits(rows)[1].detach().requires_grad_()
            logit_changes = sum(
                torch.autograd.grad(product, slopes)[0] for product in self._part_products(rows, slopes, vector)
            )
            products.append((slopes.detach() * logit_changes).sum(1))
        return -torch.cat(products).cpu().double().numpy()


def _losses(logits: Tensor, y: np.ndarray) -> Tensor:
    """Return each example's cross-entropy."""
    return cross_entropy(logits, torch.as_tensor(y, device=logits.device), reduction="none")


def _dot(a: Sequence[Tensor], b: Sequence[Tensor]) -> Tensor:
    """Return the inner product of two vectors that are each held as one tensor for each parameter."""
    return torch.stack([torch.vdot(x.flatten(), y.flatten()) for x, y in zip(a, b, strict=True)]).sum()
