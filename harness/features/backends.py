"""Runs an encoder in this process. The module `cluster` offers the same interface on Dask workers.

A unit is whatever gets one prediction, a person or a post, and is given to an encoder as the list of its messages.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from ..api.context import Context
from ..api.encoders import Encoder, MessageEncoder
from ..base.errors import UserError
from ..base.plugin_errors import plugin_errors
from ..base.withheld_addresses import with_hashed_addresses
from .shards import Shard, ShardPlan

Shape = tuple[int | str, int | str]
"""An encoder's number of layers and its width. "layers" or "width" stands for one that only encoding would reveal."""


class Recipe(Protocol):
    """All that is needed to build an encoder, in a form that can be sent to another process."""

    @property
    def name(self) -> str:
        """The name by which the user chose the encoder."""

    def build(self, context: Context) -> Encoder[Any]:
        """Build the encoder in this process."""


class Encoded(NamedTuple):
    """The result of encoding a shard, which is a batch of units."""

    units: int
    """How many units were finished, from the first. That is all of them, unless there is an `error`."""
    features: Any
    tally: Mapping[str, Sequence[int]]
    """The encoder's counts for each finished unit, such as its number of tokens, by name."""
    error: BaseException | None = None


class LocalEncoding:
    """Call an encoder's methods, so that any exception is reported as that encoder's. It is built on first use."""

    def __init__(self, recipe: Recipe, context: Context) -> None:
        self.recipe, self.context = recipe, context
        self.title = f"The encoder {recipe.name}"

    @cached_property
    def encoder(self) -> Encoder[Any]:
        """The encoder itself."""
        return self.recipe.build(self.context)

    @property
    def device(self) -> str:
        """The device that encodes, for the run's record."""
        return self.context.device

    def fingerprint(self) -> Mapping[str, Any]:
        """Return all that decides the encoder's numbers. Stored features are reused while it stays the same."""
        with plugin_errors(self.title):
            return {"class": type(self.encoder).__name__, **with_hashed_addresses(dict(self.encoder.fingerprint()))}

    def shape(self) -> Shape:
        """Return as much of the shape as the encoder states.

        The default `Encoder.shape` is not called, because it encodes a trial text that a paid service would charge for.
        """
        if type(self.encoder).shape is Encoder.shape:
            return 1 if self._averages_messages else "layers", "width"
        with plugin_errors(self.title):
            layers, width = self.encoder.shape()
        return int(layers), int(width)

    def describe(self) -> Mapping[str, Any]:
        """Return the encoder's facts for the run's record."""
        with plugin_errors(self.title):
            return self.encoder.describe()

    def tally(self, units: list[list[str]]) -> Mapping[str, Sequence[int]]:
        """Return the encoder's counts for each unit, by name."""
        with plugin_errors(self.title):
            return self.encoder.tally(units)

    def encode(self, plan: ShardPlan) -> Iterator[tuple[Shard, Encoded]]:
        """Encode the plan's shards one by one. The plan is told how long each took, so that it can size the next."""
        with plugin_errors(self.title):
            plan.expect_pace(self.encoder.expected_pace() or 0)
        for shard in plan:
            started = time.monotonic()
            encoded = self.encode_shard(plan.texts(shard))
            plan.record_time(shard, time.monotonic() - started)
            yield shard, encoded

    def encode_all(self, units: list[list[str]]) -> Any:
        """Return the features of all these units, from one call of the encoder."""
        with plugin_errors(self.title):
            return self.encoder.encode(units)

    def encode_shard(self, units: list[list[str]]) -> Encoded:
        """Encode and tally these units.

        A `MessageEncoder` finishes one unit at a time. If it fails or is interrupted, the finished units are
        returned with the error, so that they are stored and a paid service is not asked for them again.
        """
        encoder = self.encoder
        if not (self._averages_messages and isinstance(encoder, MessageEncoder)):
            return Encoded(len(units), self.encode_all(units), self.tally(units))
        means = []
        error: BaseException | None = None
        try:
            with plugin_errors(self.title):
                for mean in encoder._means(units):
                    means.append(mean)
        except (Exception, KeyboardInterrupt) as failure:
            error = UserError(f"{self.title}: {failure}") if isinstance(failure, UserError) else failure
        if not means:
            return Encoded(0, None, {}, error)
        return Encoded(len(means), encoder._stacked(means), self.tally(units[: len(means)]), error)

    @property
    def _averages_messages(self) -> bool:
        """Whether the encoder is a `MessageEncoder` that has not overridden `encode`."""
        return type(self.encoder).encode is MessageEncoder.encode
