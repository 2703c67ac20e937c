"""What analyses are given: a run, its folds, and what was fitted in each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .corpora import CorpusCard
from .methods import Model, Selection, Training
from .units import Units


@dataclass(frozen=True, kw_only=True)
class Fold:
    """Rows of the run's units."""

    train: NDArray[Any]
    validation: NDArray[Any]
    test: NDArray[Any]
    inner: NDArray[Any]
    """The inner fold of each of `train`."""

    def keeping(self, kept: NDArray[Any]) -> Self:
        """This fold, trained on `train[kept]` only."""
        return replace(self, train=self.train[kept], inner=np.unique(self.inner[kept], return_inverse=True)[1])


class FittedControls(Protocol):
    def predict(self, units: Units) -> NDArray[Any]:
        """From the controls alone."""

    def with_language(self, units: Units, predicted: NDArray[Any]) -> NDArray[Any]:
        """Together with a head's predictions."""

    def save(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class Predictor:
    """All that was learned from the training units, and nothing else of them."""

    controls: FittedControls | None
    layers: tuple[int, ...]
    model: Model
    """For scores, of what the controls leave over."""

    def predict(self, units: Units) -> NDArray[Any]:
        predicted = np.asarray(self.model.predict(units), float)
        return predicted if self.controls is None else self.controls.with_language(units, predicted)


@dataclass(frozen=True, kw_only=True)
class Fit:
    fold: Fold
    training: Training
    selection: Selection | None
    model: Model
    predictions: NDArray[Any]
    """For `fold.test`: scores, or probabilities `[unit, class]`."""
    from_controls: NDArray[Any] | None
    """What the controls alone predict. For scores, that is a part of `predictions`."""
    controls: FittedControls | None = None

    @property
    def predictor(self) -> Predictor:
        return Predictor(self.controls, self.training.layers, self.model)


@dataclass(frozen=True, kw_only=True)
class Run:
    """A run after its predictions are made. Analyses alone see it, and with it the test labels."""

    card: CorpusCard
    units: Units
    y: NDArray[Any]
    classes: tuple[str, ...]
    ordered: bool
    cronbach_alpha: float | None
    predictions: pd.DataFrame
    """A row for each tested unit, indexed by its row of `units`, with the columns of predictions.csv."""
    folds: Sequence[Fold] = ()
    fits: Sequence[Fit]
    """One for each of `folds`. On a stored run, each is fitted again when it is first asked for."""
    everyone: Fold
    """A fold that trains on all units and tests none, for descriptive fits."""
    refit: Callable[..., Fit]
    """`refit(fold, seed=None, controls=True)` chooses layers and trains anew."""
    other_scale: bool = False
    """A saved model is tested on an outcome whose scale is not its own, so its errors mean nothing."""
