"""The steps of using a saved model: finding its plugins, restoring it, reading a corpus for it, and predicting."""

from typing import Any

import numpy as np

from ..api.arrays import checked_numbers
from ..api.context import Context
from ..api.corpora import CorpusCard
from ..api.methods import Head
from ..api.runs import Predictor
from ..api.units import Units
from ..base.errors import UserError
from ..base.plugin_errors import plugin_errors
from ..corpus.cards import TaskCard
from ..corpus.covariates import in_unknown_category
from ..corpus.reading import Reading, read_corpus
from ..engine.controls import Controls
from ..planning.plan import ConfiguredPlugin
from ..planning.registry import Registry
from ..planning.request import CORPUS, Request, resolve_task
from ..results.model import ModelRecord, StoredModel
from .drift import Drift, in_chunks
from .portable import find_saved_plugin


def head_and_encoder_of(
    record: ModelRecord, request: Request, registry: Registry
) -> tuple[ConfiguredPlugin, ConfiguredPlugin | None]:
    """Find and configure the model's head, and its encoder if it has one."""
    if request.encoder and record.encoder is None:
        raise UserError(f"This model's head, {record.head.name}, uses no encoder. Leave --encoder out.")
    encoder = (
        find_saved_plugin("encoder", record.encoder, record.revision, request, registry) if record.encoder else None
    )
    return find_saved_plugin("head", record.head, None, request, registry), encoder


def restore_predictor(saved: StoredModel, head: Head[Any]) -> Predictor:
    """Rebuild the fitted controls and the head's model from what was saved."""
    controls = Controls(**saved.part("controls")) if saved.record.controls else None
    return Predictor(controls, tuple(saved.record.layers), head.restore(saved.part("model")))


def read_corpus_for(
    saved: StoredModel, request: Request, registry: Registry, context: Context, *, scored: bool
) -> tuple[TaskCard, str, Reading]:
    """Read the corpus that a saved model is to predict. Return its task, its name and what was read.

    With `scored`, its outcomes are read too, so that the model can be tested against them. The model's unit and minimum
    of words apply, unless the user or the corpus's card sets others. Any split that the corpus has is ignored.
    """
    record = saved.record
    if request.task is None and "messages" not in request.options_of(CORPUS):
        raise UserError("Say whom to score: --messages FILE, or --task NAME.")
    task, corpus, card = resolve_task(request, registry)
    defaults: dict[str, Any] = {"min_words": record.min_words} | ({} if card.loader else {"unit": record.unit})
    changes = {name: value for name, value in defaults.items() if name not in card.model_fields_set}
    changes |= _outcome_fields(record, card) if scored else {"only_source": None}
    card = card.model_copy(update=changes | {"split_column": None, "fold_column": None})
    if card.unit != record.unit:
        context.warn(f"The model's unit is the {record.unit}, and here it scores each {card.unit}.")
    reading = read_corpus(card, tuple(record.controls), context, scored=scored)
    if record.controls:
        unknown = in_unknown_category(reading.units(), saved.part("controls")["levels"])
        if (unknown & (reading.reasons == "")).any():
            reading = reading.without("unknown_category", unknown)
    if reading.texts.whole_hash == record.trained_on.texts_hash:
        context.warn(
            "This is the corpus that the model was trained on, so it will seem better than it is on new people."
        )
    return task, corpus, reading


def _outcome_fields(record: ModelRecord, card: CorpusCard) -> dict[str, Any]:
    """Return the card fields that make a corpus's outcome be read as the model's was, with classes in its order."""
    if card.kind not in (None, record.kind):
        raise UserError(f"This model is for {record.kind}, and the task is {card.kind}.")
    return {"kind": record.kind, "classes": tuple(record.classes), "ordered": record.ordered}


def predictions_of(saved: StoredModel, predictor: Predictor, units: Units, context: Context) -> np.ndarray:
    """Predict the units a chunk at a time, and warn if they are unlike the training units."""
    record, title = saved.record, f"The head {saved.record.head.name}"
    drift = Drift(saved.part("usual"), record.trained_on.median_words)
    predictions = []
    with context.progress("Scoring", len(units)), plugin_errors(title):
        for chunk in in_chunks(units):
            shape = (len(chunk), len(record.classes)) if record.classes else (len(chunk),)
            predictions.append(checked_numbers(predictor.predict(chunk), shape, f"{title}'s predict()"))
            drift.add(predictor, chunk)
            context.advance(len(chunk))
    for warning in drift.warnings(units):
        context.warn(warning)
    return np.concatenate(predictions)
