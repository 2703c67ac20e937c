"""Turns units into the matrices that the blend's ridges read. All scaling and vocabulary come from training units.

A unit is a person with all their messages, or a single post.
"""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from harness import Context, Training, Units

from ...language.characters import CharacterCounter
from ...language.ngrams import Tokeniser, Vocabulary
from ..linear import Scaling, design_matrix
from ..open_ridge.features import inverse_document_frequencies, tf_idf

# Of words and of characters, this many n-grams are kept each.
MAX_NGRAMS = 200_000
LONGEST_WORD_NGRAM = 2
MIN_PEOPLE_FOR_CHARACTERS = 2
# Texts are compared with the training texts by their use of this many of the commonest character n-grams.
PROFILED_NGRAMS = 100


@dataclass(frozen=True)
class StandardisedSet:
    """The chosen layers of one of the run's feature sets, side by side and standardised."""

    name: str
    layers: tuple[int, ...]
    scaling: Scaling

    @classmethod
    def learn(cls, training: Training, name: str) -> tuple[Self, np.ndarray]:
        """Learn the scaling of the set of that name. Return the result, and the training units' matrix."""
        layers = training.feature_sets[name]
        x = design_matrix(training.units.using(name), layers)
        scaling = Scaling.of(x)
        return cls(name, layers, scaling), scaling(x)

    def matrix(self, units: Units) -> np.ndarray:
        """Return the standardised features `[unit, feature]`."""
        return self.scaling(self.profile(units))

    def profile(self, units: Units) -> np.ndarray:
        """Return the features `[unit, feature]` as they are."""
        return design_matrix(units.using(self.name), self.layers)

    def save(self) -> dict[str, Any]:
        """Return the state from which `restore` rebuilds this."""
        return {"name": self.name, "layers": self.layers, **vars(self.scaling)}

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> Self:
        """Rebuild this from what `save` returned."""
        return cls(saved["name"], tuple(saved["layers"]), Scaling(saved["mean"], saved["scale"]))


class NgramReader:
    """Tokenises units' texts for both kinds of n-gram. It reads each unit once, however many folds it is in."""

    def __init__(self, context: Context) -> None:
        self.words, self.characters, self.context = Tokeniser(), CharacterCounter(), context
        self._by_text_hash: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def read(self, units: Units) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Return each unit's codes for `words`, and each unit's codes for `characters`."""
        results = []
        with self.context.progress("Reading words", len(units)):
            for messages in units.texts():
                text_hash = hashlib.sha256(repr(messages).encode()).digest()
                if text_hash not in self._by_text_hash:
                    self._by_text_hash[text_hash] = self.words(messages), self.characters.read(messages)
                results.append(self._by_text_hash[text_hash])
                self.context.advance()
        return [words for words, _ in results], [stretches for _, stretches in results]


@dataclass(frozen=True)
class Ngrams:
    """The tf-idf of word 1-2-grams beside that of character 2-5-grams. Each kind has half of a row's squared length.

    Attributes:
        word_terms: The vocabulary of words and pairs of words.
        character_terms: The vocabulary of character n-grams.
        word_idf: The inverse document frequency of each of `word_terms`.
        character_idf: That of each of `character_terms`.
        reader: A function that gives the reader to use. A run's folds share one. A saved model makes a new one each
            time, so that its memory does not grow with the number of people that it scores.
    """

    word_terms: Vocabulary
    character_terms: list[str]
    word_idf: np.ndarray
    character_idf: np.ndarray
    reader: Callable[[], NgramReader]

    @classmethod
    def learn(cls, units: Units, reader: NgramReader, min_people: int = 1) -> tuple[Self, sparse.csr_matrix]:
        """Learn the most frequent n-grams that `min_people` authors use. Return the result, and these units' matrix."""
        (words, stretches), context = reader.read(units), reader.context
        word_terms = Vocabulary.learn(
            words,
            units.authors,
            reader.words,
            context,
            min_people=min_people,
            max_terms=MAX_NGRAMS,
            longest=LONGEST_WORD_NGRAM,
        )
        word_counts = word_terms.count(words, reader.words, context)
        with context.progress("Counting character n-grams", 1):
            character_terms = reader.characters.learn(
                stretches, units.authors, min_people=max(min_people, MIN_PEOPLE_FOR_CHARACTERS), max_terms=MAX_NGRAMS
            )
            character_counts = reader.characters.count(stretches, character_terms)
        word_idf, character_idf = map(inverse_document_frequencies, (word_counts, character_counts))
        ngrams = cls(word_terms, character_terms, word_idf, character_idf, lambda: reader)
        return ngrams, ngrams._weighted(word_counts, character_counts)

    def matrix(self, units: Units) -> sparse.csr_matrix:
        """Return the weighted counts `[unit, term]`, with the words' terms first."""
        reader = self.reader()
        words, stretches = reader.read(units)
        word_counts = self.word_terms.count(words, reader.words, reader.context)
        return self._weighted(word_counts, reader.characters.count(stretches, self.character_terms))

    def profile(self, units: Units) -> np.ndarray:
        """Return the uses per word of the commonest character n-grams, `[unit, term]`, which tell language and style.

        Rare n-grams would not do: the training texts hold more of them than any other texts, however alike.
        """
        reader, commonest = self.reader(), np.argsort(self.character_idf, kind="stable")[:PROFILED_NGRAMS]
        counts = reader.characters.count(reader.read(units)[1], [self.character_terms[term] for term in commonest])
        return np.asarray(counts.toarray() / np.maximum(units.words, 1)[:, None])

    def save(self) -> dict[str, Any]:
        """Return the state from which `restore` rebuilds this."""
        return {
            "word_terms": self.word_terms.terms(),
            "character_terms": self.character_terms,
            "word_idf": self.word_idf,
            "character_idf": self.character_idf,
        }

    @classmethod
    def restore(cls, saved: Mapping[str, Any], context: Context) -> Self:
        """Rebuild this from what `save` returned."""
        terms = Vocabulary.of(saved["word_terms"]), saved["character_terms"]
        return cls(*terms, saved["word_idf"], saved["character_idf"], lambda: NgramReader(context))

    def _weighted(self, word_counts: sparse.csr_matrix, character_counts: sparse.csr_matrix) -> sparse.csr_matrix:
        x = sparse.hstack([tf_idf(word_counts, self.word_idf), tf_idf(character_counts, self.character_idf)], "csr")
        x.data *= 0.5**0.5
        return x
