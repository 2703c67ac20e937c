"""Tokenises messages after a prefix, without letting the prefix stand in for a message that has no tokens."""

from collections.abc import Callable, Sequence

Tokenise = Callable[[list[str]], list[list[int]]]
"""A function that returns the token ids of each of a list of texts, without special tokens."""


def prefixed_ids(tokenise: Tokenise, prefix: str, messages: Sequence[str]) -> list[list[int]]:
    """Return each message's ids with the prefix's, or no ids if it is blank or the tokenizer drops all of it."""
    texts = [well_formed(message) for message in messages]
    ids = tokenise([prefix + text if text.strip() else "" for text in texts])
    if prefix:
        # Only a message that adds next to nothing to the prefix can have been dropped, so only those are tried alone.
        most_tokens = len(tokenise([prefix])[0]) + 1
        doubtful = [index for index, text_ids in enumerate(ids) if len(text_ids) <= most_tokens]
        for index, alone in zip(doubtful, tokenise([texts[index] for index in doubtful]), strict=True):
            if not alone:
                ids[index] = []
    return ids


def well_formed(text: str) -> str:
    """Replace lone surrogates, such as half of an emoji, which tokenizers refuse."""
    return text.encode(errors="replace").decode()
