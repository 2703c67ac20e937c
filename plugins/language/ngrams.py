"""Counts n-grams, which are runs of one to three words within a message.

All the work is done on integers, so a corpus takes four bytes for each word, and no n-gram is kept as a string.

- A word's *code* is given by a `Tokeniser`, in the order in which it meets the words.
- A word's *rank* is its place in alphabetical order, counted from 1. Among both codes and ranks, 0 means no word.
- An n-gram is the ranks of its words, padded with 0 to a length of three.
- An n-gram's *key* is the number whose three digits are those ranks, in a *base* of the number of words plus 1.
  Keys therefore sort as the n-grams do alphabetically.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Self

import numpy as np
from scipy import sparse

from harness import Context, words

LONGEST_NGRAM = 3
# A corpus is worked on in parts of about this many words, to limit the memory that is used.
WORDS_AT_ONCE = 2_000_000


class Tokeniser:
    """Turns messages into arrays of word codes. `codes` holds the code of every word that it has met."""

    def __init__(self, split: Callable[[str], Iterable[str]] = words) -> None:
        """Take the function that splits a message into what is to count as its words."""
        self._split = split
        self.codes: dict[str, int] = defaultdict(count(1).__next__)

    def __call__(self, messages: Sequence[str]) -> np.ndarray:
        """Return the codes of these messages' words in one array, with a 0 after each message."""
        codes = array("i")
        for message in messages:
            codes.extend(map(self.codes.__getitem__, self._split(message)))
            codes.append(0)
        return np.frombuffer(codes, np.int32)


class Vocabulary:
    """The n-grams to count, or terms, in alphabetical order. `lengths` holds the number of words in each."""

    def __init__(self, sorted_words: Sequence[str], ngrams: np.ndarray) -> None:
        """Take the words by rank, with "" first, and the sorted n-grams as ranks `[term, 3]`."""
        # Words that occur in no n-gram are dropped, and the others are ranked again.
        used = np.union1d(ngrams, [0])
        self._words, self._ngrams = [sorted_words[rank] for rank in used], np.searchsorted(used, ngrams)
        self._ranks, self._base = {word: rank for rank, word in enumerate(self._words)}, len(used)
        self._keys = self._ngrams @ np.array([self._base**2, self._base, 1], np.int64)
        self.lengths = np.count_nonzero(ngrams, axis=1)

    @classmethod
    def of(cls, terms: Sequence[str]) -> Self:
        """Rebuild a vocabulary from what its `terms` method returned."""
        padded = [[*term.split(" "), "", ""][:LONGEST_NGRAM] for term in terms]
        ranks = {word: rank for rank, word in enumerate(sorted({""}.union(*padded)))}
        ngrams = np.array([ranks[word] for term in padded for word in term], int)
        return cls(list(ranks), ngrams.reshape(-1, LONGEST_NGRAM))

    def __len__(self) -> int:
        return len(self._keys)

    def terms(self, columns: np.ndarray | slice = slice(None)) -> list[str]:
        """Spell out all the terms, or those at `columns`, with a space between their words."""
        return [" ".join(self._words[rank] for rank in ngram if rank) for ngram in self._ngrams[columns].tolist()]

    @classmethod
    def learn(
        cls,
        units: Sequence[np.ndarray],
        authors: np.ndarray,
        tokeniser: Tokeniser,
        context: Context,
        *,
        min_people: int,
        max_terms: int | None = None,
        longest: int = LONGEST_NGRAM,
    ) -> Self:
        """Find the n-grams that at least `min_people` authors use, and keep the `max_terms` most frequent.

        `units` holds the codes that `tokeniser` gave for each unit's messages, and `authors` says who wrote each unit.
        An n-gram has at most `longest` words.
        """
        corpus = _RankedCorpus(units, authors, tokeniser, min_people, longest)
        parts = corpus.parts()
        with context.progress("Counting n-grams", 2 * len(parts)):
            counts = []
            for first, end in parts:
                counts.append(corpus.keys_and_counts(first, end)[1].astype(np.int32))
                context.advance()
            # The keys are found a second time, since keeping them all from the first would take most of the memory.
            ngrams = [np.zeros((0, LONGEST_NGRAM), np.int64)]
            masks = most_frequent(counts, max_terms)
            for (first, end), kept in zip(parts, masks, strict=True):
                ngrams.append(corpus.ngrams_of(corpus.keys_and_counts(first, end)[0][kept], first))
                context.advance()
        return cls(corpus.words, np.vstack(ngrams))

    def count(self, units: Sequence[np.ndarray], tokeniser: Tokeniser, context: Context) -> sparse.csr_matrix:
        """Count the terms as `[unit, term]`. `units` holds the codes that `tokeniser` gave for each unit."""
        # An unknown word gets the rank 0, so no n-gram reaches across it.
        rank_of_code = np.array([0, *(self._ranks.get(word, 0) for word in tokeniser.codes)], np.int64)
        sizes = np.array([len(codes) for codes in units], int)
        chunks = np.split(np.arange(len(units)), _part_starts(sizes))
        matrices = []
        with context.progress("Finding n-grams", len(chunks)):
            for rows in chunks:
                text = rank_of_code[np.concatenate([*(units[row] for row in rows), [0, 0]])]
                starts, keys = _ngram_keys(text, np.flatnonzero(text), 0, self._base, self.lengths.max(initial=1))
                columns = np.searchsorted(self._keys, keys)
                # The -1 stands beyond the last term, where no key may match.
                known = np.append(self._keys, -1)[columns] == keys
                cells = np.repeat(np.arange(len(rows)), sizes[rows])[starts[known]], columns[known]
                # The matrix adds up the ones that fall in the same cell.
                matrices.append(sparse.csr_matrix((np.ones(known.sum(), np.int32), cells), (len(rows), len(self))))
                context.advance()
        return sparse.vstack(matrices, format="csr")


