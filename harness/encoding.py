"""Encodes the units that the store lacks, shard by shard, so that an interrupted run loses little."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .context import Context
from .contracts import Encoder
from .corpus.texts import TextSpool
from .errors import UserError
from .store import Manifest, Shelf, digest

SHARD_SECONDS = 40
FIRST_SHARD_BYTES = 16_000
MAX_SHARD_TEXT_BYTES = 4_000_000
MAX_SHARD_FEATURE_BYTES = 64_000_000

Shard = list[int]
"""Rows of the spool."""


class ShardPlan:
    """Hands out shards that each take about `SHARD_SECONDS` at the pace measured so far."""

    def __init__(self, rows: list[int], texts: TextSpool, most_units: int) -> None:
        self._rows, self._texts, self._most_units = rows, texts, most_units
        self._budget: float = FIRST_SHARD_BYTES
        self._largest: float = MAX_SHARD_TEXT_BYTES

    def make_at_least(self, shards: int) -> None:
        self._largest = min(self._largest, self._texts.sizes[self._rows].sum() / shards)
        self._budget = min(self._budget, self._largest)

    def __iter__(self) -> Iterator[Shard]:
        shard: Shard = []
        size = 0
        for row in self._rows:
            if shard and (size + self._texts.sizes[row] > self._budget or len(shard) == self._most_units):
                yield shard
                shard, size = [], 0
            shard.append(row)
            size += self._texts.sizes[row]
        yield shard

    def texts(self, shard: Shard) -> list[list[str]]:
        return [self._texts[row] for row in shard]

    def took(self, shard: Shard, seconds: float) -> None:
        pace = self._texts.sizes[shard].sum() / max(seconds, 1e-3)
        self._budget = min(max(pace * SHARD_SECONDS, 1), self._largest)


class LocalEncoding:
    """Runs an encoder in this process."""

    def __init__(self, encoder: Encoder[Any]) -> None:
        self.encoder = encoder

    @property
    def device(self) -> str:
        return self.encoder.context.device

    def fingerprint(self) -> Mapping[str, Any]:
        return {"class": type(self.encoder).__name__, **self.encoder.fingerprint()}

    def facts(self) -> tuple[tuple[int, int], Mapping[str, Any]]:
        return self.encoder.shape(), self.encoder.describe()

    def encode(self, plan: ShardPlan) -> Iterator[tuple[Shard, NDArray[Any]]]:
        for shard in plan:
            started = time.monotonic()
            features = self.encoder.encode(plan.texts(shard))
            plan.took(shard, time.monotonic() - started)
            yield shard, features


class Features:
    """A corpus's features under one encoder. Nothing is encoded until some are asked for."""

    def __init__(
        self, name: str, backend: LocalEncoding, texts: TextSpool, rows: NDArray[Any], context: Context
    ) -> None:
        self.name, self.backend = name, backend
        self._texts, self._rows, self._context = texts, rows, context
        self.encoded = 0
        fingerprint = backend.fingerprint()
        self.shelf = Shelf(digest(fingerprint)[:24])
        stored = self.shelf.manifest()
        if stored is None:
            (layers, width), description = backend.facts()
            stored = Manifest(
                name=name, fingerprint=dict(fingerprint), layers=layers, width=width, description=dict(description)
            )
        self.manifest = stored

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
        shape = (self.manifest.layers, self.manifest.width)
        plan = ShardPlan(rows, self._texts, max(1, MAX_SHARD_FEATURE_BYTES // (4 * shape[0] * shape[1])))
        finished = 0
        with self._context.progress(f"Encoding with {self.name}", int(self._texts.sizes[rows].sum())) as bar:
            for shard, features in self.backend.encode(plan):
                if np.shape(features) != (len(shard), *shape):
                    raise UserError(
                        f"The encoder {self.name} gave the shape {np.shape(features)}, not {(len(shard), *shape)}."
                    )
                if not np.isfinite(features).all():
                    raise UserError(f"The encoder {self.name} gave NaN or infinity. Try `bench plugin check` on it.")
                self.shelf.write([self._texts.keys[row] for row in shard], features)
                self.encoded += len(shard)
                finished += int(self._texts.sizes[shard].sum())
                self._context.advance(finished - bar.done)
