"""The ridge head, which predicts scores from an encoder's pooled layers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from harness import Head, Model, Training, Units

from ..linear import LinearModel, Scaling, at_best_alpha, best_alpha, design_matrix
from ..options import FINE, RidgeOptions
from ..reduction import Components
from .search import cross_validation


class RidgeModel(LinearModel):
    """A fitted ridge regression that can also say what it would predict without some of its training units."""

    def without(self, training: Training, dropped: np.ndarray) -> "RidgeModel":
        """Fit again without the training units that the mask `dropped` marks, with the same alpha and scaling."""
        x, y = self.scaled_features(training.units)[~dropped], training.y[~dropped]
        centre = x.mean(axis=0)
        slopes = solve_ridge(x - centre, self.alpha, y - y.mean())
        return replace(self, slopes=slopes, intercept=y.mean() - centre @ slopes)

    def leave_one_out(self, training: Training) -> tuple[Callable[[Units], np.ndarray], np.ndarray]:
        """Work out exactly, with no refit, how the predictions change when each training unit is left out.

        Return a function from units to their changes `[unit, training unit]`, and each training unit's own change.
        """
        x = self.scaled_features(training.units)
        # A prediction is a weighted sum of the training scores: each weighs 1 / n through the intercept, and the rest
        # through the slopes. A unit's leverage is the weight of its score in the prediction for itself.
        scores_to_slopes = solve_ridge(x, self.alpha)
        leverage = 1 / len(x) + np.einsum("ij,ji->i", x, scores_to_slopes)
        held_out_residuals = (training.y - x @ self.slopes - self.intercept) / (1 - leverage)

        def changes(units: Units) -> np.ndarray:
            # To leave a unit out is the same as to take its held-out residual off its score.
            weights = self.scaled_features(units) @ scores_to_slopes + 1 / len(training.y)
            return np.asarray(weights * -held_out_residuals)

        return changes, -leverage * held_out_residuals


class Ridge(Head[RidgeOptions]):
    """Chooses the penalty, alpha, on the inner folds, and then fits exactly, in float64, on all training units."""

    # This holds the data of the latest search for layers, and each set's mean error at each alpha. With it, `fit` need
    # not cross-validate the chosen set again.
    _last_search: tuple[Training, dict[tuple[int, ...], np.ndarray]] | None = None

    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], np.ndarray]:
        """Return a function from sets of layers to held-out squared errors `[set, unit]`, each at its best alpha."""
        squared_errors = cross_validation(training, self.options, self.context.device, best_only=True)
        mean_errors: dict[tuple[int, ...], np.ndarray] = {}
        self._last_search = training, mean_errors

        def losses(sets: Sequence[Sequence[int]]) -> np.ndarray:
            errors = squared_errors(sets)
            mean_errors.update(zip(map(tuple, sets), errors.mean(axis=2), strict=True))
            return at_best_alpha(errors)

        return losses

    def fit(self, training: Training) -> Model:
        alpha = best_alpha(self._mean_errors(training), self.options.alphas, "ridge", self.context, FINE)
        x = design_matrix(training.units, training.layers)
        scaling, intercept = Scaling.of(x, self.options.standardise), float(training.y.mean())
        x = scaling(x)
        return RidgeModel(training.layers, scaling, alpha, solve_ridge(x, alpha, training.y - intercept), intercept)

    def promises_reduction(self) -> bool:
        return self.options.save == "reduced"

    def reduce(self, training: Training, model: Model) -> Model:
        """Fit again within the leading principal components, with the exact model's scaling and alpha."""
        assert isinstance(model, LinearModel)
        x = model.scaled_features(training.units)
        components = Components.of(x, training.units.authors, training.y)
        slopes, intercept = components.ridge(x, training.y[:, None], model.alpha)
        return LinearModel(model.layers, model.scaling, model.alpha, slopes[:, 0], float(intercept[0]))

    def restore(self, saved: Mapping[str, Any]) -> Model:
        return LinearModel.restore(saved)

    def _mean_errors(self, training: Training) -> np.ndarray:
        """Return each alpha's mean held-out error: from the latest search if it had the same data, or else anew."""
        if self._last_search:
            (searched, mean_errors), self._last_search = self._last_search, None
            same_data = all(getattr(searched, name) is getattr(training, name) for name in ("units", "y", "folds"))
            if same_data and tuple(training.layers) in mean_errors:
                return mean_errors[tuple(training.layers)]
        squared_errors = cross_validation(training, self.options, self.context.device, best_only=True)
        return np.asarray(squared_errors([training.layers])[0].mean(axis=1))


def solve_ridge(x: np.ndarray, alpha: float, targets: np.ndarray | None = None) -> np.ndarray:
    """Return the slopes (x'x + alpha I)^-1 x' targets, or, without `targets`, the matrix that would multiply them.

    That matrix equals x' (x x' + alpha I)^-1, so whichever of x'x and x x' is smaller is the one that is factored.
    """
    wide = len(x) < x.shape[1]
    gram = x @ x.T if wide else x.T @ x
    gram[np.diag_indices_from(gram)] += alpha
    factor = cho_factor(gram, overwrite_a=True, check_finite=False)
    if targets is None:
        return np.asarray(cho_solve(factor, x).T if wide else cho_solve(factor, x.T))
    return np.asarray(x.T @ cho_solve(factor, targets) if wide else cho_solve(factor, x.T @ targets))
