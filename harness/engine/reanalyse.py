"""Adds analyses to a finished run. No model is loaded or fitted unless one of them asks for it."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..api.context import Context, log
from ..api.runs import Fit, Fold
from ..base.errors import UserError
from ..results.folder import PREDICTIONS, Result
from .analyse import Analyses, Outcome
from .fit import Fitter
from .plan import Part, Plan, refuse_unused_options
from .predictions import run_of
from .replay import replanned, stored_request
from .request import CORPUS, Request

# Of the outcome's spread, or of a probability: far more than another machine's rounding.
REFIT_TOLERANCE = 1e-3


def reanalyse(result: Result, added: Request, tables: dict[str, Any], context: Context) -> Outcome:
    """`added` holds the analyses, and their options and plugin files. `tables` stand in for the run's own."""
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
    plan = replanned(result, stored.model_copy(update=changes), context)
    parts = [Part.of(plan.registry.find("analysis", name), plan.request) for name in dict.fromkeys(names)]
    refuse_unused_options(added, (part.entry for part in parts))
    fitter, predictions = Fitter(plan, context), _by_unit_row(result, plan)
    run = run_of(plan.dataset, fitter.units, predictions, Refitter(fitter, plan, predictions, context))
    return Analyses(parts, fitter.units, plan.registry, context).add_to(result, run)


def _by_unit_row(result: Result, plan: Plan) -> pd.DataFrame:
    rows = pd.Index(plan.dataset.table["id"]).get_indexer(pd.Index(result.predictions["id"]))
    if not np.array_equal(np.sort(rows), plan.dataset.tested):
        raise UserError(f"The ids in {PREDICTIONS} are no longer those of the corpus. Run it again.")
    return result.predictions.set_axis(pd.Index(rows)).sort_index()


class Refitter:
    """Says that it fits, and warns if a fold's model is no longer the one that made the stored predictions."""

    def __init__(self, fitter: Fitter, plan: Plan, predictions: pd.DataFrame, context: Context) -> None:
        self._fitter, self._dataset, self._predictions, self._context = fitter, plan.dataset, predictions, context
        source = "stored features" if plan.strategy else "the texts"
        self._announce = cache(lambda: log.info("Fitting %s again, from %s.", plan.head.entry.name, source))

    def __call__(self, fold: Fold, *, seed: int | None = None, controls: bool = True) -> Fit:
        self._announce()
        fit, dataset = self._fitter(fold, seed=seed, controls=controls), self._dataset
        if seed is None and controls and any(fold is own for own in dataset.folds):
            columns = [f"p_{name}" for name in dataset.classes] or "predicted"
            gap = abs(self._predictions.loc[fold.test, columns].to_numpy() - fit.predictions).max()
            if gap > REFIT_TOLERANCE * (1 if dataset.classes else dataset.y.std()):
                self._context.warn(
                    "The models that were fitted again do not give the stored predictions, so a model, a plugin or "
                    "the device has changed. What was added describes the new ones."
                )
        return fit
