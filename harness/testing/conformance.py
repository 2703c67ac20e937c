"""Runs the conformance checks that suit a plugin's kind."""

from collections.abc import Iterator
from pathlib import Path

from ..engine.describe import DESCRIPTION
from ..multirun.compare import COMPARISON
from ..planning.request import Request
from ..planning.runtime import Runtime
from . import toy
from .comparisons import comparison_checks, description_checks, study_checks
from .encoders import registered_encoder_checks
from .methods import method_checks
from .tasks import suite_checks, task_checks
from .verdicts import Verdict, run_checks

# Each function takes the plugin's entry, the request and the runtime, and returns the checks.
CHECKS_BY_KIND = {
    "task": task_checks,
    "suite": suite_checks,
    "encoder": registered_encoder_checks,
    "strategy": method_checks,
    "head": method_checks,
    "analysis": method_checks,
    COMPARISON: comparison_checks,
    DESCRIPTION: description_checks,
    "study": study_checks,
}


def all_verdicts(name: str, request: Request) -> Iterator[Verdict]:
    """Check every plugin that is called `name`, and yield each verdict as soon as it is known."""
    request = request.model_copy(update={"plugins": (*request.plugins, Path(toy.__file__))})
    runtime = Runtime.quiet(request.plugins)
    # A name that is not registered may be one that an encoder claims, such as a hub id.
    for kind in dict.fromkeys(entry.kind for entry in runtime.registry.entries if entry.name == name) or ["encoder"]:
        entry = runtime.registry.find(kind, name)
        # Comparisons and descriptions are registered as analyses, and are told apart by what they need.
        checked_as = next((need for need in (COMPARISON, DESCRIPTION) if need in entry.card.needs), kind)
        yield from run_checks(CHECKS_BY_KIND[checked_as](entry, request, runtime), entry.card.options)
