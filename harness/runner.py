"""One run: task and corpus -> folds -> layers -> head -> predictions -> analyses -> result."""

import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from .cluster import ClusterEncoding, Pool, connected
from .context import Context
from .encoding import Features, LocalEncoding
from .errors import UserError, suggestion
from .files import private_folder
from .findings import Findings
from .fitting import Fitter, predictions_frame, run_of
from .plan import Plan, make_plan, refuse_unused_options
from .recording import display_name, make_record, signature
from .request import Request
from .results import FEATURE_KEYS, Result, save, stored_signature
from .units import units_of


def run(
    task: str | Path | None = None,
    *,
    data: str | Path | None = None,
    encoder: str | Path | None = None,
    layers: str | int | Sequence[int] | None = None,
    head: str | None = None,
    analyses: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    messages: str | Path | pd.DataFrame | None = None,
    outcomes: str | Path | pd.DataFrame | None = None,
    outcome: str | None = None,
    id_column: str | None = None,
    text_columns: str | Sequence[str] = (),
    split_column: str | None = None,
    fold_column: str | None = None,
    source_column: str | None = None,
    min_words: int | None = None,
    unit: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    controls: Sequence[str] = (),
    seed: int = 0,
    device: str = "auto",
    cluster: Any = None,
    workers: int | None = None,
    plugins: Sequence[str | Path] = (),
    out: str | Path | None = None,
) -> Result:
    """Do what `bench run` does. `options` are its `--set` pairs, and a folder is written only with `out`."""
    arguments = dict(locals())
    request = Request.of(**{name: arguments[name] for name in arguments.keys() - {"out", "cluster", "workers"}})
    context = Context(device)
    with connected(cluster, workers) as pool:
        return Job(checked_plan(request, context), context, pool).execute(None if out is None else Path(out))


def checked_plan(request: Request, context: Context) -> Plan:
    plan = make_plan(request, context)
    refuse_unused_options(request, (part.entry for part in plan.parts))
    return plan


class Job:
    """A plan with its plugins built and checked. No model has been loaded yet."""

    def __init__(self, plan: Plan, context: Context, pool: Pool | None = None) -> None:
        self._started = time.monotonic()
        self.plan, self._context = plan, context
        if pool and not plan.strategy:
            context.warn(f"The head {plan.head.entry.name} reads no pooled layers, so the workers have nothing to do.")
        self.features = self._features(pool if plan.strategy else None)
        self._device = self.features.backend.device if self.features else "cpu"
        self.units = units_of(plan.dataset, self.features)
        self._analyses = [part.build(context) for part in plan.analyses]
        for analysis in self._analyses:
            analysis.check(self.units)
        self._fitter = Fitter(
            dataset=plan.dataset,
            units=self.units,
            head=plan.head.build(context),
            strategy=plan.strategy.build(context) if plan.strategy else None,
            depth=self.features.manifest.layers - 1 if self.features else 0,
            controls=plan.request.controls,
            seed=plan.request.seed,
        )
        if plan.strategy and "scorer" not in plan.strategy.entry.card.needs:
            self._fitter.check_layers()

    def _features(self, pool: Pool | None) -> Features | None:
        part, dataset = self.plan.encoder, self.plan.dataset
        if part is None:
            return None
        try:
            encoder = part.build(self._context)
            backend = ClusterEncoding(encoder, part, self.plan.request, pool) if pool else LocalEncoding(encoder)
            return Features(display_name(part), backend, dataset.texts, dataset.spool_rows, self._context)
        except UserError as error:
            close = suggestion(part.entry.claimed or "", self.plan.registry.names("encoder"))
            raise UserError(f"{error}{close}") from error

    def folder_name(self) -> str:
        plan = self.plan
        names = [
            plan.task.name,
            plan.corpus,
            *map(display_name, filter(None, [plan.encoder, plan.strategy, plan.head])),
        ]
        return "_".join([*map(slug, names), signature(plan, self.features)[:8]])

    def finished_in(self, folder: Path) -> bool:
        return stored_signature(folder) == signature(self.plan, self.features)

    def execute(self, out: Path | None) -> Result:
        plan, context, dataset = self.plan, self._context, self.plan.dataset
        if out is not None:
            private_folder(out)
        if self.features and plan.strategy:
            self.features.fill()
        fits = []
        with context.progress(f"Fitting {plan.head.entry.name}", len(dataset.folds)):
            for fold in dataset.folds:
                fits.append(self._fitter(fold))
                context.advance()
        predictions = predictions_frame(dataset, [fit.predictions for fit in fits])
        live = run_of(dataset, self.units, predictions, fits, self._fitter)
        findings = sum((analysis.analyse(live) for analysis in self._analyses), Findings())
        record = make_record(
            plan,
            self.features,
            fits,
            findings,
            warnings=list(context.warnings),
            device=self._device,
            seconds=time.monotonic() - self._started,
        )
        per_unit = dict(findings.per_unit)
        if plan.strategy:
            per_unit[FEATURE_KEYS] = pd.DataFrame({"id": self.units.ids, "key": [key.hex() for key in dataset.keys]})
        result = Result(record=record, predictions=predictions.reset_index(drop=True), per_unit=per_unit)
        return result if out is None else save(result, self._replayable(), out)

    def _replayable(self) -> dict[str, Any]:
        """The request with its paths, which the record must not hold. Reports and exports find the corpus by it."""
        request = to_jsonable_python(dict(self.plan.request), fallback=lambda frame: None)
        return {"directory": str(Path.cwd()), "request": request}


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+]+", "-", name).strip("-.")[:60] or "x"
