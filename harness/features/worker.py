"""The code that runs on Dask workers. Each builds the encoder from its recipe, and uses it as a local run would."""

import os
import socket
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ..api.context import Context
from ..base.errors import UserError
from .backends import Encoded, LocalEncoding, Recipe

# A worker may have several threads, but an encoder need not be safe to use from more than one.
_encoder_lock = threading.Lock()


@dataclass(frozen=True)
class EncoderOrder:
    """Which encoder a worker is to build, and on which device."""

    recipe: Recipe
    device: str
    share_gpus: bool
    """Whether the workers are numbered processes on one machine, each of which takes the GPU of its number."""
    run_id: str
    """A worker outlives runs, and a model's files may change between them, so each run builds its encoder anew."""


class OpaqueTexts:
    """Wraps texts, so that Dask can neither mistake them for tasks nor quote them when it logs a failure."""

    def __init__(self, texts: list[list[str]]) -> None:
        self.texts = texts


class Reply(NamedTuple):
    """What a function returned on a worker, and the warnings that the worker's encoder has given so far."""

    value: Any
    warnings: list[str]
    loading_warnings: list[str]


def call(order: EncoderOrder, function: Callable[..., Any], *arguments: Any) -> Reply:
    """Call `function(encoding, *arguments)`, where `encoding` is this worker's `LocalEncoding` for the order."""
    from distributed import get_worker

    worker = get_worker()
    try:
        with _encoder_lock:
            encoding = _build(order, worker.name if order.share_gpus else None)
            value = function(encoding, *arguments)
            return Reply(value, list(encoding.context.warnings), encoding.loading_warnings)
    except UserError as error:
        raise UserError(f"The worker {worker.address} on {socket.gethostname()} cannot encode. {error}") from None


@lru_cache(maxsize=1)
def identify(encoding: LocalEncoding) -> tuple[Mapping[str, Any], str]:
    """Return the encoder's fingerprint on this worker, and the kind of its device, such as "cuda"."""
    return encoding.fingerprint(), encoding.device.partition(":")[0]


def tally(encoding: LocalEncoding, units: OpaqueTexts) -> tuple[Mapping[str, Sequence[int]], list[str]]:
    """Return the encoder's counts for each unit, and its warnings about their texts."""
    return encoding.tally_with_warnings(units.texts)


def encode(encoding: LocalEncoding, fingerprint: Mapping[str, Any], shard: OpaqueTexts) -> tuple[Encoded, float, int]:
    """Encode a shard, if this worker's encoder has the expected `fingerprint`.

    Return the result, the seconds that it took, and the number of tokens.
    """
    if identify(encoding)[0] != fingerprint:
        raise UserError("Its model, files or precision differ from another worker's. Use workers that are alike.")
    started = time.monotonic()
    # Nobody sees this progress bar. It only counts the tokens that the encoder reports.
    with encoding.context.progress("shard", 0) as bar:
        encoded = encoding.encode_shard(shard.texts)
    return encoded, time.monotonic() - started, bar.tokens


@lru_cache(maxsize=1)
def _build(order: EncoderOrder, worker_number: int | None) -> LocalEncoding:
    """Set up this worker for an order. The cache keeps the model loaded from one shard to the next."""
    _use_the_threads_asked_for()
    device = order.device
    if worker_number is not None and Context(device).device == "cuda":
        import torch

        device = f"cuda:{worker_number % torch.cuda.device_count()}"
    return LocalEncoding(order.recipe, Context(device))


def _use_the_threads_asked_for() -> None:
    """Make torch obey the user's OMP_NUM_THREADS.

    Dask sets MKL_NUM_THREADS to 1 wherever it is unset, and torch gives that variable priority.
    """
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 1 and os.environ.get("MKL_NUM_THREADS") == "1":
        import torch

        torch.set_num_threads(int(asked))
