"""Open-vocabulary features. The vocabulary, topics and scaling are learned from training people only."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from harness import Context, Units

from ...language.lexica import Lexicon
from ...language.ngrams import Tokeniser, Vocabulary

Array = NDArray[Any]


class Read(NamedTuple):
    words: list[Array]
    lexica: Array
    """`[unit, category]`."""


class Reader:
    """Reads each unit's texts once, however many folds they are in."""

    def __init__(self, lexica: Sequence[Lexicon], context: Context) -> None:
        self.tokeniser, self._lexica, self._context = Tokeniser(), lexica, context
        self._known: dict[bytes, tuple[Array, Array]] = {}

    def __call__(self, units: Units) -> Read:
        found = []
        with self._context.progress("Reading words", len(units)):
            for messages in units.texts():
                key = hashlib.sha256(repr(messages).encode()).digest()
                if key not in self._known:
                    scores = np.concatenate([[], *(lexicon.scores(messages) for lexicon in self._lexica)])
                    self._known[key] = self.tokeniser(messages), scores
                found.append(self._known[key])
                self._context.advance()
        return Read([words for words, _ in found], np.array([scores for _, scores in found]))


@dataclass(frozen=True)
class Weighting:
    vocabulary: Vocabulary
    idf: Array

    @classmethod
    def of(cls, vocabulary: Vocabulary, counts: Any) -> "Weighting":
        return cls(vocabulary, np.log((1 + counts.shape[0]) / (1 + counts.getnnz(axis=0))) + 1)

    def tf_idf(self, counts: Any) -> Any:
        weighted = counts.astype(float)
        np.log(weighted.data, out=weighted.data)
        weighted.data += 1
        weighted.data *= self.idf[weighted.indices]
        return normalize(weighted, copy=False)

    def words_written(self, counts: Any) -> Array:
        """`[unit, 1]`, of those in the vocabulary. At least 1, to divide by."""
        return np.asarray(np.maximum(counts @ (self.vocabulary.lengths == 1).astype(int), 1)[:, None])


def content_words(vocabulary: Vocabulary, counts: Any) -> Array:
    """The columns that topics are made of."""
    shared = np.flatnonzero((vocabulary.lengths == 1) & (counts.getnnz(axis=0) > 1))
    return shared[list(map(_is_meaningful, vocabulary.terms(shared)))]


def _is_meaningful(word: str) -> bool:
    letters = word[0].isalpha() and all(unicodedata.category(character)[0] in "LM" for character in word)
    return letters and word not in ENGLISH_STOP_WORDS