def _part_starts(sizes: np.ndarray) -> np.ndarray:
    """Return the indices at which to cut a row of word counts, for parts of about `WORDS_AT_ONCE` words."""
    return np.flatnonzero(np.diff(np.cumsum(sizes) // WORDS_AT_ONCE)) + 1


def _ngram_keys(
    text: np.ndarray, starts: np.ndarray, first_rank: int, base: int, longest: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the position and the key of every n-gram that begins at one of `starts` in `text`, an array of ranks.

    `first_rank` is subtracted from each key's first digit, which keeps the keys small. An n-gram has at most `longest`
    words.
    """
    all_starts, all_keys = [starts], [(text[starts].astype(np.int64) - first_rank) * base**2]
    # Each round adds one word to those n-grams of the previous round that are not at the end of their message.
    for offset in range(1, longest):
        next_words = text[all_starts[-1] + offset].astype(np.int64)
        longer_keys = all_keys[-1] + next_words * base ** (LONGEST_NGRAM - 1 - offset)
        all_starts.append(all_starts[-1][next_words > 0])
        all_keys.append(longer_keys[next_words > 0])
    return np.concatenate(all_starts), np.concatenate(all_keys)


def most_frequent(counts: list[np.ndarray], max_terms: int | None) -> list[np.ndarray]:
    """Return a mask for each array of counts, which marks those that are among the `max_terms` largest of all.

    The counts are in their terms' alphabetical order, and the first of equally frequent terms are kept. scikit-learn's
    CountVectorizer breaks such ties with an unstable sort, whose result differs from one processor to another.
    """
    kept = np.ones(sum(map(len, counts)), bool)
    if max_terms is not None and len(kept) > max_terms:
        all_counts = np.concatenate(counts, dtype=np.int64)
        order = np.negative(all_counts, out=all_counts).argsort(kind="stable")
        kept[order[max_terms:]] = False
    return np.split(kept, np.cumsum([len(part) for part in counts])[:-1])


class _RankedCorpus:
    """All units' words as one array of ranks, in which each author's units lie together.

    Its n-grams are counted in parts. A part is a range of ranks, and holds the n-grams that begin with those words.
    """

    def __init__(
        self, units: Sequence[np.ndarray], authors: np.ndarray, tokeniser: Tokeniser, min_people: int, longest: int
    ) -> None:
        self._min_people, self._longest, self.words = min_people, longest, ["", *sorted(tokeniser.codes)]
        self._base = len(self.words)
        rank_of_code = np.zeros(self._base, np.int32)
        rank_of_code[[tokeniser.codes[word] for word in self.words[1:]]] = np.arange(1, self._base)
        people = np.unique(authors, return_inverse=True)[1]
        by_author = np.argsort(people, kind="stable")
        self._text = np.concatenate([*(rank_of_code[units[row]] for row in by_author), np.zeros(2, np.int32)])
        self._unit_ends, self._unit_authors = np.cumsum([len(units[row]) for row in by_author]), people[by_author]

    def parts(self) -> list[tuple[int, int]]:
        """Cut the ranks into ranges `(first, end)`, whose n-grams fit in memory and whose keys fit in 63 bits."""
        frequencies = np.zeros(self._base, int)
        for start in range(0, len(self._text), WORDS_AT_ONCE):
            frequencies += np.bincount(self._text[start : start + WORDS_AT_ONCE], minlength=self._base)
        frequencies[0] = 0
        widest = min((2**63 - 1) // self._base**2, self._base)
        firsts = sorted({1, *range(1, self._base, widest), *_part_starts(frequencies).tolist()})
        return list(zip(firsts, [*firsts[1:], self._base], strict=True))

    def keys_and_counts(self, first: int, end: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the sorted keys of a part's n-grams that enough people use, and how often each occurs."""
        starts = np.flatnonzero((self._text >= first) & (self._text < end))
        starts, keys = _ngram_keys(self._text, starts, first, self._base, self._longest)
        if self._min_people == 1 or not len(keys):
            return np.unique(keys, return_counts=True)
        # The sort is stable, so an n-gram's uses stay grouped by author, and each change of author is a new person.
        order = np.argsort(keys, kind="stable")
        keys, authors = keys[order], self._unit_authors[np.searchsorted(self._unit_ends, starts, side="right")][order]
        new_key = np.diff(keys, prepend=-1) != 0
        new_person = new_key | (np.diff(authors, prepend=-1) != 0)
        first_uses = np.flatnonzero(new_key)
        enough_people = np.add.reduceat(new_person.astype(int), first_uses) >= self._min_people
        return keys[first_uses][enough_people], np.diff(first_uses, append=len(keys))[enough_people]

    def ngrams_of(self, keys: np.ndarray, first: int) -> np.ndarray:
        """Turn keys of the part that begins at the rank `first` back into ranks, `[n-gram, 3]`."""
        first_digits, other_digits = np.divmod(keys, self._base**2)
        return np.column_stack([first_digits + first, *np.divmod(other_digits, self._base)])
