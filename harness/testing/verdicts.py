"""How checks are run, and how one passes, fails or cannot tell."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args
from unittest.mock import patch

import numpy as np

from ..api.options import Options
from ..base.errors import WrongResult
from ..base.plugin_errors import in_one_line
from ..base.secrets import looks_like_a_key

TOLERANCE = 1e-4

Checks = Mapping[str, Callable[[], object]]
"""By title. The first is the one that the others stand on."""


class Inconclusive(Exception):
    """This check cannot run on this plugin, which is no fault of the plugin's."""


class Verdict(NamedTuple):
    word: Literal["ok", "warn", "skip", "FAIL"]
    title: str
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.title}: {self.reason}" if self.reason else self.title


def attempted(checks: Checks) -> Iterator[Verdict]:
    """A problem is told once, however many checks meet it."""
    told: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as store:
        for at, (title, check) in enumerate(checks.items()):
            with patch.dict(os.environ, BENCH_CACHE_DIR=store):
                verdict = _attempt(title, check)
            if verdict.word == "FAIL" and told.setdefault(verdict.reason, title) != title:
                verdict = Verdict("skip", title, f"it fails as {told[verdict.reason]} does")
            yield verdict
            if at == 0 and verdict.word != "ok" and len(checks) > 1:
                yield Verdict("skip", ", ".join(list(checks)[1:]))
                return


def _attempt(title: str, check: Callable[[], object]) -> Verdict:
    try:
        check()
    except Inconclusive as reason:
        return Verdict("warn", title, str(reason))
    except Exception as error:
        return Verdict("FAIL", title, in_one_line(error))
    return Verdict("ok", title)


def with_secrets_check(checks: Checks, options: type[Options]) -> Checks:
    """A warning only, since a name is just a hint."""

    def warn() -> None:
        raise Inconclusive(f"{exposed[0]} looks like a key, and records keep it. Declare it as pydantic.SecretStr")

    fields = options.model_fields.items()
    exposed = [
        name
        for name, field in fields
        if looks_like_a_key(name) and str in (field.annotation, *get_args(field.annotation))
    ]
    return {**checks, "secrets": warn} if exposed else checks


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise WrongResult(problem)


def gap(first: Any, second: Any) -> float:
    """The largest difference, or 0 where all are within the tolerance."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    if first.shape != second.shape:
        return np.inf
    largest = float(np.nanmax(abs(first - second), initial=0))
    return largest if largest > TOLERANCE * np.nanmax(abs(first), initial=0) else 0


def require_same(first: Any, second: Any, problem: str) -> None:
    require(not gap(first, second), f"{problem}, by up to {gap(first, second):.2g}")
