"""One run, stage by stage: features -> a fit for each fold -> predictions, saved -> analyses, each saved."""

import time
from pathlib import Path

import pandas as pd
from pydantic_core import to_jsonable_python

from ..api.context import Context
from ..api.runs import Fit, Fold
from ..base.files import private_folder
from ..base.names import slug
from ..features.backends import LocalEncoding
from ..planning.inputs import inputs_of, refuse_overwriting
from ..planning.plan import Plan
from ..results.folder import FEATURE_KEYS, RUN_FILES, Result, save, stored_signature
from ..results.record import unknown_share
from .analyse import AnalysedRun, Analyses
from .fit import Fitter
from .predictions import predictions_frame, run_of
from .recording import layers_name, make_record, signature

MANY_UNKNOWN = 0.05


class Job:
    """A plan with its plugins built and checked. No model has been loaded yet."""

    def __init__(self, plan: Plan, backend: LocalEncoding | None = None, fitter: type[Fitter] = Fitter) -> None:
        """Jobs that share a `backend` load its model once."""
        self.plan, self._context = plan, plan.runtime.context
        self.fitter = fitter(plan, backend)
        self.features, self.units = self.fitter.features, self.fitter.units
        self._analyses = Analyses(plan.analyses, self.units, plan.dataset, self._context)
        self.fitter.check()

    def folder_name(self) -> str:
        plan = self.plan
        method = [plan.encoder.name if plan.encoder else None, layers_name(plan, self.features), plan.head.name]
        names = [plan.task.name, plan.corpus, *filter(None, method)]
        return "_".join([*map(slug, names), signature(plan, self.features)[:8]])

    def finished_in(self, folder: Path) -> Result | None:
        if stored_signature(folder) != signature(self.plan, self.features):
            return None
        result = Result.load(folder)
        return None if result.record.unfinished else result

    def tally(self, *, stored: bool) -> dict[str, int]:
        """The encoder's counts over the corpus, with a warning if it cannot read much of it."""
        if self.features is None:
            return {}
        tally = self.features.stored_tally() if stored else self.features.fresh_tally()
        warn_of_unknown_tokens(tally, self._context)
        return tally

    def execute(self, out: Path | None) -> AnalysedRun:
        started = time.monotonic()
        if out is not None:
            if any((out / name).exists() for name in RUN_FILES):
                refuse_overwriting(
                    (out / name for name in RUN_FILES), inputs_of(self.plan.request, self.plan.runtime.registry)
                )
            private_folder(out)
        fits, frames = self._predict()
        result = self._result(fits, frames, time.monotonic() - started)
        if out is not None:
            result = save(result, out)
        runs = [
            run_of(split, self.units, frame, self.fitter, () if number else fits)
            for number, (split, frame) in enumerate(zip(self.plan.dataset.splits(), frames, strict=True))
        ]
        return self._analyses.add_to(result, runs)

    def _predict(self) -> tuple[list[Fit], list[pd.DataFrame]]:
        """The first split's fits, and every split's predictions. The other models are not kept."""
        self.fitter.encode()
        first, *others = splits = self.plan.dataset.splits()
        with self._context.progress(f"Fitting {self.plan.head.entry.name}", len(splits) * len(first.folds)):
            fits = [self._fit(fold) for fold in first.folds]
            predicted = [[fit.predictions for fit in fits]]
            predicted += [[self._fit(fold).predictions for fold in split.folds] for split in others]
        return fits, list(map(predictions_frame, splits, predicted))

    def _fit(self, fold: Fold) -> Fit:
        fit = self.fitter(fold)
        self._context.advance()
        return fit

    def _result(self, fits: list[Fit], frames: list[pd.DataFrame], seconds: float) -> Result:
        plan = self.plan
        per_unit, tally = {}, self.tally(stored=plan.pooled)
        if plan.pooled:
            per_unit[FEATURE_KEYS] = pd.DataFrame(
                {"id": self.units.ids, "key": [key.hex() for key in plan.dataset.keys]}
            )
        request = to_jsonable_python(plan.arguments(), fallback=lambda frame: None)
        return Result(
            record=make_record(
                plan, self.features, fits, tally, warnings=list(self._context.warnings), seconds=seconds
            ),
            predictions=frames[0].reset_index(drop=True),
            further_splits=[frame.reset_index(drop=True) for frame in frames[1:]],
            per_unit=per_unit,
            _request={"directory": str(Path.cwd()), "request": request},
        )


def warn_of_unknown_tokens(tally: dict[str, int], context: Context) -> None:
    if (share := unknown_share(tally) or 0) > MANY_UNKNOWN:
        context.warn(
            f"{share:.0%} of the tokens are unknown to this encoder, so it cannot read them. "
            "Try one that is made for this language or script."
        )
