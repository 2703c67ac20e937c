"""The encoder for Hugging Face models. torch and transformers are imported only when a model is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness import Encoder, Plugin, UserError

from .checkpoint import Checkpoint, locate, sentence_modules
from .options import TransformerOptions, describe_pooling

if TYPE_CHECKING:
    import numpy as np

    from .network import Network
    from .split import SplitTransformer

# Raise this with any change to the features' values, so that stored features are not reused.
METHOD_VERSION = 1
# This is low for a data-centre GPU, but it makes even the first shard large enough to fill the GPU's batches.
GPU_CHARACTERS_PER_SECOND = 25_000


class TransformerEncoder(Encoder[TransformerOptions]):
    """Encodes a unit as the mean of its tokens' states, in each layer of a Hugging Face transformer.

    A unit is a person or a post, given as a list of messages. Each message is read separately, and a long one is read
    in several windows, so no text is lost. Special tokens are left out of the mean. The option `pooling` can take the
    last token's state instead. The model runs in bfloat16 on an NVIDIA GPU that supports it, and otherwise in float32.
    It is loaded when it is first needed.

    Use `card` to give a model a name. A subclass may override `encode`, but cannot then be fine-tuned.

    Attributes:
        options: The `TransformerOptions`, which name the model and say how it is read.
        context: The run's `Context`, which gives the device and takes warnings and progress.

    Example:
        >>> encoder = TransformerEncoder(TransformerOptions(model="distilbert/distilroberta-base"), Context("cpu"))
        >>> encoder.encode([["I slept badly.", "The bus was late."], ["What a day!"]]).shape
        (2, 7, 768)
    """

    # The units that were encoded last, and their counts. `tally` reuses these so that it need not tokenise again.
    _last_tally: tuple[object, Mapping[str, Any]] = (None, {})

    @classmethod
    def card(cls, name: str, model: str, *, revision: str | None = None) -> Plugin:
        """Make the card that registers a model as an encoder of this class.

        Args:
            name: The name that users give to `--encoder`.
            model: A hub id, or the path of a model's folder.
            revision: A branch, tag or commit on the hub. With a commit, the name always gives the same features.

        Returns:
            A card to yield from a `register_encoders` hook.

        Example:
            >>> @harness.hookimpl
            ... def register_encoders():
            ...     yield TransformerEncoder.card("minilm", "sentence-transformers/all-MiniLM-L6-v2")
        """
        return Plugin(
            name,
            model,
            cls,
            options=TransformerOptions,
            preset={"model": model, "revision": revision},
            provides=["token-states"],
            methods=describe_pooling,
        )

    def encode(self, units: Sequence[Sequence[str]]) -> np.ndarray:
        """Compute the features of some units.

        Args:
            units: The messages of each unit.

        Returns:
            A float32 array `[unit, layer, width]`, where layer 0 is the input embedding. A unit that has no tokens gets
            zeros.

        Raises:
            UserError: The model cannot be loaded, lacks weights, does not fit its tokenizer or the device's memory,
                or has layers that do not give one state for each token.
        """
        from .pooling import pool

        features, tally = pool(self._network, units, self.options.pooling, self.context)
        self._last_tally = units, tally
        return features

    def fingerprint(self) -> Mapping[str, Any]:
        """Identify all that decides the features, without loading the model.

        Returns:
            The version of the model's files, the number type, the options that change the features, and a subclass's
            code and further options. Stored features are reused for as long as these stay the same.

        Raises:
            UserError: The model cannot be found.
        """
        optional = {"prefix": self.options.prefix, "code": self.own_code(), "options": self._further_options()}
        return {
            "method": METHOD_VERSION,
            "weights": self._checkpoint.identity,
            "pooling": self.options.pooling,
            "window": self.options.window,
            "dtype": self._dtype,
            # These are left out when they are empty, so that the keys of features stored without them stay valid.
            **{name: value for name, value in optional.items() if value},
        }

    def _further_options(self) -> dict[str, Any]:
        """Return the options that a plugin has added to `TransformerOptions`, unless they are secret or incidental."""
        added = type(self.options).model_fields.keys() - TransformerOptions.model_fields.keys()
        deciding = super().fingerprint()["options"] if added else {}
        return {name: value for name, value in deciding.items() if name in added}

    def shape(self) -> tuple[int, int]:
        """Read the shape of a unit's features from the model's configuration.

        Returns:
            The number of layers, counting the input embedding, and the width of each.
        """
        return self._network.depth + 1, self._network.width

    def describe(self) -> Mapping[str, Any]:
        """Describe the model for the run's record.

        Returns:
            Its "revision", its number of "parameters", its "operations_per_token", its "window" in tokens, and the
            "dtype" that it runs in.
        """
        return {
            "revision": self._checkpoint.identity,
            "parameters": self._network.count_parameters(),
            "operations_per_token": self._network.count_operations(),
            "window": self._network.windower.window,
            "dtype": self._dtype,
        }

    def count_tokens(self, messages: Sequence[str]) -> int:
        """Count tokens with the model's tokenizer, without loading its weights.

        Args:
            messages: The texts to count.

        Returns:
            The number of tokens, with those of the prefix and without special ones.
        """
        return int(self._network.windower.cut(messages).lengths.sum())

    def tally(self, units: Sequence[Sequence[str]]) -> Mapping[str, Any]:
        """Count what the tokenizer makes of each unit.

        Args:
            units: The messages of each unit.

        Returns:
            Three arrays with a count for each unit: "tokens", "unknown_tokens", and "cut_messages", which are the
            messages that need more than one window. A message whose own text the tokenizer drops entirely counts no
            tokens, not even the prefix's.
        """
        from .pooling import tally_tokens

        last_units, tally = self._last_tally
        return tally if last_units is units else tally_tokens(self._network.windower, units)

    def expected_pace(self) -> float | None:
        """Estimate the speed of encoding, which decides the size of the first shard of stored features.

        Returns:
            Characters per second on an NVIDIA GPU, or None on any other device.
        """
        return GPU_CHARACTERS_PER_SECOND if self.context.device.startswith("cuda") else None

    def _split(self, blocks: int) -> SplitTransformer:
        """Divide the model so that the `finetune` head can train its last `blocks` blocks."""
        from .split import SplitTransformer

        if type(self).encode is not TransformerEncoder.encode:
            raise UserError(
                f"finetune reads token states, and would bypass {type(self).__name__}'s own encode(). "
                "Pass --head logistic."
            )
        return SplitTransformer(self._network, blocks)

    @cached_property
    def _dtype(self) -> str:
        """The number type that the model runs in."""
        if not self.context.device.startswith("cuda"):
            return "float32"
        import torch

        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        """The model's exact version. Finding it warns the user if the model is meant for sentence-transformers."""
        checkpoint = locate(self.options.model, self.options.revision)
        # Someone who pins a revision has chosen to read the model by layers, and gets no hint. Nor should a run fail
        # only because the file that the hint needs cannot be fetched.
        with suppress(UserError):
            if not self.options.revision and sentence_modules(checkpoint.source, checkpoint.revision):
                self.context.warn("This is a sentence encoder. For its makers' own vectors, put st: before its name.")
        return checkpoint

    @cached_property
    def _network(self) -> Network:
        from .network import Network

        return Network(self._checkpoint, self.options, self.context.device, self._dtype)
