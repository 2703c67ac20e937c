"""Influence under the damped Gauss-Newton curvature, solved among the examples rather than the parameters.

Write each training loss's Hessian in the logits as S S', and its gradient there as S r. With G the Gram matrix
of the parameter gradients along every column of every S, and v their inner products with a test loss's
gradient, the influence of example i is  -r_i . [(G / n + damping)^-1 v]_i.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.linalg import LinAlgError, cho_factor, cho_solve, helmert
from torch import Tensor

from harness import Context, UserError

from .jacobian import Jacobian, kernel
from .scores import Problem, Scores

# Rows of G: training examples x (classes - 1). At this many, it takes 2 GB in float64.
EXACT_UP_TO = 16_000
COLUMNS_AT_ONCE = 2048
ROWS_AT_ONCE = 1024
TOLERANCE = 1e-7


def gauss_newton(problem: Problem, solver: str, iterations: int, context: Context) -> Scores:
    count = len(problem.train)
    roots = _Roots(problem)
    train = Jacobian(problem.classifier, problem.train, roots.directions)
    test = Jacobian(
        problem.classifier, problem.test, lambda logits, rows: _loss_gradient(logits, problem.test_y[rows])[:, None]
    )
    size = count * train.directions
    if solver == "exact" and size > EXACT_UP_TO:
        raise UserError(f"The exact solver takes {EXACT_UP_TO:,} rows, not {size:,}. Pass --set influence.solver=cg.")
    exact = solver != "cg" and size <= EXACT_UP_TO
    with ExitStack() as stack:
        if exact:
            gram = np.empty((size, size))
        else:
            file = stack.enter_context(context.scratch_file())
            # Written out first: a full disk under a memory map is a crash, not an error.
            file.writelines(bytes(4 * size) for _ in range(size))
            gram = np.memmap(file, np.float32, "r+", shape=(size, size))
        crossed = _fill(gram, train, test, context)
        conjugate = ConjugateGradients(gram, count, problem.damping, iterations)
        solve = _factorise(gram, count, problem.damping) if exact else conjugate.solve

        def influences(columns: NDArray[Any]) -> NDArray[Any]:
            solved = solve(columns).reshape(count, train.directions, -1)
            return np.asarray(-np.einsum("idt,id->ti", solved, roots.residuals))

        pairs = np.concatenate([influences(crossed[:, rows]) for rows in _chunks(len(problem.test))])
        own = np.concatenate([_own(influences, roots.residuals, rows, problem) for rows in _chunks(count)])
    method = "exact"
    if not exact:
        method = f"conjugate gradients, relative residual {conjugate.residual:.1e} after {conjugate.steps} iterations"
        if conjugate.residual > 100 * TOLERANCE:
            context.warn(f"Influence has not converged ({method}). Raise influence.cg_iterations or the damping.")
    return Scores(pairs, own, f"{method}; Gauss-Newton curvature, damping {problem.damping:g}")


def _loss_gradient(logits: Tensor, y: NDArray[Any]) -> Tensor:
    return logits.cpu().double().softmax(1) - torch.eye(logits.shape[1])[y]


class _Roots:
    """S and r of each training example, within the directions of the logits that sum to zero."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._residuals: dict[int, NDArray[Any]] = {}

    def directions(self, logits: Tensor, rows: NDArray[Any]) -> Tensor:
        basis = torch.from_numpy(helmert(logits.shape[1]))
        chances = logits.cpu().double().softmax(1)
        weights = torch.from_numpy(self._problem.weights[rows])[:, None]
        hessians = basis @ (torch.diag_embed(chances) - chances[:, :, None] * chances[:, None]) @ basis.T
        values, vectors = torch.linalg.eigh(hessians)
        axes, roots = vectors.mT @ basis, (weights * values.clamp(min=1e-15)).sqrt()
        gradients = weights * _loss_gradient(logits, self._problem.train_y[rows])
        self._residuals.update(zip(rows.tolist(), ((axes @ gradients[..., None])[..., 0] / roots).numpy(), strict=True))
        return torch.as_tensor(axes * roots[..., None])

    @property
    def residuals(self) -> NDArray[Any]:
        return np.stack([self._residuals[row] for row in range(len(self._residuals))])


