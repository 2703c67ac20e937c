"""Fits a run's method once more, on everyone, and saves that predictor."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from ..base.errors import UserError, WrongResult, list_names
from ..base.files import private_folder
from ..base.plugin_errors import plugin_errors
from ..corpus.covariates import levels_of
from ..engine.analyse import AnalysedRun
from ..engine.job import Job
from ..engine.predictions import baseline_of
from ..engine.recording import summary_of
from ..output.cells import describe_split
from ..output.model_card import model_card
from ..planning.request import CORPUS
from ..results.folder import Result
from ..results.model import COVERAGE, MODEL, MODEL_FILES, ModelRecord, Scale, StoredModel, TrainedOn
from .drift import typical
from .portable import fingerprint_hashes, saved_plugin
from .scoring import restore_predictor

SAVING = "saving"
# A smaller category's slope would give its people's outcomes away.
SMALLEST_CATEGORY = 5
CHECKED_UNITS = 32


class ModelSaver:
    """Save a run's method as a model.

    The constructor checks that saving can work, so that a long run does not fail at its end.
    """

    def __init__(self, job: Job, folder: Path, out: Path | None) -> None:
        self._job, self._folder, self._out, self._context = job, folder, out, job.plan.runtime.context
        plan, title = job.plan, job.plan.head.entry.title
        if SAVING not in plan.head.entry.card.provides:
            able = [entry.name for entry in plan.runtime.registry.of_kind("head") if SAVING in entry.card.provides]
            raise UserError(
                f"{title} cannot be saved: its card does not provide `{SAVING}`. These can: {list_names(able)}."
            )
        with plugin_errors(title):
            job.fitter.head.check_saving()
        for name, levels in levels_of(job.units, plan.request.controls).items():
            people = Counter(own for own, _ in set(zip(job.units.covariate(name), job.units.authors, strict=True)))
            if levels and min(people.values()) < SMALLEST_CATEGORY:
                raise UserError(
                    f"A category of the control {name!r} has under {SMALLEST_CATEGORY} people, whom a saved model "
                    "would give away. Merge it with another, or declare it with --missing."
                )
        if out is not None and out.resolve().is_relative_to(folder.resolve()):
            raise UserError("A run's folder holds ids and labels, so it cannot be the model's or lie in it.")
        if (
            Path.cwd().is_relative_to(folder.resolve())
            or folder.is_file()
            or (folder.is_dir() and _holds_other_files(folder))
        ):
            raise UserError(f"{folder} is in use for other files. Save the model in a folder of its own.")

    def execute(self) -> AnalysedRun:
        """The run, and then the model, even if an analysis has failed."""
        private_folder(self._folder)
        outcome = self._job.execute(self._out)
        self._save(outcome.result)
        return outcome

    def _save(self, result: Result) -> None:
        job, title = self._job, self._job.plan.head.entry.title
        with self._context.progress("Fitting on everyone", 1):
            fit = job.fitter(job.plan.dataset.everyone)
        with plugin_errors(title):
            parts = {"model": fit.model.save(), "usual": typical(fit.predictor, job.units)}
            record = self._record(result, list(fit.training.layers), summary_of(fit.model))
        stored = StoredModel.of(record, parts | {"controls": fit.controls.save() if fit.controls else {}}, title)
        some = job.units.take(np.arange(min(len(job.units), CHECKED_UNITS)))
        with plugin_errors(title):
            before, after = (own.predict(some) for own in (fit.predictor, restore_predictor(stored, job.fitter.head)))
        if before.shape != after.shape or not np.allclose(before, after, rtol=1e-6, atol=1e-6):
            raise WrongResult(f"{title}'s restore() gives a model that predicts otherwise, so none is saved.")
        stored.write(self._folder, model_card(stored.record))

    def _record(self, result: Result, layers: list[int], summary: dict[str, object]) -> ModelRecord:
        plan, features, units, run = self._job.plan, self._job.features, self._job.units, result.record
        dataset, corpus, y = plan.dataset, run.corpus_facts, plan.dataset.y
        return ModelRecord(
            outcome=corpus.outcome,
            title="" if "outcome" in plan.request.options_of(CORPUS) else run.task_title,
            kind=corpus.kind,
            unit=corpus.unit,
            min_words=corpus.min_words,
            scale=None if dataset.classes else Scale(lowest=y.min(), highest=y.max(), mean=y.mean(), sd=y.std(ddof=1)),
            classes={name: int((y == code).sum()) for code, name in enumerate(dataset.classes)},
            ordered=dataset.ordered,
            baseline=baseline_of(y, dataset.classes),
            trained_on=TrainedOn(
                corpus=None if corpus.access == "private" else run.corpus,
                access=corpus.access,
                credit=corpus.credit,
                licence=corpus.licence,
                people=len(set(units.authors)),
                units=len(units),
                median_words=float(np.median(units.words)),
                texts_hash=dataset.texts.whole_hash,
            ),
            encoder=saved_plugin(plan.encoder) if plan.encoder else None,
            revision=run.encoder_facts.description.get("revision") if run.encoder_facts else None,
            fingerprint=fingerprint_hashes(features.manifest.fingerprint) if features else {},
            strategy=run.layers,
            layers=layers,
            head=saved_plugin(plan.head),
            controls=run.controls,
            seed=run.seed,
            summary=summary,
            evaluation=describe_split(run),
            metrics=run.metrics,
            margins=None if dataset.classes else margins(result.predictions),
            versions=run.versions,
        )


def _holds_other_files(folder: Path) -> bool:
    names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    return bool(names - set(MODEL_FILES)) or bool(names and MODEL not in names and MODEL_FILES[0] not in names)


def margins(predictions: pd.DataFrame) -> tuple[float, float]:
    """The held-out errors that a new one falls outside of in at most 5% of cases each, by its rank among them."""
    errors = np.sort((predictions["observed"] - predictions["predicted"]).to_numpy())
    outside = max(int((len(errors) + 1) * (1 - COVERAGE) / 2 + 1e-9), 1)
    return float(errors[outside - 1]), float(errors[-outside])
