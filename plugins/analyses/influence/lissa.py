"""FastIF's recursion (Guo et al. 2020) on the true Hessian: one run of it for each test example."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from harness import Context, UserError

from ...protocols import Examples
from ..options import InfluenceOptions
from .jacobian import BATCH_SIZE, trained_parameters
from .scores import Problem

# While the recursion contracts, k steps sum to at most k times the first.
DIVERGED_AT = 10


class Lissa:
    def __init__(self, problem: Problem, options: InfluenceOptions, seed: int, context: Context) -> None:
        self._problem, self._options, self._context = problem, options, context
        self._parameters = trained_parameters(problem.classifier)
        self._random = np.random.default_rng(seed)

    def pairs(self) -> NDArray[Any]:
        problem = self._problem
        with self._context.progress("LiSSA", len(problem.test) * self._options.lissa_depth):
            return np.stack([self._against_training(self._inverse_times(row)) for row in range(len(problem.test))])

    def _losses(self, examples: Examples, y: NDArray[Any], rows: NDArray[Any]) -> Tensor:
        logits = self._problem.classifier(*examples.batch(rows))
        return cross_entropy(logits, torch.as_tensor(y[rows], device=logits.device), reduction="none")

    def _training_losses(self, rows: NDArray[Any]) -> Tensor:
        losses = self._losses(self._problem.train, self._problem.train_y, rows)
        return losses * losses.new_tensor(self._problem.weights[rows])

    def _gradient(self, loss: Tensor, *, again: bool = False) -> Sequence[Tensor]:
        return torch.autograd.grad(loss, self._parameters, create_graph=again, materialize_grads=True)

    def _inverse_times(self, test_row: int) -> list[Tensor]:
        """`(Hessian + damping)^-1` times the test loss's gradient."""
        problem, scale, count = self._problem, self._options.lissa_scale, len(self._problem.train)
        target = self._gradient(self._losses(problem.test, problem.test_y, np.array([test_row])).sum())
        estimate, first = [part.clone() for part in target], _dot(target, target).sqrt()
        for step in range(self._options.lissa_depth):
            rows = self._random.choice(count, min(self._options.lissa_batch, count), replace=False)
            curved = self._gradient(_dot(self._gradient(self._training_losses(rows).mean(), again=True), estimate))
            for part, start, bend in zip(estimate, target, curved, strict=True):
                part.mul_(1 - problem.damping / scale).add_(start).sub_(bend, alpha=1 / scale)
            if not _dot(estimate, estimate).sqrt() <= DIVERGED_AT * (step + 2) * first:
                raise UserError(
                    f"LiSSA diverged at step {step + 1}: the Hessian has an eigenvalue below -damping or above twice "
                    "the scale.\nRaise influence.lissa_scale or influence.damping, or use influence.solver=exact."
                )
            self._context.advance()
        return [part / scale for part in estimate]

    def _against_training(self, vector: list[Tensor]) -> NDArray[Any]:
        """Minus each training loss's gradient times `vector`, by differentiating in the examples' weights."""
        products: list[Tensor] = []
        for rows in np.array_split(np.arange(len(self._problem.train)), -(-len(self._problem.train) // BATCH_SIZE)):
            losses = self._training_losses(rows)
            weights = torch.ones_like(losses, requires_grad=True)
            products += torch.autograd.grad(_dot(self._gradient(losses @ weights, again=True), vector), weights)
        return -torch.cat(products).cpu().double().numpy()


def _dot(a: Sequence[Tensor], b: Sequence[Tensor]) -> Tensor:
    return torch.stack([torch.vdot(x.flatten(), y.flatten()) for x, y in zip(a, b, strict=True)]).sum()
