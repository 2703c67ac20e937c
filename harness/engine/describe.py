"""`bench words`: gives a corpus, with no split and no model, to the analysis that describes it."""

from pathlib import Path

from ..api.context import Context
from ..base.errors import UserError
from ..base.names import slug
from ..base.plugin_errors import plugin_errors
from ..corpus.covariates import check_controls
from ..corpus.dataset import dataset_from_reading
from ..corpus.flow import describe_flow
from ..corpus.reading import read_corpus
from ..planning.inputs import inputs_of, refuse_overwriting
from ..planning.plan import ConfiguredPlugin, default_entries, refuse_unused_options
from ..planning.registry import Registry
from ..planning.request import Request, resolve_task
from ..results.record import title_of
from ..results.study import StudyRecord, StudyResult
from .merging import checked_findings

DESCRIPTION = "description"


def describe(request: Request, context: Context, out: Path | None) -> StudyResult:
    """Nothing is written here, but `out` is held against the inputs."""
    registry = Registry(request.plugins)
    asked = [registry.find("analysis", name) for name in request.analyses]
    entries = [
        own for own in asked or default_entries(registry, "analysis", {DESCRIPTION}) if DESCRIPTION in own.card.needs
    ]
    if len(entries) != 1:
        raise UserError("Pass the one --analysis that is to describe the corpus. See `bench list analysis`.")
    (entry,) = entries
    refuse_unused_options(request, entries)
    description = ConfiguredPlugin.of(entry, request).build(context)
    task, corpus, card = resolve_task(request, registry)
    dataset = dataset_from_reading(read_corpus(card, request.controls, context), request.controls, context)
    check_controls(dataset.units(), request.controls)
    with plugin_errors(entry.title):
        given = description.describe(dataset.units(), dataset.y, dataset.classes, request.controls, request.seed)
    findings = checked_findings(given, entry)
    if out:
        refuse_overwriting((out / f"{slug(name)}.csv" for name in findings.per_unit), inputs_of(request))
    facts = {
        "outcome": card.outcome,
        "corpus": describe_flow(dataset.flow, card.unit, card.min_words),
        "controls": ", ".join(request.controls),
        "credit": dataset.corpus.credit,
    }
    record = StudyRecord(
        study=entry.name,
        title=title_of(task.name, corpus, card.access == "synthetic"),
        question=findings.question,
        answer=findings.answer,
        facts={name: own for name, own in facts.items() if own},
        tables=list(findings.tables),
        figures=list(findings.figures),
        notes=list(findings.notes),
        warnings=context.warnings,
        runs=[],
    )
    return StudyResult(record=record, results={}, frames=findings.per_unit, folder=out)
