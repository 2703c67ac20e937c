"""A cache of the frozen layers' output for each text, so that fine-tuning runs those layers only once."""

import hashlib
import os
import weakref
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from harness import Context, Units

from ...protocols import Batch, SplitModel

# Texts are read and tokenised this many at a time, so that a large corpus is never all in memory.
TEXTS_AT_ONCE = 2048


class CachedText(NamedTuple):
    """Where one text's states are in the cache.

    Attributes:
        offset: The position of their first byte in the cache's file.
        length: The number of tokens.
        was_cut: Whether the text was cut short to fit the model's window.
    """

    offset: int
    length: int
    was_cut: bool


class TokenStates:
    """The cache. It is a temporary file that stays in memory until it exceeds `memory_bytes`, and then moves to disk.

    Attributes:
        split: The model, divided into its frozen layers and its trainable top blocks.
        width: The size of one token's state.
    """

    def __init__(self, split: SplitModel, width: int, memory_bytes: int, context: Context) -> None:
        self.split, self.width, self._context = split, width, context
        self._file = context.scratch_file(in_memory=memory_bytes)
        weakref.finalize(self, self._file.close)
        self._by_hash: dict[bytes, CachedText] = {}

    def examples(self, units: Units) -> "StoredExamples":
        """Return the units' states, and compute any that are not cached yet. A unit's messages are read as one text."""
        texts = ("\n".join(messages) for messages in units.texts())
        cached: list[CachedText] = []
        with self._context.progress("Running the frozen layers", len(units)):
            while chunk := list(islice(texts, TEXTS_AT_ONCE)):
                hashes = [hashlib.sha256(text.encode()).digest() for text in chunk]
                missing = {key: text for key, text in zip(hashes, chunk, strict=True) if key not in self._by_hash}
                self._context.advance(len(chunk) - len(missing))
                self._compute(list(missing), list(missing.values()))
                cached += [self._by_hash[key] for key in hashes]
        return StoredExamples(self, cached)

    def _compute(self, hashes: list[bytes], texts: list[str]) -> None:
        """Run the frozen layers on these texts, and append their states to the file."""
        for index, states, was_cut in self.split.states(texts):
            self._by_hash[hashes[index]] = CachedText(self._file.seek(0, os.SEEK_END), len(states), was_cut)
            self._file.write(states.tobytes())
            self._context.advance(tokens=len(states))

    def read(self, texts: list[CachedText]) -> Batch:
        """Read these texts' states into one padded batch on the device."""
        lengths = [text.length for text in texts]
        states = np.zeros((len(texts), max(lengths), self.width), np.float32)
        for text, row in zip(texts, states, strict=True):
            self._file.seek(text.offset)
            self._file.readinto(row[: text.length])  # type: ignore[attr-defined]
        device = self._context.device
        return Batch(torch.from_numpy(states).to(device), torch.tensor(lengths, device=device))


@dataclass(frozen=True)
class StoredExamples:
    """The cached texts of some units, in the units' order."""

    cache: TokenStates
    texts: list[CachedText]

    def __len__(self) -> int:
        return len(self.texts)

    def batch(self, rows: np.ndarray) -> Batch:
        """Return the states of the texts at these positions."""
        return self.cache.read([self.texts[row] for row in rows])

    def count_cut(self) -> int:
        """Count the texts that were cut short to fit the model's window."""
        return sum(text.was_cut for text in self.texts)

    def means(self) -> np.ndarray:
        """Return the mean of each text's token states, as `[text, width]`."""
        return np.array([self.cache.read([text]).states[0].mean(0).cpu().numpy() for text in self.texts])
