"""Runs independent pieces of torch work side by side on a CPU.

Cores that each take a piece of their own never wait for one another, or for Python.
"""

import copy
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from types import MethodType
from typing import Any, TypeVar

import torch

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
MAX_STREAMS = 8
_stream = threading.local()


def in_streams(work: Callable[[ItemT], ResultT], items: Sequence[ItemT], device: torch.device) -> Iterator[ResultT]:
    """Like `map`, and in the same order."""
    threads = torch.get_num_threads()
    streams = min(threads, MAX_STREAMS, len(items)) if device.type == "cpu" else 1
    if streams <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(streams, initializer=_start_stream, initargs=(threads // streams,))
    pending: deque[Future[ResultT]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * streams:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def own_copy(model: torch.nn.Module) -> Any:
    """In a stream, its own modules over the same weights. Elsewhere, the model itself.

    A pass may change its model: transformers 4.56 swaps each layer's `forward`, and BigBird its attention.
    """
    if not hasattr(_stream, "copies"):
        return model
    if model not in _stream.copies:
        attributes = [own for module in model.modules() for own in vars(module).values()]
        shared = [own for own in attributes if not isinstance(own, dict | MethodType | torch.nn.Module)]
        shared += [*model.parameters(), *model.buffers()]
        _stream.copies[model] = copy.deepcopy(model, {id(own): own for own in shared})
    return _stream.copies[model]


def _start_stream(threads: int) -> None:
    _stream.copies = {}
    # A thread's first call resets it to the process's count, so that call has to come first.
    torch.get_num_threads()
    torch.set_num_threads(threads)
