"""A checkpoint's configuration, tokenizer and weights, each loaded when it is first needed."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging

from harness import UserError

from ..streams import stream_copy
from .accelerator import fuse_projections, is_accelerator, without_cudnn_attention
from .batches import BatchRunner
from .checkpoint import Checkpoint
from .loading import loading, refuse_missing_weights, refuse_unembedded
from .onednn import multiply_with_onednn
from .options import TransformerOptions
from .windows import Windower

DEFAULT_WINDOW = 512
PROBE = "The bus was late again, so I walked the whole way."


class Network:
    def __init__(self, checkpoint: Checkpoint, options: TransformerOptions, device: str, dtype: str) -> None:
        self.device = torch.device(device)
        self._source, self._options, self._dtype = checkpoint.source, options, dtype
        self._where: dict[str, Any] = {"revision": checkpoint.revision, "trust_remote_code": False}
        with loading(self._source, revision=checkpoint.revision):
            self.config = AutoConfig.from_pretrained(self._source, **self._where)
            self.depth: int = self.config.num_hidden_layers
            self.width: int = self.config.hidden_size
        # Nothing is generated, so nothing is worth remembering between calls.
        self.config.use_cache = self.config.use_mems_eval = self.config.use_mems_train = False
        self.runner = BatchRunner(self.device, self.width, options.batch_tokens)
        self._needs_mask = True

    @cached_property
    def model(self) -> Any:
        model = self.load(self._dtype)
        if is_accelerator(self.device):
            self._tune(model)
        else:
            multiply_with_onednn(model)
        return model

    def _tune(self, model: Any) -> None:
        """Each shortcut is taken only if it gives the library's own states, on a probe."""
        inputs, _ = self.windower.inputs(self.windower.beginnings([PROBE])[0], np.zeros(2, int), self.device)

        def states(given: dict[str, Any]) -> torch.Tensor:
            with torch.no_grad(), without_cudnn_attention(self.device):
                return torch.stack(model(**given, output_hidden_states=True).hidden_states).float()

        def is_unchanged(given: dict[str, Any]) -> bool:
            rounding = max(4 * torch.finfo(getattr(torch, self._dtype)).eps, 1e-5)
            try:
                return bool((states(given) - expected).norm() <= rounding * expected.norm())
            except (RuntimeError, TypeError, ValueError, AttributeError):
                return False

        # A model whose layers cannot be pooled is refused later, with the reason.
        try:
            expected = states(inputs)
        except RuntimeError:
            return
        fuse_projections(model, partial(is_unchanged, inputs))
        self._needs_mask = not is_unchanged(_unmasked(inputs))

    def load(self, dtype: str) -> Any:
        logging.disable_progress_bar()
        with loading(self._source):
            model, report = AutoModel.from_pretrained(
                self._source, config=self.config, dtype=getattr(torch, dtype), output_loading_info=True, **self._where
            )
        refuse_missing_weights(self._source, self.config, report["missing_keys"])
        # XLNet's attention weights ignore `dtype`. Buffers, such as rotary frequencies, must keep their precision.
        for weight in model.parameters():
            weight.data = weight.data.to(getattr(torch, dtype))
        return self._encoder_of(model).eval().requires_grad_(False).to(self.device)

    @cached_property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in self._skeleton.parameters())

    @cached_property
    def windower(self) -> Windower:
        with loading(self._source, "tokenizer of"):
            tokenizer = AutoTokenizer.from_pretrained(self._source, split_special_tokens=True, **self._where)
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise UserError(f"{self._source} has no tokenizer files. Save the tokenizer there with save_pretrained().")
        limit = min(tokenizer.model_max_length, self._positions())
        if (self._options.window or 0) > limit:
            raise UserError(f"{self._source} reads at most {limit} tokens at once. Set a smaller window.")
        window = self._options.window or int(min(limit, DEFAULT_WINDOW))
        return Windower(
            tokenizer, window, self._options.prefix, partial(refuse_unembedded, self._source, self.config, tokenizer)
        )

    def hidden_states(self, inputs: dict[str, Any], *, padded: bool) -> list[torch.Tensor]:
        """`[text, token, width]` for each layer. Some models, such as BigBird, pad their input further."""
        # Given a mask, the library waits for the device to look at it, and then takes a slower attention.
        given = inputs if padded or self._needs_mask else _unmasked(inputs)
        states = stream_copy(self.model)(**given, output_hidden_states=True).hidden_states
        length = inputs["input_ids"].shape[1]
        if len(states) != self.depth + 1 or any(own.shape[1] < length or own.shape[2] != self.width for own in states):
            raise UserError(
                f"The layers of {self._source} do not each give one state of {self.width} for each token, "
                "so they cannot be pooled. Try another model, or st: before its name."
            )
        return [own[:, :length] for own in states]

    def _positions(self) -> float:
        stated = getattr(self.config, "max_position_embeddings", None) or -1
        if stated < 0:
            return float("inf")
        for name, module in self._skeleton.named_modules():
            # RoBERTa and its kin count positions from past the padding index.
            if name.endswith("position_embeddings") and getattr(module, "padding_idx", None) is not None:
                return int(stated - module.padding_idx - 1)
        return stated

    @cached_property
    def _skeleton(self) -> Any:
        with loading(self._source), torch.device("meta"):
            return self._encoder_of(AutoModel.from_config(self.config, trust_remote_code=False))

    def _encoder_of(self, model: Any) -> Any:
        return model.get_encoder() if getattr(self.config, "is_encoder_decoder", False) else model


def _unmasked(inputs: dict[str, Any]) -> dict[str, Any]:
    return {name: own for name, own in inputs.items() if name != "attention_mask"}
