"""Checks the plugins that give findings and make no predictions: comparisons, studies and descriptions."""

import tempfile
from functools import cache
from pathlib import Path

import pandas as pd
from pydantic_core import to_json

from ..api.context import QuietContext
from ..api.findings import Findings
from ..base.errors import UserError, WrongResult, first_line
from ..corpus.cards import read_card
from ..engine.describe import describe
from ..multirun.compare import compare_results
from ..multirun.study import conduct_study
from ..planning.plan import ConfiguredPlugin
from ..planning.registry import Registry, RegistryEntry
from ..planning.request import Request
from ..planning.runtime import Runtime
from ..results.folder import Result
from ..results.study import StudyRecord
from .methods import suited_arguments
from .trial import require_private, trial_arguments, trial_corpus, trial_run
from .verdicts import Checks, Inconclusive, require

LEVEL = 0.05


def comparison_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    arguments, corpus = suited_arguments(entry, registry, request), trial_corpus()
    sound = cache(lambda: trial_run(arguments, corpus))
    blind = cache(lambda: trial_run(arguments, corpus.assign(message=corpus["message"].to_numpy()[::-1])))

    def against(other: Result) -> Findings:
        asked = request.model_copy(update={"analyses": (entry.name,)})
        return compare_results({"first": sound(), "second": other}, asked, Runtime(registry, QuietContext("cpu")))

    def p_values() -> None:
        differences = against(blind()).differences
        if not differences:
            raise Inconclusive("it gives no `differences`, so no study or leaderboard can read it")
        require(list(differences) == ["second"], "`differences` must hold each run but the first, by its label")
        p, corrected = differences["second"].p, differences["second"].holm_p
        require(p is None or corrected is None or 0 <= p <= corrected <= 1, f"p is {p}, and Holm's p {corrected}")
        same = against(sound()).differences["second"].p
        require(same is None or same >= LEVEL, f"a run differs from itself, with p = {same}")

    def shared() -> str:
        findings = against(blind())
        return to_json([findings.metrics, findings.tables, findings.figures, findings.notes]).decode()

    return {
        "findings": shared,
        "determinism": lambda: require(shared() == shared(), "a second comparison's findings differ"),
        "p-values": p_values,
        "privacy": lambda: require_private(shared()),
    }


def study_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    def conducted() -> StudyRecord:
        task = ConfiguredPlugin.of(entry, request).build(QuietContext("cpu")).default_task
        kind = read_card(registry.find("task", task).factory()()).kind if task in registry.names("task") else None
        arguments = trial_arguments(request, kind or "regression")
        asked = Request.of(messages=trial_corpus(), options=request.options, **arguments)
        with tempfile.TemporaryDirectory() as runs:
            try:
                runtime = Runtime.quiet(asked.plugins)
                return conduct_study(entry.name, asked, [arguments["encoder"]], runtime, Path(runs)).record
            except WrongResult:
                raise
            except UserError as error:
                raise Inconclusive(f"it refuses the suite's corpus or encoder: {first_line(error)}") from error

    base = cache(conducted)
    return {
        "findings": base,
        "determinism": lambda: require(base().tables == conducted().tables, "a second study's tables differ"),
        "privacy": lambda: require_private(base().as_json()),
    }


def description_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    def shared(corpus: pd.DataFrame) -> str:
        asked = Request.of(messages=corpus, outcome="regression", options=request.options, plugins=request.plugins)
        result = describe(asked.model_copy(update={"analyses": (entry.name,)}), Runtime(registry, QuietContext("cpu")))
        return result.record.as_json() + "".join(frame.to_csv() for frame in result.frames.values())

    base = cache(lambda: shared(trial_corpus()))
    return {
        "findings": base,
        "order": lambda: require(base() == shared(trial_corpus()[::-1]), "reversed rows give other findings"),
        "privacy": lambda: require_private(base()),
    }
