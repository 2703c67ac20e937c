"""Forms batches by length under a token budget, and runs them as fast as the device allows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from harness import UserError

from ..streams import in_streams
from .accelerator import is_accelerator, without_cudnn_attention

# Tokens x width in a batch. A CPU is fastest while a batch's activations stay in its cache.
BATCH_ELEMENTS = {"cpu": 768 * 768, "mps": 8192 * 768, "cuda": 32768 * 1024}
# A window joins a batch only if it is at least this share of the longest.
LEAST_FILL = 0.8
# Of the budget.
OWN_BATCH_FROM = 0.2

Forward = Callable[[NDArray[Any]], torch.Tensor]
Done = list[tuple[NDArray[Any], torch.Tensor]]


class BatchRunner:
    def __init__(self, device: torch.device, width: int, budget: int | None) -> None:
        self.budget = budget or BATCH_ELEMENTS.get(device.type, BATCH_ELEMENTS["mps"]) // width
        self._device = device

    def run(self, forward: Forward, lengths: NDArray[Any]) -> Iterator[tuple[NDArray[Any], torch.Tensor]]:
        """Yields rows of `lengths`, and what `forward` makes of them, in a fixed order."""
        work = partial(self._within_memory, forward, lengths=lengths)
        for done in in_streams(work, list(self._batches(lengths)), self._device):
            yield from done

    def _batches(self, lengths: NDArray[Any]) -> Iterator[NDArray[Any]]:
        order = np.argsort(-lengths, kind="stable")
        if is_accelerator(self._device):
            # Where a length is common enough to fill the device, its windows need no padding, and so no mask.
            common = np.bincount(lengths, lengths)[lengths[order]] >= self.budget * OWN_BATCH_FROM
            for length in np.unique(lengths[order[common]])[::-1]:
                rows = np.flatnonzero(lengths == length)
                yield from np.array_split(rows, -(-len(rows) // max(self.budget // length, 1)))
            order = order[~common]
        start = 0
        while start < len(order):
            longest = lengths[order[start]]
            rows = order[start : start + max(1, self.budget // longest)]
            rows = rows[lengths[rows] >= LEAST_FILL * longest]
            start += len(rows)
            yield rows

    def _within_memory(self, forward: Forward, rows: NDArray[Any], lengths: NDArray[Any]) -> Done:
        tokens = len(rows) * int(lengths[rows].max())
        if tokens <= self.budget or len(rows) == 1:
            try:
                with torch.no_grad(), without_cudnn_attention(self._device):
                    return [(rows, forward(rows))]
            except torch.OutOfMemoryError as error:
                if len(rows) == 1:
                    raise UserError(
                        "The device has too little memory for even one message. Pass --device cpu, or a smaller "
                        "--set encoder.window."
                    ) from error
                self.budget = tokens // 2
        return [done for half in np.array_split(rows, 2) for done in self._within_memory(forward, half, lengths)]
