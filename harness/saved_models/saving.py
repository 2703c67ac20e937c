"""Saves a run's method as a model, by fitting it once more on everyone."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from ..base.errors import UserError, WrongResult, list_names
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
from ..results.model import COVERAGE, ModelRecord, Scale, StoredModel, TrainedOn
from .drift import training_statistics
from .folder import check_model_folder, make_model_folder, write_model
from .portable import fingerprint_hashes, saved_plugin
from .scoring import restore_predictor

# A head provides this capability if its models can be saved and restored.
SAVING = "saving"
# If a control's category had fewer people, its coefficient would reveal their outcomes.
SMALLEST_CATEGORY = 5
# Before a model is saved, it is restored and must predict the same for this many units.
CHECKED_UNITS = 32


class ModelSaver:
    """Save a run's method as a model.

    The constructor checks that saving can work, so that a long run does not fail at its end.
    """

    def __init__(self, job: Job, folder: Path, out: Path | None) -> None:
        """Prepare to save the job's model in `folder`, and its run in `out`."""
        self._job, self._folder, self._out, self._context = job, folder, out, job.plan.runtime.context
        plan, title = job.plan, job.plan.head.entry.title
        if SAVING not in plan.head.entry.card.provides:
            savable = [entry.name for entry in plan.runtime.registry.of_kind("head") if SAVING in entry.card.provides]
            raise UserError(
                f"{title} cannot be saved: its card does not provide `{SAVING}`. These can: {list_names(savable)}."
            )
        with plugin_errors(title):
            job.fitter.head.check_saving()
        for name, levels in levels_of(job.units, plan.request.controls).items():
            categories_and_authors = set(zip(job.units.covariate(name), job.units.authors, strict=True))
            people = Counter(category for category, _ in categories_and_authors)
            if levels and min(people.values()) < SMALLEST_CATEGORY:
                raise UserError(
                    f"A category of the control {name!r} has under {SMALLEST_CATEGORY} people, whom a saved model "
                    "would give away. Merge it with another, or declare it with --missing."
                )
        check_model_folder(folder, out)

    def execute(self) -> AnalysedRun:
        """Make the run, and then save the model. The model is saved even if an analysis failed."""
        make_model_folder(self._folder)
        analysed = self._job.execute(self._out)
        self._save(analysed.result)
        return analysed

    def _save(self, result: Result) -> None:
        """Fit the method on everyone, check that the stored form of that model predicts the same, and write it."""
        job, title = self._job, self._job.plan.head.entry.title
        with self._context.progress("Fitting on everyone", 1):
            fit = job.fitter(job.plan.dataset.everyone)
        with plugin_errors(title):
            parts = {"model": fit.model.save(), "usual": training_statistics(fit.predictor, job.units)}
            record = self._record(result, list(fit.training.layers), summary_of(fit.model))
        stored = StoredModel.of(record, parts | {"controls": fit.controls.save() if fit.controls else {}}, title)
        sample = job.units.take(np.arange(min(len(job.units), CHECKED_UNITS)))
        with plugin_errors(title):
            before = fit.predictor.predict(sample)
            after = restore_predictor(stored, job.fitter.head).predict(sample)
        if before.shape != after.shape or not np.allclose(before, after, rtol=1e-6, atol=1e-6):
            raise WrongResult(f"{title}'s restore() gives a model that predicts otherwise, so none is saved.")
        write_model(stored, self._folder, model_card(stored.record))

    def _record(self, result: Result, layers: list[int], summary: dict[str, object]) -> ModelRecord:
        """Describe the model: what it predicts, what it was trained on, its plugins, and its held-out results."""
        plan, features, units = self._job.plan, self._job.features, self._job.units
        run, corpus = result.record, result.record.corpus_facts
        dataset, y = plan.dataset, plan.dataset.y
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
            margins=None if dataset.classes else _margins(result.predictions),
            versions=run.versions,
        )


def _margins(predictions: pd.DataFrame) -> tuple[float, float]:
    """Return the two numbers that are added to a predicted score to give its prediction interval.

    They are held-out errors, chosen by rank as in conformal prediction. A new error falls below the first, or above the
    second, in at most `(1 - COVERAGE) / 2` of cases each.
    """
    errors = np.sort((predictions["observed"] - predictions["predicted"]).to_numpy())
    # The 1e-9 keeps rounding from taking a whole number down by one.
    rank = max(int((len(errors) + 1) * (1 - COVERAGE) / 2 + 1e-9), 1)
    return float(errors[rank - 1]), float(errors[-rank])
