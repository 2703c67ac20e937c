"""A trained Open-Ridge. All of it is linear, so its topics come down to a weight for each word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from harness import Context, Model, Units

from ...language.lexica import Lexicon
from ...language.ngrams import LONGEST_NGRAM
from .features import Array, Read, Reader, Weighting


@dataclass(frozen=True, kw_only=True)
class OpenRidgeModel(Model):
    weighting: Weighting
    slopes: dict[str, Array]
    """`[feature, output]`, of the n-grams' tf-idf, of the words' relative frequencies, and of the lexica's scores."""
    intercept: Array
    choices: Mapping[str, Any]
    lexica: Sequence[Lexicon]
    context: Context

    def predict(self, units: Units) -> Array:
        read, counts = self._counted(units)
        scores = self.weighting.tf_idf(counts) @ self.slopes["ngrams"] + self.intercept
        if "topics" in self.slopes:
            scores += counts @ self.slopes["topics"] / self.weighting.words_written(counts)
        if "lexica" in self.slopes:
            scores += read.lexica @ self.slopes["lexica"]
        return np.asarray(scores[:, 0] if scores.shape[1] == 1 else softmax(scores, axis=1))

    def summary(self) -> Mapping[str, Any]:
        return self.choices

    def save(self) -> Mapping[str, Any]:
        return {
            "terms": self.weighting.vocabulary.terms(),
            "idf": self.weighting.idf,
            "intercept": self.intercept,
            **{f"slopes/{name}": own for name, own in self.slopes.items()},
        }

    def profile(self, units: Units) -> Array:
        """How many n-grams of each length the vocabulary knows, for each word that is written."""
        read, counts = self._counted(units)
        known = counts @ np.eye(LONGEST_NGRAM)[self.weighting.vocabulary.lengths - 1]
        return np.asarray(known / np.array([[max(np.count_nonzero(own), 1)] for own in read.words]))

    def _counted(self, units: Units) -> tuple[Read, Any]:
        reader = Reader(self.lexica, self.context)
        read = reader(units)
        return read, self.weighting.vocabulary.count(read.words, reader.tokeniser, self.context)
