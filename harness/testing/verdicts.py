"""Runs conformance checks, and provides the assertions that they are written with."""

import os
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, get_args
from unittest.mock import patch

import numpy as np

from ..api.options import Options
from ..base.errors import WrongResult
from ..base.plugin_errors import in_one_line
from ..base.secrets import looks_like_a_key

# Two arrays are the same if they differ by no more than this share of the first one's largest absolute value.
TOLERANCE = 1e-4

Checks = dict[str, Callable[[], object]]
"""Checks by their titles. A check fails by raising an exception. The others all depend on the first."""


class Inconclusive(Exception):
    """A check cannot run on this plugin. That is not the plugin's fault, so it is only a warning."""


class Verdict(NamedTuple):
    """How one check ended. `word` is what `bench plugin check` prints before the check's title."""

    word: Literal["ok", "warn", "skip", "FAIL"]
    title: str
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.title}: {self.reason}" if self.reason else self.title


def run_checks(checks: Checks, options: type[Options]) -> Iterator[Verdict]:
    """Run a plugin's checks with a temporary feature store, and then look for keys among its `options`.

    If the first check does not pass, the rest are skipped. A failure that several checks meet is reported once.
    """
    first_check_by_reason: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as store:
        for number, (title, check) in enumerate(checks.items()):
            with patch.dict(os.environ, BENCH_CACHE_DIR=store):
                verdict = _run_check(title, check)
            if verdict.word == "FAIL" and first_check_by_reason.setdefault(verdict.reason, title) != title:
                verdict = Verdict("skip", title, f"it fails as {first_check_by_reason[verdict.reason]} does")
            yield verdict
            if number == 0 and verdict.word != "ok" and len(checks) > 1:
                yield Verdict("skip", ", ".join(list(checks)[1:]))
                break
    for name, field in options.model_fields.items():
        # An option's name is only a hint that it holds a key, so this is a warning and not a failure.
        if looks_like_a_key(name) and str in (field.annotation, *get_args(field.annotation)):
            yield Verdict(
                "warn", "secrets", f"{name} looks like a key, and records keep it. Declare it as pydantic.SecretStr"
            )


def _run_check(title: str, check: Callable[[], object]) -> Verdict:
    try:
        check()
    except Inconclusive as reason:
        return Verdict("warn", title, str(reason))
    except Exception as error:
        return Verdict("FAIL", title, in_one_line(error))
    return Verdict("ok", title)


def require(condition: Any, problem: str) -> None:
    """Fail the check with this problem unless the condition holds."""
    if not condition:
        raise WrongResult(problem)


def largest_difference(first: Any, second: Any) -> float:
    """Return the largest difference between two arrays: 0 if it is within the tolerance, infinity if shapes differ."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    if first.shape != second.shape:
        return np.inf
    largest = float(np.nanmax(abs(first - second), initial=0))
    return largest if largest > TOLERANCE * np.nanmax(abs(first), initial=0) else 0


def require_same(first: Any, second: Any, problem: str) -> None:
    """Fail the check with this problem unless the two arrays are the same, within the tolerance."""
    require(not largest_difference(first, second), f"{problem}, by up to {largest_difference(first, second):.2g}")
