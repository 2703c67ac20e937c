"""Divides a transformer for fine-tuning, into frozen layers that run once and top blocks that can be trained."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harness import UserError

from ..streams import stream_copy
from .first_token import first_token_form
from .network import Network
from .windows import Windows, joined

# The divided model is compared with the whole model on these texts before it is used.
PROBES = ["A short probe.", "A longer probe, so that the first one is padded."]


class _ReachedTop(Exception):
    """Stops a forward pass at the first trainable block. Its one argument is that block's input."""


class SplitTransformer:
    """A transformer whose last `blocks` blocks are trainable, and whose other layers are frozen."""

    def __init__(self, network: Network, blocks: int) -> None:
        if blocks > network.depth:
            raise UserError(f"finetune.blocks is {blocks}, and this encoder has {network.depth}.")
        self._network, self._blocks = network, blocks

    def states(self, units: Sequence[Sequence[str]], *, every_window: bool) -> Iterator[tuple[int, np.ndarray, bool]]:
        """Run the frozen layers on every window of each unit's joined messages, or on only the first.

        The windows come in any order. Each item holds a unit's index, one window's states `[token, width]`, and
        whether some of the unit's text was left out.
        """
        network = self._network
        if every_window:
            windows, was_cut = network.windower.every_window(units), np.zeros(len(units), bool)
        else:
            windows, was_cut = network.windower.first_windows([joined(unit) for unit in units])
        lengths = np.maximum(windows.lengths + network.windower.specials, 1)
        # The model is loaded here, before several threads ask for it at once.
        for rows, batch in network.runner.run(partial(self._run_batch, network.model, windows), lengths):
            for row, padded_states in zip(rows, batch.cpu().float().numpy(), strict=True):
                unit = int(windows.messages[row])
                yield unit, padded_states[: lengths[row]], bool(was_cut[unit])

    def _run_batch(self, model: Any, windows: Windows, rows: np.ndarray) -> Tensor:
        """Run the frozen layers on the windows at `rows`."""
        inputs, _ = self._network.windower.inputs(windows, rows, self._network.device)
        return _run_first_blocks(stream_copy(model), self._network.depth - self._blocks, inputs)

    def top(self) -> nn.Module:
        """Return a new copy of the top blocks, which maps `(states, lengths)` to the classification token's state."""
        return copy.deepcopy(self._pretrained_top)

    @cached_property
    def _pretrained_top(self) -> nn.Module:
        """The fastest form of the top blocks that reproduces the whole model's output for the `PROBES`."""
        network = self._network
        model = network.load("float32")
        windows, _ = network.windower.first_windows(PROBES)
        inputs, _ = network.windower.inputs(windows, np.arange(len(PROBES)), network.device)
        lengths = inputs["attention_mask"].sum(1)
        with torch.no_grad():
            output = model(**inputs).last_hidden_state
            # The classification token is the first token, with two exceptions. A decoder's first token cannot see the
            # text, so its state is the same for both probes. XLNet has no special token before the text.
            first_ignores_text = bool((output[0, 0] - output[1, 0]).abs().max() <= 1e-6 * output[0, 0].abs().max())
            use_last_token = first_ignores_text or not network.windower.leading_specials
            expected = _classification_token(output, lengths, use_last_token)
            states = _run_first_blocks(model, network.depth - self._blocks, inputs)
            # From here on, `model` holds only its top blocks.
            library_top = LibraryTop(model, self._blocks, use_last_token, inputs.get("token_type_ids"))
            fast_top = first_token_form(block_list(model)[0], model.config) if self._blocks == 1 else None
            for top in filter(None, [fast_top, library_top]):
                if torch.allclose(top.eval()(states, lengths), expected, atol=1e-3):
                    return top
        raise UserError(f"A {model.config.model_type} model cannot be cut for fine-tuning. Pass --head logistic.")


