"""Runs independent pieces of torch work in parallel threads on a CPU.

A "stream" here is one such thread, with its share of the cores. It has nothing to do with CUDA's streams. Giving each
core a separate piece of work is faster than sharing every operation among all the cores, because no core then waits
for another one, or for Python.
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
# In a stream's thread, and nowhere else, this has the attribute `copies`: the stream's copy of each model.
_stream = threading.local()


def in_streams(work: Callable[[ItemT], ResultT], items: Sequence[ItemT], device: torch.device) -> Iterator[ResultT]:
    """Yield `work(item)` for each item in order, as `map` does, but in several threads if `device` is the CPU."""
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
            # Two items for each stream keep it busy. More would only let unread results fill the memory.
            if len(pending) > 2 * streams:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def stream_copy(model: torch.nn.Module) -> Any:
    """Return the current stream's copy of `model`, or `model` itself outside a stream.

    Threads cannot share a model, because a forward pass may change it: transformers 4.56 swaps each layer's `forward`,
    and BigBird swaps its attention. The copy has new modules, but shares the weights and such attributes as a
    tokenizer, so it takes almost no memory.
    """
    if not hasattr(_stream, "copies"):
        return model
    if model not in _stream.copies:
        attributes = [value for module in model.modules() for value in vars(module).values()]
        shared = [value for value in attributes if not isinstance(value, dict | MethodType | torch.nn.Module)]
        shared += [*model.parameters(), *model.buffers()]
        # deepcopy takes whatever its memo lists as already copied, and so reuses it.
        _stream.copies[model] = copy.deepcopy(model, memo={id(value): value for value in shared})
    return _stream.copies[model]


def _start_stream(threads: int) -> None:
    """Make the calling thread a stream whose torch operations use `threads` cores."""
    _stream.copies = {}
    # A thread's first call to torch resets its number of threads to the process's, so that call has to come first.
    torch.get_num_threads()
    torch.set_num_threads(threads)
