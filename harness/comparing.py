"""Lines up finished runs, person for person, and hands them to a comparison."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from .context import Context
from .errors import UserError, listing
from .findings import Findings
from .plan import check_needs, defaults
from .registry import Entry, Registry
from .request import Request
from .results import Result

COMPARISON = "comparison"


def labelled(results: Sequence[Result]) -> dict[str, Result]:
    """Runs are called by their method, and by their folder too where that is not enough."""
    methods = Counter(result.record.method for result in results)
    labels = {
        result.record.method + (f" ({result.folder})" if methods[result.record.method] > 1 else ""): result
        for result in results
    }
    if len(labels) < len(results):
        raise UserError("The same run is named twice.")
    return labels


def compare_results(results: Mapping[str, Result], request: Request, context: Context) -> Findings:
    if len(results) < 2:
        raise UserError("Name at least two runs to compare.")
    frames = {label: result.predictions.sort_values("id", ignore_index=True) for label, result in results.items()}
    (first, reference), *others = frames.items()
    for label, frame in others:
        both = f"{results[first].record.title} ({first}) and {results[label].record.title} ({label})"
        if frame["id"].tolist() != reference["id"].tolist():
            shared = len(set(frame["id"]) & set(reference["id"]))
            raise UserError(
                f"{both} tested different people: {len(reference)} and {len(frame)}, of whom {shared} are in both. "
                "A paired test needs the same people."
            )
        if frame["observed"].tolist() != reference["observed"].tolist():
            raise UserError(f"{both} predict different outcomes, so their errors cannot be compared.")
        if not frame["fold"].equals(reference["fold"]):
            context.warn("The runs divided the same people into different folds, which adds noise to the test.")
    return compare_predictions(frames, results[first].record.corpus_facts.kind, request, context)


def compare_predictions(frames: Mapping[str, pd.DataFrame], kind: str, request: Request, context: Context) -> Findings:
    findings = Findings()
    for entry in comparisons_for(kind, request):
        findings += entry.build(entry.configure(request.options_of(entry.name)), context).compare(frames)
    return findings


def comparisons_for(kind: str, request: Request) -> list[Entry]:
    registry, words = Registry(request.plugins), {COMPARISON, kind}
    entries = [registry.find("analysis", name) for name in request.analyses] or [
        entry for entry in defaults(registry, "analysis", words) if COMPARISON in entry.card.needs
    ]
    if not entries or any(COMPARISON not in entry.card.needs for entry in entries):
        able = [entry.name for entry in registry.of_kind("analysis") if COMPARISON in entry.card.needs]
        raise UserError(f"Pass an --analysis that compares runs: {listing(able) or 'none is installed'}.")
    check_needs(entries, words, registry)
    return entries
