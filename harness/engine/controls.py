"""Covariates, fitted on a fold's training people.

For scores they come first, and the head learns the rest. Classes leave no rest, so there they join the head afterwards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from ..api.units import Units
from ..base.errors import UserError
from ..corpus.tables import values
from ..corpus.tables.cells import as_text

MAX_LEVELS = 50
LEAST_CHANCE = 1e-6
# The inner folds are gathered into this many, since each takes a whole training of the head.
STACKED_PARTS = 3

Array = NDArray[Any]
Levels = dict[str, list[str] | None]
"""Each control's categories. A number has none."""


def check_controls(units: Units, names: Sequence[str]) -> None:
    for name in names:
        column = units.covariate(name)
        if column.dtype == float:
            continue
        if values.mostly_numbers(column.dropna()):
            _name_the_misfit(column, units)
        if column.nunique() > MAX_LEVELS:
            raise UserError(f"The control {name!r} has {column.nunique()} categories; the limit is {MAX_LEVELS}.")


def _name_the_misfit(column: pd.Series, units: Units) -> None:
    values.numbers(column.fillna("").set_axis([f"of {who!r}" for who in units.ids]), "The covariates", None)


def levels_of(units: Units, names: Sequence[str]) -> Levels:
    columns = {name: units.covariate(name) for name in names}
    return {name: None if own.dtype == float else sorted(set(own)) for name, own in columns.items()}


def _categories(column: pd.Series, levels: list[str]) -> Array:
    """`[unit, level]`. In another file, case may differ, and categories that are all numbers were read as such."""
    given = column.map(as_text, na_action="ignore").fillna("").map(str).map(str.casefold).to_numpy(object)
    return np.asarray(given[:, None] == np.array([level.casefold() for level in levels], object))


def in_unknown_category(units: Units, levels: Levels) -> Array:
    unknown = np.zeros(len(units), bool)
    for name, own in levels.items():
        column = units.covariate(name)
        if own is not None:
            unknown |= ~_categories(column, own).any(axis=1)
        elif column.dtype != float:
            _name_the_misfit(column, units)
            raise UserError(f"The control {name!r} was a number in training, and here it is categories.")
    return unknown


def design(units: Units, levels: Levels) -> Array:
    columns = {name: units.covariate(name) for name in levels}
    return np.column_stack(
        [
            columns[name].to_numpy(float) if own is None else _categories(columns[name], own)
            for name, own in levels.items()
        ]
    ).astype(float)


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
        x = design(units, levels)
        return cls(levels, x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1), np.zeros(0))

    def _terms(self, units: Units, chances: Array | None = None) -> Array:
        terms = [np.ones(len(units)), (design(units, self.levels) - self.means) / self.scales]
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
