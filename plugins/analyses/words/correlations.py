"""Partial correlations of many sparse terms with one outcome, and their permutation tests.

A rare term against a skewed outcome is far from normal, so the t-test's tail is wrong just where many tests need it.
The outcome's residuals are shuffled instead (Freedman and Lane), and each term stops once it is plainly no discovery
(Besag and Clifford), which leaves its p valid.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orth

from harness import Context

Array = NDArray[Any]

# A term stops once so many shuffles have matched it. Its p is then known to about a fifth of itself.
ENOUGH = 25
# Enough for one term alone to survive the correction, within these bounds.
SHUFFLES_PER_TEST, FEWEST_SHUFFLES, MOST_SHUFFLES = 40, 20_000, 200_000
CELLS_AT_ONCE = 4_000_000
DENSE_UP_TO, DENSE_FROM_SHARE = 150_000_000, 0.02
# Ties count against a term, and float32 must not break them.
SLACK = 1e-5


class Correlations:
    def __init__(self, uses: Any, controls: Array) -> None:
        """`uses` is a sparse `[term, person]`, and `controls` is `[person, control]`."""
        centred = controls - controls.mean(axis=0)
        scaled = centred / np.where(np.ptp(controls, axis=0) > 0, centred.std(axis=0), np.inf)
        self._uses, self._basis = uses, orth(np.column_stack([np.ones(len(controls)), scaled]))
        self._explained = uses @ self._basis
        total = np.array([own @ own for own in np.split(uses.data, uses.indptr[1:-1])])[: uses.shape[0]]
        rest = total - (self._explained**2).sum(axis=1)
        self._sizes = np.sqrt(np.where(rest > 1e-10 * total, rest, np.nan))
        self.freedom = len(controls) - self._basis.shape[1]

    def residuals(self, y: Array) -> Array | None:
        """Of length 1. There are none if the controls leave nothing of the outcome."""
        rest = y - y.mean()
        spread = np.linalg.norm(rest)
        rest -= self._basis @ (self._basis.T @ rest)
        return rest / np.linalg.norm(rest) if np.linalg.norm(rest) > 1e-8 * spread > 0 else None

    def r(self, residuals: Array) -> Array:
        """NaN for a term that does not vary, beyond the controls."""
        return np.asarray(np.clip(self._uses @ residuals / self._sizes, -1, 1))

    def p(self, residuals: Array, shuffles: int, seed: int, context: Context) -> Array:
        random, r = np.random.default_rng(seed), abs(self.r(residuals))
        p, matched = np.full(len(r), np.nan), np.zeros(len(r), int)
        active, uses, done = np.flatnonzero(~np.isnan(r)), None, 0
        with context.progress("Shuffling the outcome", shuffles):
            while len(active) and done < shuffles:
                if uses is None:
                    held, uses = active, self._rows(active)
                count = min(
                    max(2 * ENOUGH, done), max(CELLS_AT_ONCE // max(len(residuals), len(held)), 1), shuffles - done
                )
                shuffled = random.permuted(np.tile(residuals, (count, 1)), axis=1).T
                shuffled -= self._basis @ (self._basis.T @ shuffled)
                shuffled /= np.maximum(np.linalg.norm(shuffled, axis=0), 1e-300)
                found = abs(uses @ shuffled.astype(uses.dtype, order="C"))[np.searchsorted(held, active)]
                counts = matched[active, None] + np.cumsum(found >= ((r - SLACK) * self._sizes)[active, None], axis=1)
                matched[active], stopped = counts[:, -1], counts[:, -1] >= ENOUGH
                p[active[stopped]] = ENOUGH / (done + 1 + (counts[stopped] >= ENOUGH).argmax(axis=1))
                active, done = active[~stopped], done + count
                if len(active) < 0.8 * len(held):
                    uses = None
                context.advance(count)
        p[active] = (matched[active] + 1) / (done + 1)
        return p

    def _rows(self, terms: Array) -> Any:
        """Dense wherever that is quicker and fits in memory."""
        uses = self._uses[terms].astype(np.float32)
        cells = uses.shape[0] * uses.shape[1]
        return uses.toarray() if uses.nnz > DENSE_FROM_SHARE * cells and cells <= DENSE_UP_TO else uses


def shuffles_for(tests: int) -> int:
    return min(max(SHUFFLES_PER_TEST * tests, FEWEST_SHUFFLES), MOST_SHUFFLES)
