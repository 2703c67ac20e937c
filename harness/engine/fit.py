"""Fits one fold: the controls, then the choice of layers, then the head."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api.arrays import are_probabilities, checked_numbers
from ..api.methods import Head, Model, Scorer, Selection, Strategy, Training
from ..api.runs import Fit, Fold
from ..api.units import Units
from ..base.errors import UserError, WrongResult, did_you_mean
from ..base.plugin_errors import plugin_errors
from ..features.backends import LocalEncoding
from ..features.cluster import ClusterEncoding
from ..features.encoding import Features
from ..planning.plan import STACKED_PARTS, ConfiguredPlugin, Plan
from ..planning.recipe import EncoderRecipe
from ..planning.request import Request
from ..planning.runtime import Runtime
from .controls import Controls


class Fitter:
    """A plan's method. Its plugins are built when they are first needed."""

    def __init__(self, plan: Plan, backend: LocalEncoding | None = None) -> None:
        self._plan, self._context = plan, plan.runtime.context
        backend = backend or backend_for(plan.head, plan.encoder, plan.request, plan.runtime)
        self.features = Features(backend, plan.dataset.texts, plan.dataset.spool_rows) if backend else None
        self.units = plan.dataset.units(self.features)

    def check(self) -> None:
        """Refuse what cannot work, as far as that is known without encoding."""
        _ = self.head, self._strategy
        if self._plan.encoder and self.features:
            try:
                layers = self.features.known_shape[0]
            except UserError as error:
                if close := did_you_mean(
                    self._plan.encoder.entry.claimed or "", self._plan.runtime.registry.names("encoder")
                ):
                    raise UserError(f"{error}{close}") from error
                raise
            if isinstance(layers, int):
                self._check_layers(layers - 1)

    def encode(self, features: Features | None = None) -> None:
        """Its own units, or `features` that hold them among others."""
        if self.features and self._plan.pooled:
            self._check_layers(self.features.manifest.layers - 1)
            (features or self.features).fill()

    def _check_layers(self, depth: int) -> None:
        """A strategy that needs no scores can choose now, so that a bad layer is refused before the long work."""
        if self._plan.strategy and "scorer" not in self._plan.strategy.entry.card.needs:
            self._choose(depth, Scorer(losses=_no_scores, folds=np.zeros(0, int)))

    def __call__(self, fold: Fold, *, seed: int | None = None, controls: bool = True) -> Fit:
        request, dataset = self._plan.request, self._plan.dataset
        if self.features and self._strategy:
            self.features.fill()
        train, validation, test = map(self.units.take, (fold.train, fold.validation, fold.test))
        y, validation_y = dataset.y[fold.train], dataset.y[fold.validation]
        names = request.controls if controls else ()
        fitted = Controls.of_scores(names, train, y) if names and not dataset.classes else None
        if fitted:
            y, validation_y = y - fitted.predict(train), validation_y - fitted.predict(validation)
        training = Training(
            units=train,
            y=y,
            folds=fold.inner,
            classes=dataset.classes,
            validation=validation if len(validation) else None,
            validation_y=validation_y if len(validation) else None,
            seed=request.seed if seed is None else seed,
        )
        selection = self._choose(self.features.manifest.layers - 1, self._scorer(training)) if self.features else None
        training = replace(training, layers=selection.layers if selection else ())
        model, predictions = self._train_and_test(training, test)
        if names and dataset.classes:
            fitted = Controls.of_classes(names, train, y, self._held_out(training))
        return Fit(
            fold=fold,
            training=training,
            selection=selection,
            model=model,
            predictions=fitted.with_language(test, predictions) if fitted else predictions,
            from_controls=fitted.predict(test) if fitted else None,
            controls=fitted,
        )

    @cached_property
    def head(self) -> Head[Any]:
        head: Head[Any] = self._plan.head.build(self._context)
        return head

    @cached_property
    def _strategy(self) -> Strategy[Any] | None:
        return self._plan.strategy.build(self._context) if self._plan.strategy else None

    def _scorer(self, training: Training) -> Scorer:
        build = cache(lambda: self.head.scorer(training))

        def losses(sets: Sequence[Sequence[int]]) -> NDArray[Any]:
            with plugin_errors(self._plan.head.entry.title):
                return build()(sets)

        return Scorer(losses=losses, folds=training.folds, authors=training.units.authors)

    def _choose(self, depth: int, scorer: Scorer) -> Selection | None:
        if self._plan.strategy is None or self._strategy is None:
            return None
        title = self._plan.strategy.entry.title
        with plugin_errors(title):
            selection = self._strategy.choose(depth, scorer)
            if not isinstance(selection, Selection):
                raise WrongResult(f"{title} returned {type(selection).__name__}, not a Selection.")
            layers = tuple(map(int, selection.layers))
        if not layers or len(set(layers)) < len(layers) or not all(0 <= layer <= depth for layer in layers):
            has = f"has layers 0 to {depth}; name each once" if depth else "gives a single vector; leave --layers out"
            raise UserError(f"Cannot use the layers {list(layers)}. This encoder {has}.")
        return replace(selection, layers=layers)

    def _held_out(self, training: Training) -> NDArray[Any]:
        """The head's probabilities for its training units, each from a model that has not seen it."""
        chances = np.empty((len(training.y), len(training.classes)))
        for part in range(STACKED_PARTS):
            held = training.folds % STACKED_PARTS == part
            folds = np.unique(training.folds[~held], return_inverse=True)[1]
            rest = replace(training, units=training.units.take(~held), y=training.y[~held], folds=folds)
            if absent := set(training.y) - set(rest.y):
                raise UserError(f"The class {training.classes[absent.pop()]!r} is too small for --controls. Merge it.")
            chances[held] = self._train_and_test(rest, training.units.take(held))[1]
        return chances

    def _train_and_test(self, training: Training, test: Units) -> tuple[Model, NDArray[Any]]:
        title = self._plan.head.entry.title
        shape = (len(test), len(training.classes)) if training.classes else (len(test),)
        with plugin_errors(title):
            model = self.head.fit(training)
            if not isinstance(model, Model):
                raise WrongResult(f"{title}'s fit() returned {type(model).__name__}, not a Model.")
            given = model.predict(test) if len(test) else np.zeros(shape)
        predictions = checked_numbers(given, shape, f"{title}'s predict()")
        if training.classes and not are_probabilities(predictions):
            raise WrongResult(
                f"{title}'s predict() must give probabilities that sum to 1 for each unit. "
                "If it gives logits, apply a softmax to them."
            )
        return model, predictions


def backend_for(
    head: ConfiguredPlugin, encoder: ConfiguredPlugin | None, request: Request, runtime: Runtime
) -> LocalEncoding | None:
    context, pool = runtime.context, runtime.pool
    pooled = "layers" in head.entry.card.needs
    if pool and not pooled:
        context.warn(f"{head.entry.title} reads no pooled layers, so the workers have nothing to do.")
    if encoder is None:
        return None
    recipe = EncoderRecipe.of(encoder, request.plugins)
    return ClusterEncoding(recipe, context, request.device, pool) if pool and pooled else LocalEncoding(recipe, context)


def _no_scores(sets: Sequence[Sequence[int]]) -> NDArray[Any]:
    raise WrongResult("This strategy asks for scores, so its card must list `scorer` among its needs.")
