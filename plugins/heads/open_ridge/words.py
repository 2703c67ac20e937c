"""Words and n-grams. Punctuation, emoticons and emoji count as words, since they say much about a writer."""

import re
from collections.abc import Iterator, Sequence

LONGEST_NGRAM = 3
_TOKEN = re.compile(r"<3|[:;=][-']?[()\[\]dp/](?!\w)|\w+(?:['-]\w+)*|\.{2,}|[^\w\s]")


def words(text: str) -> list[str]:
    return _TOKEN.findall(text.casefold().replace("\u2019", "'"))


def ngrams(messages: Sequence[str], length: int) -> Iterator[str]:
    """None spans two messages."""
    for message in messages:
        tokens = words(message)
        yield from map(" ".join, zip(*(tokens[start:] for start in range(length)), strict=False))


def all_ngrams(messages: Sequence[str]) -> Iterator[str]:
    for length in range(1, LONGEST_NGRAM + 1):
        yield from ngrams(messages, length)
