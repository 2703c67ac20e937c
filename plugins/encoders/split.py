"""Cuts a transformer into frozen layers, which run once, and top blocks that can be trained."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from harness import UserError

from ..streams import stream_copy
from .first_token import first_token_form
from .network import Network
from .windows import Windows

PROBES = ["A short probe.", "A longer probe, so that the first one is padded."]


class _Reached(Exception):
    """Carries the first trained block's input out of the forward pass."""


class Split:
    def __init__(self, network: Network, blocks: int) -> None:
        if blocks > network.depth:
            raise UserError(f"finetune.blocks is {blocks}, and this encoder has {network.depth}.")
        self._network, self._blocks = network, blocks

    def states(self, texts: Sequence[str]) -> Iterator[tuple[int, NDArray[Any], bool]]:
        network = self._network
        windows, was_cut = network.windower.beginnings(texts)
        lengths = np.maximum(windows.lengths + network.windower.specials, 1)
        for rows, states in network.runner.run(partial(self._forward, network.model, windows), lengths):
            for row, own in zip(rows, states.float().cpu().numpy(), strict=True):
                yield int(row), own[: lengths[row]], bool(was_cut[row])

    def _forward(self, model: Any, windows: Windows, rows: NDArray[Any]) -> Tensor:
        inputs, _ = self._network.windower.inputs(windows, rows, self._network.device)
        return _bottom(stream_copy(model), self._network.depth - self._blocks, inputs)

    def top(self) -> nn.Module:
        return copy.deepcopy(self._top)

    @cached_property
    def _top(self) -> nn.Module:
        """The quickest form that gives the whole model's own output."""
        network, model = self._network, self._network.load("float32")
        inputs, _ = network.windower.inputs(network.windower.beginnings(PROBES)[0], np.arange(2), network.device)
        lengths = inputs["attention_mask"].sum(1)
        with torch.no_grad():
            last = model(**inputs).last_hidden_state
            # A decoder's start token sees no text, and XLNet's classification token is last.
            blind = bool((last[0, 0] - last[1, 0]).abs().max() <= 1e-6 * last[0, 0].abs().max())
            at_end = blind or not network.windower.has_start_token
            expected = _classification_token(last, lengths, at_end)
            states = _bottom(model, network.depth - self._blocks, inputs)
            library = LibraryTop(model, self._blocks, at_end, inputs.get("token_type_ids"))
            quick = first_token_form(block_list(model)[0], model.config) if self._blocks == 1 else None
            for top in filter(None, [quick, library]):
                if torch.allclose(top.eval()(states, lengths), expected, atol=1e-3):
                    return top
        raise UserError(f"A {model.config.model_type} model cannot be cut for fine-tuning. Pass --head logistic.")


def block_list(model: Any) -> Any:
    for name, module in model.named_modules():
        if isinstance(module, nn.ModuleList) and (
            len(module) == model.config.num_hidden_layers or name.endswith("albert_layer_groups")
        ):
            return module
    raise UserError(f"The blocks of a {model.config.model_type} model cannot be found. Pass --head logistic.")


def _batch_first(model: Any, states: Tensor) -> Tensor:
    """XLNet's blocks see `[token, text, width]`. This converts either way."""
    return states.transpose(0, 1) if model.config.model_type == "xlnet" else states


def _classification_token(states: Tensor, lengths: Tensor, at_end: bool) -> Tensor:
    return states[torch.arange(len(states)), lengths - 1] if at_end else states[:, 0]


def _bottom(model: Any, frozen: int, inputs: dict[str, Any]) -> Tensor:
    """Runs a model's first `frozen` blocks. Calls are counted, since ALBERT's one block fires for every layer."""
    passed = count()

    def stop(block: nn.Module, arguments: tuple[Any, ...]) -> None:
        if next(passed) == frozen:
            raise _Reached(arguments[0])

    with ExitStack() as hooks:
        for block in block_list(model):
            hooks.enter_context(block.register_forward_pre_hook(stop))
        try:
            model(**inputs)
        except _Reached as reached:
            return _batch_first(model, reached.args[0])
    raise UserError(f"A {model.config.model_type} model cannot be cut for fine-tuning.")


class LibraryTop(nn.Module):
    """The library's own forward pass over the top blocks alone. It takes `model` apart to get them."""

    def __init__(self, model: Any, blocks: int, at_end: bool, segments: Tensor | None) -> None:
        super().__init__()
        self.model, self._at_end = model, at_end
        # XLNet's attention reads segments, and its classification token has one of its own.
        self._last_segment = None if segments is None else int(segments[-1, -1])
        depth, own = model.config.num_hidden_layers, block_list(model)
        # Copies, so that ALBERT's trained blocks are untied from the frozen ones.
        kept = [copy.deepcopy(own[layer * len(own) // depth]) for layer in range(depth - blocks, depth)]
        del own[:]
        own.extend(kept).requires_grad_(True)
        model.config = config = copy.deepcopy(model.config)
        config.num_hidden_layers = config.num_hidden_groups = blocks
        for module in model.modules():
            if hasattr(module, "config"):
                module.config = config
        # Second derivatives need the plain attention.
        config._attn_implementation = "eager"
        width = model.get_input_embeddings().embedding_dim
        model.set_input_embeddings(nn.Embedding(1, width, device=model.device).requires_grad_(False))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        place = torch.arange(states.shape[1], device=states.device)
        mask = (place < lengths[:, None]).long()
        inputs = {"input_ids": torch.zeros_like(mask), "attention_mask": mask}
        if self._last_segment is not None:
            inputs["token_type_ids"] = (place == lengths[:, None] - 1) * self._last_segment
        given = _batch_first(self.model, states)
        with block_list(self.model)[0].register_forward_pre_hook(lambda _, arguments: (given, *arguments[1:])):
            return _classification_token(self.model(**inputs).last_hidden_state, lengths, self._at_end)
