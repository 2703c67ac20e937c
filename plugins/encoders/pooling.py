"""One pass over a shard's messages that pools every layer on the device."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse

from harness import Context

from .accelerator import is_accelerator, to_device
from .network import Network
from .windows import Windower, Windows

CHUNK_CHARACTERS = 400_000


class Uses:
    """The distinct messages of some units, so that each is encoded once, and who wrote each how often."""

    def __init__(self, units: Sequence[Sequence[str]]) -> None:
        numbers: dict[str, int] = {}
        written = np.array([numbers.setdefault(message, len(numbers)) for unit in units for message in unit], int)
        owners = np.repeat(np.arange(len(units)), [len(unit) for unit in units])
        self.messages = list(numbers)
        self.times = sparse.csr_array((np.ones(len(written)), (written, owners)), (len(numbers), len(units)))


class Tally(dict[str, NDArray[Any]]):
    def __init__(self, units: int) -> None:
        super().__init__({name: np.zeros(units, int) for name in ("tokens", "unknown_tokens", "cut_messages")})

    def add(self, windows: Windows, times: Any, unknown: int | None) -> None:
        """`times` is `[message, unit]`, for the windows' messages."""
        count = times.shape[0]
        in_window = np.searchsorted(windows.starts, np.flatnonzero(windows.tokens == unknown), side="right") - 1
        by_message = {
            "tokens": np.bincount(windows.messages, windows.lengths, count),
            "unknown_tokens": np.bincount(windows.messages[in_window], minlength=count),
            "cut_messages": np.bincount(windows.messages, minlength=count) > 1,
        }
        for name, own in by_message.items():
            self[name] += (times.T @ own.astype(float)).astype(int)


def tally_of(network: Network, units: Sequence[Sequence[str]]) -> Tally:
    tally, uses = Tally(len(units)), Uses(units)
    tally.add(network.windower.cut(uses.messages), uses.times, network.windower.unknown)
    return tally


def pool(
    network: Network, units: Sequence[Sequence[str]], pooling: str, context: Context
) -> tuple[NDArray[Any], Tally]:
    """The mean of each unit's tokens, or of its messages' means. A unit with no token at all gets zeros."""
    uses, device = Uses(units), network.device
    characters = np.array([len(message) for message in uses.messages], int)
    # Summing 50,000 messages in float32 would cost digits, but MPS has nothing better.
    precision, weight_type = (torch.float32, "f4") if device.type == "mps" else (torch.float64, "f8")
    totals = torch.zeros(len(units), network.depth + 1, network.width, dtype=precision, device=device)
    counts, tally = np.zeros(len(units)), Tally(len(units))
    # The model is loaded here, before several threads ask for it.
    _, windower = network.model, network.windower

    for chunk, windows in _tokenised(windower, uses.messages, characters, device):
        times = uses.times[chunk]
        tally.add(windows, times, windower.unknown)
        message_tokens = np.bincount(windows.messages, windows.lengths)[windows.messages]
        scale = np.ones(len(message_tokens)) if pooling == "words" else 1 / message_tokens
        weights = sparse.csr_array(times[windows.messages].multiply(scale[:, None]))
        counts += weights.T @ windows.lengths
        progress = characters[chunk] @ times.sum(axis=1) / max(windows.lengths.sum(), 1)
        for rows, sums in network.runner.run(
            partial(_layer_sums, network, windows), windows.lengths + windower.specials
        ):
            own = weights[rows].tocoo()
            # A batch's worth at a time, since many units may have written one message.
            for part in (slice(start, start + len(rows)) for start in range(0, own.nnz, len(rows))):
                sources, owners = (to_device(index[part].astype(np.int64), device) for index in (own.row, own.col))
                totals.index_add_(
                    0, owners, sums[sources] * to_device(own.data[part].astype(weight_type), device)[:, None, None]
                )
            tokens = int(windows.lengths[rows].sum())
            context.advance(tokens * progress, tokens=tokens)
    if not counts.all():
        context.warn("Some units hold only characters that the tokenizer drops. Their features are zeros.")
    totals /= to_device(np.where(counts, counts, 1).astype(weight_type), device)[:, None, None]
    return totals.float().cpu().numpy(), tally


def _layer_sums(network: Network, windows: Windows, rows: NDArray[Any]) -> torch.Tensor:
    """`[window, layer, width]`, in float32."""
    (inputs, body), lengths = network.windower.inputs(windows, rows, network.device), windows.lengths[rows]
    padded = bool(lengths.min() < lengths.max())
    states = network.hidden_states(inputs, padded=padded)
    if states[0].dtype == torch.float32:
        mask = body[:, None].float()
        return torch.cat([mask @ state for state in states], 1)
    # A sum can add in float32 without a float32 copy of the layer.
    own = network.windower.body_of(int(lengths[0]))
    return torch.stack(
        [(state * body[..., None] if padded else state[:, own]).sum(1, dtype=torch.float32) for state in states], 1
    )


def _tokenised(
    windower: Windower, messages: list[str], characters: NDArray[Any], device: torch.device
) -> Iterator[tuple[NDArray[Any], Windows]]:
    """Chunks of messages of like length. The next is tokenised while the model works on this one."""
    order = np.argsort(-characters, kind="stable")
    sizes = np.cumsum(characters[order]) / CHUNK_CHARACTERS
    # An accelerator's chunks double, from a small one that it need not wait long for to those that fill its batches.
    numbers = np.log2(1 + 2 * sizes) if is_accelerator(device) else sizes
    chunks = np.split(order, np.flatnonzero(np.diff(numbers.astype(int))) + 1)
    with ThreadPoolExecutor(1) as tokeniser:
        ahead = tokeniser.submit(windower.cut, [messages[at] for at in chunks[0]])
        for chunk, following in zip(chunks, [*chunks[1:], order[:0]], strict=True):
            windows = ahead.result()
            ahead = tokeniser.submit(windower.cut, [messages[at] for at in following])
            yield chunk, windows
