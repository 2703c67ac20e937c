"""`harness.load_model`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..api.findings import Metric
from ..base.errors import UserError
from ..output.progress import python_context
from ..planning.request import Request, checked_corpus_arguments
from ..results.folder import Result
from ..saved_models.predict import LoadedModel


class SavedModel:
    def __init__(self, request: Request) -> None:
        self._request, self._context = request, python_context(request.device)
        self._model = LoadedModel(request, self._context)
        self.record = self._model.record

    @property
    def metrics(self) -> Mapping[str, Metric]:
        """The method's, on held-out people of its training corpus."""
        return self.record.metrics

    def predict(self, messages: Any = None, **corpus: Any) -> pd.DataFrame:
        """A row for each unit, as `bench predict` writes them. It takes the corpus arguments of `harness.run`."""
        if "outcome" in corpus:
            raise UserError("predict() takes no outcome. To test the model on one, call validate().")
        return self._model.scores(self._with(messages=messages, **corpus), self._context.apart()).table

    def validate(
        self,
        messages: Any = None,
        *,
        outcome: str,
        other_scale: bool = False,
        analyses: Sequence[str] = (),
        out: str | Path | None = None,
        **corpus: Any,
    ) -> Result:
        """Do what `bench predict --outcome` does."""
        request = self._with(messages=messages, outcome=outcome, **corpus)
        changes = {"other_scale": other_scale, "analyses": Request.of(analyses=analyses).analyses}
        job = self._model.job(request.model_copy(update=changes), self._context.apart())
        return job.execute(None if out is None else Path(out)).result_or_raise()

    def _with(self, *, task: Any = None, data: Any = None, options: Any = None, **corpus: Any) -> Request:
        asked = Request.of(task=task, data=data, options=options, **checked_corpus_arguments(corpus))
        changes = {"task": asked.task, "data": asked.data, "options": self._request.options | asked.options}
        return self._request.model_copy(update=changes)


def load_model(
    folder: str | Path,
    *,
    encoder: str | Path | None = None,
    options: Mapping[str, Any] | None = None,
    device: str = "auto",
    plugins: Sequence[Any] = (),
) -> SavedModel:
    """`encoder` and `options` say where the encoder's folder or the lexica are, if the model needs any."""
    request = Request.of(model=Path(folder).resolve(), encoder=encoder, options=options, device=device, plugins=plugins)
    return SavedModel(request)