def _fill(gram: NDArray[Any], train: Jacobian, test: Jacobian, context: Context) -> NDArray[Any]:
    """Fills G, and returns v for every test example."""

    def span(rows: NDArray[Any]) -> slice:
        return slice(rows[0] * train.directions, (rows[-1] + 1) * train.directions)

    crossed = np.empty((len(gram), test.blocks[-1][-1] + 1))
    blocks = len(train.blocks)
    with context.progress("Comparing gradients", blocks * (blocks + 1) / 2 + blocks * len(test.blocks)):
        for at, rows in enumerate(train.blocks):
            ours = train.terms(rows)
            for others in train.blocks[at:]:
                block = kernel(ours, ours if others is rows else train.terms(others))
                gram[span(rows), span(others)], gram[span(others), span(rows)] = block, block.T
                context.advance()
            for others in test.blocks:
                crossed[span(rows), others] = kernel(ours, test.terms(others))
                context.advance()
    return crossed


def _chunks(count: int) -> list[NDArray[Any]]:
    return np.array_split(np.arange(count), -(-count // COLUMNS_AT_ONCE))


def _own(
    influences: Callable[[NDArray[Any]], NDArray[Any]], residuals: NDArray[Any], rows: NDArray[Any], problem: Problem
) -> NDArray[Any]:
    """For its own loss, an example's v is G r / weight, and (G / n + damping)^-1 G = n (1 - damping (...)^-1)."""
    columns = np.zeros((*residuals.shape, len(rows)))
    columns[rows, :, np.arange(len(rows))] = residuals[rows]
    damped = -influences(columns.reshape(-1, len(rows)))[np.arange(len(rows)), rows]
    return np.asarray(
        -len(residuals) * ((residuals[rows] ** 2).sum(1) - problem.damping * damped) / problem.weights[rows]
    )


def _factorise(gram: NDArray[Any], count: int, damping: float) -> Callable[[NDArray[Any]], NDArray[Any]]:
    gram /= count
    gram[np.diag_indices_from(gram)] += damping
    try:
        factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    except LinAlgError:
        raise UserError(f"A damping of {damping:g} is lost in rounding. Raise influence.damping.") from None
    return lambda columns: np.asarray(cho_solve(factor, columns, check_finite=False))


class ConjugateGradients:
    """Streams G from disk, so memory grows only in step with the training set."""

    def __init__(self, gram: NDArray[Any], count: int, damping: float, iterations: int) -> None:
        self._gram, self._count, self._damping, self._iterations = gram, count, damping, iterations
        self.residual, self.steps = 0.0, 0

    def _times(self, columns: NDArray[Any]) -> NDArray[Any]:
        starts = range(0, len(columns), ROWS_AT_ONCE)
        product = np.concatenate([self._gram[start : start + ROWS_AT_ONCE] @ columns for start in starts])
        return np.asarray(product / self._count + self._damping * columns)

    def solve(self, columns: NDArray[Any]) -> NDArray[Any]:
        solution, residual, direction = np.zeros_like(columns), columns.copy(), columns.copy()
        initial = size = np.maximum((columns**2).sum(0), 1e-300)
        steps = 0
        while steps < self._iterations and ((residual**2).sum(0) > TOLERANCE**2 * initial).any():
            product = self._times(direction)
            step = size / np.maximum((direction * product).sum(0), 1e-300)
            solution += step * direction
            residual -= step * product
            size, previous = np.maximum((residual**2).sum(0), 1e-300), size
            direction = residual + size / previous * direction
            steps += 1
        left = ((columns - self._times(solution)) ** 2).sum(0) / initial
        self.residual, self.steps = max(self.residual, float(np.sqrt(left.max()))), max(self.steps, steps)
        return solution
