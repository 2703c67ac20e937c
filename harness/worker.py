"""What runs on a cluster's workers: the local path's own code, around an encoder rebuilt from its name."""

import json
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from .context import Context
from .encoding import LocalEncoding
from .errors import UserError
from .registry import Registry


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to rebuild the encoder."""

    name: str
    options: str
    plugins: tuple[Path, ...]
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
def _on_worker(recipe: Recipe) -> Iterator[LocalEncoding]:
    from distributed import get_worker

    worker = get_worker()
    try:
        with _one_at_a_time:
            yield _build(recipe, worker.name if recipe.share_gpus else None)
    except UserError as error:
        raise UserError(f"The worker {worker.address} on {socket.gethostname()} cannot encode. {error}") from None


@lru_cache(maxsize=1)
def _build(recipe: Recipe, number: int | None) -> LocalEncoding:
    device = recipe.device
    if number is not None and Context(device).device == "cuda":
        import torch

        device = f"cuda:{number % torch.cuda.device_count()}"
    registry = Registry(recipe.plugins)
    if recipe.name not in registry.names("encoder"):
        raise UserError(f"It lacks the plugin that provides the encoder {recipe.name!r}. Install it on every worker.")
    entry = registry.find("encoder", recipe.name)
    return LocalEncoding(entry.build(entry.configure(json.loads(recipe.options)), Context(device)))


def identify(recipe: Recipe) -> tuple[Mapping[str, Any], str]:
    with _on_worker(recipe) as local:
        return local.fingerprint(), local.device.partition(":")[0]


def facts(recipe: Recipe) -> tuple[tuple[int, int], Mapping[str, Any]]:
    with _on_worker(recipe) as local:
        return local.facts()


def encode(recipe: Recipe, fingerprint: Mapping[str, Any], shard: Sealed) -> tuple[NDArray[Any], float, int, list[str]]:
    with _on_worker(recipe) as local:
        if local.fingerprint() != fingerprint:
            raise UserError("Its model or precision differs from another worker's. Use workers that are alike.")
        context, started = local.encoder.context, time.monotonic()
        with context.progress("shard", 0) as bar:
            features = local.encoder.encode(shard.texts)
        return features, time.monotonic() - started, bar.tokens, context.warnings
