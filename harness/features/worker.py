"""What runs on a cluster's workers: the local path's own code, around an encoder built from its recipe."""

import os
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..api.context import Context
from ..base.errors import UserError
from .backends import Encoded, LocalEncoding, Recipe, Shape


@dataclass(frozen=True)
class Order:
    recipe: Recipe
    device: str
    share_gpus: bool
    run: str
    """A worker outlives runs, and a model's files may change between them, so each run builds its own."""


class Sealed:
    """Texts that Dask can neither mistake for tasks nor quote when it logs a failure."""

    def __init__(self, texts: list[list[str]]) -> None:
        self.texts = texts


_one_at_a_time = threading.Lock()


@contextmanager
def _on_worker(order: Order) -> Iterator[LocalEncoding]:
    from distributed import get_worker

    worker = get_worker()
    try:
        with _one_at_a_time:
            yield _build(order, worker.name if order.share_gpus else None)
    except UserError as error:
        raise UserError(f"The worker {worker.address} on {socket.gethostname()} cannot encode. {error}") from None


@lru_cache(maxsize=1)
def _build(order: Order, number: int | None) -> LocalEncoding:
    _use_the_threads_asked_for()
    device = order.device
    if number is not None and Context(device).device == "cuda":
        import torch

        device = f"cuda:{number % torch.cuda.device_count()}"
    return LocalEncoding(order.recipe, Context(device))


def _use_the_threads_asked_for() -> None:
    """Dask sets MKL_NUM_THREADS to 1 wherever it is unset, and torch puts that before the user's OMP_NUM_THREADS."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 1 and os.environ.get("MKL_NUM_THREADS") == "1":
        import torch

        torch.set_num_threads(int(asked))


def identify(order: Order) -> tuple[Mapping[str, Any], str]:
    with _on_worker(order) as local:
        return local.fingerprint(), local.device.partition(":")[0]


def shape(order: Order) -> Shape:
    with _on_worker(order) as local:
        return local.shape()


def describe(order: Order) -> Mapping[str, Any]:
    with _on_worker(order) as local:
        return local.describe()


def encode(order: Order, fingerprint: Mapping[str, Any], shard: Sealed) -> tuple[Encoded, float, int, list[str]]:
    with _on_worker(order) as local:
        if local.fingerprint() != fingerprint:
            raise UserError("Its model or precision differs from another worker's. Use workers that are alike.")
        context, started = local.context, time.monotonic()
        with context.progress("shard", 0) as bar:
            encoded = local.attempt(shard.texts)
        return encoded, time.monotonic() - started, bar.tokens, context.warnings
