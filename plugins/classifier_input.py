"""The input of a fine-tuned classifier, which the `finetune` head and the `influence` analysis share.

An example is a person or a post, and has one or more windows of text. The classifier reads each window separately, and
an example's logits are the mean of its windows' logits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint


class Batch(NamedTuple):
    """The input of the trainable top blocks, for several windows.

    Attributes:
        states: The frozen layers' output, `[window, token, width]`, padded on the right with zeros.
        lengths: The number of tokens in each window, without the padding.
    """

    states: Tensor
    lengths: Tensor


@dataclass(frozen=True)
class Examples:
    """Some examples whose frozen layers' output is ready to be read. `len(examples)` is their number.

    Attributes:
        owners: For each window, the row of its example. The rows ascend, and every example has a window.
        lengths: For each window, its number of tokens.
        read: Takes the numbers of some windows, and returns them as a batch on the device.
        cut_count: The number of examples, such as long posts, of which only the first window is read.
    """

    owners: np.ndarray
    lengths: np.ndarray
    read: Callable[[np.ndarray], Batch]
    cut_count: int

    def __len__(self) -> int:
        return int(self.owners.max(initial=-1)) + 1

    def windows_of(self, row: int) -> np.ndarray:
        """Return the numbers of one example's windows."""
        return np.arange(*np.searchsorted(self.owners, [row, row + 1]))

    def parts(self, rows: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the windows of the examples at `rows`, at most `size` at a time.

        With each part's windows comes the share that each has in each example's mean, as `[example, window]`.
        """
        by_example = [self.windows_of(row) for row in rows]
        counts = np.array([len(windows) for windows in by_example])
        windows, positions = np.concatenate(by_example), np.repeat(np.arange(len(rows)), counts)
        for start in range(0, len(windows), size):
            is_owner = np.arange(len(rows))[:, None] == positions[start : start + size]
            yield windows[start : start + size], is_owner / counts[:, None]

    def part_logits(self, classifier: nn.Module, windows: np.ndarray, shares: np.ndarray | Tensor) -> Tensor:
        """Return what one of the `parts` adds to its examples' logits, as `[example, class]`."""
        logits: Tensor = classifier(*self.read(windows))
        return torch.as_tensor(shares, dtype=logits.dtype, device=logits.device) @ logits

    def logits(self, classifier: nn.Module, rows: np.ndarray, size: int) -> Tensor:
        """Return the logits `[example, class]` of the examples at `rows`, with at most `size` windows in memory.

        That bound holds for a backward pass too, which reads and runs each part again, with the same dropout.
        """
        parts = list(self.parts(rows, size))
        if len(parts) == 1 or not torch.is_grad_enabled():
            return cast(Tensor, sum(self.part_logits(classifier, *part) for part in parts))
        # `checkpoint` restores the random state only of the devices that hold its arguments. So the shares are
        # passed as a tensor on the classifier's device.
        weight = next(classifier.parameters())
        run_part = partial(checkpoint, partial(self.part_logits, classifier), use_reentrant=False)
        return cast(Tensor, sum(run_part(windows, weight.new_tensor(shares)) for windows, shares in parts))

    def all_logits(self, classifier: nn.Module, size: int) -> Tensor:
        """Return every example's logits, on the CPU and without gradients. Batching by length saves padding."""
        by_length = np.argsort(np.bincount(self.owners, weights=self.lengths), kind="stable")
        with torch.no_grad():
            logits = [self.logits(classifier, rows, size) for rows in in_batches(by_length, size)]
        return torch.cat(logits).cpu()[np.argsort(by_length)]


def in_batches(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Split `rows` into consecutive batches of `size`, of which the last may be smaller."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]
