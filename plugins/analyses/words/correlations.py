"""Computes the partial correlations of many sparse terms with one outcome, and tests them by permutation.

The correlation of a rare term with a skewed outcome is far from normally distributed. A t-test's smallest p-values are
then wrong, and those are the ones that a correction for many tests relies on. So the outcome's residuals are shuffled
instead (the method of Freedman and Lane). The shuffling stops early for a term that is clearly not significant (the
method of Besag and Clifford), which leaves its p-value valid.
"""

from typing import Any

import numpy as np
from scipy.linalg import orth

from harness import Context

# A shuffle matches a term if it gives a correlation that is at least as strong as the real one. After this many
# matches the term is shuffled no more, and its p-value is known to within about a fifth of itself.
ENOUGH_MATCHES = 25
# This many shuffles for each test allow a p-value so small that one term alone can survive the correction.
SHUFFLES_PER_TEST, FEWEST_SHUFFLES, MOST_SHUFFLES = 40, 20_000, 200_000
CELLS_AT_ONCE = 4_000_000
# A matrix is made dense if it has at most this many cells, and more than this share of them are not zero.
DENSE_UP_TO, DENSE_FROM_SHARE = 150_000_000, 0.02
# A tie counts as a match. This tolerance keeps rounding to float32 from breaking ties.
TIE_TOLERANCE = 1e-5


class Correlations:
    """Correlates each term with an outcome, once the controls are regressed out of both.

    `freedom` is the number of people, less one degree of freedom for the intercept and for each independent control.
    """

    def __init__(self, uses: Any, controls: np.ndarray) -> None:
        """Take a sparse matrix of relative frequencies `[term, person]`, and the controls as `[person, control]`."""
        centred = controls - controls.mean(axis=0)
        scaled = centred / np.where(np.ptp(controls, axis=0) > 0, centred.std(axis=0), np.inf)
        self._uses = uses
        self._basis = orth(np.column_stack([np.ones(len(controls)), scaled]))
        # A term's residuals would be dense, so only their norm is found: its sum of squares, less the controls' part.
        total = np.array([row @ row for row in np.split(uses.data, uses.indptr[1:-1])])[: uses.shape[0]]
        unexplained = total - ((uses @ self._basis) ** 2).sum(axis=1)
        self._norms = np.sqrt(np.where(unexplained > 1e-10 * total, unexplained, np.nan))
        self.freedom = len(controls) - self._basis.shape[1]

    def residuals(self, y: np.ndarray) -> np.ndarray | None:
        """Return what the controls leave of the outcome, scaled to a norm of 1, or None if they leave nothing."""
        rest = y - y.mean()
        spread = np.linalg.norm(rest)
        rest -= self._basis @ (self._basis.T @ rest)
        return rest / np.linalg.norm(rest) if np.linalg.norm(rest) > 1e-8 * spread > 0 else None

    def r(self, residuals: np.ndarray) -> np.ndarray:
        """Return each term's correlation with the residuals. It is NaN if the controls fully explain the term's use."""
        return np.asarray(np.clip(self._uses @ residuals / self._norms, -1, 1))

    def p(self, residuals: np.ndarray, shuffles: int, seed: int, context: Context) -> np.ndarray:
        """Return each term's two-sided p-value, from at most this many shuffles of the residuals."""
        random, r = np.random.default_rng(seed), abs(self.r(residuals))
        p, matches = np.full(len(r), np.nan), np.zeros(len(r), int)
        # `active` lists the terms that still need shuffles, and `loaded` those whose rows are in `uses`.
        active = loaded = np.flatnonzero(~np.isnan(r))
        uses, done = self._rows(loaded), 0
        with context.progress("Shuffling the outcome", shuffles):
            while len(active) and done < shuffles:
                # Dropping the finished terms copies the matrix, so it waits until a fifth of them have finished.
                if len(active) < 0.8 * len(loaded):
                    loaded, uses = active, self._rows(active)
                # Most terms finish early, so the batches start small, and double as far as memory allows.
                largest_batch = max(CELLS_AT_ONCE // max(len(residuals), len(loaded)), 1)
                batch = min(max(2 * ENOUGH_MATCHES, done), largest_batch, shuffles - done)
                shuffled = self._shuffled(residuals, batch, random).astype(uses.dtype, order="C")
                products = abs(uses @ shuffled)[np.searchsorted(loaded, active)]
                is_match = products >= ((r - TIE_TOLERANCE) * self._norms)[active, None]
                running = matches[active, None] + np.cumsum(is_match, axis=1)
                matches[active], finished = running[:, -1], running[:, -1] >= ENOUGH_MATCHES
                # A finished term's p-value is its matches divided by the number of shuffles that it took to reach them.
                p[active[finished]] = ENOUGH_MATCHES / (done + 1 + (running[finished] >= ENOUGH_MATCHES).argmax(axis=1))
                active, done = active[~finished], done + batch
                context.advance(batch)
        p[active] = (matches[active] + 1) / (done + 1)
        return p

    def _shuffled(self, residuals: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """Return shuffles of the residuals as `[person, shuffle]`, each again free of the controls and of norm 1."""
        shuffled: np.ndarray = random.permuted(np.tile(residuals, (count, 1)), axis=1).T
        shuffled -= self._basis @ (self._basis.T @ shuffled)
        shuffled /= np.maximum(np.linalg.norm(shuffled, axis=0), 1e-300)
        return shuffled

    def _rows(self, terms: np.ndarray) -> Any:
        """Return these terms' frequencies in float32, as a dense matrix where that is quicker and fits in memory."""
        uses = self._uses[terms].astype(np.float32)
        cells = uses.shape[0] * uses.shape[1]
        return uses.toarray() if uses.nnz > DENSE_FROM_SHARE * cells and cells <= DENSE_UP_TO else uses


def shuffles_for(tests: int) -> int:
    """Return the most shuffles that any term may take, when this many tests are corrected together."""
    return min(max(SHUFFLES_PER_TEST * tests, FEWEST_SHUFFLES), MOST_SHUFFLES)
