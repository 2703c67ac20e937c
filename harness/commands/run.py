"""The commands that run and analyse, for Python."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..api.context import Context
from ..api.corpora import FLAGS, takes_several
from ..api.findings import Findings
from ..base.errors import UserError
from ..engine.describe import describe
from ..engine.dry_run import dry_run_summary
from ..engine.job import Job
from ..features.cluster import open_worker_pool
from ..multirun import outcomes as several_outcomes
from ..multirun.compare import checked_comparison
from ..multirun.study import conduct
from ..output.progress import python_context
from ..output.reports import save_study
from ..planning.plan import checked_plan
from ..planning.request import Request, checked_corpus_arguments
from ..results.folder import Result
from ..results.study import StudyResult
from ..results.suite_record import SuiteResult, load_any
from ..saved_models.saving import ModelSaver
from ..stored_runs.reanalyse import reanalyse
from ..stored_runs.replay import stored_request


def run(
    task: str | Path | None = None,
    *,
    data: str | Path | None = None,
    encoder: str | Path | None = None,
    layers: str | int | Sequence[int] | None = None,
    head: str | None = None,
    analyses: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    controls: Sequence[str] = (),
    seed: int = 0,
    splits: int = 1,
    device: str = "auto",
    cluster: Any = None,
    workers: int | None = None,
    plugins: Sequence[Any] = (),
    out: str | Path | None = None,
    save_model: str | Path | None = None,
    dry_run: bool = False,
    **corpus: Any,
) -> Any:
    """Do what `bench run` does. `options` are its `--set` pairs, and a folder is written only with `out`.

    It gives a `Result`; for a list of outcomes, a mapping of them with `tables`; and for a dry run, a dict of facts.
    If an analysis fails, the others still run. Its exception is then raised, with all that finished as its `result`.
    """
    several = isinstance(checked_corpus_arguments(corpus).get("outcome"), list | tuple | pd.Index)
    names = list(map(str, corpus.pop("outcome"))) if several else []
    method = {"encoder": encoder, "layers": layers, "head": head, "controls": controls, "seed": seed, "splits": splits}
    request = Request.of(
        task=task, data=data, **corpus, **method, analyses=analyses, options=options, device=device, plugins=plugins
    )
    context, (folder, models) = (
        python_context(device),
        (None if own is None else Path(own) for own in (out, save_model)),
    )
    with open_worker_pool(cluster, workers) as pool:
        if several:
            series = several_outcomes.planned(names, request, context, pool)
            if dry_run:
                return {name: dry_run_summary(job) for name, job in series.jobs.items()}
            return several_outcomes.execute(series, context, folder, models)
        job = Job(checked_plan(request, context), context, pool)
        work = ModelSaver(job, models, folder, context).execute if models else partial(job.execute, folder)
        return dry_run_summary(job) if dry_run else work().result_or_raise()


def study(
    name: str,
    task: str | Path | None = None,
    *,
    encoders: Sequence[str | Path] = (),
    cluster: Any = None,
    workers: int | None = None,
    out: str | Path | None = None,
    **arguments: Any,
) -> StudyResult:
    """Do what `bench study` does, with the other arguments of `run`. Finished runs are reused only with `out`."""
    request, folder = Request.of(task=task, **arguments), None if out is None else Path(out)
    with open_worker_pool(cluster, workers) as pool:
        result = conduct(
            name, request, list(map(str, encoders)), python_context(request.device), pool, folder and folder / "runs"
        )
    if folder:
        save_study(result, folder)
    return replace(result, folder=folder)


def word_correlations(
    task: str | Path | None = None,
    *,
    data: str | Path | None = None,
    controls: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    plugins: Sequence[Any] = (),
    out: str | Path | None = None,
    **corpus: Any,
) -> StudyResult:
    """Do what `bench words` does. `frames["words"]` has every term."""
    given = {
        "controls": controls,
        "options": options,
        "seed": seed,
        "plugins": plugins,
        **checked_corpus_arguments(corpus),
    }
    result = describe(
        Request.of(task=task, data=data, **given), python_context("cpu"), None if out is None else Path(out)
    )
    if result.folder:
        save_study(result, result.folder)
    return result


def _spell_out_corpus(signature: inspect.Signature) -> inspect.Signature:
    *named, _ = signature.parameters.values()
    corpus = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=() if takes_several(name) else None)
        for name in FLAGS
    ]
    return signature.replace(parameters=[*named, *corpus])


# For `help` and completion.
vars(run)["__signature__"] = _spell_out_corpus(inspect.signature(run))


def analyse(
    run: Result | str | Path,
    analyses: str | Sequence[str] = (),
    *,
    options: Mapping[str, Any] | None = None,
    messages: pd.DataFrame | None = None,
    outcomes: pd.DataFrame | None = None,
    device: str | None = None,
    plugins: Sequence[Any] = (),
) -> Result:
    """Do what `bench analyse` does, to a result or its folder. A run made from DataFrames needs them again.

    It returns the new result, and updates the folder if there is one. A failure is raised as by `harness.run`.
    """
    result = _current(run)
    tables = {name: table for name, table in (("messages", messages), ("outcomes", outcomes)) if table is not None}
    added = Request.of(analyses=analyses, options=options, plugins=plugins)
    return reanalyse(result, added, tables, python_context(device or stored_request(result).device)).result_or_raise()


def _current(run: Result | str | Path) -> Result:
    """The folder may have gained analyses since the result was made, and must not lose them."""
    if not isinstance(run, Result):
        return Result.load(run)
    if run.folder is None:
        return run
    stored = Result.load(run.folder)
    if stored.predictions["predicted"].tolist() != run.predictions["predicted"].tolist():
        raise UserError(f"{run.folder} now holds another run than this result.")
    return stored


def compare(
    results: Mapping[str, Result | SuiteResult | str | Path],
    *,
    analyses: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    plugins: Sequence[Any] = (),
) -> Findings:
    """Do what `bench compare` does: test each result, or folder, against the first. See `Findings.differences`."""
    if not isinstance(results, Mapping):
        raise UserError("Give each run a label, as in harness.compare({'first': a, 'second': b}).")
    loaded = {str(label): load_any(own) if isinstance(own, str | Path) else own for label, own in results.items()}
    return checked_comparison(loaded, Request.of(analyses=analyses, options=options, plugins=plugins), Context())
