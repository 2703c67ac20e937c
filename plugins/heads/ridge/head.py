"""The ridge head, which predicts scores from an encoder's pooled layers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from harness import Head, Model, Training, Units

from ..linear import LinearModel, Scaling, design_matrix
from ..options import FINE, RidgeOptions
from ..penalty import Penalty, best_penalty, warn_at_edge
from ..reduction import Components
from .search import Unsolvable, cross_validation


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

    # This holds the data of the latest search for layers, and the penalty of each set that it tried. With it, `fit`
    # need not cross-validate the chosen set again.
    _last_search: tuple[Training, dict[tuple[int, ...], Penalty]] | None = None

    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], np.ndarray]:
        """Return a function from sets of layers to held-out squared errors `[set, unit]`, each at its best alpha."""
        best_penalties = self._penalty_search(training)
        penalty_of: dict[tuple[int, ...], Penalty] = {}
        self._last_search = training, penalty_of

        def losses(sets: Sequence[Sequence[int]]) -> np.ndarray:
            penalties = best_penalties(sets)
            penalty_of.update(zip(map(tuple, sets), penalties, strict=True))
            return np.stack([penalty.losses for penalty in penalties])

        return losses

    def fit(self, training: Training) -> Model:
        penalty = self._searched_penalty(training) or self._penalty_search(training)([training.layers])[0]
        warn_at_edge(penalty, self.options.alphas, "ridge", self.context, FINE)
        alpha = penalty.alpha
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

    def _searched_penalty(self, training: Training) -> Penalty | None:
        """Return the penalty that the latest search found for the training's layers, if it had the same data."""
        if self._last_search is None:
            return None
        (searched, penalty_of), self._last_search = self._last_search, None
        same_data = all(getattr(searched, name) is getattr(training, name) for name in ("units", "y", "folds"))
        return penalty_of.get(tuple(training.layers)) if same_data else None

    def _penalty_search(self, training: Training) -> Callable[[Sequence[Sequence[int]]], list[Penalty]]:
        """Return a function that chooses the penalty for each of several sets of layers. Its calls share work."""
        options = self.options
        squared_errors = cross_validation(training, options, self.context.device, best_only=True)

        def errors_at(layers: Sequence[int], alpha: float) -> np.ndarray:
            one_alpha = options.model_copy(update={"alphas": (alpha,)})
            try:
                return np.asarray(cross_validation(training, one_alpha, self.context.device)([layers])[0, 0])
            except Unsolvable:
                return np.full(len(training.y), np.inf)

        return lambda sets: [
            best_penalty(options.alphas, errors, partial(errors_at, layers) if options.may_leave_grid else None)
            for layers, errors in zip(sets, squared_errors(sets), strict=True)
        ]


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
