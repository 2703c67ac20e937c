"""Scores texts by users' lexica. A lexicon puts terms into categories, each with a weight."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path

import numpy as np

from harness import Context, UserError, words

from .lexicon_files import LAYOUTS, LONE_QUOTE, WeightedTerm, read_terms

# In DLATK's tables, the weight of this term is a constant that is added to its category's score.
INTERCEPT = "_intercept"
# This ends the key of a term that matches any ending. No word holds white space, so it differs from a real asterisk.
ANY_ENDING = "\t"
# Between two letters, these join them into one word.
JOINERS = ("-", "'", "\u2019")


class Lexicon:
    """Scores texts. A category's score is the sum, over its terms, of weight times relative frequency.

    A term is a word or a phrase. A `*` at the end of its last word matches any ending.

    Attributes:
        categories: Each category's position among the scores, by its name.
        reweighted_terms: The number of terms that are listed again in a category with another weight. The last counts.
    """

    def __init__(self, terms: Iterable[WeightedTerm], key_of: Callable[[str], str]) -> None:
        """Index the terms by their keys. Categories that differ only in case are one, spelt as it was first."""
        self.categories: dict[str, int] = {}
        self._weights: dict[str, dict[int, float]] = defaultdict(dict)
        spellings: dict[str, str] = {}
        reweighted = set()
        for term, category, weight in terms:
            name = spellings.setdefault(category.casefold(), category)
            position = self.categories.setdefault(name, len(self.categories))
            if key := key_of(term):
                if self._weights[key].get(position, weight) != weight:
                    reweighted.add(key)
                self._weights[key][position] = weight
        self.reweighted_terms = len(reweighted)
        self._intercepts = self._weights.pop(INTERCEPT, {})
        self._stem_lengths = sorted({len(key) - 1 for key in self._weights if key.endswith(ANY_ENDING)})
        # For each number of words in a term, these are the words with which such a term starts.
        self._first_words: dict[int, set[str]] = defaultdict(set)
        for key in self._weights:
            self._first_words[key.count(" ") + 1].add(key.partition(" ")[0])
        self._found: set[str] = set()
        self._cached_weights_of = cache(self._weights_of)

    @property
    def terms(self) -> int:
        """The number of different terms. Those that differ only in case are one."""
        return len(self._weights)

    @property
    def terms_found(self) -> int:
        """The number of terms that occur in the texts that have been scored so far."""
        return len(self._found)

    def _weights_of(self, ngram: str) -> dict[int, float]:
        """Return an n-gram's weight in each category that matches it. Only a category's most specific term counts."""
        # A wildcard's stem must reach into the n-gram's last word. Longer stems replace shorter ones.
        shortest = ngram.rfind(" ") + 2
        stems = [ngram[:end] + ANY_ENDING for end in self._stem_lengths if shortest <= end <= len(ngram)]
        weights: dict[int, float] = {}
        for key in filter(self._weights.__contains__, [*stems, ngram]):
            self._found.add(key)
            weights |= self._weights[key]
        return weights

    def scores(self, messages: Sequence[str]) -> np.ndarray:
        """Return each category's score for these messages together.

        The frequency of a term of n words is relative to the number of all runs of n words within the messages.
        """
        scores = np.zeros(len(self.categories))
        scores[list(self._intercepts)] = list(self._intercepts.values())
        tokenised = [words(message) for message in messages]
        for length, first_words in sorted(self._first_words.items()):
            counts = Counter(
                " ".join(message[start : start + length])
                for message in tokenised
                for start in range(len(message) - length + 1)
                if length == 1 or message[start] in first_words
            )
            total = sum(max(len(message) - length + 1, 0) for message in tokenised)
            for ngram, count in counts.items():
                for category, weight in self._cached_weights_of(ngram).items():
                    scores[category] += weight * count / total
        return scores


def _key_of(term: str) -> str:
    """Split a term into words just as texts are split, so that the two can match, and mark it if it is a wildcard.

    An asterisk is a wildcard where it ends a word. In "f *", ":-*", "f**" and "*hug*" it is a real asterisk.
    """
    stem = term.removesuffix("*")
    last_word = stem.rpartition(" ")[2]
    is_word = last_word[-1:].isdigit() or any(map(str.isalpha, last_word))
    if stem == term or not is_word or "*" in (last_word[0], last_word[-1]):
        return " ".join(words(term))
    if stem.endswith(JOINERS):
        # The hyphen of "even-*" is part of the word only while a letter follows it.
        return " ".join(words(f"{stem}x")).removesuffix("x").rstrip() + ANY_ENDING
    return " ".join(words(stem)) + ANY_ENDING


def _key_in_release_0_2(term: str) -> str:
    """Return the key with which that release's saved models were trained. Any last asterisk was a wildcard."""
    stem = term.removesuffix("*") or term
    return " ".join(words(stem)) + ("" if stem == term else ANY_ENDING)


def read_lexica(paths: Sequence[Path], context: Context, *, as_release_0_2: bool = False) -> list[Lexicon]:
    """Read lexica, and raise `UserError` if one is malformed or has no terms.

    A warning goes into the record, so it calls a lexicon by its number and not by its path. `as_release_0_2` is for
    the models that release saved, whose slopes fit the terms as it read them.
    """
    lexica = []
    for number, path in enumerate(paths, 1):
        warn = partial(_warn, context, number)
        with _without_corpus_flags(path, warn):
            terms = read_terms(path, warn, as_release_0_2=as_release_0_2)
        lexicon = Lexicon(terms, _key_in_release_0_2 if as_release_0_2 else _key_of)
        if not lexicon.terms:
            raise UserError(f"{path} holds no terms. {LAYOUTS}")
        if lexicon.reweighted_terms:
            warn(
                f"gives {lexicon.reweighted_terms:,} of its terms more than one weight in a category, if case is "
                "ignored. The last weight counts."
            )
        lexica.append(lexicon)
    return lexica


def _warn(context: Context, number: int, predicate: str) -> None:
    context.warn(f"Lexicon {number} {predicate}")


@contextmanager
def _without_corpus_flags(path: Path, warn: Callable[[str], None]) -> Iterator[None]:
    """Reword the errors and warnings of the harness's readers, since the flags that they advise reach no lexicon."""
    held_back = []

    def hold_back(record: logging.LogRecord) -> bool:
        is_about_file = record.levelno >= logging.WARNING and record.getMessage().startswith(str(path))
        if is_about_file:
            held_back.append(record.getMessage().removeprefix(str(path)).lstrip(", "))
        return not is_about_file

    log = logging.getLogger("harness")
    log.addFilter(hold_back)
    try:
        yield
    except UserError as error:
        raise UserError(_reworded(str(error))) from None
    finally:
        log.removeFilter(hold_back)
    for warning in held_back:
        warn(_reworded(warning))


def _reworded(message: str) -> str:
    """Replace a message's sentences that name a flag, and all after them, with advice that suits a lexicon."""
    flag = re.search(r"\s--[a-z]", message)
    if not flag:
        return message
    cause = re.sub(r"(?s)(.*(?:\.(?=\s)|(?=\n))).*", r"\1", message[: flag.start() + 1]).strip()
    if "--encoding" in message:
        return f"{cause} Save it as UTF-8, so that its terms are read as they were written."
    return f"{cause} {LONE_QUOTE}" if "--quoting" in message else f"{cause}\n{LAYOUTS}"
