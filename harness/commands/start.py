"""What every command does first: it checks its keywords, and sets up its runtime and its output folder."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from ..api.context import Context
from ..api.corpora import FLAGS, takes_several
from ..base.errors import did_you_mean
from ..features.cluster import open_worker_pool
from ..output.progress import progress_display
from ..planning.registry import Registry
from ..planning.request import Request
from ..planning.runtime import Runtime

RUNS = Path("runs")

Out = str | Path | bool | None
"""Where a command writes: a path, `True` for a new name under `runs/`, or `None` for nowhere."""

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def public(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a function that users call suggest the right keyword for a wrong one.

    If it takes `**corpus`, its signature lists each corpus argument instead, for `help()` and for completion.
    """
    signature = inspect.signature(function)
    parameters = dict(signature.parameters)
    if parameters.pop("corpus", None):
        for name in FLAGS:
            default = () if takes_several(name) else None
            parameters.setdefault(name, inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default))

    @wraps(function)
    def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        for name in kwargs:
            if name not in parameters:
                hint = did_you_mean(name, parameters)
                raise TypeError(f"{function.__name__}() got an unexpected keyword argument {name!r}.{hint}")
        return function(*args, **kwargs)

    vars(checked)["__signature__"] = signature.replace(parameters=list(parameters.values()))
    return checked


@contextmanager
def start(request: Request, cluster: Any = None, workers: int | None = None) -> Iterator[Runtime]:
    """Find the request's plugins, and connect to workers if there are to be any. They are released on leaving."""
    registry = Registry(request.plugins)
    with open_worker_pool(cluster, None if workers is None else int(workers)) as pool:
        yield Runtime(registry, Context(request.device, progress_display()), pool)


def output_path(out: Out, new_name: Callable[[], str]) -> Path | None:
    """Return the path that `out` stands for. `new_name` is called only if that is a new name under `runs/`."""
    return RUNS / new_name() if out is True else chosen_path(out)


def chosen_path(out: Out) -> Path | None:
    """Return the path that the user named, or None if `out` asks for a new name or for no output."""
    return Path(out) if out and out is not True else None
