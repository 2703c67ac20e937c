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
        return -(1 / len(x) + targets @ smoother) * left_out, -leverage * left_out


class Ridge(Head[RidgeOptions]):
    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
        errors = cross_validation(training, self.options, self.context.device)
        return lambda sets: at_best_alpha(errors(sets))

    def fit(self, training: Training) -> Model:
        errors = cross_validation(training, self.options, self.context.device)([training.layers])[0]
        alpha = best_alpha(errors, self.options.alphas, "ridge", self.context, FINE)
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
