"""Carries out one run: it encodes the texts, fits each fold, saves the predictions, and then runs the analyses."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..api.context import Context, silenced
from ..api.runs import Fit, Fold, Run
from ..base.names import slug
from ..base.outputs import prepare_folder
from ..base.withheld_addresses import as_json_value
from ..planning.inputs import check_run_folder, inputs_of
from ..planning.plan import Plan, ScoringPlan
from ..results.contents import FEATURE_KEYS
from ..results.folder import Result, analyses_of_stored_copy, save, stored_signature
from .analyse import AnalysedRun, Analyses
from .feature_sets import Backends, backends_for, token_tallies
from .fit import Fitter
from .predictions import frame_of_fits, run_of
from .recording import layers_name, make_record
from .signatures import signature
from .unanswered import ask_again, plan_without_unanswered, refuse_unanswered
from .unreadable import without_unreadable


class Job:
    """A plan whose plugins have been built and checked. Nothing is encoded until it is executed."""

    def __init__(self, plan: Plan, backends: Backends | None = None, fitter: type[Fitter] = Fitter) -> None:
        """Build and check the plan's plugins. Jobs that share `backends` load each encoder only once."""
        self._context = plan.runtime.context
        if backends is None:
            backends = backends_for(plan.head, plan.encoders, plan.request, plan.runtime)
        self._backends, self._fitter_class = backends, fitter
        self._prepare(plan)
        for features in self.features.values():
            features.refuse_restricted_texts()
        # An encoder is asked what it can read only after the checks, which are quicker and explain a wrong name.
        if (readable := without_unreadable(plan, backends)) is not plan:
            self._prepare(readable)
        self.plan.dataset.warn_of_shared_texts(self._context)

    def _prepare(self, plan: Plan) -> None:
        """Take this plan, build its fitter and its analyses, and refuse whatever is known to be wrong."""
        fitter = self._fitter_class(plan, self._backends)
        self.plan, self.fitter, self.features, self.units = plan, fitter, fitter.features, fitter.units
        self._analyses = Analyses(plan.analyses, self.units, plan.dataset, self._context)
        fitter.check()

    def folder_name(self) -> str:
        """Name a folder for this run, after its task, its corpus, its method and the start of its signature."""
        plan = self.plan
        method = [plan.name_for_folders, layers_name(plan, self.features), plan.head.name]
        names = [plan.task.name, plan.corpus, *filter(None, method)]
        return "_".join([*map(slug, names), signature(plan, self.features)[:8]])

    def finished_in(self, folder: Path) -> Result | None:
        """Return the result in `folder`, if it is of this very run and all its analyses finished."""
        if stored_signature(folder) != signature(self.plan, self.features):
            return None
        result = Result.load(folder)
        return None if result.record.unfinished else result

    def inputs(self) -> list[Path]:
        """List the files that the run reads."""
        return inputs_of(self.plan.request, self.plan.runtime.registry)

    def execute(self, out: Path | None) -> AnalysedRun:
        """Make the run. With `out`, the predictions are saved in that folder before any analysis starts.

        If a server gives no readable answer about some units and they are left out, the job has a new plan afterwards.
        """
        started = time.monotonic()
        if out is not None:
            check_run_folder(out, self.inputs())
            prepare_folder(out)
        self._encode()
        fits, frames = self._predict()
        result = self._result(fits, frames, time.monotonic() - started)
        runs = [
            run_of(split, self.units, frame, self.fitter, fits if number == 0 else ())
            for number, (split, frame) in enumerate(zip(self.plan.dataset.splits(), frames, strict=True))
        ]
        return save_and_analyse(result, runs, self._analyses, out, self._context)

    def _encode(self) -> None:
        """Encode what the store lacks, and refuse or leave out the units about which no answer could be read."""
        if self.plan.pooled:
            ask_again(self.features, self.plan.dataset.card)
            self.fitter.encode()
            refuse_unanswered(self.features, self.plan.dataset.card)
            if (answered := plan_without_unanswered(self.plan, self._backends)) is not self.plan:
                self._prepare(answered)

    def _predict(self) -> tuple[list[Fit], list[pd.DataFrame]]:
        """Return the first split's fits, and each split's predictions. The other splits' models are not kept."""
        first, *others = splits = self.plan.dataset.splits()
        with self._context.progress(f"Fitting {self.plan.head.entry.name}", len(splits) * len(first.folds)):
            fits = [self._fit(fold) for fold in first.folds]
            # The run's report shows the first split, so the other splits' warnings would be taken for that one's.
            with silenced(self._context):
                further_frames = [frame_of_fits(split, map(self._fit, split.folds)) for split in others]
        return fits, [frame_of_fits(first, fits), *further_frames]

    def _fit(self, fold: Fold) -> Fit:
        """Fit one fold, and advance the progress bar."""
        fit = self.fitter(fold)
        self._context.advance()
        return fit

    def _result(self, fits: list[Fit], frames: list[pd.DataFrame], seconds: float) -> Result:
        """Assemble the run's result as it stands before any analysis."""
        plan = self.plan
        tallies = token_tallies(self.features, self._context, stored=plan.pooled)
        # Each unit's key in the feature store is kept, so that its features can be found there later.
        store_keys = pd.DataFrame({"id": self.units.ids, "key": [key.hex() for key in plan.dataset.keys]})
        return Result(
            record=make_record(plan, self.features, fits, tallies, seconds),
            predictions=frames[0].reset_index(drop=True),
            further_splits=[frame.reset_index(drop=True) for frame in frames[1:]],
            per_unit={FEATURE_KEYS: store_keys} if plan.pooled and self.features else {},
            _request=storable_request(plan),
        )


def storable_request(plan: ScoringPlan) -> dict[str, Any]:
    """Return what a run keeps in order to find its data again. A DataFrame cannot be stored, so it becomes None."""
    return {"directory": str(Path.cwd()), "request": as_json_value(plan.arguments())}


def save_and_analyse(
    result: Result, runs: Sequence[Run], analyses: Analyses, out: Path | None, context: Context
) -> AnalysedRun:
    """Save a new result in the folder `out`, if there is one, and then add the analyses' findings to it."""
    # If the folder has these very predictions, with finished analyses, it stays as it is until the run is complete.
    if out is not None and not analyses_of_stored_copy(result, out):
        result = save(result, out, context)
    analysed = analyses.add_to(result, runs)
    if out is not None and result.folder is None:
        return replace(analysed, result=save(analysed.result, out, context))
    return analysed
