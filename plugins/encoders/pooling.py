"""One pass over a shard's messages that pools every layer on the device."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from harness import Context

from .network import Network
from .windows import Windower, Windows

CHUNK_CHARACTERS = 400_000


class Tally(dict[str, NDArray[Any]]):
    def __init__(self, units: int) -> None:
        super().__init__({name: np.zeros(units, int) for name in ("tokens", "unknown_tokens", "cut_messages")})

    def add(self, windows: Windows, owners: NDArray[Any], unknown: int | None) -> None:
        """`owners` is the unit of each of the windows' messages."""
        np.add.at(self["tokens"], owners[windows.messages], windows.lengths)
        in_window = np.searchsorted(windows.starts, np.flatnonzero(windows.tokens == unknown), side="right") - 1
        np.add.at(self["unknown_tokens"], owners[windows.messages[in_window]], 1)
        np.add.at(self["cut_messages"], owners, np.bincount(windows.messages, minlength=len(owners)) > 1)


def tally_of(network: Network, units: Sequence[Sequence[str]]) -> Tally:
    tally, windower = Tally(len(units)), network.windower
    owners = np.repeat(np.arange(len(units)), [len(unit) for unit in units])
    tally.add(windower.cut([message for unit in units for message in unit]), owners, windower.unknown)
    return tally


def pool(
    network: Network, units: Sequence[Sequence[str]], pooling: str, context: Context
) -> tuple[NDArray[Any], Tally]:
    """The mean of each unit's tokens, or of its messages' means. A unit with no token at all gets zeros."""
    messages = [message for unit in units for message in unit]
    owners = np.repeat(np.arange(len(units)), [len(unit) for unit in units])
    characters = np.array([len(message) for message in messages], int)
    # Summing 50,000 messages in float32 would cost digits, but MPS has nothing better.
    precision = torch.float32 if network.device.type == "mps" else torch.float64
    totals = torch.zeros(len(units), network.depth + 1, network.width, dtype=precision, device=network.device)
    counts, tally = np.zeros(len(units)), Tally(len(units))
    # The model is loaded here, before several threads ask for it.
    _, windower = network.model, network.windower

    def layer_sums(windows: Windows, rows: NDArray[Any]) -> torch.Tensor:
        inputs, body = windower.inputs(windows, rows, network.device)
        mask = body[:, None].float()
        return torch.cat([mask @ state.float() for state in network.hidden_states(inputs)], 1)

    for chunk, windows in _tokenised(windower, messages, characters):
        tally.add(windows, owners[chunk], windower.unknown)
        unit_of = owners[chunk][windows.messages]
        message_tokens = np.bincount(windows.messages, windows.lengths)[windows.messages]
        weights = np.ones(len(unit_of)) if pooling == "words" else 1 / message_tokens
        np.add.at(counts, unit_of, weights * windows.lengths)
        progress = characters[chunk].sum() / max(windows.lengths.sum(), 1)
        for rows, sums in network.runner.run(partial(layer_sums, windows), windows.lengths + windower.specials):
            scaled = sums.to(precision) * totals.new_tensor(weights[rows])[:, None, None]
            totals.index_add_(0, torch.as_tensor(unit_of[rows], device=totals.device), scaled)
            tokens = int(windows.lengths[rows].sum())
            context.advance(tokens * progress, tokens=tokens)
    if not counts.all():
        context.warn("Some units hold only characters that the tokenizer drops. Their features are zeros.")
    return np.asarray(totals.cpu().numpy() / np.where(counts, counts, 1)[:, None, None], np.float32), tally


def _tokenised(
    windower: Windower, messages: list[str], characters: NDArray[Any]
) -> Iterator[tuple[NDArray[Any], Windows]]:
    """Chunks of messages of like length. The next is tokenised while the model works on this one."""
    order = np.argsort(-characters, kind="stable")
    chunks = np.split(order, np.flatnonzero(np.diff(np.cumsum(characters[order]) // CHUNK_CHARACTERS)) + 1)
    with ThreadPoolExecutor(1) as tokeniser:
        ahead = tokeniser.submit(windower.cut, [messages[at] for at in chunks[0]])
        for chunk, following in zip(chunks, [*chunks[1:], order[:0]], strict=True):
            windows = ahead.result()
            ahead = tokeniser.submit(windower.cut, [messages[at] for at in following])
            yield chunk, windows
