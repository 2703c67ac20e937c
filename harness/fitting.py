"""Fits one fold, and the live run that analyses are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .contracts import Head, Model, Scorer, Selection, Strategy, Training
from .controls import Controls
from .corpus.cards import CorpusCard
from .corpus.dataset import Dataset
from .corpus.folds import Fold
from .errors import UserError
from .units import Units


@dataclass(frozen=True, kw_only=True)
class Fit:
    fold: Fold
    training: Training
    selection: Selection | None
    model: Model
    predictions: NDArray[Any]
    """For `fold.test`: scores, or probabilities `[unit, class]`."""
    from_controls: NDArray[Any] | None
    """The part of `predictions` that the controls alone give."""


@dataclass(frozen=True, kw_only=True)
class Fitter:
    dataset: Dataset
    units: Units
    head: Head[Any]
    strategy: Strategy[Any] | None
    depth: int
    controls: tuple[str, ...]
    seed: int

    def __call__(self, fold: Fold, *, seed: int | None = None, controls: bool = True) -> Fit:
        train, validation, test = map(self.units.take, (fold.train, fold.validation, fold.test))
        y, validation_y = self.dataset.y[fold.train], self.dataset.y[fold.validation]
        from_controls = None
        if controls and self.controls:
            fitted = Controls(self.controls, train, y)
            y, validation_y = y - fitted.predict(train), validation_y - fitted.predict(validation)
            from_controls = fitted.predict(test)
        training = Training(
            units=train,
            y=y,
            folds=fold.inner,
            classes=self.dataset.classes,
            validation=validation if len(validation) else None,
            validation_y=validation_y if len(validation) else None,
            seed=self.seed if seed is None else seed,
        )
        selection = self._choose(_lazy_scorer(self.head, training))
        training = replace(training, layers=selection.layers if selection else ())
        model = self.head.fit(training)
        predictions = self._predict(model, test)
        return Fit(
            fold=fold,
            training=training,
            selection=selection,
            model=model,
            predictions=predictions if from_controls is None else predictions + from_controls,
            from_controls=from_controls,
        )

    def check_layers(self) -> None:
        """Let a strategy that needs no scores choose now, so that a bad layer is refused before encoding."""
        self._choose(Scorer(losses=_no_scores, folds=np.zeros(0, int)))

    def _choose(self, scorer: Scorer) -> Selection | None:
        if self.strategy is None:
            return None
        selection = self.strategy.choose(self.depth, scorer)
        layers = tuple(map(int, selection.layers))
        if not layers or len(set(layers)) < len(layers) or not all(0 <= layer <= self.depth for layer in layers):
            raise UserError(
                f"Cannot use the layers {list(layers)}. This encoder has layers 0 to {self.depth}; name each once."
            )
        return replace(selection, layers=layers)

    def _predict(self, model: Model, test: Units) -> NDArray[Any]:
        shape = (len(test), len(self.dataset.classes)) if self.dataset.classes else (len(test),)
        predictions = np.asarray(model.predict(test), float) if len(test) else np.zeros(shape)
        if predictions.shape != shape or not np.isfinite(predictions).all():
            raise UserError(
                f"The head must predict finite numbers of shape {shape}. It gave NaN, infinity or {predictions.shape}."
            )
        return predictions


def _lazy_scorer(head: Head[Any], training: Training) -> Scorer:
    build = cache(lambda: head.scorer(training))
    return Scorer(losses=lambda sets: build()(sets), folds=training.folds)


def _no_scores(sets: Sequence[Sequence[int]]) -> NDArray[Any]:
    raise UserError("This strategy asks for scores, so its card must list `scorer` among its needs.")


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
    """A row for each tested unit, indexed by its row of `units`. See `predictions_frame` for its columns."""
    fits: Sequence[Fit]
    everyone: Fold
    """A fold that trains on all units and tests none, for descriptive fits."""
    refit: Callable[..., Fit]
    """`refit(fold, seed=None, controls=True)` chooses layers and trains anew."""


def predictions_frame(dataset: Dataset, predictions: Sequence[NDArray[Any]]) -> pd.DataFrame:
    """`id`, `author`, perhaps `source`, `fold`, `observed`, `predicted`, `baseline`, and `p_<class>` for classes."""
    names, frames = np.array(dataset.classes, object), []
    for number, (fold, predicted) in enumerate(zip(dataset.folds, predictions, strict=True)):
        trained, observed = dataset.y[fold.train], dataset.y[fold.test]
        columns = {"observed": observed, "predicted": predicted, "baseline": trained.mean()}
        if dataset.classes:
            columns = {
                "observed": names[observed],
                "predicted": names[predicted.argmax(axis=1)],
                "baseline": names[np.bincount(trained).argmax()],
                **{f"p_{name}": predicted[:, code] for code, name in enumerate(names)},
            }
        frames.append(dataset.table.iloc[fold.test].drop(columns="spool_row").assign(fold=number, **columns))
    return pd.concat(frames).sort_index()


def run_of(
    dataset: Dataset, units: Units, predictions: pd.DataFrame, fits: Sequence[Fit], refit: Callable[..., Fit]
) -> Run:
    return Run(
        card=dataset.card,
        units=units,
        y=dataset.y,
        classes=dataset.classes,
        ordered=dataset.ordered,
        cronbach_alpha=dataset.corpus.cronbach_alpha,
        predictions=predictions,
        fits=fits,
        everyone=dataset.everyone,
        refit=refit,
    )
