"""Each person's use of each term, as a relative frequency. A person's posts count together."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from harness import Context, Units

from ...language.lexica import Lexicon
from ...language.ngrams import LONGEST_NGRAM, Tokeniser, Vocabulary

FEWEST_PEOPLE = 5


class Terms(NamedTuple):
    table: pd.DataFrame
    """`term`, `kind` and `people`."""
    uses: Any
    """A sparse `[term, person]`."""


def terms_of(units: Units, owners: NDArray[Any], lexica: Sequence[Lexicon], min_people: int, context: Context) -> Terms:
    """`owners` numbers each unit's author from 0."""
    tokeniser, order = Tokeniser(), np.argsort(owners, kind="stable")
    texts, words, scores = units.take(order).texts(), [], []
    with context.progress("Reading words", owners.max() + 1):
        for count in np.bincount(owners):
            messages = [message for _ in range(count) for message in next(texts)]
            words.append(tokeniser(messages))
            scores.append(np.concatenate([[], *(own.scores(messages) - own.scores([]) for own in lexica)]))
            context.advance()
    vocabulary = Vocabulary.learn(words, np.arange(len(words)), tokeniser, context, min_people=min_people)
    counts, written = vocabulary.count(words, tokeniser, context), np.array([_ngrams_written(own) for own in words])
    del words
    uses = counts.T.tocsr().astype(float)
    del counts
    for term, length in enumerate(vocabulary.lengths):
        own = slice(*uses.indptr[term : term + 2])
        uses.data[own] /= written[uses.indices[own], length - 1]
    table = pd.DataFrame({"term": vocabulary.terms(), "kind": [f"{length}-gram" for length in vocabulary.lengths]})
    if lexica:
        categories = sparse.csr_matrix(np.array(scores).T)
        shared = categories.getnnz(axis=1) >= FEWEST_PEOPLE
        table = pd.concat(
            [table, pd.DataFrame({"term": _names(lexica), "kind": "category"})[shared]], ignore_index=True
        )
        uses = sparse.vstack([uses, categories[shared]], format="csr")
    return Terms(table.assign(people=uses.getnnz(axis=1)), uses)


def _ngrams_written(words: NDArray[Any]) -> list[int]:
    """Of each length."""
    lengths = np.diff(np.flatnonzero(words == 0), prepend=-1) - 1
    return [int(np.maximum(lengths - longer, 0).sum()) for longer in range(LONGEST_NGRAM)]


def _names(lexica: Sequence[Lexicon]) -> list[str]:
    uses = Counter(name for lexicon in lexica for name in lexicon.categories)
    return [
        name if uses[name] == 1 else f"{name} (lexicon {number})"
        for number, lexicon in enumerate(lexica, 1)
        for name in lexicon.categories
    ]