def block_list(model: Any) -> Any:
    """Find the `ModuleList` of a model's blocks. ALBERT's is shorter than its depth, because layers share blocks."""
    for name, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and (
            len(module) == model.config.num_hidden_layers or name.endswith("albert_layer_groups")
        ):
            return module
    raise UserError(f"The blocks of a {model.config.model_type} model cannot be found. Pass --head logistic.")


def _transposed_for_xlnet(model: Any, states: Tensor) -> Tensor:
    """Convert in either direction between `[text, token, width]` and the `[token, text, width]` of XLNet's blocks."""
    return states.transpose(0, 1) if model.config.model_type == "xlnet" else states


def _classification_token(states: Tensor, lengths: Tensor, use_last_token: bool) -> Tensor:
    """Pick each text's first state, or its last one before the padding."""
    return states[torch.arange(len(states)), lengths - 1] if use_last_token else states[:, 0]


def _run_first_blocks(model: Any, blocks: int, inputs: dict[str, Any]) -> Tensor:
    """Run a model's embeddings and its first `blocks` blocks, and return their output, `[text, token, width]`."""
    # The hook counts calls and cannot just be put on one block, because ALBERT calls the same block for every layer.
    calls = count()

    def stop_at_top(block: nn.Module, arguments: tuple[Any, ...]) -> None:
        if next(calls) == blocks:
            raise _ReachedTop(arguments[0])

    with ExitStack() as hooks:
        for block in block_list(model):
            hooks.enter_context(block.register_forward_pre_hook(stop_at_top))
        try:
            model(**inputs)
        except _ReachedTop as reached:
            return _transposed_for_xlnet(model, reached.args[0])
    raise UserError(f"A {model.config.model_type} model cannot be cut for fine-tuning.")


class LibraryTop(nn.Module):
    """A model's top blocks, run by the library's own forward pass. This suits most architectures, but is slow.

    The constructor changes `model` in place: it removes the lower blocks and the word embeddings. `token_types` are
    those of an example batch whose last text has no padding, if the model takes any.
    """

    def __init__(self, model: Any, blocks: int, use_last_token: bool, token_types: Tensor | None) -> None:
        super().__init__()
        self.model, self._use_last_token = model, use_last_token
        # XLNet's attention reads the token types, and its classification token, the last one, has a special type.
        self._last_token_type = None if token_types is None else int(token_types[-1, -1])
        depth, model_blocks = model.config.num_hidden_layers, block_list(model)
        # Each layer gets a copy of its block. ALBERT's layers share blocks, and training must not tie them together.
        kept = [
            copy.deepcopy(model_blocks[layer * len(model_blocks) // depth]) for layer in range(depth - blocks, depth)
        ]
        del model_blocks[:]
        model_blocks.extend(kept).requires_grad_(True)
        config = copy.deepcopy(model.config)
        config.num_hidden_layers = config.num_hidden_groups = blocks
        for module in model.modules():
            if hasattr(module, "config"):
                module.config = config
        # The influence analysis takes second derivatives, which only the plain attention has.
        config._attn_implementation = "eager"
        width = model.get_input_embeddings().embedding_dim
        model.set_input_embeddings(nn.Embedding(1, width, device=model.device).requires_grad_(False))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map the frozen layers' padded states, and the texts' lengths, to the classification token's state."""
        positions = torch.arange(states.shape[1], device=states.device)
        mask = (positions < lengths[:, None]).long()
        # The token ids are placeholders. A hook replaces their embeddings with `states` before the first block runs.
        inputs = {"input_ids": torch.zeros_like(mask), "attention_mask": mask}
        if self._last_token_type is not None:
            inputs["token_type_ids"] = (positions == lengths[:, None] - 1) * self._last_token_type
        block_input = _transposed_for_xlnet(self.model, states)
        with block_list(self.model)[0].register_forward_pre_hook(lambda _, arguments: (block_input, *arguments[1:])):
            return _classification_token(self.model(**inputs).last_hidden_state, lengths, self._use_last_token)
