"""The contracts of encoders."""

from __future__ import annotations

import hashlib
import inspect
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..code_hashes.inline_code import is_inline
from ..code_hashes.source_files import source_hashes
from .component import Component, OptionsT
from .options import deciding_values

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Encoder(Component[OptionsT], ABC):
    @abstractmethod
    def encode(self, units: Sequence[Sequence[str]]) -> NDArray[Any]:
        """Each unit's messages -> `[unit, layer, width]`, where layer 0 is the input embedding."""

    def fingerprint(self) -> Mapping[str, Any]:
        """All that decides the numbers, as JSON. Stored features are reused while it stays the same."""
        if is_inline(type(self)):
            return {"options": deciding_values(self.options), "code": source_hashes(type(self))}
        file = Path(inspect.getfile(type(self)))
        source, code = hashlib.sha256(file.read_bytes()).hexdigest(), source_hashes(type(self))
        fingerprint = {"options": deciding_values(self.options), "source": source}
        # A plugin of one file keeps the key that it has always had.
        return fingerprint if list(code.values()) in ([], [source]) else fingerprint | {"code": code}

    def shape(self) -> tuple[int, int]:
        """`(layers, width)`, layer 0 included. Unless you override it, a run learns it from its first unit."""
        from .arrays import checked_numbers

        probe = checked_numbers(self.encode([["shape"]]), (1, "layers", "width"), f"{type(self).__name__}.encode()")
        _, layers, width = probe.shape
        return layers, width

    def describe(self) -> Mapping[str, Any]:
        """Facts for the record. Leaderboards show `revision` and `parameters`."""
        return {}

    def count_tokens(self, messages: Sequence[str]) -> int:
        return sum(len(message.split()) for message in messages)

    def tally(self, units: Sequence[Sequence[str]]) -> Mapping[str, Sequence[int]]:
        """Counts for each unit, by name. The record has their sums, and the share of `unknown_tokens` in `tokens`."""
        return {}

    def expected_pace(self) -> float | None:
        """Roughly the characters that it encodes in a second, if that is many. It sizes the first shard."""
        return None

    def own_code(self) -> Mapping[str, str]:
        """For a `fingerprint` of your own: hashes of this class's source files and of the helpers that they import."""
        return source_hashes(type(self))


class MessageEncoder(Encoder[OptionsT], ABC):
    """An encoder of one method. A person is the mean of their messages' vectors."""

    batch_size = 64
    """The most texts that `embed` is given at once."""

    @abstractmethod
    def embed(self, texts: list[str]) -> Any:
        """Texts, none of them blank -> `[text, width]`."""

    def encode(self, units: Sequence[Sequence[str]]) -> NDArray[Any]:
        return self._stacked(list(self._means(units)))

    def _means(self, units: Sequence[Sequence[str]]) -> Iterator[NDArray[Any] | None]:
        """Unit by unit, so that a failure loses none that is finished. A repeated text is embedded once."""
        written = [[text for text in unit if text.strip()] for unit in units]
        uses = Counter(text for unit in written for text in unit)
        embedded, vectors = self._embedded(list(uses)), {}
        for unit in written:
            total: Any = 0
            for text in unit:
                if text not in vectors:
                    vectors[text] = next(embedded)
                uses[text] -= 1
                total = total + (vectors[text] if uses[text] else vectors.pop(text))
            yield total / len(unit) if unit else None

    def _embedded(self, texts: list[str]) -> Iterator[NDArray[Any]]:
        from .arrays import checked_numbers

        width: int | str = "width"
        for start in range(0, len(texts), self.batch_size):
            batch = texts[start : start + self.batch_size]
            vectors = checked_numbers(self.embed(batch), (len(batch), width), "embed()")
            width = vectors.shape[1]
            self.context.advance(sum(map(len, batch)))
            yield from vectors

    def _stacked(self, means: list[NDArray[Any] | None]) -> NDArray[Any]:
        """A unit that wrote nothing gets zeros."""
        import numpy as np

        width = next((len(mean) for mean in means if mean is not None), None) or self.shape()[1]
        return np.array([np.zeros(width) if mean is None else mean for mean in means]).reshape(len(means), 1, width)
