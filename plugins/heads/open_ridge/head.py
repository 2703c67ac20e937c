"""Sparse ridge on blocks of open-vocabulary features. Inner folds choose alpha and each block's weight."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import Ridge

from harness import Head, Model, Training, Units

from ..linear import best_alpha
from ..options import OpenRidgeOptions
from .features import OpenVocabulary
from .lexica import Lexicon, read_lexicon

# A block's share of the variance, beside the n-grams' 1. Untuned, noisy blocks would drown them.
BLOCK_WEIGHTS = (0.01, 0.1, 1.0)
TOLERANCE = 1e-6


def _joined(blocks: dict[str, Any], weights: dict[str, float]) -> Any:
    return sparse.hstack([blocks[name] * np.sqrt(weight) for name, weight in weights.items()], format="csr")


@dataclass(frozen=True)
class OpenRidgeModel(Model):
    vocabulary: OpenVocabulary
    weights: dict[str, float]
    ridge: Any

    def predict(self, units: Units) -> NDArray[Any]:
        return np.asarray(self.ridge.predict(_joined(self.vocabulary.transform(units), self.weights)))

    def summary(self) -> Mapping[str, Any]:
        return {"alpha": self.ridge.alpha, "features": self.ridge.n_features_in_, "block_weights": self.weights}


class OpenRidge(Head[OpenRidgeOptions]):
    @cached_property
    def _lexica(self) -> list[Lexicon]:
        return [read_lexicon(path) for path in self.options.lexica]

    def fit(self, training: Training) -> Model:
        vocabulary = OpenVocabulary(self._lexica, self.options.topics, training.seed)
        blocks = vocabulary.learn(training.units)
        weights = {"ngrams": 1.0}
        errors = self._errors(blocks["ngrams"], training)
        for name in list(blocks)[1:]:
            for trial in [{**weights, name: weight} for weight in BLOCK_WEIGHTS]:
                tried = self._errors(_joined(blocks, trial), training)
                if tried.mean(axis=1).min() < errors.mean(axis=1).min():
                    weights, errors = trial, tried
        alpha = best_alpha(errors, self.options.alphas, "open-ridge", self.context)
        ridge = Ridge(alpha, solver="sparse_cg", tol=TOLERANCE**2).fit(_joined(blocks, weights), training.y)
        return OpenRidgeModel(vocabulary, weights, ridge)

    def _errors(self, x: Any, training: Training) -> NDArray[Any]:
        """Squared out-of-fold errors, `[alpha, unit]`."""
        alphas = np.array(self.options.alphas)
        targets = np.tile(training.y[:, None], len(alphas))
        predictions = np.empty_like(targets)
        for fold in np.unique(training.folds):
            held = training.folds == fold
            ridge = Ridge(alphas, solver="sparse_cg", tol=TOLERANCE).fit(x[~held], targets[~held])
            predictions[held] = ridge.predict(x[held]).reshape(-1, len(alphas))
        return np.asarray((predictions - targets).T ** 2)
