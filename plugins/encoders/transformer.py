"""The encoder for Hugging Face models. torch and transformers are imported only when a model is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import Encoder, Plugin, UserError

from .options import TransformerOptions, describe_pooling

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .checkpoint import Checkpoint
    from .network import Network
    from .split import Split

# Raise this with any change to the numbers, so that stored features are not reused.
METHOD_VERSION = 1
# Characters a second: low for a data-centre card, and enough to fill its batches from the first shard on.
GPU_PACE = 25_000


class TransformerEncoder(Encoder[TransformerOptions]):
    _last_tally: tuple[object, Mapping[str, Any]] = (None, {})
    """With the units that it is of. Encoding them has counted their tokens already."""

    @classmethod
    def card(cls, name: str, model: str, *, revision: str | None = None) -> Plugin:
        """The card that registers a hub id or a folder under `name`."""
        preset = {"model": model, "revision": revision}
        return Plugin(
            name,
            model,
            cls,
            options=TransformerOptions,
            preset=preset,
            provides=["token-states"],
            methods=describe_pooling,
        )

    def encode(self, units: Sequence[Sequence[str]]) -> NDArray[Any]:
        from .pooling import pool

        features, tally = pool(self._network, units, self.options.pooling, self.context)
        self._last_tally = units, tally
        return features

    def fingerprint(self) -> Mapping[str, Any]:
        return {
            "method": METHOD_VERSION,
            "weights": self._checkpoint.identity,
            "pooling": self.options.pooling,
            "window": self.options.window,
            "dtype": self._dtype,
            # Only where there is one, so that the other keys stay as they have always been.
            **{name: own for name, own in (("prefix", self.options.prefix), ("code", self.own_code())) if own},
        }

    def shape(self) -> tuple[int, int]:
        return self._network.depth + 1, self._network.width

    def describe(self) -> Mapping[str, Any]:
        return {
            "revision": self._checkpoint.identity,
            "parameters": self._network.parameters,
            "window": self._network.windower.window,
            "dtype": self._dtype,
        }

    def count_tokens(self, messages: Sequence[str]) -> int:
        return int(self._network.windower.cut(messages).lengths.sum())

    def tally(self, units: Sequence[Sequence[str]]) -> Mapping[str, Any]:
        from .pooling import tally_of

        counted, tally = self._last_tally
        return tally if counted is units else tally_of(self._network, units)

    def expected_pace(self) -> float | None:
        return GPU_PACE if self.context.device.startswith("cuda") else None

    def _split(self, blocks: int) -> Split:
        from .split import Split

        if type(self).encode is not TransformerEncoder.encode:
            raise UserError(
                f"finetune reads token states, and would bypass {type(self).__name__}'s own encode(). "
                "Pass --head logistic."
            )
        return Split(self._network, blocks)

    @cached_property
    def _dtype(self) -> str:
        if not self.context.device.startswith("cuda"):
            return "float32"
        import torch

        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        from .checkpoint import locate

        checkpoint = locate(self.options.model, self.options.revision)
        # Whoever pins a revision has chosen this reading. And a hint is not worth an error.
        with suppress(UserError):
            if not self.options.revision and checkpoint.modules():
                self.context.warn("This is a sentence encoder. For its makers' own vectors, put st: before its name.")
        return checkpoint

    @cached_property
    def _network(self) -> Network:
        from .network import Network

        return Network(self._checkpoint, self.options, self.context.device, self._dtype)
