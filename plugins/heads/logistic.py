"""The cheap classifier: class-weighted logistic regression on standardised, pooled layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from harness import Head, Model, Training, UserError

from ..classes import balanced_weights, logit_map
from .linear import Linear, Scaling, at_best_alpha, best_alpha, design
from .options import LogisticOptions


def _path(x: NDArray[Any], y: NDArray[Any], alphas: Sequence[float]) -> Iterator[tuple[int, Any]]:
    """Fits from the largest alpha down, each starting from the last."""
    model = LogisticRegression(class_weight="balanced", solver="newton-cg", tol=1e-6, max_iter=500, warm_start=True)
    for at in np.argsort(alphas)[::-1]:
        yield int(at), model.set_params(C=1 / alphas[at]).fit(x, y)


class Logistic(Head[LogisticOptions]):
    def scorer(self, training: Training) -> Callable[[Sequence[Sequence[int]]], NDArray[Any]]:
        return lambda sets: at_best_alpha(np.stack([self._losses(training, layers) for layers in sets]))

    def fit(self, training: Training) -> Model:
        alpha = best_alpha(self._losses(training, training.layers), self.options.alphas, "logistic", self.context)
        x = design(training.units, training.layers)
        scaling = Scaling.of(x)
        ((_, fitted),) = _path(scaling(x), training.y, [alpha])
        return Linear(training.layers, scaling, alpha, *logit_map(fitted))

    def restore(self, saved: Mapping[str, Any]) -> Model:
        return Linear.restore(saved)

    def _losses(self, training: Training, layers: Sequence[int]) -> NDArray[Any]:
        """Class-weighted out-of-fold log losses, `[alpha, unit]`."""
        x, y = design(training.units, layers), training.y
        losses = np.empty((len(self.options.alphas), len(y)))
        for fold in np.unique(training.folds):
            held = training.folds == fold
            if absent := set(y) - set(y[~held]):
                raise UserError(
                    f"The class {training.classes[absent.pop()]!r} lies in one inner fold only. Merge it with another."
                )
            scaling = Scaling.of(x[~held])
            # With fewer people than features, the fit lies in the span of their rows: a smaller, equal problem.
            trained, tested = scaling(x[~held]), scaling(x[held])
            if len(trained) < x.shape[1]:
                basis = np.linalg.qr(trained.T)[0]
                trained, tested = trained @ basis, tested @ basis
            for at, model in _path(trained, y[~held], self.options.alphas):
                chances = model.predict_proba(tested)[np.arange(held.sum()), y[held]]
                losses[at, held] = -np.log(np.maximum(chances, 1e-300))
        return np.asarray(losses * balanced_weights(y))
