"""Inner products of per-example gradients, without forming the gradients where the model allows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...protocols import Batch, Examples

BLOCK_BYTES = 700_000_000
BATCH_SIZE = 32

Directions = Callable[[Tensor, NDArray[Any]], Tensor]
"""Some examples' logits and their rows -> the directions `[example, direction, class]` to differentiate along."""


class Term(NamedTuple):
    """One layer's gradients, as the outer products `outputs[e, d, h] x inputs[e, h]`."""

    inputs: Tensor
    outputs: Tensor


def trained_parameters(classifier: nn.Module) -> list[nn.Parameter]:
    return [weight for weight in classifier.parameters() if weight.requires_grad]


class Jacobian:
    """The gradients of a classifier's logits along given directions, in blocks of examples that fit in memory."""

    def __init__(self, classifier: nn.Module, examples: Examples, directions: Directions) -> None:
        self._classifier, self._examples, self._directions = classifier, examples, directions
        self._factored = getattr(classifier, "one_row_per_text", False)
        one = self.terms(np.arange(1))
        self.directions = one[0].outputs.shape[1]
        size = max(1, BLOCK_BYTES // sum(term.inputs.nbytes + term.outputs.nbytes for term in one))
        self.blocks = [np.arange(start, min(start + size, len(examples))) for start in range(0, len(examples), size)]

    def terms(self, rows: NDArray[Any]) -> list[Term]:
        size, terms_of = (BATCH_SIZE, self._factors) if self._factored else (1, self._whole_gradient)
        terms: list[Term] = []
        for start in range(0, len(rows), size):
            own = rows[start : start + size]
            parts = terms_of(self._examples.batch(own), own)
            terms = terms or [Term(*(side.new_empty(len(rows), *side.shape[1:]) for side in part)) for part in parts]
            for term, part in zip(terms, parts, strict=True):
                term.inputs[start : start + size], term.outputs[start : start + size] = part
        return terms

    def _gradients(self, logits: Tensor, rows: NDArray[Any], of: list[Any]) -> list[Tensor]:
        """For each of `of`, its gradients along every direction, stacked first."""
        along = [
            torch.autograd.grad(logits, of, direction.to(logits), retain_graph=True, materialize_grads=True)
            for direction in self._directions(logits.detach(), rows).unbind(1)
        ]
        return [torch.stack(own) for own in zip(*along, strict=True)]

    def _whole_gradient(self, batch: Batch, rows: NDArray[Any]) -> list[Term]:
        gradients = self._gradients(self._classifier(*batch), rows, trained_parameters(self._classifier))
        flat = torch.cat([gradient.flatten(1) for gradient in gradients], 1)
        return [Term(flat.new_ones(1, 1, 1), flat[None, :, None])]

    def _factors(self, batch: Batch, rows: NDArray[Any]) -> list[Term]:
        """Where each layer sees one row a text, its weight's gradient has rank one (for each head)."""
        seen: list[tuple[Any, Tensor, Tensor]] = []
        hooks = [
            layer.register_forward_hook(lambda layer, given, made: seen.append((layer, given[0].detach(), made)))
            for layer in self._classifier.modules()
            if list(layer.parameters(recurse=False))
        ]
        logits = self._classifier(*batch)
        for hook in hooks:
            hook.remove()
        terms = []
        gradients = self._gradients(logits, rows, [made for _, _, made in seen])
        for (layer, given, _), gradient in zip(seen, gradients, strict=True):
            inputs = given.reshape(len(rows), -1, given.shape[-1])
            outputs = gradient.transpose(0, 1).reshape(len(rows), len(gradient), inputs.shape[1], -1)
            ones = torch.ones_like(inputs[..., :1])
            if isinstance(layer, nn.LayerNorm):
                normalised = nn.functional.layer_norm(inputs, layer.normalized_shape, eps=layer.eps)
                terms.append(Term(ones, torch.cat([outputs * normalised[:, None], outputs], -1)))
            else:
                terms.append(Term(inputs if layer.bias is None else torch.cat([inputs, ones], -1), outputs))
        return terms


def kernel(left: list[Term], right: list[Term]) -> NDArray[Any]:
    """`[left example x direction, right example x direction]`."""
    shape = (*left[0].outputs.shape[:2], *right[0].outputs.shape[:2])
    total = left[0].outputs.new_zeros(shape)
    product = total.new_empty(shape[0] * shape[1], shape[2] * shape[3])
    for ours, theirs in zip(left, right, strict=True):
        for head in range(ours.inputs.shape[1]):
            torch.mm(ours.outputs[:, :, head].flatten(0, 1), theirs.outputs[:, :, head].flatten(0, 1).T, out=product)
            total.addcmul_(product.view(shape), (ours.inputs[:, head] @ theirs.inputs[:, head].T)[:, None, :, None])
    return total.view(product.shape).cpu().numpy()
