"""The stage after the predictions: analyses run one by one, each is saved, and one that fails harms no other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..api.analyses import Analysis
from ..api.context import Context
from ..api.findings import Findings
from ..api.runs import Run
from ..api.units import Units
from ..base.plugin_errors import AnalysisFailure, in_one_line, plugin_errors
from ..corpus.dataset import Dataset
from ..planning.plan import ConfiguredPlugin
from ..planning.registry import RegistryEntry
from ..results.folder import Result, amend
from .merging import checked_findings, merge_findings
from .splits import with_values_by_split

# What an analysis provides if it gives a board's metrics, from predictions alone.
BOARD_METRICS = "leaderboard-metrics"


@dataclass(frozen=True)
class AnalysedRun:
    result: Result
    failures: list[AnalysisFailure]

    def result_or_raise(self) -> Result:
        """Return the result, or raise the exception of the first analysis that failed.

        That exception gains two attributes: `result`, which holds all that did finish, and `failures`.
        """
        if not self.failures:
            return self.result
        first, *others = self.failures
        for failure in others:
            first.error.add_note(failure.line)
        vars(first.error).update(result=self.result, failures=self.failures)
        raise first.error


class Analyses:
    """Built and checked before any work, so that a mistake costs nothing."""

    def __init__(self, parts: Sequence[ConfiguredPlugin], units: Units, dataset: Dataset, context: Context) -> None:
        self._context = context
        ordered = sorted(parts, key=lambda part: BOARD_METRICS not in part.entry.card.provides)
        self._built = [(part, part.build(context)) for part in ordered]
        for part, analysis in self._built:
            with plugin_errors(part.entry.title):
                analysis.check(units)
                analysis.check_outcome(dataset.y.copy(), dataset.classes)

    def add_to(self, result: Result, runs: Sequence[Run]) -> AnalysedRun:
        """`runs` has one for each split."""
        failures = []
        for part, analysis in self._built:
            entry, started = part.entry, time.monotonic()
            try:
                with self._context.progress(f"Analysing: {entry.name}", 1):
                    findings = _over_splits(analysis, entry, runs)
                after = merge_findings(result, part, findings)
            except Exception as error:
                line = in_one_line(error)
                failures.append(
                    AnalysisFailure(line if line.startswith(entry.title) else f"{entry.title} failed: {line}", error)
                )
                continue
            seconds = round(result.record.seconds + time.monotonic() - started, 2)
            record = after.record.model_copy(update={"warnings": list(self._context.warnings), "seconds": seconds})
            before, result = result, replace(after, record=record)
            amend(before, result, self._context)
        return AnalysedRun(result, failures)


def _over_splits(analysis: Analysis[Any], entry: RegistryEntry, runs: Sequence[Run]) -> Findings:
    """The first split's findings. The others add only their metrics' values, so they cannot narrow an interval."""

    def findings_of(run: Run) -> Findings:
        with plugin_errors(entry.title):
            given = analysis.analyse(replace(run, predictions=run.predictions.copy(), y=run.y.copy()))
        return checked_findings(given, entry)

    first = findings_of(runs[0])
    if len(runs) == 1 or not first.metrics:
        return first
    return replace(
        first, metrics=with_values_by_split([first.metrics, *(findings_of(run).metrics for run in runs[1:])])
    )
