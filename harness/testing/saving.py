"""Checks a head that provides `saving`: its model is safe to share, and predicts the same in a new process."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load

from ..base.errors import UserError
from ..planning.request import Request
from ..planning.runtime import Runtime
from ..results.model import StoredModel
from ..saved_models.predict import LoadedModel
from ..saved_models.saving import ModelSaver
from .processes import require_same_in_new_process
from .trial import require_private, trial_corpus, trial_job
from .verdicts import Inconclusive, require


def _scores(folder: Path, arguments: dict[str, Any]) -> Any:
    request = Request.of(model=folder, messages=trial_corpus(), **arguments)
    table = LoadedModel(request, Runtime.quiet(request.plugins)).scores(request).table
    return table.filter(regex="^p").select_dtypes("number").to_numpy()


def check_saving(arguments: dict[str, Any]) -> None:
    corpus = trial_corpus()
    job = trial_job(arguments, corpus)
    with tempfile.TemporaryDirectory() as folder:
        try:
            saver = ModelSaver(job, Path(folder), None)
        except UserError as refusal:
            raise Inconclusive(str(refusal)) from refusal
        saver.execute().result_or_raise()
        saved = StoredModel.load(Path(folder))
        require_private(saved.record.as_json() + saved.weights.decode("latin-1"), "the saved model")
        values = [*load(saved.weights).values(), *saved.record.values.values()]
        require(
            not any(len(corpus) in _sizes(own) for own in values),
            "the saved model holds something for each training unit, such as its label or its vector",
        )
        files = {
            key: own for key, own in arguments["options"].items() if key.rpartition(".")[2] in saved.record.head.files
        }
        given = {
            "encoder": saved.record.encoder and arguments["encoder"],
            "plugins": arguments["plugins"],
            "options": files,
        }
        expected = job.fitter(job.plan.dataset.everyone).predictor.predict(job.units).reshape(len(corpus), -1)
        require_same_in_new_process(expected, partial(_scores, Path(folder), given), "the saved model's predictions")


def _sizes(value: Any) -> tuple[int, ...]:
    return value.shape if isinstance(value, np.ndarray) else (len(value),) if isinstance(value, list | dict) else ()
