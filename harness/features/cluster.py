"""Encodes the same shards on Dask workers. Texts go out with each task and features come back, so no disk is shared."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar
from uuid import uuid4

from ..api.context import Context
from ..base.errors import UserError, first_line
from . import worker
from .backends import Encoded, LocalEncoding, Recipe, Shape
from .shards import Shard, ShardPlan

T = TypeVar("T")
LOOPBACK = "127.0.0.1"
CONNECT_SECONDS = 15
# One at work and one waiting, so that a worker never idles and little text is in flight.
TASKS_PER_WORKER = 2


@dataclass(frozen=True)
class WorkerPool:
    client: Any
    own: bool
    """Started here, so its workers are numbered and can share out this machine's GPUs."""


@contextmanager
def open_worker_pool(cluster: Any, workers: int | None) -> Iterator[WorkerPool | None]:
    """`cluster` is a scheduler's address, or a `distributed.Client`, which is left open."""
    if cluster is None and workers is None:
        yield None
        return
    if cluster is not None and workers is not None:
        raise UserError("Pass --cluster or --workers, not both.")
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError("Workers need Dask. Install personbench with its `cluster` extra.") from error
    with ExitStack() as stack:
        if not isinstance(cluster, Client):
            address = stack.enter_context(_local_cluster(workers)) if workers else cluster
            try:
                cluster = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            except (OSError, ValueError) as error:
                raise UserError(f"Cannot reach a Dask scheduler at {address}: {first_line(error)}.") from error
        yield WorkerPool(cluster, own=bool(workers))


def allotted_cores() -> int:
    """Under affinity, a container's quota or Slurm, fewer than the machine has."""
    from dask.system import cpu_count

    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return int(min(cpu_count(), int(granted)) if granted.isdecimal() and int(granted) else cpu_count())


def _local_cluster(workers: int) -> Any:
    from distributed import LocalCluster

    threads = str(max(1, allotted_cores() // workers))
    environment = dict(os.environ)
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:0",
        worker_dashboard_address=f"{LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
        env={"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads},
    )
    # Dask sets its workers' variables in this process too, which would leave the fitting a single thread.
    os.environ.clear()
    os.environ.update(environment)
    return cluster


class ClusterEncoding(LocalEncoding):
    def __init__(self, recipe: Recipe, context: Context, device: str, pool: WorkerPool) -> None:
        """`device` is the one asked for, which each worker settles for itself."""
        super().__init__(recipe, context)
        self._client = pool.client
        self._order = worker.Order(recipe, device, pool.own, uuid4().hex)

    @cached_property
    def _identity(self) -> tuple[Mapping[str, Any], str]:
        """A worker's, since its precision may differ from this machine's. Each shard is checked against it."""
        if not self._client.nthreads():
            logging.getLogger("harness").info("Waiting for a worker to join the cluster.")
        return self._ask(worker.identify)

    def _ask(self, question: Callable[[worker.Order], T]) -> T:
        answer: T = _outcome(self._client.submit(question, self._order, pure=False))
        return answer

    @property
    def device(self) -> str:
        return f"{self._identity[1]} (cluster)"

    def fingerprint(self) -> Mapping[str, Any]:
        return self._identity[0]

    def shape(self) -> Shape:
        return self._ask(worker.shape)

    def describe(self) -> Mapping[str, Any]:
        return self._ask(worker.describe)

    def encode(self, plan: ShardPlan) -> Iterator[tuple[Shard, Encoded]]:
        from distributed import as_completed

        def room() -> int:
            return TASKS_PER_WORKER * max(len(self._client.nthreads()), 1)

        plan.make_at_least(2 * room())
        shards, context = iter(plan), self.context
        running: dict[Any, Shard] = {}
        finishing = as_completed(loop=self._client.loop)
        try:
            while True:
                for shard in islice(shards, max(room() - len(running), 0)):
                    task = (self._order, self.fingerprint(), worker.Sealed(plan.texts(shard)))
                    future = self._client.submit(worker.encode, *task, pure=False)
                    running[future] = shard
                    finishing.add(future)
                if not running:
                    return
                future = next(finishing)
                shard = running.pop(future)
                encoded, seconds, tokens, warnings = _outcome(future)
                plan.took(shard, seconds)
                context.advance(0, tokens=tokens)
                for warning in warnings:
                    context.warn(warning)
                yield shard, encoded
        finally:
            self._client.cancel(list(running))


def _outcome(future: Any) -> Any:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker as error:
        raise UserError("Several workers died on one shard. Give them more memory, and run it again.") from error
    except ImportError as error:
        raise UserError(f"A worker lacks a package: {first_line(error)}. Install it on every worker.") from error
