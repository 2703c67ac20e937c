"""One run, stage by stage: features -> a fit for each fold -> predictions, saved -> analyses, each saved."""

import time
from pathlib import Path

import pandas as pd
from pydantic_core import to_jsonable_python

from ..api.context import Context
from ..api.runs import Fit, Fold
from ..base.files import private_folder
from ..base.names import slug
from ..features.cluster import Pool
from ..results.folder import FEATURE_KEYS, Result, save, stored_signature
from .analyse import Analyses, Outcome
from .fit import Fitter
from .plan import Plan
from .predictions import predictions_frame, run_of
from .recording import make_record, signature


class Job:
    """A plan with its plugins built and checked. No model has been loaded yet."""

    def __init__(self, plan: Plan, context: Context, pool: Pool | None = None) -> None:
        self._started = time.monotonic()
        self.plan, self._context = plan, context
        self._fitter = Fitter(plan, context, pool)
        self.features, self.units = self._fitter.features, self._fitter.units
        self._analyses = Analyses(plan.analyses, self.units, plan.registry, context)
        self._fitter.check()

    def folder_name(self) -> str:
        plan = self.plan
        names = [plan.task.name, plan.corpus, *(part.name for part in (plan.encoder, plan.strategy, plan.head) if part)]
        return "_".join([*map(slug, names), signature(plan, self.features)[:8]])

    def finished_in(self, folder: Path) -> Result | None:
        if stored_signature(folder) != signature(self.plan, self.features):
            return None
        result = Result.load(folder)
        return None if result.record.unfinished else result

    def execute(self, out: Path | None) -> Outcome:
        if out is not None:
            private_folder(out)
        fits, frames = self._predict()
        result = self._result(fits, frames)
        if out is not None:
            result = save(result, out)
        runs = [
            run_of(split, self.units, frame, self._fitter, () if number else fits)
            for number, (split, frame) in enumerate(zip(self.plan.dataset.splits(), frames, strict=True))
        ]
        return self._analyses.add_to(result, runs)

    def _predict(self) -> tuple[list[Fit], list[pd.DataFrame]]:
        """The first split's fits, and every split's predictions. The other models are not kept."""
        if self.features and self.plan.strategy:
            self.features.fill()
        first, *others = splits = self.plan.dataset.splits()
        with self._context.progress(f"Fitting {self.plan.head.entry.name}", len(splits) * len(first.folds)):
            fits = [self._fit(fold) for fold in first.folds]
            predicted = [[fit.predictions for fit in fits]]
            predicted += [[self._fit(fold).predictions for fold in split.folds] for split in others]
        return fits, list(map(predictions_frame, splits, predicted))

    def _fit(self, fold: Fold) -> Fit:
        fit = self._fitter(fold)
        self._context.advance()
        return fit

    def _result(self, fits: list[Fit], frames: list[pd.DataFrame]) -> Result:
        plan, seconds = self.plan, time.monotonic() - self._started
        per_unit = {}
        if plan.strategy:
            per_unit[FEATURE_KEYS] = pd.DataFrame(
                {"id": self.units.ids, "key": [key.hex() for key in plan.dataset.keys]}
            )
        request = to_jsonable_python(plan.request.arguments(), fallback=lambda frame: None)
        return Result(
            record=make_record(plan, self.features, fits, warnings=list(self._context.warnings), seconds=seconds),
            predictions=frames[0].reset_index(drop=True),
            further_splits=[frame.reset_index(drop=True) for frame in frames[1:]],
            per_unit=per_unit,
            _request={"directory": str(Path.cwd()), "request": request},
        )
