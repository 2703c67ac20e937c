"""A cache of the frozen layers' output for each window of text, so that fine-tuning runs those layers only once."""

import hashlib
import json
import os
import weakref
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from harness import Context, Units

from ...classifier_input import Batch, Examples
from ...protocols import SplitModel

# At most this many units, and about this many characters, are read and tokenised at a time, so that a large corpus is
# never all in memory.
UNITS_AT_ONCE = 2048
CHARACTERS_AT_ONCE = 8_000_000


class CachedWindow(NamedTuple):
    """Where one window's states are in the cache.

    Attributes:
        offset: The position of their first byte in the cache's file.
        length: The number of tokens.
        was_cut: Whether the unit's text goes on past this window, and is not read.
    """

    offset: int
    length: int
    was_cut: bool


class TokenStates:
    """The cache. It is a temporary file that stays in memory until it exceeds `memory_bytes`, and then moves to disk.

    Attributes:
        split: The model, divided into its frozen layers and its trainable top blocks.
        width: The size of one token's state.
        every_window: Whether all of a unit's text is read. If not, it is cut at the end of its first window.
    """

    def __init__(
        self, split: SplitModel, width: int, memory_bytes: int, context: Context, *, every_window: bool
    ) -> None:
        self.split, self.width, self.every_window, self._context = split, width, every_window, context
        self._file = context.scratch_file(in_memory=memory_bytes)
        weakref.finalize(self, self._file.close)
        self._by_hash: dict[bytes, list[CachedWindow]] = {}

    def examples(self, units: Units) -> Examples:
        """Return the units' states, and compute any that are not cached yet."""
        by_unit: list[list[CachedWindow]] = []
        with self._context.progress("Running the frozen layers", len(units)):
            for chunk in _chunks(units):
                hashes = [hashlib.sha256(json.dumps(messages).encode()).digest() for messages in chunk]
                missing = {key: unit for key, unit in zip(hashes, chunk, strict=True) if key not in self._by_hash}
                self._context.advance(len(chunk) - len(missing))
                self._compute(list(missing), list(missing.values()))
                by_unit += [self._by_hash[key] for key in hashes]
        windows = [window for unit in by_unit for window in unit]
        return Examples(
            owners=np.repeat(np.arange(len(by_unit)), [len(unit) for unit in by_unit]),
            lengths=np.array([window.length for window in windows], int),
            read=partial(self._read, windows),
            cut_count=sum(window.was_cut for window in windows),
        )

    def means(self, units: Units) -> np.ndarray:
        """Return the mean of each unit's token states, as `[unit, width]`."""
        examples = self.examples(units)
        totals = np.zeros((len(examples), self.width), np.float32)
        for window, owner in enumerate(examples.owners):
            totals[owner] += examples.read(np.array([window])).states[0].mean(0).cpu().numpy()
        return totals / np.bincount(examples.owners)[:, None].astype(np.float32)

    def _compute(self, hashes: list[bytes], units: list[list[str]]) -> None:
        """Run the frozen layers on these units, and append their states to the file."""
        computed: dict[bytes, list[CachedWindow]] = defaultdict(list)
        for index, states, was_cut in self.split.states(units, every_window=self.every_window):
            windows = computed[hashes[index]]
            windows.append(CachedWindow(self._file.seek(0, os.SEEK_END), len(states), was_cut))
            self._file.write(states.tobytes())
            # The bar counts units, and moves at the first window of each.
            self._context.advance(int(len(windows) == 1), tokens=len(states))
        self._by_hash.update(computed)

    def _read(self, windows: list[CachedWindow], numbers: np.ndarray) -> Batch:
        """Read the states of the windows with these numbers into one padded batch on the device."""
        chosen = [windows[number] for number in numbers]
        lengths = [window.length for window in chosen]
        states = np.zeros((len(chosen), max(lengths), self.width), np.float32)
        for window, row in zip(chosen, states, strict=True):
            self._file.seek(window.offset)
            self._file.readinto(row[: window.length])  # type: ignore[attr-defined]
        device = self._context.device
        return Batch(torch.from_numpy(states).to(device), torch.tensor(lengths, device=device))


def _chunks(units: Units) -> Iterator[list[list[str]]]:
    """Yield the messages of a few consecutive units at a time."""
    chunk: list[list[str]] = []
    characters = 0
    for messages in units.texts():
        chunk.append(messages)
        characters += sum(map(len, messages))
        if len(chunk) == UNITS_AT_ONCE or characters >= CHARACTERS_AT_ONCE:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
