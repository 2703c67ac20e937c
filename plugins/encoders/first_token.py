"""A fast form of a BERT-style transformer block, which computes only the output for the first token.

A classifier reads only the first token's state from the last block, so that block needs only one query. The key matrix
is then multiplied into that query, and the value matrix is applied after the attention has averaged the tokens. No
matrix is applied to every token: each layer here sees one row for each text.
"""

from operator import attrgetter
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout

# Where transformers keeps each part of a block. `mix` combines the attention heads' outputs, and `up` and `down` are
# the two feed-forward layers. Saved models store their weights under the names on the left, so those must not change.
BERT_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "mix": "attention.output.dense",
    "first_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "activation": "intermediate.intermediate_act_fn",
    "down": "output.dense",
    "second_norm": "output.LayerNorm",
}
ALBERT_PARTS = {
    "query": "attention.query",
    "key": "attention.key",
    "value": "attention.value",
    "mix": "attention.dense",
    "first_norm": "attention.LayerNorm",
    "up": "ffn",
    "activation": "activation",
    "down": "ffn_output",
    "second_norm": "full_layer_layer_norm",
}


class PerHeadLinear(nn.Module):
    """A linear layer with a separate matrix for each attention head. `weight` is `[head, out, in]`."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight.detach().contiguous())
        self.bias = None if bias is None else nn.Parameter(bias.detach())

    def forward(self, rows: Tensor, bias_scale: Tensor | float = 1) -> Tensor:
        """Map `[text, head, in]` to `[text, head, out]`. The bias is multiplied by `bias_scale` and then added."""
        product = torch.einsum("bhi,hoi->bho", rows, self.weight)
        return product if self.bias is None else product + bias_scale * self.bias


class FirstTokenBlock(nn.Module):
    """A block that is built from the `parts` of one of the library's, and gives the same output for the first token."""

    # This tells the influence analysis that each text's gradient of each weight has rank one, which saves much work.
    one_row_per_text = True

    def __init__(self, parts: dict[str, Any], config: Any, output_dropout: float) -> None:
        super().__init__()
        self._heads = config.num_attention_heads
        self._dropout_rates = (config.attention_probs_dropout_prob, config.hidden_dropout_prob, output_dropout)
        self.query, self.mix, self.up, self.down = (parts[name] for name in ("query", "mix", "up", "down"))
        self.first_norm, self.second_norm = parts["first_norm"], parts["second_norm"]
        self.activation = parts["activation"]
        key, value = (parts[name].weight.unflatten(0, (self._heads, -1)) for name in ("key", "value"))
        # The key's bias is left out. It adds the same amount to every attention score, which softmax ignores.
        self.key = PerHeadLinear(key.mT, None)
        self.value = PerHeadLinear(value, parts["value"].bias.unflatten(0, (self._heads, -1)))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map padded states `[text, token, width]`, and the texts' lengths, to the first token's `[text, width]`."""
        attention_rate, mix_rate, output_rate = self._dropout_rates
        first = states[:, 0]
        query = self.query(first).unflatten(1, (self._heads, -1))
        scores = self.key(query) @ states.mT * query.shape[-1] ** -0.5
        padding = torch.arange(states.shape[1], device=states.device) >= lengths[:, None, None]
        attention = dropout(scores.masked_fill(padding, -torch.inf).softmax(-1), attention_rate, self.training)
        # After dropout the attention weights no longer sum to one, so the value's bias is scaled by their sum.
        attended = self.value(attention @ states, attention.sum(-1, keepdim=True)).flatten(1)
        mixed = self.first_norm(first + dropout(self.mix(attended), mix_rate, self.training))
        output = dropout(self.down(self.activation(self.up(mixed))), output_rate, self.training)
        return cast(Tensor, self.second_norm(mixed + output))


def first_token_form(block: Any, config: Any) -> nn.Module | None:
    """Convert one of the library's blocks, or return None if it is not laid out as BERT's or ALBERT's are."""
    is_albert = hasattr(block, "albert_layers")
    try:
        layer, paths = (block.albert_layers[0], ALBERT_PARTS) if is_albert else (block, BERT_PARTS)
        parts = {name: attrgetter(path)(layer) for name, path in paths.items()}
        # ALBERT has no dropout after its feed-forward layers.
        return FirstTokenBlock(parts, config, output_dropout=0 if is_albert else config.hidden_dropout_prob)
    except AttributeError:
        return None
