"""Checks heads, strategies and analyses, by whole runs."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pandas as pd

from ..api.arrays import are_probabilities
from ..base.plugin_errors import in_one_line
from ..planning.plan import KINDS
from ..planning.registry import Registry, RegistryEntry
from ..planning.request import Request
from ..results.folder import Result
from ..saved_models.saving import SAVING
from .processes import require_same_in_new_process
from .samples import AWKWARD
from .saving import check_saving
from .trial import require_private, trial_arguments, trial_corpus, trial_run
from .verdicts import Checks, Inconclusive, require, require_same

ARGUMENTS = {"head": "head", "strategy": "layers"}


def suited_arguments(entry: RegistryEntry, registry: Registry, request: Request) -> dict[str, Any]:
    """Those of a run that meets the plugin's needs."""
    needs = set(entry.card.needs)
    kind, unsuited = KINDS[::-1] if "classification" in needs else KINDS
    arguments = trial_arguments(request, kind) | {"controls": ["age"] if "controls" in needs else []}
    helpers = [
        other for other in registry.entries if needs & set(other.card.provides) and unsuited not in other.card.needs
    ]
    for other in [entry, *helpers]:
        if other.kind in ARGUMENTS:
            arguments.setdefault(ARGUMENTS[other.kind], other.name)
    return arguments


def _predicted(result: Result) -> pd.DataFrame:
    return result.predictions.set_index("id").filter(regex="^p").select_dtypes("number")


def _fresh_predictions(arguments: dict[str, Any]) -> pd.DataFrame:
    return _predicted(trial_run(arguments, trial_corpus()))


def method_checks(entry: RegistryEntry, registry: Registry, request: Request) -> Checks:
    arguments, corpus = suited_arguments(entry, registry, request), trial_corpus()
    arguments |= {"options": request.options, "analyses": [entry.name] if entry.kind == "analysis" else []}
    run = partial(trial_run, arguments)
    base = cache(lambda: run(corpus))

    def deterministic() -> None:
        first, again = base(), run(corpus)
        require_same(_predicted(first), _predicted(again), "a second run's predictions differ")
        findings = [(own.record.metrics, own.record.tables) for own in (first, again)]
        require(findings[0] == findings[1], "a second run's findings differ")

    def batching() -> None:
        # From both ends of the test set, so that those who stay change places too.
        fewer = _predicted(run(corpus.drop(index=[*range(48, 54), *range(66, 72)])))
        require_same(_predicted(base()).loc[fewer.index], fewer, "predictions change with who else is tested")

    def awkward(units: list[list[str]]) -> Callable[[], object]:
        texts = [text for unit in units for text in unit] * 2
        extra = corpus.iloc[[*range(len(texts) // 2), *range(-len(texts) // 2, 0)]].assign(message=texts)
        return lambda: run(pd.concat([corpus, extra]))

    def probabilities() -> None:
        try:
            result = trial_run(arguments | {"outcome": "classification"}, corpus)
        except Exception as error:
            raise Inconclusive(
                f"if it is for scores only, list `regression` among its needs. {in_one_line(error)}"
            ) from error
        require(
            are_probabilities(_predicted(result).to_numpy()),
            "each row must be probabilities that sum to 1, not logits or logarithms",
        )

    checks: dict[str, Callable[[], object]] = {"shape and finite values": base, "determinism": deterministic}
    if entry.kind == "head":
        checks["a new process"] = lambda: require_same_in_new_process(
            _predicted(base()), partial(_fresh_predictions, arguments), "the predictions"
        )
        if "regression" not in entry.card.needs:
            checks["probabilities"] = probabilities
        if SAVING in entry.card.provides:
            checks["saving"] = partial(check_saving, arguments)
    return checks | {
        "batching": batching,
        "order": lambda: require_same(_predicted(base()), _predicted(run(corpus[::-1])), "reversed rows differ"),
        "privacy": lambda: require_private(base().record.as_json()),
        **{title: awkward(units) for title, units in AWKWARD.items()},
    }
