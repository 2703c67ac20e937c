"""`harness.run`, `harness.analyse` and `harness.compare`: the commands, for Python."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..api.context import Context
from ..api.corpora import FLAGS, takes_several
from ..api.findings import Findings
from ..base.errors import UserError
from ..features.cluster import connected
from ..results.folder import Result
from ..results.suite import SuiteResult, load_any
from .compare import checked_comparison
from .job import Job
from .plan import checked_plan
from .reanalyse import reanalyse
from .replay import stored_request
from .request import Request, checked_corpus_arguments
from .saving import Saver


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
    plugins: Sequence[str | Path] = (),
    out: str | Path | None = None,
    save_model: str | Path | None = None,
    **corpus: Any,
) -> Result:
    """Do what `bench run` does. `options` are its `--set` pairs, and a folder is written only with `out`.

    If an analysis fails, the others still run. Its exception is then raised, with all that finished as its `result`.
    """
    corpus = checked_corpus_arguments(corpus)
    method = {"encoder": encoder, "layers": layers, "head": head, "controls": controls, "seed": seed, "splits": splits}
    request = Request.of(
        task=task, data=data, **corpus, **method, analyses=analyses, options=options, device=device, plugins=plugins
    )
    context = Context(device)
    with connected(cluster, workers) as pool:
        job, folder = Job(checked_plan(request, context), context, pool), None if out is None else Path(out)
        return (Saver(job, Path(save_model), folder, context).execute() if save_model else job.execute(folder)).whole()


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
    plugins: Sequence[str | Path] = (),
) -> Result:
    """Do what `bench analyse` does, to a result or its folder. A run made from DataFrames needs them again.

    It returns the new result, and updates the folder if there is one. A failure is raised as by `harness.run`.
    """
    result = _current(run)
    tables = {name: table for name, table in (("messages", messages), ("outcomes", outcomes)) if table is not None}
    added = Request.of(analyses=analyses, options=options, plugins=plugins)
    return reanalyse(result, added, tables, Context(device or stored_request(result).device)).whole()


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
    plugins: Sequence[str | Path] = (),
) -> Findings:
    """Do what `bench compare` does: test each result, or folder, against the first. See `Findings.differences`."""
    if not isinstance(results, Mapping):
        raise UserError("Give each run a label, as in harness.compare({'first': a, 'second': b}).")
    loaded = {str(label): load_any(own) if isinstance(own, str | Path) else own for label, own in results.items()}
    return checked_comparison(loaded, Request.of(analyses=analyses, options=options, plugins=plugins), Context())
