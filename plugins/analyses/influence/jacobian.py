"""Computes inner products between the parameter gradients of single examples.

One example's gradient is as large as the model. But where a layer's input is one vector for each text, and not one
for each token, the gradient of its weight is the outer product of that input and the gradient at its output. Only
those two factors are then kept. A classifier says that all its layers are of this kind by setting `one_row_per_text`.
They must then be trained, be linear layers or layer norms, and each be called once in a forward pass.

A direction is a weight for each class. What is differentiated is the sum of an example's logits with those weights.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...protocols import Batch, Examples

# The gradients of one block of examples take at most this much memory.
BLOCK_BYTES = 700_000_000
BATCH_SIZE = 32

Directions = Callable[[Tensor, np.ndarray], Tensor]
"""Takes examples' logits and row numbers, and returns each example's directions, as `[example, direction, class]`."""


class LayerGradients(NamedTuple):
    """One layer's gradients in factors: for each example, direction and attention head, an outer product of two.

    A layer that holds a separate matrix for each attention head has a separate outer product for each.
    """

    inputs: Tensor
    """The layer's input, as `[example, head, input width]`. A layer that has no heads counts as having one."""
    outputs: Tensor
    """The gradient at the layer's output, as `[example, direction, head, output width]`."""


def trained_parameters(classifier: nn.Module) -> list[nn.Parameter]:
    """Return the parameters that are not frozen."""
    return [weight for weight in classifier.parameters() if weight.requires_grad]


class Jacobian:
    """Differentiates a classifier's logits along given directions, with respect to its trained parameters.

    Attributes:
        direction_count: The number of directions that each example has.
        blocks: The examples' row numbers, in consecutive groups whose gradients fit in memory.
    """

    def __init__(self, classifier: nn.Module, examples: Examples, directions: Directions) -> None:
        self._classifier, self._examples, self._directions = classifier, examples, directions
        self._factored = getattr(classifier, "one_row_per_text", False)
        first_example = self.gradients(np.arange(1))
        self.direction_count = first_example[0].outputs.shape[1]
        size = max(1, BLOCK_BYTES // sum(layer.inputs.nbytes + layer.outputs.nbytes for layer in first_example))
        self.blocks = [np.arange(start, min(start + size, len(examples))) for start in range(0, len(examples), size)]

    def gradients(self, rows: np.ndarray) -> list[LayerGradients]:
        """Return the gradients of these examples, for each layer."""
        size, gradients_of = (BATCH_SIZE, self._factored_gradients) if self._factored else (1, self._whole_gradient)
        layers: list[LayerGradients] = []
        for start in range(0, len(rows), size):
            batch_rows = rows[start : start + size]
            parts = gradients_of(self._examples.batch(batch_rows), batch_rows)
            # The first batch shows the shapes, so room for all the rows is made then.
            layers = layers or [
                LayerGradients(*(factor.new_empty(len(rows), *factor.shape[1:]) for factor in part)) for part in parts
            ]
            for layer, part in zip(layers, parts, strict=True):
                layer.inputs[start : start + size], layer.outputs[start : start + size] = part
        return layers

    def _differentiate(self, logits: Tensor, rows: np.ndarray, tensors: list[Any]) -> list[Tensor]:
        """Return the logits' gradient with respect to each of `tensors`, with a new first axis for the directions."""
        by_direction = [
            torch.autograd.grad(logits, tensors, direction.to(logits), retain_graph=True, materialize_grads=True)
            for direction in self._directions(logits.detach(), rows).unbind(1)
        ]
        return [torch.stack(gradients) for gradients in zip(*by_direction, strict=True)]

    def _whole_gradient(self, batch: Batch, rows: np.ndarray) -> list[LayerGradients]:
        """Return a single example's full gradient, as if it were that of one layer whose input is the number 1."""
        gradients = self._differentiate(self._classifier(*batch), rows, trained_parameters(self._classifier))
        flat = torch.cat([gradient.flatten(1) for gradient in gradients], 1)
        # The new axes are for the one example and the one head.
        return [LayerGradients(flat.new_ones(1, 1, 1), flat[None, :, None])]

    def _factored_gradients(self, batch: Batch, rows: np.ndarray) -> list[LayerGradients]:
        """Return a batch's gradients in factors, by recording each layer's input and output in a forward pass."""
        calls: list[tuple[Any, Tensor, Tensor]] = []
        hooks = [
            layer.register_forward_hook(lambda layer, args, output: calls.append((layer, args[0].detach(), output)))
            for layer in self._classifier.modules()
            if list(layer.parameters(recurse=False))
        ]
        logits = self._classifier(*batch)
        for hook in hooks:
            hook.remove()
        layers = []
        gradients = self._differentiate(logits, rows, [output for _, _, output in calls])
        for (layer, layer_input, _), gradient in zip(calls, gradients, strict=True):
            inputs = layer_input.reshape(len(rows), -1, layer_input.shape[-1])
            outputs = gradient.transpose(0, 1).reshape(len(rows), len(gradient), inputs.shape[1], -1)
            ones = torch.ones_like(inputs[..., :1])
            if isinstance(layer, nn.LayerNorm):
                # The gradients of a layer norm's weight and bias are only vectors, so they are kept whole.
                normalised = nn.functional.layer_norm(inputs, layer.normalized_shape, eps=layer.eps)
                layers.append(LayerGradients(ones, torch.cat([outputs * normalised[:, None], outputs], -1)))
            else:
                # A bias is a weight on one more input, which is always 1.
                layers.append(LayerGradients(inputs if layer.bias is None else torch.cat([inputs, ones], -1), outputs))
        return layers


def inner_products(left: list[LayerGradients], right: list[LayerGradients]) -> np.ndarray:
    """Return the inner product of each gradient in `left` with each in `right`, summed over the layers.

    The matrix has a row for each direction of each left example, and a column for each direction of each right one.
    For two outer products, the inner product is that of their inputs times that of their outputs.
    """
    # The axes are the left examples, their directions, the right examples and their directions.
    shape = (*left[0].outputs.shape[:2], *right[0].outputs.shape[:2])
    total = left[0].outputs.new_zeros(shape)
    output_products = total.new_empty(shape[0] * shape[1], shape[2] * shape[3])
    for first, second in zip(left, right, strict=True):
        for head in range(first.inputs.shape[1]):
            input_products = first.inputs[:, head] @ second.inputs[:, head].T
            torch.mm(
                first.outputs[:, :, head].flatten(0, 1), second.outputs[:, :, head].flatten(0, 1).T, out=output_products
            )
            total.addcmul_(output_products.view(shape), input_products[:, None, :, None])
    return total.view(output_products.shape).cpu().numpy()
