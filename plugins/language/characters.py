"""Counts character n-grams, which are runs of two to five characters within a stretch of text between white space.

A stretch is put in lower case and given a space at each end, so that an n-gram can mark the start or the end of a word.
These are the n-grams of scikit-learn's "char_wb" analyser. They need no notion of a word, so they suit any script.

A corpus has far fewer distinct stretches than n-grams. So a unit is kept as the codes of its stretches, each distinct
stretch is cut into n-grams once, and the counts `[unit, n-gram]` are a product of two sparse matrices.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from scipy import sparse

from .ngrams import Tokeniser, most_frequent

LENGTHS = range(2, 6)


class CharacterCounter:
    """Reads units, learns a vocabulary from some of them, and counts its terms in any of them.

    No result depends on which other units have been read.
    """

    def __init__(self) -> None:
        self._stretches, self._ngrams = Tokeniser(lambda message: message.lower().split()), Tokeniser(_ngrams_of)
        # This holds the codes of each stretch's n-grams, by the stretch's code. The code 0 is no stretch.
        self._ngrams_by_stretch = [np.zeros(0, np.int32)]

    def read(self, messages: Sequence[str]) -> np.ndarray:
        """Return the codes of one unit's stretches, which is the form in which the other methods take a unit."""
        return self._stretches(messages)

    def learn(self, units: Sequence[np.ndarray], authors: np.ndarray, *, min_people: int, max_terms: int) -> list[str]:
        """List alphabetically the `max_terms` most frequent of the n-grams that at least `min_people` authors use."""
        ngrams_by_stretch, people = self._stretch_matrix(), np.unique(authors, return_inverse=True)[1]
        by_person = sparse.csr_matrix((np.ones(len(people), np.int32), (people, np.arange(len(people)))))
        stretch_counts = by_person @ _count_codes(units, ngrams_by_stretch.shape[0])
        users = (stretch_counts @ ngrams_by_stretch).getnnz(axis=0)
        totals = np.asarray(stretch_counts.sum(axis=0)).ravel() @ ngrams_by_stretch
        codes = self._ngrams.codes
        terms = sorted(term for term, enough in zip(codes, users[1:] >= min_people, strict=True) if enough)
        (kept,) = most_frequent([totals[[codes[term] for term in terms]]], max_terms)
        return [terms[column] for column in np.flatnonzero(kept)]

    def count(self, units: Sequence[np.ndarray], terms: Sequence[str]) -> sparse.csr_matrix:
        """Count the terms as `[unit, term]`."""
        ngrams_by_stretch = self._stretch_matrix()
        # A term that no stretch holds gets the code 0, whose column is empty.
        terms_by_stretch = ngrams_by_stretch[:, [self._ngrams.codes.get(term, 0) for term in terms]]
        return (_count_codes(units, ngrams_by_stretch.shape[0]) @ terms_by_stretch).sorted_indices()

    def _stretch_matrix(self) -> sparse.csr_matrix:
        """Return the counts `[stretch's code, n-gram's code]`, after cutting up the stretches that are new."""
        new_stretches = islice(self._stretches.codes, len(self._ngrams_by_stretch) - 1, None)
        self._ngrams_by_stretch += [self._ngrams([stretch])[:-1] for stretch in new_stretches]
        return _count_codes(self._ngrams_by_stretch, len(self._ngrams.codes) + 1)


def _ngrams_of(stretch: str) -> list[str]:
    padded = f" {stretch} "
    return [padded[start : start + length] for length in LENGTHS for start in range(len(padded) - length + 1)]


def _count_codes(rows: Sequence[np.ndarray], width: int) -> sparse.csr_matrix:
    """Count each row's codes, which are below `width`, as `[row, code]`."""
    codes, ends = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    counts = sparse.csr_matrix((np.ones(len(codes), np.int32), codes, ends), (len(rows), width))
    counts.sum_duplicates()
    return counts
