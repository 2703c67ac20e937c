"""A corpus's features: read from the store, and encoded where it lacks them."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api.arrays import checked_numbers
from ..api.context import log
from ..api.encoders import Encoder
from ..base.errors import UserError, list_names
from ..base.names import digest
from .backends import LocalEncoding, Shape
from .shards import KeyedTexts, ShardPlan
from .store import EncoderStore, Manifest

TALLIED_AT_ONCE = 64
SLOW_TO_WRITE_BYTES = 8_000_000

Batch = tuple[list[bytes], NDArray[Any], dict[str, NDArray[Any]]]
"""Keys, their features and their tally."""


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
    def store(self) -> EncoderStore:
        return EncoderStore(store_key(self._fingerprint))

    @cached_property
    def known_shape(self) -> Shape:
        """As far as it is known without encoding."""
        stored = self.store.manifest()
        return (stored.layers, stored.width) if stored else self.backend.shape()

    @cached_property
    def manifest(self) -> Manifest:
        """Where the encoder states no shape, this encodes and stores the first unit."""
        if stored := self.store.manifest():
            return stored
        (layers, width), first = self.known_shape, None
        if isinstance(layers, str) or isinstance(width, str):
            (first,) = self._batches(ShardPlan(self._rows[:1].tolist(), self._texts, 1), self.known_shape)
            layers, width = first[1].shape[1:]
        manifest = Manifest(
            name=self.backend.recipe.name,
            fingerprint=self._fingerprint,
            layers=layers,
            width=width,
            description=dict(self.backend.describe()),
        )
        if first:
            self._create(manifest)
            self._store(first)
        return manifest

    def read(self, rows: NDArray[Any], layers: Sequence[int]) -> NDArray[np.float32]:
        return self._filled.read(self._keys(rows), layers, self.manifest.width)

    def fill(self) -> None:
        _ = self._filled

    def unencoded(self) -> Iterator[list[str]]:
        return (self._texts[row] for row in self._missing().values())

    def stored_tally(self) -> dict[str, int]:
        return self._filled.tally(self._keys(self._rows))

    def fresh_tally(self) -> dict[str, int]:
        """From the texts, with nothing encoded."""
        sums, units = Counter[str](), (self._texts[row] for row in self._rows)
        while (chunk := list(islice(units, TALLIED_AT_ONCE))) and (tally := self.backend.tally(chunk)):
            sums.update({name: int(sum(counts)) for name, counts in tally.items()})
        return dict(sums)

    def _keys(self, rows: Any) -> list[bytes]:
        return [self._texts.keys[row] for row in rows]

    def _missing(self) -> dict[bytes, int]:
        """The key and a row of each distinct unit that the store lacks."""
        rows = dict(zip(self._keys(self._rows), self._rows.tolist(), strict=True))
        stored = self.store.scan(rows)
        return {key: row for key, row in rows.items() if key not in stored}

    @cached_property
    def _filled(self) -> EncoderStore:
        shape, rows = (self.manifest.layers, self.manifest.width), self._missing()
        if missing := list(rows.values()):
            self._create(self.manifest)
            context, sizes = self.backend.context, self._texts.sizes
            label, plan = (
                f"Encoding with {self.backend.recipe.name}",
                ShardPlan(missing, self._texts, 4 * shape[0] * shape[1]),
            )
            with context.progress(label, int(sizes[missing].sum())) as bar, _in_background(self._store) as store:
                finished = 0
                for batch in self._batches(plan, shape):
                    store(batch)
                    finished += sum(int(sizes[rows[key]]) for key in batch[0])
                    context.advance(finished - bar.done)
        return self.store

    def _batches(self, plan: ShardPlan, shape: Shape) -> Iterator[Batch]:
        """An encoder's failure is raised once all that it finished has been given."""
        title, errors = self.backend.title, []
        for shard, (units, features, tally, error) in self.backend.encode(plan):
            if error:
                errors.append(error)
                plan.stop()
            if units:
                counts = {name: checked_numbers(own, (units,), f"{title}'s tally()") for name, own in tally.items()}
                yield self._keys(shard[:units]), checked_numbers(features, (units, *shape), title, np.float32), counts
        if errors:
            raise errors[0]

    def _store(self, batch: Batch) -> None:
        self.store.write(*batch)
        self.encoded += len(batch[0])

    def _create(self, manifest: Manifest) -> None:
        if self.store.manifest() is None and (changed := _changes_since_last(manifest)):
            log.info("Encoding with %s again, since this has changed: %s.", manifest.name, list_names(changed))
        self.store.create(manifest)


@contextmanager
def _in_background(write: Callable[[Batch], None]) -> Iterator[Callable[[Batch], None]]:
    """A large shard is written while the next is encoded. One at a time, and all are written before this ends."""
    with ThreadPoolExecutor(1) as writer:
        pending: list[Future[None]] = []

        def hand_over(batch: Batch) -> None:
            if pending:
                pending.pop().result()
            if batch[1].nbytes < SLOW_TO_WRITE_BYTES:
                write(batch)
            else:
                pending.append(writer.submit(write, batch))

        try:
            yield hand_over
        finally:
            if pending:
                pending.pop().result()


def _changes_since_last(manifest: Manifest) -> list[str]:
    """Against the nearest fingerprint that the store has under this name."""
    found = []
    for store in EncoderStore.all():
        with suppress(UserError):
            if (other := store.manifest()) and other.name == manifest.name:
                found.append(_differing(other.fingerprint, manifest.fingerprint))
    return min(found, key=len, default=[])


def _differing(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    names = []
    for name in dict.fromkeys([*now, *before]):
        if digest(before.get(name)) != digest(now.get(name)):
            nested = [own.get(name, {}) for own in (before, now)]
            inner = _differing(*nested) if all(isinstance(own, Mapping) for own in nested) else []
            names += [f"{name} {part}" for part in inner] or [name]
    return names
