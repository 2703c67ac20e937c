"""The frozen layers' output for each text: computed once, and kept in memory until it outgrows it."""

import hashlib
import os
import weakref
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from harness import Context, Units

from ...protocols import Batch, SplitModel

TEXTS_AT_ONCE = 2048


class Place(NamedTuple):
    offset: int
    length: int
    was_cut: bool


class TokenStates:
    def __init__(self, split: SplitModel, width: int, memory_bytes: int, context: Context) -> None:
        self._split, self._width, self._context = split, width, context
        self._file = context.scratch_file(in_memory=memory_bytes)
        weakref.finalize(self, self._file.close)
        self._places: dict[bytes, Place] = {}

    def of(self, units: Units) -> "StoredExamples":
        """A unit with several messages is read as one text."""
        keys, texts = [], ("\n".join(messages) for messages in units.texts())
        with self._context.progress("Running the frozen layers", len(units)):
            while chunk := list(islice(texts, TEXTS_AT_ONCE)):
                own = [hashlib.sha256(text.encode()).digest() for text in chunk]
                missing = {key: text for key, text in zip(own, chunk, strict=True) if key not in self._places}
                self._context.advance(len(chunk) - len(missing))
                if missing:
                    self._compute(list(missing), list(missing.values()))
                keys += own
        return StoredExamples(self, [self._places[key] for key in keys])

    def _compute(self, keys: list[bytes], texts: list[str]) -> None:
        for index, states, was_cut in self._split.states(texts):
            self._places[keys[index]] = Place(self._file.seek(0, os.SEEK_END), len(states), was_cut)
            self._file.write(states.tobytes())
            self._context.advance(tokens=len(states))

    def read(self, places: list[Place]) -> Batch:
        lengths = [place.length for place in places]
        states = np.zeros((len(places), max(lengths), self._width), np.float32)
        for place, row in zip(places, states, strict=True):
            self._file.seek(place.offset)
            self._file.readinto(row[: place.length])  # type: ignore[attr-defined]
        device = self._context.device
        return Batch(torch.from_numpy(states).to(device), torch.tensor(lengths, device=device))


@dataclass(frozen=True)
class StoredExamples:
    states: TokenStates
    places: list[Place]

    def __len__(self) -> int:
        return len(self.places)

    def batch(self, rows: NDArray[Any]) -> Batch:
        return self.states.read([self.places[row] for row in rows])

    @property
    def cut(self) -> int:
        return sum(place.was_cut for place in self.places)

    def means(self) -> NDArray[Any]:
        """`[text, width]`, over each text's tokens."""
        return np.array([self.states.read([place]).states[0].mean(0).cpu().numpy() for place in self.places])
