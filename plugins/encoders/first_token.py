"""A BERT-style block for its first token alone, with nothing projected per token.

One query row is all that a classifier reads. The key matrix is folded into that query, and the value matrix
is applied after the attention average. Every layer here therefore sees one row for each text.
"""

from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

PARTS = ("query", "key", "value", "mix", "first_norm", "up", "activation", "down", "second_norm")
BERT = (
    *(f"attention.self.{name}" for name in PARTS[:3]),
    *("attention.output.dense", "attention.output.LayerNorm"),
    *("intermediate.dense", "intermediate.intermediate_act_fn", "output.dense", "output.LayerNorm"),
)
ALBERT = (
    *(f"attention.{name}" for name in PARTS[:3]),
    *("attention.dense", "attention.LayerNorm", "ffn", "activation", "ffn_output", "full_layer_layer_norm"),
)


class PerHead(nn.Module):
    """`[text, head, in]` -> `[text, head, out]`, with a matrix for each head."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.detach().contiguous())
        self.bias = None if bias is None else nn.Parameter(bias.detach())

    def forward(self, rows: Tensor, bias_share: Tensor | None = None) -> Tensor:
        product = torch.einsum("bhi,hoi->bho", rows, self.weight)
        return product if self.bias is None or bias_share is None else product + bias_share * self.bias


class FirstTokenBlock(nn.Module):
    one_row_per_text = True

    def __init__(self, parts: dict[str, Any], config: Any, output_dropout: float) -> None:
        super().__init__()
        self._heads = config.num_attention_heads
        self._dropouts = (config.attention_probs_dropout_prob, config.hidden_dropout_prob, output_dropout)
        self.query, self.mix, self.up, self.down = (parts[name] for name in ("query", "mix", "up", "down"))
        self.first_norm, self.second_norm = parts["first_norm"], parts["second_norm"]
        self.activation = parts["activation"]
        key, value = (parts[name].weight.unflatten(0, (self._heads, -1)) for name in ("key", "value"))
        # The key's bias adds the same to every score, so softmax removes it.
        self.key = PerHead(key.mT, None)
        self.value = PerHead(value, parts["value"].bias.unflatten(0, (self._heads, -1)))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        of_attention, of_mix, of_output = self._dropouts
        first = states[:, 0]
        query = self.query(first).unflatten(1, (self._heads, -1))
        scores = self.key(query) @ states.mT * query.shape[-1] ** -0.5
        padding = torch.arange(states.shape[1], device=states.device) >= lengths[:, None, None]
        attention = dropout(scores.masked_fill(padding, -torch.inf).softmax(-1), of_attention, self.training)
        # Under dropout the kept probabilities no longer sum to one, and the value's bias goes with them.
        context = self.value(attention @ states, attention.sum(-1, keepdim=True)).flatten(1)
        mixed = self.first_norm(first + dropout(self.mix(context), of_mix, self.training))
        output = dropout(self.down(self.activation(self.up(mixed))), of_output, self.training)
        return torch.as_tensor(self.second_norm(mixed + output))


def first_token_form(block: Any, config: Any) -> nn.Module | None:
    """None where the block is not laid out as BERT's or ALBERT's is."""
    albert = hasattr(block, "albert_layers")
    try:
        found = attrgetter(*ALBERT)(block.albert_layers[0]) if albert else attrgetter(*BERT)(block)
        output_dropout = 0 if albert else config.hidden_dropout_prob
        return FirstTokenBlock(dict(zip(PARTS, found, strict=True)), config, output_dropout)
    except AttributeError:
        return None
