"""The contract of an encoder."""

from __future__ import annotations

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .component import Component, OptionsT

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Encoder(Component[OptionsT], ABC):
    @abstractmethod
    def encode(self, units: Sequence[Sequence[str]]) -> NDArray[Any]:
        """Each unit's messages -> `[unit, layer, width]`, where layer 0 is the input embedding."""

    def fingerprint(self) -> Mapping[str, Any]:
        """All that decides the numbers, as JSON. Stored features are reused while it stays the same."""
        source = Path(inspect.getfile(type(self))).read_bytes()
        return {"options": self.options.model_dump(mode="json"), "source": hashlib.sha256(source).hexdigest()}

    def shape(self) -> tuple[int, int]:
        """`(layers, width)`, layer 0 included. Override it if you can tell without loading the model."""
        from .arrays import checked_numbers

        probe = checked_numbers(self.encode([["shape"]]), (1, "layers", "width"), f"{type(self).__name__}.encode()")
        _, layers, width = probe.shape
        return layers, width

    def describe(self) -> Mapping[str, Any]:
        """Facts for the record. Leaderboards show `revision` and `parameters`."""
        return {}

    def count_tokens(self, messages: Sequence[str]) -> int:
        return sum(len(message.split()) for message in messages)
