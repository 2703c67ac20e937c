"""Gives a study its runs, reusing those that are finished, and stores what it finds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .cluster import Pool
from .comparing import compare_results
from .context import Context
from .files import write_private
from .findings import Figure, Findings, Stored, Table
from .output import figures, markup
from .output.cells import run_facts
from .output.pages import report
from .plan import make_plan, refuse_unused_options
from .registry import Registry
from .request import CORPUS, Request
from .results import Result
from .runner import Job, slug

STUDY = "study.json"
REPORT = "report.html"


class StudyRecord(Stored):
    schema_version: int = 1
    study: str
    title: str
    facts: dict[str, str]
    tables: list[Table]
    figures: list[Figure]
    notes: list[str]
    warnings: list[str]
    runs: list[str]

    def page(self) -> str:
        subtitle = f"The {self.study} study"
        return report(self.title, subtitle, self.facts, self.tables, self.figures, self.notes, self.warnings)


class StudyRuns:
    def __init__(self, request: Request, context: Context, pool: Pool | None, folder: Path) -> None:
        self._request, self._context, self._pool, self._folder = request, context, pool, folder
        self.results: list[Result] = []

    def run(self, **arguments: Any) -> Result:
        asked = Request.of(**arguments)
        changes = {name: getattr(asked, name) for name in asked.model_fields_set}
        request = self._request.model_copy(update=changes | {"options": self._request.options | asked.options})
        context = self._context.apart()
        job = Job(make_plan(request, context), context, self._pool)
        folder = self._folder / job.folder_name()
        self.results.append(Result.load(folder) if job.finished_in(folder) else job.execute(folder))
        return self.results[-1]

    def compare(self, results: Mapping[str, Result]) -> Findings:
        return compare_results(results, self._request, self._context)


def conduct(
    name: str, request: Request, encoders: Sequence[str], context: Context, pool: Pool | None, runs: Path
) -> StudyRecord:
    registry = Registry(request.plugins)
    entry = registry.find("study", name)
    refuse_unused_options(request, [*registry.entries, *(registry.find("encoder", encoder) for encoder in encoders)])
    study = entry.build(entry.configure(request.options_of(entry.name)), context)
    if request.task is None and "messages" not in request.options_of(CORPUS):
        request = request.model_copy(update={"task": study.default_task})
    runner = StudyRuns(request, context, pool, runs)
    findings: Findings = study.conduct(runner.run, runner.compare, encoders)
    first = runner.results[0].record
    facts = {fact: value for fact, value in run_facts(first).items() if fact in ("corpus", "split", "controls")}
    credit = {"credit": first.corpus_facts.credit} if first.corpus_facts.credit else {}
    warnings = [*context.warnings, *(warning for result in runner.results for warning in result.record.warnings)]
    return StudyRecord(
        study=entry.name,
        title=first.title,
        facts=facts | credit,
        tables=list(findings.tables),
        figures=list(findings.figures),
        notes=list(findings.notes),
        warnings=list(dict.fromkeys(warnings)),
        runs=list(dict.fromkeys(result.folder.name for result in runner.results if result.folder)),
    )


def save_study(record: StudyRecord, folder: Path) -> None:
    for table in record.tables:
        # A table may travel without its report, so it says which corpus it is of.
        titled = table.model_copy(update={"title": f"{table.title}, on {record.title}"})
        for suffix, write in markup.FORMATS.items():
            write_private(folder / "tables" / f"{slug(table.name)}.{suffix}", write(titled))
    for figure in record.figures:
        write_private(folder / "figures" / f"{slug(figure.name)}.svg", figures.draw(figure, "svg"))
        write_private(folder / "figures" / f"{slug(figure.name)}.png", figures.draw(figure, "png"))
    write_private(folder / REPORT, record.page())
    write_private(folder / STUDY, record.model_dump_json(indent=1) + "\n")
