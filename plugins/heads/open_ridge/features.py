"""Open-vocabulary features. The vocabulary, topics and scaling are learned from training people only."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer

from harness import Units

from ..linear import Scaling
from .lexica import Lexicon
from .ngrams import all_ngrams

MOST_NGRAMS = 200_000
PEOPLE_PER_TOPIC = 8
MOST_TOPICS = 2000


class OpenVocabulary:
    """Gives blocks of features, each with a mean squared length of about 1: n-grams first, then the rest."""

    def __init__(self, lexica: Sequence[Lexicon], topics: int | None, seed: int) -> None:
        self._lexica, self._topic_count, self._seed = lexica, topics, seed
        self._counter = CountVectorizer(analyzer=all_ngrams, max_features=MOST_NGRAMS)
        self._weighting = TfidfTransformer(sublinear_tf=True)
        self._topics: Any = None

    def learn(self, units: Units) -> dict[str, Any]:
        counts = self._counter.fit_transform(units.texts())
        self._weighting.fit(counts)
        vocabulary = self._counter.get_feature_names_out()
        self._words = np.flatnonzero([" " not in gram for gram in vocabulary])
        meaningful = np.array([_is_letters(gram) and gram not in ENGLISH_STOP_WORDS for gram in vocabulary])
        self._content = np.flatnonzero(meaningful & (counts.getnnz(axis=0) > 1))
        topics = min(len(units) // PEOPLE_PER_TOPIC, MOST_TOPICS) if self._topic_count is None else self._topic_count
        if topics > 1 and len(self._content):
            self._topics = LatentDirichletAllocation(topics, random_state=self._seed).fit(counts[:, self._content])
        dense = self._dense(units, counts)
        self._scalings = {name: Scaling.of(block) for name, block in dense.items()}
        return self._blocks(counts, dense)

    def transform(self, units: Units) -> dict[str, Any]:
        counts = self._counter.transform(units.texts())
        return self._blocks(counts, self._dense(units, counts))

    def _dense(self, units: Units, counts: Any) -> dict[str, Any]:
        blocks = {}
        if self._topics:
            # A person's use of a topic: the sum over words of p(topic | word) x relative frequency.
            given_word = self._topics.components_ / self._topics.components_.sum(axis=0)
            totals = np.maximum(np.asarray(counts[:, self._words].sum(axis=1)), 1)
            blocks["topics"] = counts[:, self._content] @ given_word.T / totals
        if self._lexica:
            blocks["lexica"] = np.stack(
                [np.concatenate([lexicon.scores(messages) for lexicon in self._lexica]) for messages in units.texts()]
            )
        return blocks

    def _blocks(self, counts: Any, dense: dict[str, Any]) -> dict[str, Any]:
        blocks = {"ngrams": self._weighting.transform(counts)}
        for name, block in dense.items():
            blocks[name] = sparse.csr_matrix(self._scalings[name](block) / np.sqrt(block.shape[1]))
        return blocks


def _is_letters(gram: str) -> bool:
    return gram[0].isalpha() and all(unicodedata.category(character)[0] in "LM" for character in gram)
