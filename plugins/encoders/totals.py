"""Holds the weighted sums of units' token states while they are encoded."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from ..memory import is_out_of_memory
from .accelerator import to_device

CPU = torch.device("cpu")


class Totals:
    """Sums `[unit, layer, width]`. They are kept on the device, and move to main memory if the device's runs out."""

    def __init__(self, shape: tuple[int, int, int], device: torch.device) -> None:
        # A float32 sum of 50,000 messages would lose digits, but Apple's MPS has no float64.
        self._precision = "float32" if device.type == "mps" else "float64"
        zeros = partial(torch.zeros, shape, dtype=getattr(torch, self._precision))
        try:
            self._sums = zeros(device=device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            self._sums = zeros(device=CPU)

    def add(self, window_sums: torch.Tensor, weights: Any) -> None:
        """Add each window's sums to those of the units that hold it. `weights` is sparse, `[window, unit]`."""
        weights, size = weights.astype(self._precision).tocoo(), len(window_sums)
        entries = weights.row.astype(np.int64), weights.col.astype(np.int64), weights.data

        def add_entries(start: int) -> None:
            device = self._sums.device
            window, unit, weight = (to_device(array[start : start + size], device) for array in entries)
            self._sums.index_add_(0, unit, window_sums.to(device)[window] * weight[:, None, None])

        # Many units may hold the same message. To bound the memory, each step adds only as many rows as the batch has.
        for start in range(0, weights.nnz, size):
            self._within_memory(partial(add_entries, start))

    def means(self, total_weights: np.ndarray) -> np.ndarray:
        """Divide each unit's sums by its total weight, and return them in float32. A unit of no weight gets zeros."""
        divisors = np.where(total_weights, total_weights, 1).astype(self._precision)[:, None, None]
        self._within_memory(lambda: self._sums.div_(to_device(divisors, self._sums.device)))
        return np.asarray(self._within_memory(lambda: self._sums.float().cpu().numpy()))

    def _within_memory(self, step: Callable[[], Any]) -> Any:
        """Do a step that changes the sums only once it has all the memory that it needs, so that it can be redone."""
        try:
            return step()
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        self._sums = self._sums.to(CPU)
        return step()
