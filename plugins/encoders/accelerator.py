"""What keeps a GPU busy: copies that do not wait for it, attention that does not plan, and larger products."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

PROJECTIONS = (("query", "key", "value"), ("q_proj", "k_proj", "v_proj"), ("q_lin", "k_lin", "v_lin"), ("q", "k", "v"))


def is_accelerator(device: torch.device) -> bool:
    return device.type == "cuda"


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """From ordinary memory, a copy would first wait for all that the device has still to do."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def without_cudnn_attention(device: torch.device) -> AbstractContextManager[Any]:
    """cuDNN's attention plans anew for every shape, and here nearly every batch has a shape of its own."""
    backends = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(backends) if is_accelerator(device) else nullcontext()


class _Fused:
    """Query, key and value as one product. Whichever is asked for first computes them all."""

    def __init__(self, layers: list[nn.Linear]) -> None:
        self._sizes = [layer.out_features for layer in layers]
        self._weight = torch.cat([layer.weight for layer in layers])
        self._bias = None if layers[0].bias is None else torch.cat([layer.bias for layer in layers])
        self._given: Tensor | None = None
        self._waiting: dict[int, Tensor] = {}
        for layer, weight in zip(layers, self._weight.split(self._sizes), strict=True):
            layer.weight.data = weight  # so that no weight is held twice

    def part(self, at: int, states: Tensor) -> Tensor:
        if self._given is not states or at not in self._waiting:
            product = nn.functional.linear(states, self._weight, self._bias)
            self._given, self._waiting = states, dict(enumerate(product.split(self._sizes, dim=-1)))
        own = self._waiting.pop(at)
        if not self._waiting:
            self._given = None
        return own


def fuse_projections(model: nn.Module, is_unchanged: Callable[[], bool]) -> None:
    """They are the library's again, unless the model then `is_unchanged`."""
    fused = []
    for module in model.modules():
        for names in PROJECTIONS:
            layers: list[Any] = [getattr(module, name, None) for name in names]
            plain = all(type(own) is nn.Linear for own in layers)
            if plain and len({(own.in_features, own.bias is None) for own in layers}) == 1:
                product = _Fused(layers)
                for at, layer in enumerate(layers):
                    vars(layer)["forward"] = partial(product.part, at)
                fused += layers
    if not is_unchanged():
        for layer in fused:
            del vars(layer)["forward"]
