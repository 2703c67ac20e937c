"""Adds analyses to a finished run. No model is loaded or fitted unless one of them asks for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..api.context import Context, log
from ..api.runs import Fit, Fold
from ..base.errors import UserError
from ..corpus.dataset import Dataset
from ..engine.analyse import AnalysedRun, Analyses
from ..engine.fit import Fitter
from ..engine.predictions import run_of
from ..planning.plan import ConfiguredPlugin, refuse_unused_options
from ..planning.request import CORPUS, Request
from ..planning.runtime import Runtime
from ..results.folder import PREDICTIONS, Result
from ..saved_models.external import SavedModelFitter
from .replay import plan_again, stored_request

# Of the outcome's spread, or of a probability: far more than another machine's rounding.
REFIT_TOLERANCE = 1e-3


def request_with_analyses(result: Result, added: Request, tables: dict[str, Any]) -> Request:
    """Return the run's stored request, changed to run the analyses of `added`, with their options and plugins.

    `tables` are the DataFrames that the run was made from, if any, by the name of their argument.
    """
    if changed := added.options_of(CORPUS):
        raise UserError(f"--set {CORPUS}.{next(iter(changed))}: a finished run keeps its corpus. Run it again instead.")
    names = added.analyses or tuple(result.record.unfinished)
    if not names:
        raise UserError("Say what to add: --analysis NAME (see `bench list analysis`).")
    stored = stored_request(result)
    changes = {
        "analyses": names,
        "options": stored.options | added.options | {f"{CORPUS}.{name}": table for name, table in tables.items()},
        "plugins": tuple({path.name: path for path in (*stored.plugins, *added.plugins)}.values()),
    }
    return stored.model_copy(
        update=changes | {"device": added.device if "device" in added.model_fields_set else stored.device}
    )


def reanalyse(result: Result, request: Request, added: Request, runtime: Runtime) -> AnalysedRun:
    """Run the analyses of `request`, which comes from `request_with_analyses`. Each option of `added` must be used."""
    plan, context = plan_again(result, request, runtime), runtime.context
    entries = [runtime.registry.find("analysis", name) for name in dict.fromkeys(request.analyses)]
    parts = [ConfiguredPlugin.of(entry, plan.request) for entry in entries]
    refuse_unused_options(added, (part.entry for part in parts))
    fitter = (SavedModelFitter if plan.saved else Fitter)(plan)
    source = "stored features" if plan.pooled else "the texts"
    announce = cache(
        lambda: log.info("%s %s again, from %s.", "Applying" if plan.saved else "Fitting", plan.head.name, source)
    )
    runs = []
    for split, stored_frame in zip(plan.dataset.splits(), [result.predictions, *result.further_splits], strict=False):
        frame = _by_unit_row(stored_frame, split)
        runs.append(run_of(split, fitter.units, frame, Refitter(fitter, split, frame, announce, context)))
    return Analyses(parts, fitter.units, plan.dataset, context).add_to(result, runs)


def _by_unit_row(predictions: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
    rows = pd.Index(dataset.table["id"]).get_indexer(pd.Index(predictions["id"]))
    if not np.array_equal(np.sort(rows), dataset.tested):
        raise UserError(f"The ids in {PREDICTIONS} are no longer those of the corpus. Run it again.")
    return predictions.set_axis(pd.Index(rows)).sort_index()


@dataclass(frozen=True)
class Refitter:
    """Says that it fits, and warns if a fold's model is no longer the one that made the stored predictions."""

    fitter: Fitter
    dataset: Dataset
    predictions: pd.DataFrame
    announce: Callable[[], None]
    context: Context

    def __call__(self, fold: Fold, *, seed: int | None = None, controls: bool = True) -> Fit:
        self.announce()
        fit, dataset = self.fitter(fold, seed=seed, controls=controls), self.dataset
        if seed is None and controls and any(fold is own for own in dataset.folds):
            columns = [f"p_{name}" for name in dataset.classes] or "predicted"
            gap = abs(self.predictions.loc[fold.test, columns].to_numpy() - fit.predictions).max()
            if gap > REFIT_TOLERANCE * (1 if dataset.classes else dataset.y.std()):
                self.context.warn(
                    "The models that were fitted again do not give the stored predictions, so a model, a plugin or "
                    "the device has changed. What was added describes the new ones."
                )
        return fit
