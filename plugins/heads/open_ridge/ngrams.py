"""Runs of one to three words."""

from collections.abc import Iterator, Sequence

from harness import words

LONGEST_NGRAM = 3


def ngrams(messages: Sequence[str], length: int) -> Iterator[str]:
    """None spans two messages."""
    for message in messages:
        tokens = words(message)
        yield from map(" ".join, zip(*(tokens[start:] for start in range(length)), strict=False))


def all_ngrams(messages: Sequence[str]) -> Iterator[str]:
    for length in range(1, LONGEST_NGRAM + 1):
        yield from ngrams(messages, length)
