"""Cuts the work of encoding into shards, so that an interrupted run loses little."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..api.units import Texts

SHARD_SECONDS = 40
FIRST_SHARD_BYTES = 16_000
MAX_SHARD_TEXT_BYTES = 4_000_000
MAX_SHARD_FEATURE_BYTES = 64_000_000

Shard = list[int]
"""Rows of the spool."""


class KeyedTexts(Texts, Protocol):
    keys: list[bytes]
    """For each row, a hash of its messages."""
    sizes: NDArray[Any]


class ShardPlan:
    """Hands out shards that each take about `SHARD_SECONDS` at the pace measured so far."""

    def __init__(self, rows: list[int], texts: KeyedTexts, unit_bytes: int) -> None:
        self._rows, self._texts = rows, texts
        self._most_units = max(1, MAX_SHARD_FEATURE_BYTES // unit_bytes)
        self._stopped = False
        self._budget: float = FIRST_SHARD_BYTES
        self._largest: float = MAX_SHARD_TEXT_BYTES

    def expect(self, pace: float) -> None:
        self._budget = min(max(pace * SHARD_SECONDS, self._budget), self._largest)

    def make_at_least(self, shards: int) -> None:
        self._largest = min(self._largest, self._texts.sizes[self._rows].sum() / shards)
        self._budget = min(self._budget, self._largest)

    def stop(self) -> None:
        """Hand out no more."""
        self._stopped = True

    def __iter__(self) -> Iterator[Shard]:
        shard: Shard = []
        size = 0
        for row in self._rows:
            if shard and (size + self._texts.sizes[row] > self._budget or len(shard) == self._most_units):
                if self._stopped:
                    return
                yield shard
                shard, size = [], 0
            shard.append(row)
            size += self._texts.sizes[row]
        if not self._stopped:
            yield shard

    def texts(self, shard: Shard) -> list[list[str]]:
        return [self._texts[row] for row in shard]

    def took(self, shard: Shard, seconds: float) -> None:
        pace = self._texts.sizes[shard].sum() / max(seconds, 1e-3)
        self._budget = min(max(pace * SHARD_SECONDS, 1), self._largest)


class JoinedTexts:
    """Some rows of each of several corpora, as one."""

    def __init__(self, parts: Sequence[tuple[KeyedTexts, NDArray[Any]]]) -> None:
        self._places = [(texts, row) for texts, rows in parts for row in rows.tolist()]
        self.keys = [texts.keys[row] for texts, row in self._places]
        self.sizes = np.concatenate([texts.sizes[rows] for texts, rows in parts])
        self.words = np.concatenate([texts.words[rows] for texts, rows in parts])

    def __getitem__(self, row: int) -> list[str]:
        texts, own = self._places[row]
        return texts[own]
