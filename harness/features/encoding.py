"""A corpus's features: read from the store, and encoded where it lacks them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..api.arrays import checked_numbers
from ..api.context import Context
from ..api.encoders import Encoder
from ..base.blame import blamed
from ..base.names import digest
from .shards import KeyedTexts, Shard, ShardPlan
from .store import Manifest, Shelf


class Recipe(Protocol):
    """Builds an encoder, in any process."""

    @property
    def name(self) -> str: ...

    def build(self, context: Context) -> Encoder[Any]: ...


class LocalEncoding:
    """Runs an encoder in this process."""

    def __init__(self, recipe: Recipe, context: Context) -> None:
        self.recipe, self.context = recipe, context
        self.title = f"The encoder {recipe.name}"

    @cached_property
    def encoder(self) -> Encoder[Any]:
        return self.recipe.build(self.context)

    @property
    def device(self) -> str:
        return self.context.device

    def fingerprint(self) -> Mapping[str, Any]:
        with blamed(self.title):
            return {"class": type(self.encoder).__name__, **self.encoder.fingerprint()}

    def facts(self) -> tuple[tuple[int, int], Mapping[str, Any]]:
        with blamed(self.title):
            return self.encoder.shape(), self.encoder.describe()

    def encode_texts(self, units: list[list[str]]) -> NDArray[Any]:
        with blamed(self.title):
            return self.encoder.encode(units)

    def encode(self, plan: ShardPlan) -> Iterator[tuple[Shard, NDArray[Any]]]:
        for shard in plan:
            started = time.monotonic()
            features = self.encode_texts(plan.texts(shard))
            plan.took(shard, time.monotonic() - started)
            yield shard, features


def store_key(fingerprint: Mapping[str, Any]) -> str:
    return digest(fingerprint)[:24]


class Features:
    """Under one encoder, which is not even built until something is asked of it."""

    def __init__(self, backend: LocalEncoding, texts: KeyedTexts, rows: NDArray[Any]) -> None:
        self.backend, self._texts, self._rows = backend, texts, rows
        self.encoded = 0

    @property
    def encoder(self) -> Encoder[Any]:
        return self.backend.encoder

    @cached_property
    def _fingerprint(self) -> dict[str, Any]:
        return dict(self.backend.fingerprint())

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(store_key(self._fingerprint))

    @cached_property
    def manifest(self) -> Manifest:
        if stored := self.shelf.manifest():
            return stored
        (layers, width), description = self.backend.facts()
        name = self.backend.recipe.name
        return Manifest(
            name=name, fingerprint=self._fingerprint, layers=layers, width=width, description=dict(description)
        )

    def read(self, rows: NDArray[Any], layers: Sequence[int]) -> NDArray[np.float32]:
        return self._filled.read([self._texts.keys[row] for row in rows], layers, self.manifest.width)

    def fill(self) -> None:
        _ = self._filled

    @cached_property
    def _filled(self) -> Shelf:
        stored = self.shelf.scan()
        missing = {self._texts.keys[row]: row for row in self._rows.tolist() if self._texts.keys[row] not in stored}
        if missing:
            self._encode(list(missing.values()))
        return self.shelf

    def _encode(self, rows: list[int]) -> None:
        self.shelf.create(self.manifest)
        backend, shape = self.backend, (self.manifest.layers, self.manifest.width)
        plan, finished = ShardPlan(rows, self._texts, 4 * shape[0] * shape[1]), 0
        total = int(self._texts.sizes[rows].sum())
        with backend.context.progress(f"Encoding with {backend.recipe.name}", total) as bar:
            for shard, given in backend.encode(plan):
                features = checked_numbers(given, (len(shard), *shape), backend.title, np.float32)
                self.shelf.write([self._texts.keys[row] for row in shard], features)
                self.encoded += len(shard)
                finished += int(self._texts.sizes[shard].sum())
                backend.context.advance(finished - bar.done)
