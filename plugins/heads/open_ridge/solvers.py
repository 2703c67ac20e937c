"""Ridge on sparse n-grams beside weighted dense blocks, cross-validated for every alpha.

Targets are `[unit, output]`. `weights` names the dense blocks to use, each with its share of the variance.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import Ridge

from harness import Context

Array = NDArray[Any]

# Beyond this many units, the kernel and its eigenvectors would take gigabytes.
KERNEL_UP_TO = 6000
# An n-gram that one unit in this many uses is quicker to multiply as a dense column.
DENSE_FROM = 30
TOLERANCE = 1e-6


class Problem(NamedTuple):
    ngrams: Any
    blocks: Mapping[str, Array]
    targets: Array
    folds: Array
    alphas: Sequence[float]


class Solution(NamedTuple):
    ngrams: Array
    blocks: dict[str, Array]
    intercept: Array


def solver_for(problem: Problem, context: Context) -> "KernelSolver | SparseSolver":
    return KernelSolver(problem) if len(problem.targets) <= KERNEL_UP_TO else SparseSolver(problem, context)


class KernelSolver:
    """One eigendecomposition of the n-grams' kernel K serves every alpha, fold and weight, exactly.

    With A = (K + alpha)^-1, the intercept and the dense blocks Z enter by Woodbury's identity:
    G = A - A Z (penalties + Z'A Z)^-1 Z'A. A fold's held-out residuals are then G[held, held]^-1 (G y)[held].
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._held = [np.flatnonzero(problem.folds == fold) for fold in np.unique(problem.folds)]
        values, vectors = np.linalg.eigh(_kernel(problem.ngrams))
        dense = np.hstack([np.ones((len(values), 1)), *problem.blocks.values()])
        self._names = np.array(["", *(name for name, block in problem.blocks.items() for _ in block.T)])
        self._outputs = problem.targets.shape[1]
        self._given = np.hstack([problem.targets, dense])
        self._rotated, self._values, self._vectors = vectors.T @ self._given, np.maximum(values, 0), vectors

    def held_out(self, trials: Sequence[Mapping[str, float]]) -> Array:
        """Predictions `[trial, alpha, unit, output]`."""
        targets, alphas = self._problem.targets, self._problem.alphas
        predictions = np.empty((len(trials), len(alphas), *targets.shape))
        for at, alpha in enumerate(alphas):
            solved, products = self._solved(alpha)
            scaled = (self._vectors[rows] / np.sqrt(self._values + alpha) for rows in self._held)
            corners = [own @ own.T for own in scaled]
            for trial, weights in enumerate(trials):
                duals, spanned, _ = self._duals(solved, products, weights)
                for rows, corner in zip(self._held, corners, strict=True):
                    own = spanned[:, rows]
                    predictions[trial, at, rows] = targets[rows] - np.linalg.solve(corner - own.T @ own, duals[rows])
        return predictions

    def fit(self, weights: Mapping[str, float], alpha: float) -> Solution:
        duals, _, slopes = self._duals(*self._solved(alpha), weights)
        names = self._names[np.isin(self._names, ["", *weights])]
        return Solution(self._problem.ngrams.T @ duals, {name: slopes[names == name] for name in weights}, slopes[0])

    def _solved(self, alpha: float) -> tuple[Array, Array]:
        """A [y Z], and [y Z]'A [y Z]."""
        shrunk = self._rotated / (self._values + alpha)[:, None]
        return self._vectors @ shrunk, self._rotated.T @ shrunk

    def _duals(self, solved: Array, products: Array, weights: Mapping[str, float]) -> tuple[Array, Array, Array]:
        """G y; the S for which G = A - S'S; and the slopes of Z."""
        used = np.flatnonzero(np.isin(self._names, ["", *weights]))
        penalties = [1 / weights[name] if name else 0 for name in self._names[used]]
        columns, outputs = used + self._outputs, slice(self._outputs)
        # NumPy's routines alone: SciPy has threads of its own, and the two sets slow each other when they take turns.
        inverse = np.linalg.inv(np.linalg.cholesky(products[np.ix_(columns, columns)] + np.diag(penalties)))
        spanned, halfway = inverse @ solved[:, columns].T, inverse @ products[columns, outputs]
        return solved[:, outputs] - spanned.T @ halfway, spanned, inverse.T @ halfway


def _kernel(x: Any) -> Array:
    x = x.tocsc()
    common = x.getnnz(axis=0) * DENSE_FROM > x.shape[0]
    rare, kernel = x[:, ~common].tocsr(), np.zeros((x.shape[0], x.shape[0]))
    for columns in np.array_split(np.flatnonzero(common), common.sum() // x.shape[0] + 1):
        dense = x[:, columns].toarray()
        kernel += dense @ dense.T
    kernel += (rare @ rare.T).toarray()
    return kernel


class SparseSolver:
    """Conjugate gradients, whose memory does not grow with the square of the units."""

    def __init__(self, problem: Problem, context: Context) -> None:
        self._problem, self._context = problem, context

    def held_out(self, trials: Sequence[Mapping[str, float]]) -> Array:
        _, _, targets, folds, alphas = self._problem
        predictions = np.empty((len(trials), len(alphas), *targets.shape))
        with self._context.progress("Choosing alpha", len(trials) * len(np.unique(folds))):
            for trial, x in enumerate(map(self._joined, trials)):
                for held in (folds == fold for fold in np.unique(folds)):
                    ridge = Ridge(np.repeat(alphas, targets.shape[1]), solver="sparse_cg", tol=TOLERANCE)
                    found = ridge.fit(x[~held], np.tile(targets[~held], len(alphas))).predict(x[held])
                    predictions[trial][:, held] = found.reshape(held.sum(), len(alphas), -1).swapaxes(0, 1)
                    self._context.advance()
        return predictions

    def fit(self, weights: Mapping[str, float], alpha: float) -> Solution:
        problem, outputs = self._problem, self._problem.targets.shape[1]
        ridge = Ridge(alpha, solver="sparse_cg", tol=TOLERANCE**2).fit(self._joined(weights), problem.targets)
        edges = np.cumsum([problem.ngrams.shape[1], *(problem.blocks[name].shape[1] for name in weights)])
        first, *others = np.split(ridge.coef_.reshape(outputs, -1).T, edges[:-1])
        blocks = {name: own * np.sqrt(weight) for (name, weight), own in zip(weights.items(), others, strict=True)}
        return Solution(first, blocks, np.reshape(ridge.intercept_, outputs))

    def _joined(self, weights: Mapping[str, float]) -> Any:
        dense = (sparse.csr_matrix(self._problem.blocks[name] * np.sqrt(own)) for name, own in weights.items())
        return sparse.hstack([self._problem.ngrams, *dense], format="csr")
