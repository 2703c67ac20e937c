"""A trained Open-Ridge model, which is a ridge regression on an open vocabulary of words and phrases.

A unit is a person with all their messages, or a single post.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from harness import Context, Model, Units

from ...language.lexica import Lexicon
from ...language.ngrams import LONGEST_NGRAM
from .features import TermWeighting, WordReader

# A saved model with lexica has this key, unless it is from release 0.2, which read some terms in another way.
TERMS_AS_WRITTEN = "lexicon_terms_as_written"


@dataclass(frozen=True)
class OpenRidgeModel(Model):
    """A linear model of a unit's n-grams, topics and lexicon scores. It has one output, or a logit for each class.

    Attributes:
        weighting: The vocabulary, and its terms' inverse document frequencies.
        slopes: The slopes `[feature, output]` of each block of features. "ngrams" is always there, and applies to the
            terms' tf-idf. "lexica" applies to the lexica's scores. "topics" applies to the words' relative
            frequencies, because training folds each topic's slope into those of its words.
        intercept: The intercept of each output.
        choices: The penalty and other settings that training chose. It is empty in a model that was restored.
        lexica: The lexica whose scores are features. They are not saved here, but read again from the head's options.
        context: Where progress is reported.
    """

    weighting: TermWeighting
    slopes: dict[str, np.ndarray]
    intercept: np.ndarray
    choices: Mapping[str, Any]
    lexica: Sequence[Lexicon]
    context: Context

    def predict(self, units: Units) -> np.ndarray:
        reader = WordReader(self.lexica, self.context)
        word_codes, lexicon_scores = reader.read(units)
        counts = self.weighting.vocabulary.count(word_codes, reader.tokeniser, self.context)
        scores = self.weighting.tf_idf(counts) @ self.slopes["ngrams"] + self.intercept
        if "topics" in self.slopes:
            scores += counts @ self.slopes["topics"] / self.weighting.words_written(counts)
        if "lexica" in self.slopes:
            scores += lexicon_scores @ self.slopes["lexica"]
        return np.asarray(scores[:, 0] if scores.shape[1] == 1 else softmax(scores, axis=1))

    def summary(self) -> Mapping[str, Any]:
        """Return what training chose, and each lexicon's numbers of terms.

        All folds' models share their lexica. So once all have predicted, the terms found are the whole corpus's.
        """
        summary = dict(self.choices)
        for number, lexicon in enumerate(self.lexica, 1):
            name = f"lexicon_{number}" if len(self.lexica) > 1 else "lexicon"
            summary |= {f"{name}_terms_read": lexicon.terms, f"{name}_terms_in_corpus": lexicon.terms_found}
        return summary

    def save(self) -> Mapping[str, Any]:
        return {
            "terms": self.weighting.vocabulary.terms(),
            "idf": self.weighting.idf,
            "intercept": self.intercept,
            **{f"slopes/{block}": slopes for block, slopes in self.slopes.items()},
            **({TERMS_AS_WRITTEN: True} if self.lexica else {}),
        }

    def profile(self, units: Units) -> np.ndarray:
        """Measure how well the vocabulary covers each unit, so that texts unlike the training texts can be noticed.

        The result is `[unit, n-gram length]`: the number of its n-grams that are known, divided by that of its words.
        """
        reader, vocabulary = WordReader([], self.context), self.weighting.vocabulary
        word_codes, _ = reader.read(units)
        counts = vocabulary.count(word_codes, reader.tokeniser, self.context)
        length_of_term = np.eye(LONGEST_NGRAM)[vocabulary.lengths - 1]  # One-hot, as `[term, n-gram length]`.
        known_by_length = counts @ length_of_term
        # The code 0 marks a boundary between messages, and is no word.
        return np.asarray(known_by_length / np.array([[max(np.count_nonzero(codes), 1)] for codes in word_codes]))
