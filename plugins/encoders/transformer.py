"""The encoder for Hugging Face models. torch and transformers are imported only when a model is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import Encoder, Plugin

from .options import TransformerOptions

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .checkpoint import Checkpoint
    from .network import Network
    from .split import Split

# Raise this with any change to the numbers, so that stored features are not reused.
METHOD_VERSION = 1


class TransformerEncoder(Encoder[TransformerOptions]):
    @classmethod
    def card(cls, name: str, model: str, *, revision: str | None = None) -> Plugin:
        """The card that registers a hub id or a folder under `name`."""
        preset = {"model": model, "revision": revision}
        return Plugin(name, model, cls, options=TransformerOptions, preset=preset, provides=["token-states"])

    def encode(self, units: Sequence[Sequence[str]]) -> NDArray[Any]:
        from .pooling import pool

        return pool(self._network, units, self.options.pooling, self.context)

    def fingerprint(self) -> Mapping[str, Any]:
        return {
            "method": METHOD_VERSION,
            "weights": self._checkpoint.identity,
            "pooling": self.options.pooling,
            "window": self.options.window,
            "dtype": self._dtype,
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

    def _split(self, blocks: int) -> Split:
        from .split import Split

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

        return locate(self.options.model, self.options.revision)

    @cached_property
    def _network(self) -> Network:
        from .network import Network

        return Network(self._checkpoint, self.options, self.context.device, self._dtype)
