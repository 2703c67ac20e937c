"""Starts Dask workers on this machine, which only the process that started them can use.

Whoever can connect to a Dask scheduler or worker can run code as its owner, and on a shared machine every user can
reach the loopback address. So each connection needs a TLS key that is made for this cluster alone.
"""

import logging
import os
import signal
from typing import Any

from dask.system import cpu_count
from distributed import Nanny, Scheduler, Security, SpecCluster, Worker

from ..base.errors import UserError

LOOPBACK = "127.0.0.1"


class _WithoutHttp:
    """Keeps a Dask server from opening its HTTP port, which asks for no key. Dask has no setting that closes it."""

    def start_http_server(self, *args: Any, **kwargs: Any) -> None:
        """Start nothing."""


class _Scheduler(_WithoutHttp, Scheduler):  # type: ignore[misc]
    """A scheduler that has no dashboard and no HTTP routes."""


class _Worker(_WithoutHttp, Worker):  # type: ignore[misc]
    """A worker that has no dashboard and no HTTP routes. It is built in a process of its own."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Ctrl-C reaches every process of the command. The main one stops the workers, which would print tracebacks.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        super().__init__(*args, **kwargs)


def allotted_cores() -> int:
    """Count the cores that this process may use. CPU affinity, a container's quota or Slurm may limit them."""
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return int(min(cpu_count(), int(granted)) if granted.isdecimal() and int(granted) else cpu_count())


def local_cluster(workers: int) -> Any:
    """Start worker processes, numbered from 0, that share this machine's cores equally.

    A `distributed.Client` that is given the returned cluster takes the key from it.
    """
    try:
        security = Security.temporary()
    except ImportError as error:
        raise UserError("--workers needs `cryptography`. Install personbench with its `cluster` extra.") from error
    listening = {"host": LOOPBACK, "port": 0, "protocol": "tls://", "security": security, "dashboard": False}
    threads = str(max(1, allotted_cores() // workers))
    # A nanny is Dask's supervisor of one worker process, which it starts again if it dies.
    nanny_options = listening | {
        "worker_class": _Worker,
        "nthreads": 1,
        "memory_limit": 0,
        "silence_logs": logging.CRITICAL,
        "env": {"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads},
    }
    environment = dict(os.environ)
    try:
        return SpecCluster(
            scheduler={"cls": _Scheduler, "options": listening},
            workers={number: {"cls": Nanny, "options": nanny_options} for number in range(workers)},
            security=security,
            silence_logs=logging.CRITICAL,
        )
    finally:
        # Dask sets its workers' variables in this process too, which would leave the fitting a single thread.
        os.environ.clear()
        os.environ.update(environment)
