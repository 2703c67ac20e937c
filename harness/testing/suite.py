"""Picks the checks that suit a plugin's kind, and runs them."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from unittest.mock import patch

from ..errors import UserError, first_line, suggestion
from ..plan import options_for, refuse_unused_options
from ..registry import Registry
from ..request import Request
from .encoders import encoder_checks
from .methods import method_checks, task_checks


def outcomes(name: str, request: Request) -> Iterator[tuple[str, str | None]]:
    """Each check's title, and what went wrong, if anything."""
    registry = Registry(request.plugins)
    kinds = dict.fromkeys(entry.kind for entry in registry.entries if entry.name == name) or {"encoder": None}
    for entry in (registry.find(kind, name) for kind in kinds):
        if entry.kind == "study":
            raise UserError(f"A study has no checks of its own. Try `bench study {name} --data sample`.")
        if entry.kind == "encoder":
            refuse_unused_options(request, [entry])
            try:
                checks = encoder_checks(entry, entry.configure(options_for(entry, request)))
            except UserError as error:
                raise UserError(
                    f"{error}{suggestion(entry.claimed or '', [e.name for e in registry.entries])}"
                ) from error
        else:
            checks = task_checks(entry, request) if entry.kind == "task" else method_checks(entry, registry, request)
        yield from attempted(checks)


def attempted(checks: Mapping[str, Callable[[], object]]) -> Iterator[tuple[str, str | None]]:
    with tempfile.TemporaryDirectory() as store:
        for title, check in checks.items():
            problem = None
            try:
                with patch.dict(os.environ, BENCH_CACHE_DIR=store):
                    check()
            except (AssertionError, UserError) as error:
                problem = first_line(error)
            except Exception as error:
                problem = f"{type(error).__name__}: {first_line(error)}"
            yield title, problem
