"""Cuts a message that is too long for a model into pieces of text that each fit its window."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from harness import UserError

from .prefixes import Tokenise, prefixed_ids, well_formed

# A cut is moved by up to this many characters to fall on a space. In a script without spaces, it stays where it is.
SPACE_SEARCH_CHARACTERS = 40


class Piece(NamedTuple):
    """A text and its size.

    Attributes:
        text: A message or a part of one, without the model's prompt.
        tokens: The number of its tokens, with those of the prompt and without special ones. It is 0 if the
            tokenizer drops all of the text itself.
        unknown: How many of those tokens the tokenizer does not know.
    """

    text: str
    tokens: int
    unknown: int


class Cutter:
    """Cuts texts into pieces that have at most `room` tokens, with those of the `prompt` that goes before each."""

    def __init__(self, tokenise: Tokenise, unknown_id: int | None, prompt: str, room: float) -> None:
        self._tokenise, self._unknown_id, self._prompt, self._room = tokenise, unknown_id, prompt, room
        self._prompt_tokens = len(tokenise([prompt])[0])
        if 2 * self._prompt_tokens > room:
            raise UserError(f"The prefix has {self._prompt_tokens} tokens: over half of the model's window.")

    def cut(self, texts: Sequence[str]) -> list[list[Piece]]:
        """Return the pieces of each text. A text that fits is a single piece."""
        return [list(self._cut_to_fit(piece)) for piece in self._measure([well_formed(text) for text in texts])]

    def without_dropped(self, units: Sequence[Sequence[str]]) -> list[list[str]]:
        """Return each unit's messages, less those of which the tokenizer leaves nothing."""
        distinct = list({text for unit in units for text in unit})
        kept = {piece.text for piece in self._measure(distinct) if piece.tokens}
        return [[text for text in unit if text in kept] for unit in units]

    def tally(self, units: Sequence[Sequence[str]]) -> dict[str, list[int]]:
        """Count the tokens, unknown tokens and cut messages in each unit's list of messages."""
        # All the messages are tokenised in one call, which is faster, and are then handed back to their units.
        cut_messages = iter(self.cut([text for unit in units for text in unit if text.strip()]))
        by_unit = [[next(cut_messages) for text in unit if text.strip()] for unit in units]
        return {
            "tokens": [sum(piece.tokens for pieces in unit for piece in pieces) for unit in by_unit],
            "unknown_tokens": [sum(piece.unknown for pieces in unit for piece in pieces) for unit in by_unit],
            "cut_messages": [sum(len(pieces) > 1 for pieces in unit) for unit in by_unit],
        }

    def _measure(self, texts: list[str]) -> list[Piece]:
        """Count each text's tokens."""
        id_lists = prefixed_ids(self._tokenise, self._prompt, texts)
        return [
            Piece(text, len(ids), sum(token == self._unknown_id for token in ids))
            for text, ids in zip(texts, id_lists, strict=True)
        ]

    def _cut_to_fit(self, piece: Piece) -> Iterator[Piece]:
        """Yield the piece if it fits, and otherwise parts of about equal length, so that no part is tiny.

        Each part is tokenised anew, as the model will read it, and is cut again if it is still too long.
        """
        text, size = piece.text, len(piece.text)
        if piece.tokens <= self._room or size < 2:
            yield piece
            return
        # Every part repeats the prompt, which leaves it less room for text.
        count = min(math.ceil((piece.tokens - self._prompt_tokens) / (self._room - self._prompt_tokens)), size)
        edges = sorted({0, size, *(_nearest_space(text, size * number // count) for number in range(1, count))})
        parts = [part for start, stop in pairwise(edges) if (part := text[start:stop].strip())]
        for measured in self._measure(parts):
            if measured.tokens:
                yield from self._cut_to_fit(measured)


def _nearest_space(text: str, position: int) -> int:
    """Return the index of the whitespace that is nearest to `position`, or `position` itself if none is near."""
    start = max(position - SPACE_SEARCH_CHARACTERS, 1)
    spaces = [start + match.start() for match in re.finditer(r"\s", text[start : position + SPACE_SEARCH_CHARACTERS])]
    return min(spaces, key=lambda index: abs(index - position), default=position)
