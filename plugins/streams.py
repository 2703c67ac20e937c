"""Runs independent pieces of torch work side by side on a CPU.

Cores that each take a piece of their own never wait for one another, or for Python.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")
MAX_STREAMS = 8


def in_streams(work: Callable[[ItemT], ResultT], items: Sequence[ItemT], device: torch.device) -> Iterator[ResultT]:
    """Like `map`, and in the same order."""
    threads = torch.get_num_threads()
    streams = min(threads, MAX_STREAMS, len(items)) if device.type == "cpu" else 1
    if streams <= 1:
        yield from map(work, items)
        return
    pool = ThreadPoolExecutor(streams, initializer=_use_threads, initargs=(threads // streams,))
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


def _use_threads(count: int) -> None:
    # A thread's first call resets it to the process's count, so that call has to come first.
    torch.get_num_threads()
    torch.set_num_threads(count)
