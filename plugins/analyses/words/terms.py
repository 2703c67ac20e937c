"""Measures each person's use of each term, as a relative frequency. All of a person's posts count together.

A term is an n-gram of one to three words, or a category of a lexicon.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from harness import Context, Units

from ...language.lexica import Lexicon
from ...language.ngrams import LONGEST_NGRAM, Tokeniser, Vocabulary

# Whatever the options say, a term is tested only if at least this many people use it.
FEWEST_PEOPLE = 5


class Terms(NamedTuple):
    """A corpus's terms, and how much each person uses each."""

    table: pd.DataFrame
    """A row for each term: the `term`, its `kind` (such as "2-gram" or "category"), and how many `people` use it."""
    uses: Any
    """A sparse matrix of relative frequencies, as `[term, person]`."""


def terms_of(units: Units, authors: np.ndarray, lexica: Sequence[Lexicon], min_people: int, context: Context) -> Terms:
    """Return the n-grams that at least `min_people` use, followed by the lexica's categories.

    `authors` holds the number of each unit's author, counted from 0.
    """
    tokeniser = Tokeniser()
    texts = units.take(np.argsort(authors, kind="stable")).texts()
    words, category_scores = [], []
    with context.progress("Reading words", authors.max() + 1):
        for unit_count in np.bincount(authors):
            messages = [message for _ in range(unit_count) for message in next(texts)]
            words.append(tokeniser(messages))
            # The score of no text is the lexicon's intercept. Without it, 0 means that a category is not used.
            category_scores.append(
                [score for lexicon in lexica for score in lexicon.scores(messages) - lexicon.scores([])]
            )
            context.advance()
    vocabulary = Vocabulary.learn(words, np.arange(len(words)), tokeniser, context, min_people=min_people)
    counts = vocabulary.count(words, tokeniser, context)
    totals = np.array([_ngram_totals(codes) for codes in words])
    # These are as large as the corpus, so each is freed as soon as it has been used.
    del words
    uses = counts.T.tocsr().astype(float)
    del counts
    for term, length in enumerate(vocabulary.lengths):
        cells = slice(*uses.indptr[term : term + 2])
        uses.data[cells] /= totals[uses.indices[cells], length - 1]
    table = pd.DataFrame({"term": vocabulary.terms(), "kind": [f"{length}-gram" for length in vocabulary.lengths]})
    if lexica:
        categories = sparse.csr_matrix(np.array(category_scores).T)
        shared = categories.getnnz(axis=1) >= FEWEST_PEOPLE
        table = pd.concat(
            [table, pd.DataFrame({"term": _category_names(lexica), "kind": "category"})[shared]], ignore_index=True
        )
        uses = sparse.vstack([uses, categories[shared]], format="csr")
    return Terms(table.assign(people=uses.getnnz(axis=1)), uses)


def _ngram_totals(codes: np.ndarray) -> list[int]:
    """Count a person's n-grams of each length. `codes` has a number for each word, and a 0 after each message."""
    message_lengths = np.diff(np.flatnonzero(codes == 0), prepend=-1) - 1
    return [int(np.maximum(message_lengths - extra_words, 0).sum()) for extra_words in range(LONGEST_NGRAM)]


def _category_names(lexica: Sequence[Lexicon]) -> list[str]:
    """List the categories' names. A name that several lexica have is followed by its lexicon's number."""
    occurrences = Counter(name for lexicon in lexica for name in lexicon.categories)
    return [
        name if occurrences[name] == 1 else f"{name} (lexicon {number})"
        for number, lexicon in enumerate(lexica, 1)
        for name in lexicon.categories
    ]
