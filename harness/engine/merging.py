"""Adds an analysis's findings to a result, in place of whatever it gave before."""

from dataclasses import replace
from typing import Any

import pandas as pd
from pydantic import ValidationError

from ..api.findings import Difference, Figure, Findings, Metric, Table, Trial
from ..base.errors import WrongResult
from ..base.names import digest
from ..base.stored import Stored
from ..planning.plan import ConfiguredPlugin
from ..planning.registry import RegistryEntry
from ..results.folder import Result
from ..results.per_unit import PerUnit
from ..results.record import Contribution, Record
from .recording import plugin_facts


class _Recordable(Stored):
    metrics: dict[str, Metric]
    tables: list[Table]
    figures: list[Figure]
    notes: list[str]
    differences: dict[str, Difference]
    search: list[Trial]
    question: str
    answer: str


def checked_findings(given: Any, entry: RegistryEntry) -> Findings:
    if not isinstance(given, Findings):
        raise WrongResult(f"{entry.title} returned {type(given).__name__}, not Findings.")
    try:
        recordable = _Recordable(**{name: getattr(given, name) for name in _Recordable.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        raise WrongResult(f"{entry.title} gave wrong {problem['loc'][0]}: {problem['msg']}.") from None
    if not all(isinstance(frame, pd.DataFrame) for frame in given.per_unit.values()):
        raise WrongResult(f"{entry.title} gave wrong per_unit: each must be a DataFrame.")
    return replace(given, **dict(recordable))


def merge_findings(result: Result, part: ConfiguredPlugin, findings: Findings) -> Result:
    record, entry = result.record, part.entry
    _refuse_clashing_metrics(record, entry, findings)
    # A record of version 1 does not say which analysis gave what, so there the same names are replaced.
    before = record.contributions.get(entry.name, Contribution()) or _names(findings)
    metrics = {name: metric for name, metric in record.metrics.items() if name not in before.metrics}
    changes = {
        "metrics": _in_order(metrics | dict(findings.metrics), list(record.metrics)),
        "tables": [*(table for table in record.tables if table.name not in before.tables), *findings.tables],
        "figures": [*(figure for figure in record.figures if figure.name not in before.figures), *findings.figures],
        "notes": [*(note for note in record.notes if note not in before.notes), *findings.notes],
        "search": list(findings.search or record.search),
        "contributions": record.contributions | {entry.name: _names(findings)},
    }
    per_unit = PerUnit(result.per_unit).replacing(before.per_unit, findings.per_unit)
    return replace(result, record=_naming(record, part).model_copy(update=changes), per_unit=per_unit)


def _naming(record: Record, part: ConfiguredPlugin) -> Record:
    """An analysis that was not the run's own, or not with these options, makes it another result."""
    facts = plugin_facts(part)
    if facts in record.plugins:
        return record
    others = [own for own in record.plugins if (own.kind, own.name) != (facts.kind, facts.name)]
    signature = digest([record.signature, facts.model_dump(mode="json")])
    return record.model_copy(update={"plugins": [*others, facts], "signature": signature})


def _in_order(metrics: dict[str, Metric], earlier: list[str]) -> dict[str, Metric]:
    return {name: metrics[name] for name in [*earlier, *metrics] if name in metrics}


def _names(findings: Findings) -> Contribution:
    return Contribution(
        metrics=list(findings.metrics),
        tables=[table.name for table in findings.tables],
        figures=[figure.name for figure in findings.figures],
        notes=list(findings.notes),
        per_unit=list(findings.per_unit),
        answer=findings.answer,
    )


def _refuse_clashing_metrics(record: Record, entry: RegistryEntry, findings: Findings) -> None:
    for other, contribution in record.contributions.items():
        if other == entry.name or contribution is None:
            continue
        if clashing := sorted(findings.metrics.keys() & contribution.metrics):
            raise WrongResult(
                f"{entry.title} and the analysis {other} both give a metric called {clashing[0]!r}. Rename one of them."
            )
