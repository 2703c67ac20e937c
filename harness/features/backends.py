"""Runs an encoder in this process. `cluster` does the same on workers."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from ..api.context import Context
from ..api.encoders import Encoder, MessageEncoder
from ..base.errors import UserError
from ..base.plugin_errors import plugin_errors
from .shards import Shard, ShardPlan

Shape = tuple[int | str, int | str]
"""Layers and width. A word stands for one that only encoding would tell."""


class Recipe(Protocol):
    """Builds an encoder, in any process."""

    @property
    def name(self) -> str: ...

    def build(self, context: Context) -> Encoder[Any]: ...


class Encoded(NamedTuple):
    """The first `units` of a shard: all of them, unless there is an `error`."""

    units: int
    features: Any
    tally: Mapping[str, Sequence[int]]
    error: BaseException | None = None


class LocalEncoding:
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
        with plugin_errors(self.title):
            return {"class": type(self.encoder).__name__, **self.encoder.fingerprint()}

    def shape(self) -> Shape:
        """Never by a probe, which a paid service would charge for."""
        if type(self.encoder).shape is Encoder.shape:
            return 1 if self._streams else "layers", "width"
        with plugin_errors(self.title):
            layers, width = self.encoder.shape()
        return int(layers), int(width)

    def describe(self) -> Mapping[str, Any]:
        with plugin_errors(self.title):
            return self.encoder.describe()

    def tally(self, units: list[list[str]]) -> Mapping[str, Sequence[int]]:
        with plugin_errors(self.title):
            return self.encoder.tally(units)

    def encode(self, plan: ShardPlan) -> Iterator[tuple[Shard, Encoded]]:
        with plugin_errors(self.title):
            plan.expect(self.encoder.expected_pace() or 0)
        for shard in plan:
            started = time.monotonic()
            encoded = self.attempt(plan.texts(shard))
            plan.took(shard, time.monotonic() - started)
            yield shard, encoded

    def encode_all(self, units: list[list[str]]) -> Any:
        with plugin_errors(self.title):
            return self.encoder.encode(units)

    def attempt(self, units: list[list[str]]) -> Encoded:
        encoder = self.encoder
        if not (self._streams and isinstance(encoder, MessageEncoder)):
            return Encoded(len(units), self.encode_all(units), self.tally(units))
        means = []
        error: BaseException | None = None
        try:
            with plugin_errors(self.title):
                for mean in encoder._means(units):
                    means.append(mean)
        except UserError as refusal:
            error = UserError(f"{self.title}: {refusal}")
        except (Exception, KeyboardInterrupt) as failure:
            error = failure
        if not means:
            return Encoded(0, None, {}, error)
        return Encoded(len(means), encoder._stacked(means), self.tally(units[: len(means)]), error)

    @property
    def _streams(self) -> bool:
        return type(self.encoder).encode is MessageEncoder.encode
