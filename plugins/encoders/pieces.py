"""Cuts a message that is past a sentence model's window into pieces of text that each fit it."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from harness import UserError

# Characters to look on for a space. A script without any is cut where it must be.
REACH = 40


class Piece(NamedTuple):
    text: str
    tokens: int
    """With the prompt's, and without special ones."""
    unknown: int


class Cutter:
    def __init__(self, measure: Callable[[list[str]], list[Piece]], room: float) -> None:
        self._measure, self._room = measure, room
        self._prompt = measure([""])[0].tokens
        if 2 * self._prompt > room:
            raise UserError(f"The prefix has {self._prompt} tokens: over half of the model's window.")

    def cut(self, texts: Sequence[str]) -> list[list[Piece]]:
        # "replace" is for lone surrogates, which tokenizers refuse.
        measured = self._measure([text.encode(errors="replace").decode() for text in texts]) if texts else []
        return [list(self._fitting(piece)) for piece in measured]

    def tally(self, units: Sequence[Sequence[str]]) -> dict[str, list[int]]:
        cut = iter(self.cut([text for unit in units for text in unit if text.strip()]))
        written = [[next(cut) for text in unit if text.strip()] for unit in units]
        return {
            "tokens": [sum(piece.tokens for pieces in unit for piece in pieces) for unit in written],
            "unknown_tokens": [sum(piece.unknown for pieces in unit for piece in pieces) for unit in written],
            "cut_messages": [sum(len(pieces) > 1 for pieces in unit) for unit in written],
        }

    def _fitting(self, piece: Piece) -> Iterator[Piece]:
        """Pieces are about equal, so that none is a scrap. Each is measured anew, as the model will read it."""
        if piece.tokens <= self._room or len(piece.text) < 2:
            yield piece
            return
        count = min(math.ceil((piece.tokens - self._prompt) / (self._room - self._prompt)), len(piece.text))
        edges = sorted(
            {0, len(piece.text), *(_edge(piece.text, len(piece.text) * at // count) for at in range(1, count))}
        )
        texts = [text for start, stop in pairwise(edges) if (text := piece.text[start:stop].strip())]
        for part in self._measure(texts):
            yield from self._fitting(part)


def _edge(text: str, near: int) -> int:
    start = max(near - REACH, 1)
    spaces = [start + space.start() for space in re.finditer(r"\s", text[start : near + REACH])]
    return min(spaces, key=lambda at: abs(at - near), default=near)
