"""Runs of one to three words, counted as integers: a corpus takes four bytes a word, and no n-gram is a string.

Words are numbered from 1 in alphabetical order, and 0 ends a message. An n-gram is its three numbers, padded with 0,
so n-grams sort as their texts do.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from harness import Context, words

LONGEST_NGRAM = 3
WORDS_AT_ONCE = 2_000_000
ALL = slice(None)

Array = NDArray[Any]


class Tokeniser:
    """Gives each word a code when it first meets it."""

    def __init__(self) -> None:
        self.codes: dict[str, int] = defaultdict(count(1).__next__)

    def __call__(self, messages: Sequence[str]) -> Array:
        found = array("i")
        for message in messages:
            found.extend(map(self.codes.__getitem__, words(message)))
            found.append(0)
        return np.frombuffer(found, np.int32)


class Vocabulary:
    def __init__(self, words: Sequence[str], ngrams: Array) -> None:
        """`words` are in alphabetical order, from an empty one. `ngrams` are `[term, 3]` numbers of them, in order."""
        used = np.union1d(ngrams, [0])
        self._words, self._ngrams = [words[number] for number in used], np.searchsorted(used, ngrams)
        self._numbers, self._base = {word: at for at, word in enumerate(self._words)}, len(used)
        self._keys = self._ngrams @ np.array([self._base**2, self._base, 1], np.int64)
        self.lengths = np.count_nonzero(ngrams, axis=1)

    @classmethod
    def of(cls, terms: Sequence[str]) -> Self:
        """`terms` are in alphabetical order, with a space between their words."""
        padded = [[*term.split(" "), "", ""][:LONGEST_NGRAM] for term in terms]
        numbers = {word: at for at, word in enumerate(sorted({"", *(word for own in padded for word in own)}))}
        return cls(list(numbers), np.array([[numbers[word] for word in own] for own in padded]))

    def __len__(self) -> int:
        return len(self._keys)

    def terms(self, columns: Array | slice = ALL) -> list[str]:
        return [" ".join(self._words[number] for number in own if number) for own in self._ngrams[columns].tolist()]

    @classmethod
    def learn(
        cls,
        units: Sequence[Array],
        authors: Array,
        tokeniser: Tokeniser,
        context: Context,
        *,
        min_people: int,
        most: int | None = None,
    ) -> Self:
        """The `most` frequent of the n-grams that `min_people` authors use."""
        corpus = _Corpus(units, authors, tokeniser, min_people)
        parts = corpus.parts()
        with context.progress("Counting n-grams", 2 * len(parts)):
            counts = []
            for part in parts:
                counts.append(corpus.ngrams(*part)[1].astype(np.int32))
                context.advance()
            kept = _most_frequent(counts, most)
            # Found again, since to keep every n-gram from the first pass would take most of the memory.
            found = [np.zeros((0, LONGEST_NGRAM), np.int64)]
            for part, own in zip(parts, kept, strict=True):
                found.append(corpus.numbers(part[0], corpus.ngrams(*part)[0][own]))
                context.advance()
        return cls(corpus.words, np.vstack(found))

    def count(self, units: Iterable[Array], tokeniser: Tokeniser, context: Context) -> Any:
        """A sparse `[unit, term]`."""
        units, numbers = list(units), np.zeros(len(tokeniser.codes) + 1, np.int64)
        numbers[1:] = [self._numbers.get(word, 0) for word in tokeniser.codes]
        sizes = np.array([len(own) for own in units], int)
        chunks = np.split(np.arange(len(units)), np.flatnonzero(np.diff(np.cumsum(sizes) // WORDS_AT_ONCE)) + 1)
        matrices = []
        with context.progress("Finding n-grams", len(chunks)):
            for rows in chunks:
                text = numbers[np.concatenate([*(units[row] for row in rows), [0, 0]])]
                places, keys = _keys(text, np.flatnonzero(text), 0, self._base)
                columns = np.searchsorted(self._keys, keys)
                known = np.append(self._keys, -1)[columns] == keys
                cells = np.repeat(np.arange(len(rows)), sizes[rows])[places[known]], columns[known]
                matrices.append(sparse.csr_matrix((np.ones(known.sum(), np.int32), cells), (len(rows), len(self))))
                context.advance()
        return sparse.vstack(matrices, format="csr")


def _keys(text: Array, places: Array, lowest: int, base: int) -> tuple[Array, Array]:
    """The n-grams that start at those places, each as one number, with its place."""
    found, keys = [], []
    key = (text[places].astype(np.int64) - lowest) * base**2
    for ahead in range(1, LONGEST_NGRAM + 1):
        found.append(places)
        keys.append(key)
        if ahead < LONGEST_NGRAM:
            following = text[places + ahead].astype(np.int64)
            goes_on = following > 0
            places, key = places[goes_on], (key + following * base ** (LONGEST_NGRAM - 1 - ahead))[goes_on]
    return np.concatenate(found), np.concatenate(keys)


def _most_frequent(counts: list[Array], most: int | None) -> list[Array]:
    """A mask for each part."""
    kept = np.ones(sum(map(len, counts)), bool)
    if most is not None and len(kept) > most:
        # This very sort, on int64, breaks ties as scikit-learn's CountVectorizer does. Predictions depend on that.
        everything = np.concatenate(counts, dtype=np.int64)
        kept[np.negative(everything, out=everything).argsort()[most:]] = False
    return np.split(kept, np.cumsum([len(own) for own in counts])[:-1])


class _Corpus:
    """All words end to end, by author. It is counted in parts, by the n-grams' first words."""

    def __init__(self, units: Sequence[Array], authors: Array, tokeniser: Tokeniser, min_people: int) -> None:
        self._min_people, self.words = min_people, ["", *sorted(tokeniser.codes)]
        self._base = len(self.words)
        numbers = np.zeros(self._base, np.int32)
        numbers[[tokeniser.codes[word] for word in self.words[1:]]] = np.arange(1, self._base)
        people = np.unique(authors, return_inverse=True)[1]
        order = np.argsort(people, kind="stable")
        self._text = np.concatenate([*(numbers[units[row]] for row in order), np.zeros(2, np.int32)])
        self._ends, self._people = np.cumsum([len(units[row]) for row in order]), people[order]
        self._frequencies = np.zeros(self._base, int)
        for start in range(0, len(self._text), WORDS_AT_ONCE):
            self._frequencies += np.bincount(self._text[start : start + WORDS_AT_ONCE], minlength=self._base)
        self._frequencies[0] = 0

    def parts(self) -> list[tuple[int, int]]:
        """Ranges of words. Each is narrow enough for its n-grams' numbers to fit 63 bits."""
        by_size = np.flatnonzero(np.diff(np.cumsum(self._frequencies) // WORDS_AT_ONCE)) + 1
        edges = sorted({*range(1, self._base, min((2**63 - 1) // self._base**2, self._base)), *by_size.tolist(), 1})
        return list(zip(edges, [*edges[1:], self._base], strict=True))

    def ngrams(self, lowest: int, end: int) -> tuple[Array, Array]:
        """In order, with their counts."""
        places = np.flatnonzero((self._text >= lowest) & (self._text < end))
        places, keys = _keys(self._text, places, lowest, self._base)
        if self._min_people == 1 or not len(keys):
            distinct, counts = np.unique(keys, return_counts=True)
            return distinct, counts
        # Stable, so that each n-gram's uses stay in the order of their authors.
        order = np.argsort(keys, kind="stable")
        keys, people = keys[order], self._people[np.searchsorted(self._ends, places, side="right")][order]
        new = np.diff(keys, prepend=-1) != 0
        starts = np.flatnonzero(new)
        used = np.add.reduceat((new | (np.diff(people, prepend=-1) != 0)).astype(int), starts) >= self._min_people
        return keys[starts][used], np.diff(starts, append=len(keys))[used]

    def numbers(self, lowest: int, keys: Array) -> Array:
        first, rest = np.divmod(keys, self._base**2)
        return np.column_stack([first + lowest, *np.divmod(rest, self._base)])
