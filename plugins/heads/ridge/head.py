"""The ridge head: alpha by inner cross-validation, then one exact float64 fit on all training people."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from harness import Head, Model, Training, Units

from ..linear import Linear, Scaling, at_best_alpha, best_alpha, design
from ..options import FINE, RidgeOptions
from .search import cross_validation


class RidgeModel(Linear):
    def without(self, training: Training, dropped: NDArray[Any]) -> "RidgeModel":
        x = self.scaling(design(training.units, self.layers))[~dropped]
        y, centre = training.y[~dropped], x.mean(axis=0)
        slopes = solve(x - centre, self.alpha, y - y.mean())
        return replace(self, slopes=slopes, intercept=y.mean() - centre @ slopes)

    def leave_one_out(self, training: Training, units: Units) -> tuple[NDArray[Any], NDArray[Any]]:
        x, targets = (self.scaling(design(own, self.layers)) for own in (training.units, units))
        smoother = solve(x, self.alpha)
        leverage = 1 / len(x) + np.einsum("ij,ji->i", x, smoother)
        residuals = training.y - x @ self.slopes - self.intercept
        left_out = residuals / (1 - leverage)
        moved = targets @ smoother
        moved += 1 / len(x)
        moved *= -left_out
        return moved, -leverage * left_out


class Ridge(Head[RidgeOptions]):
    _searched: tuple[Training, dict[tuple[int, ...], NDArray[Any]]] | None = None
    """The last search's mean errors `[alpha, 1]` for each set, so that its choice is not cross-validated again."""

    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
        errors = cross_validation(training, self.options, self.context.device, best_only=True)
        means: dict[tuple[int, ...], NDArray[Any]] = {}
        self._searched = training, means

        def losses(sets: Sequence[Sequence[int]]) -> NDArray[Any]:
            found = errors(sets)
            means.update(zip(map(tuple, sets), found.mean(axis=2, keepdims=True), strict=True))
            return at_best_alpha(found)

        return losses

    def _errors(self, training: Training) -> NDArray[Any]:
        if self._searched:
            (searched, means), self._searched = self._searched, None
            alike = all(getattr(searched, name) is getattr(training, name) for name in ("units", "y", "folds"))
            if alike and tuple(training.layers) in means:
                return means[tuple(training.layers)]
        return np.asarray(
            cross_validation(training, self.options, self.context.device, best_only=True)([training.layers])[0]
        )

    def fit(self, training: Training) -> Model:
        alpha = best_alpha(self._errors(training), self.options.alphas, "ridge", self.context, FINE)
        x = design(training.units, training.layers)
        scaling, intercept = Scaling.of(x, self.options.standardise), float(training.y.mean())
        x = scaling(x)
        return RidgeModel(training.layers, scaling, alpha, solve(x, alpha, training.y - intercept), intercept)

    def restore(self, saved: Mapping[str, Any]) -> Model:
        return Linear.restore(saved)


def solve(x: NDArray[Any], alpha: float, targets: NDArray[Any] | None = None) -> NDArray[Any]:
    """`(x'x + alpha)^-1 x'`, times `targets` if there are any, through the smaller of the two Gram matrices."""
    dual = len(x) < x.shape[1]
    gram = x @ x.T if dual else x.T @ x
    gram[np.diag_indices_from(gram)] += alpha
    factor = cho_factor(gram, overwrite_a=True, check_finite=False)
    if targets is None:
        return np.asarray(cho_solve(factor, x).T if dual else cho_solve(factor, x.T))
    return np.asarray(x.T @ cho_solve(factor, targets) if dual else cho_solve(factor, x.T @ targets))
