"""Fits the covariates that a run controls for, such as age, on a fold's training people.

For scores, the controls are fitted first and the head learns their residuals. Classes have no residuals, so there the
head is trained first, and a logistic regression then combines its probabilities with the controls.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from ..api.units import Units
from ..corpus.covariates import Levels, design_matrix, levels_of

# Smaller probabilities are raised to this, so that their logarithms are finite.
SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Controls:
    """A fitted linear model of the outcome on the controls. Saved models store its fields under these names."""

    levels: Levels
    """The categories of each categorical control, which decide the columns of the design matrix."""
    means: np.ndarray
    scales: np.ndarray
    """With `means`, the training statistics that standardise each column of the design matrix."""
    slopes: np.ndarray
    """The coefficients of the controls alone, intercept first: `[term]` for scores, and `[term, class]` for classes."""
    joint_slopes: np.ndarray | None = None
    """For classes, the coefficients of the controls and the head's log probabilities together."""

    @classmethod
    def of_scores(cls, names: Sequence[str], units: Units, y: np.ndarray) -> "Controls":
        """Fit the named controls to scores, by least squares."""
        unfitted = cls._unfitted(names, units)
        slopes = np.linalg.lstsq(unfitted._terms(units)[:, 1:], y - y.mean(), rcond=None)[0]
        return replace(unfitted, slopes=np.append(y.mean(), slopes))

    @classmethod
    def of_classes(cls, names: Sequence[str], units: Units, y: np.ndarray, held_out: np.ndarray) -> "Controls":
        """Fit the named controls to classes, both alone and together with the head's probabilities.

        `held_out` holds those probabilities for these units, each from a model that was not trained on the unit.
        """
        unfitted = cls._unfitted(names, units)
        return replace(
            unfitted,
            slopes=_logistic_slopes(unfitted._terms(units)[:, 1:], y),
            joint_slopes=_logistic_slopes(unfitted._terms(units, held_out)[:, 1:], y),
        )

    def predict(self, units: Units) -> np.ndarray:
        """Predict scores, or the probabilities of classes, from the controls alone."""
        scores = self._terms(units) @ self.slopes
        return np.asarray(scores if self.joint_slopes is None else softmax(scores, axis=1))

    def with_language(self, units: Units, predicted: np.ndarray) -> np.ndarray:
        """Combine the controls with what the head predicted from the texts, to give the final predictions."""
        if self.joint_slopes is None:
            return np.asarray(predicted + self.predict(units))
        return np.asarray(softmax(self._terms(units, predicted) @ self.joint_slopes, axis=1))

    def save(self) -> Mapping[str, Any]:
        """Return the fields by name, so that `Controls(**saved)` restores them."""
        return vars(self)

    @classmethod
    def terms_of(cls, names: Sequence[str], units: Units) -> np.ndarray:
        """Return what a fit on these units is made from, as `[unit, term]`: ones, and the standardised controls."""
        return cls._unfitted(names, units)._terms(units)

    @classmethod
    def _unfitted(cls, names: Sequence[str], units: Units) -> "Controls":
        """Learn the categories and the standardisation from these units, and leave the slopes empty."""
        levels = levels_of(units, names)
        x = design_matrix(units, levels)
        return cls(levels, means=x.mean(0), scales=np.where(np.ptp(x, 0) > 0, x.std(0), 1), slopes=np.zeros(0))

    def _terms(self, units: Units, probabilities: np.ndarray | None = None) -> np.ndarray:
        """Return `[unit, term]`: a column of ones, the standardised controls, and any centred log probabilities."""
        terms = [np.ones(len(units)), (design_matrix(units, self.levels) - self.means) / self.scales]
        if probabilities is not None:
            logits = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
            terms.append(logits - logits.mean(axis=1, keepdims=True))
        return np.column_stack(terms)


def _logistic_slopes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit a logistic regression, and return its coefficients as `[term, class]`, with the intercepts first.

    It weights the classes equally, as the classifiers do. Its light penalty keeps the coefficients finite where a
    control separates the classes.
    """
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(class_weight="balanced", tol=1e-8, max_iter=10_000).fit(x, y)
    slopes = np.vstack([fitted.intercept_, fitted.coef_.T])
    # For two classes, scikit-learn gives only the second one's column. The first one's is all zeros.
    return np.pad(slopes, ((0, 0), (len(fitted.classes_) - slopes.shape[1], 0)))
