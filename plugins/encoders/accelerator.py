"""Three speed-ups for a GPU: asynchronous copies, a choice of attention kernels, and fused attention projections."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from ..memory import is_out_of_memory

# The names that various architectures give to an attention module's query, key and value layers.
PROJECTIONS = (("query", "key", "value"), ("q_proj", "k_proj", "v_proj"), ("q_lin", "k_lin", "v_lin"), ("q", "k", "v"))


def is_accelerator(device: torch.device) -> bool:
    """Say whether the device gets the speed-ups for a GPU. Only CUDA devices do."""
    return device.type == "cuda"


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return an array as a tensor on the device.

    A GPU is sent a copy in pinned memory. A copy from ordinary memory would first wait for all the GPU's queued work.
    """
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def without_cudnn_attention(device: torch.device) -> AbstractContextManager[Any]:
    """Return a context in which a GPU may use any attention kernel but cuDNN's.

    cuDNN spends time on a new plan for each shape of input, and here nearly every batch has a different shape.
    """
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(backends) if is_accelerator(device) else nullcontext()


class _FusedProjections:
    """Computes an attention module's query, key and value layers as one larger matrix product.

    The model still calls the three layers one by one. The first call computes all three outputs, and the next two
    calls collect theirs.
    """

    def __init__(self, layers: list[nn.Linear]) -> None:
        self._sizes = [layer.out_features for layer in layers]
        self._weight = torch.cat([layer.weight for layer in layers])
        self._bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        self._last_input: Tensor | None = None
        self._uncollected: dict[int, Tensor] = {}
        # Each layer's weight becomes a view of the joined weight, so that no weight is held in memory twice.
        for layer, weight in zip(layers, self._weight.split(self._sizes), strict=True):
            layer.weight.data = weight

    def output_of(self, index: int, states: Tensor) -> Tensor:
        """Return what the layer at `index` makes of `states`."""
        if self._last_input is not states or index not in self._uncollected:
            outputs = nn.functional.linear(states, self._weight, self._bias).split(self._sizes, dim=-1)
            self._last_input, self._uncollected = states, dict(enumerate(outputs))
        if len(self._uncollected) == 1:
            self._last_input = None  # This is the last of the three calls, so the input's memory can be freed.
        return self._uncollected.pop(index)


def fuse_projections(model: nn.Module, is_unchanged: Callable[[], bool]) -> None:
    """Fuse the query, key and value layers of each attention module, in place.

    `is_unchanged` then says whether the model still gives the same output. If it does not, the change is undone.
    """
    patched = []
    for module in model.modules():
        for names in PROJECTIONS:
            layers: list[Any] = [getattr(module, name, None) for name in names]
            all_linear = all(type(layer) is nn.Linear for layer in layers)
            # The layers must read inputs of one width, and either all or none of them must have a bias.
            if all_linear and len({(layer.in_features, layer.bias is None) for layer in layers}) == 1:
                try:
                    fused = _FusedProjections(layers)
                except RuntimeError as error:
                    if not is_out_of_memory(error):
                        raise
                    continue  # These layers work as they are, only more slowly.
                for index, layer in enumerate(layers):
                    vars(layer)["forward"] = partial(fused.output_of, index)
                patched += layers
    if not is_unchanged():
        for layer in patched:
            del vars(layer)["forward"]
