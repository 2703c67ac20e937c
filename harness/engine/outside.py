"""Carries out a run whose predictions were made elsewhere: it saves them, and then runs the analyses."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..api.runs import Fit, Fold
from ..base.errors import UserError
from ..base.names import slug
from ..base.outputs import prepare_folder
from ..corpus.predictions import OutsidePredictions
from ..planning.inputs import check_run_folder, inputs_of
from ..planning.outside import NO_MODEL
from ..planning.plan import ScoringPlan
from ..results.folder import Result
from .analyse import AnalysedRun, Analyses
from .job import save_and_analyse, storable_request
from .predictions import predictions_frame, run_of
from .recording import outside_record
from .signatures import outside_signature


def refuse_to_fit(fold: Fold, **how: Any) -> Fit:
    """Stand in for `Run.refit`, in a run that has no model."""
    raise UserError(f"Fitting needs {NO_MODEL}.")


class OutsideJob:
    """The scoring of the predictions of the system called `name`. The constructor builds and checks the analyses."""

    def __init__(self, plan: ScoringPlan, name: str, predictions: OutsidePredictions) -> None:
        self._plan, self._name, self._predictions = plan, name, predictions
        self._units = plan.dataset.units()
        self._analyses = Analyses(plan.analyses, self._units, plan.dataset, plan.runtime.context)
        plan.dataset.warn_of_shared_texts(plan.runtime.context)

    def folder_name(self) -> str:
        """Name a folder for this run, after its task, its corpus, its system and the start of its signature."""
        plan = self._plan
        signature = outside_signature(plan, self._name, self._predictions)
        return "_".join([*map(slug, [plan.task.name, plan.corpus, self._name]), signature[:8]])

    def execute(self, out: Path | None) -> AnalysedRun:
        """Make the run. With `out`, the predictions are saved in that folder before any analysis starts."""
        plan, started = self._plan, time.monotonic()
        if out is not None:
            check_run_folder(out, inputs_of(plan.request, plan.runtime.registry))
            prepare_folder(out)
        frame = self._frame()
        result = Result(
            record=outside_record(plan, self._name, self._predictions, time.monotonic() - started),
            predictions=frame.reset_index(drop=True),
            per_unit={},
            _request=storable_request(plan),
        )
        runs = [run_of(plan.dataset, self._units, frame, refuse_to_fit)]
        return save_and_analyse(result, runs, self._analyses, out, plan.runtime.context)

    def _frame(self) -> pd.DataFrame:
        """Lay the predictions out as those of any run are."""
        dataset, predicted, probabilities = (
            self._plan.dataset,
            self._predictions.predicted,
            self._predictions.probabilities,
        )
        by_fold = [np.searchsorted(dataset.tested, fold.test) for fold in dataset.folds]
        decided = [predicted[rows] for rows in by_fold]
        if not dataset.classes:
            return predictions_frame(dataset, decided)
        given = [None if probabilities is None else probabilities[rows] for rows in by_fold]
        return predictions_frame(dataset, given, decided)
