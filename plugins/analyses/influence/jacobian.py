"""Computes inner products between the parameter gradients of single examples.

One example's gradient is as large as the model. But where a layer's input is one vector for each window of text, and
not one for each token, the gradient of its weight is the outer product of that input and the gradient at its output.
Only those two factors are then kept. A classifier says that all its layers are of this kind by setting
`one_row_per_text`. They must then be trained, be linear layers or layer norms, and each be called once in a forward
pass.

An example's gradient is a sum of terms. It has one term for each window if the gradients are kept in factors, since a
sum of outer products is no outer product. Otherwise it is a single term.

A direction is a weight for each class. What is differentiated is the sum of an example's logits with those weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...classifier_input import Examples, in_batches

# The gradients of one block of terms take at most this much memory, and so do the inner products of two blocks.
BLOCK_BYTES = 700_000_000
# The most windows that the classifier reads at once.
BATCH_SIZE = 32


class LayerGradients(NamedTuple):
    """One layer's gradients in factors: for each term, direction and attention head, an outer product of two.

    A layer that holds a separate matrix for each attention head has a separate outer product for each.
    """

    inputs: Tensor
    """The layer's input, as `[term, head, input width]`. A layer that has no heads counts as having one."""
    outputs: Tensor
    """The gradient at the layer's output, as `[term, direction, head, output width]`."""


class Block(NamedTuple):
    """The gradients of some consecutive terms. An example's terms may lie in several blocks."""

    layers: list[LayerGradients]
    owners: np.ndarray
    """The row of each term's example. The rows ascend without a gap."""


def trained_parameters(classifier: nn.Module) -> list[nn.Parameter]:
    """Return the parameters that are not frozen."""
    return [weight for weight in classifier.parameters() if weight.requires_grad]


class Jacobian:
    """Differentiates a classifier's logits along given directions, with respect to its trained parameters.

    `directions` is `[example, direction, class]`.

    Attributes:
        direction_count: The number of directions that each example has.
        blocks: The numbers of the terms, in consecutive groups whose gradients fit in memory.
    """

    def __init__(self, classifier: nn.Module, examples: Examples, directions: Tensor) -> None:
        self._classifier, self._examples = classifier, examples
        self._factored = getattr(classifier, "one_row_per_text", False)
        self._owners = examples.owners if self._factored else np.arange(len(examples))
        # An example's logits are the mean of its terms' logits, so each term has an equal share of its directions.
        self._directions = directions / torch.from_numpy(np.bincount(self._owners))[:, None, None]
        self.direction_count = directions.shape[1]
        term_bytes = sum(layer.inputs.nbytes + layer.outputs.nbytes for layer in self.gradients(np.arange(1)).layers)
        size = min(BLOCK_BYTES // term_bytes, math.isqrt(BLOCK_BYTES // torch.float32.itemsize) // self.direction_count)
        self.blocks = in_batches(np.arange(len(self._owners)), max(size, 1))

    def gradients(self, terms: np.ndarray) -> Block:
        """Return the gradients of these consecutive terms."""
        size, gradients_of = (BATCH_SIZE, self._factored_gradients) if self._factored else (1, self._whole_gradient)
        layers: list[LayerGradients] = []
        for start in range(0, len(terms), size):
            parts = gradients_of(terms[start : start + size])
            # The first batch shows the shapes, so room for all the terms is made then.
            layers = layers or [
                LayerGradients(*(factor.new_empty(len(terms), *factor.shape[1:]) for factor in part)) for part in parts
            ]
            for layer, part in zip(layers, parts, strict=True):
                layer.inputs[start : start + size], layer.outputs[start : start + size] = part
        return Block(layers, self._owners[terms])

    def _differentiate(self, logits: Tensor, terms: np.ndarray, tensors: list[Any]) -> list[Tensor]:
        """Return the logits' gradient with respect to each of `tensors`, with a new first axis for the directions."""
        by_direction = [
            torch.autograd.grad(logits, tensors, direction.to(logits), retain_graph=True, materialize_grads=True)
            for direction in self._directions[self._owners[terms]].unbind(1)
        ]
        return [torch.stack(gradients) for gradients in zip(*by_direction, strict=True)]

    def _whole_gradient(self, rows: np.ndarray) -> list[LayerGradients]:
        """Return a single example's full gradient, as if it were that of one layer whose input is the number 1."""
        logits = self._examples.logits(self._classifier, rows, BATCH_SIZE)
        gradients = self._differentiate(logits, rows, trained_parameters(self._classifier))
        flat = torch.cat([gradient.flatten(1) for gradient in gradients], 1)
        # The new axes are for the one term and the one head.
        return [LayerGradients(flat.new_ones(1, 1, 1), flat[None, :, None])]

    def _factored_gradients(self, windows: np.ndarray) -> list[LayerGradients]:
        """Return some windows' gradients in factors, by recording each layer's input and output in a forward pass."""
        calls: list[tuple[Any, Tensor, Tensor]] = []
        hooks = [
            layer.register_forward_hook(lambda layer, args, output: calls.append((layer, args[0].detach(), output)))
            for layer in self._classifier.modules()
            if list(layer.parameters(recurse=False))
        ]
        logits = self._classifier(*self._examples.read(windows))
        for hook in hooks:
            hook.remove()
        layers = []
        gradients = self._differentiate(logits, windows, [output for _, _, output in calls])
        for (layer, layer_input, _), gradient in zip(calls, gradients, strict=True):
            inputs = layer_input.reshape(len(windows), -1, layer_input.shape[-1])
            outputs = gradient.transpose(0, 1).reshape(len(windows), len(gradient), inputs.shape[1], -1)
            ones = torch.ones_like(inputs[..., :1])
            if isinstance(layer, nn.LayerNorm):
                # The gradients of a layer norm's weight and bias are only vectors, so they are kept whole.
                normalised = nn.functional.layer_norm(inputs, layer.normalized_shape, eps=layer.eps)
                layers.append(LayerGradients(ones, torch.cat([outputs * normalised[:, None], outputs], -1)))
            else:
                # A bias is a weight on one more input, which is always 1.
                layers.append(LayerGradients(inputs if layer.bias is None else torch.cat([inputs, ones], -1), outputs))
        return layers


def inner_products(left: Block, right: Block) -> np.ndarray:
    """Return what two blocks add to the inner products of their examples' gradients.

    The matrix has a row for each direction of each left example, and a column for each direction of each right one.
    """
    products = _products_of_terms(left.layers, right.layers)
    for axis, owners in ((0, left.owners), (2, right.owners)):
        first_terms = np.unique(owners, return_index=True)[1]
        if len(first_terms) < len(owners):
            products = np.add.reduceat(products, first_terms, axis)
    return products.reshape(products.shape[0] * products.shape[1], -1)


def _products_of_terms(left: list[LayerGradients], right: list[LayerGradients]) -> np.ndarray:
    """Return inner products, summed over the layers, as `[left term, direction, right term, direction]`.

    For two outer products, the inner product is that of their inputs times that of their outputs.
    """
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
    return total.cpu().numpy()
