"""Gives a study its runs, reusing those that are finished, and records what it finds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..api.context import Context
from ..api.findings import Findings
from ..base.errors import WrongResult
from ..base.plugin_errors import plugin_errors
from ..engine.job import Job
from ..engine.merging import checked_findings
from ..features.cluster import WorkerPool
from ..output.cells import run_facts
from ..planning.plan import ConfiguredPlugin, make_plan, refuse_unused_options
from ..planning.registry import Registry
from ..planning.request import CORPUS, Request
from ..results.folder import Result
from ..results.study import StudyRecord, StudyResult
from .compare import compare_results


class StudyRuns:
    def __init__(self, request: Request, context: Context, pool: WorkerPool | None, folder: Path | None) -> None:
        self._request, self._context, self._pool, self._folder = request, context, pool, folder
        self.results: dict[str, Result] = {}

    def run(self, **arguments: Any) -> Result:
        asked = Request.of(**arguments)
        changes = {name: getattr(asked, name) for name in asked.model_fields_set}
        request = self._request.model_copy(update=changes | {"options": self._request.options | asked.options})
        context = self._context.apart()
        job = Job(make_plan(request, context), context, self._pool)
        name = job.folder_name()
        if name not in self.results:
            folder = self._folder and self._folder / name
            self.results[name] = (folder and job.finished_in(folder)) or job.execute(folder).result_or_raise()
        return self.results[name]

    def compare(self, results: Mapping[str, Result]) -> Findings:
        return compare_results(results, self._request, self._context)


def conduct(
    name: str, request: Request, encoders: Sequence[str], context: Context, pool: WorkerPool | None, runs: Path | None
) -> StudyResult:
    registry = Registry(request.plugins)
    entry = registry.find("study", name)
    refuse_unused_options(request, [*registry.entries, *(registry.find("encoder", encoder) for encoder in encoders)])
    study = ConfiguredPlugin.of(entry, request).build(context)
    if request.task is None and "messages" not in request.options_of(CORPUS):
        request = request.model_copy(update={"task": study.default_task})
    runner = StudyRuns(request, context, pool, runs)
    with plugin_errors(entry.title):
        findings = checked_findings(study.conduct(runner.run, runner.compare, encoders), entry)
    if not runner.results:
        raise WrongResult(f"{entry.title} made no run.")
    first = next(iter(runner.results.values())).record
    facts = {fact: value for fact, value in run_facts(first).items() if fact in ("corpus", "split", "controls")}
    credit = {"credit": first.corpus_facts.credit} if first.corpus_facts.credit else {}
    warnings = [
        *context.warnings,
        *(warning for result in runner.results.values() for warning in result.record.warnings),
    ]
    record = StudyRecord(
        study=entry.name,
        title=first.title,
        question=findings.question,
        answer=findings.answer,
        facts=facts | credit,
        tables=list(findings.tables),
        figures=list(findings.figures),
        notes=list(findings.notes),
        warnings=list(dict.fromkeys(warnings)),
        runs=list(runner.results),
    )
    return StudyResult(record=record, results=runner.results)
