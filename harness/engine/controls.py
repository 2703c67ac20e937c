"""Covariates, fitted on a fold's training people.

For scores they come first, and the head learns the rest. Classes leave no rest, so there they join the head afterwards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ..api.units import Units
from ..corpus.covariates import Levels, design_matrix, levels_of

LEAST_CHANCE = 1e-6

Array = NDArray[Any]


@dataclass(frozen=True)
class Controls:
    """Slopes start with the intercept. They are `[term]` for scores, and `[term, class]` for classes."""

    levels: Levels
    means: Array
    scales: Array
    slopes: Array
    joint_slopes: Array | None = None
    """For classes: of the controls and the head's log probabilities together."""

    @classmethod
    def of_scores(cls, names: Sequence[str], units: Units, y: Array) -> "Controls":
        blank = cls._scaled(names, units)
        slopes = np.linalg.lstsq(blank._terms(units)[:, 1:], y - y.mean(), rcond=None)[0]
        return replace(blank, slopes=np.append(y.mean(), slopes))

    @classmethod
    def of_classes(cls, names: Sequence[str], units: Units, y: Array, held_out: Array) -> "Controls":
        """`held_out` are the head's probabilities for these units, from models that did not train on them."""
        blank = cls._scaled(names, units)
        alone, joint = (_logistic(terms[:, 1:], y) for terms in (blank._terms(units), blank._terms(units, held_out)))
        return replace(blank, slopes=alone, joint_slopes=joint)

    def predict(self, units: Units) -> Array:
        scores = self._terms(units) @ self.slopes
        return np.asarray(scores if self.joint_slopes is None else softmax(scores, axis=1))

    def with_language(self, units: Units, predicted: Array) -> Array:
        if self.joint_slopes is None:
            return np.asarray(predicted + self.predict(units))
        return np.asarray(softmax(self._terms(units, predicted) @ self.joint_slopes, axis=1))

    def save(self) -> Mapping[str, Any]:
        return vars(self)

    @classmethod
    def _scaled(cls, names: Sequence[str], units: Units) -> "Controls":
        levels = levels_of(units, names)
        x = design_matrix(units, levels)
        return cls(levels, x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1), np.zeros(0))

    def _terms(self, units: Units, chances: Array | None = None) -> Array:
        terms = [np.ones(len(units)), (design_matrix(units, self.levels) - self.means) / self.scales]
        if chances is not None:
            logits = np.log(np.maximum(chances, LEAST_CHANCE))
            terms.append(logits - logits.mean(axis=1, keepdims=True))
        return np.column_stack(terms)


def _logistic(x: Array, y: Array) -> Array:
    """Class-weighted, as the classifiers are. A light penalty keeps it finite where a control separates classes."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=10_000).fit(x, y)
    slopes = np.vstack([fitted.intercept_, fitted.coef_.T])
    return np.pad(slopes, ((0, 0), (len(fitted.classes_) - slopes.shape[1], 0)))
