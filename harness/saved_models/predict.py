"""What `bench predict` does: a table of scores, or the job of an external validation."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..base.plugin_errors import plugin_errors
from ..corpus.flow import describe_step
from ..corpus.reading import Reading, warn_of_codes
from ..engine.fit import backend_for
from ..engine.job import Job, warn_of_unknown_tokens
from ..features.encoding import Features
from ..planning.plan import refuse_unused_options
from ..planning.request import Request
from ..planning.runtime import Runtime
from ..results.model import StoredModel
from .external import SavedModelFitter, external_plan
from .portable import refuse_another_encoder
from .scoring import parts_of, predictions_of, read_for, restore_predictor


@dataclass(frozen=True)
class ScoredCorpus:
    table: pd.DataFrame
    reading: Reading
    warnings: list[str]


class LoadedModel:
    """A saved model whose plugins are found and checked. Its encoder is loaded once, when the first texts need it."""

    def __init__(self, request: Request, runtime: Runtime) -> None:
        assert request.model is not None
        self._runtime, context = runtime, runtime.context
        self._saved = StoredModel.load(request.model)
        self.record = self._saved.record
        self._head, encoder = parts_of(self._saved, request, runtime.registry)
        self._entries = [part.entry for part in (self._head, encoder) if part]
        self._backend = backend_for(self._head, encoder, request, runtime)
        if self._backend:
            refuse_another_encoder(self.record, self._backend.fingerprint(), context)
        head = self._head.build(context)
        with plugin_errors(self._head.entry.title):
            self._predictor = restore_predictor(self._saved, head)

    def job(self, request: Request) -> Job:
        plan = external_plan(self._saved, request, self._run_runtime())
        refuse_unused_options(request, (part.entry for part in plan.parts))
        return Job(plan, backend=self._backend, fitter=SavedModelFitter)

    def _run_runtime(self) -> Runtime:
        """Return a runtime for one use of the model. It starts with the warnings that loading the model gave."""
        runtime = self._runtime.for_run()
        runtime.context.warnings += self._runtime.context.warnings
        return runtime

    def scores(self, request: Request) -> ScoredCorpus:
        registry, context = self._runtime.registry, self._run_runtime().context
        refuse_unused_options(request, self._entries)
        record, (_, _, reading) = self.record, read_for(self._saved, request, registry, context, scored=False)
        rows = np.flatnonzero(reading.reasons == "")
        features = Features(self._backend, reading.texts, rows) if self._backend else None
        units = reading.units(features).take(rows)
        predicted = np.full((len(reading.table), len(record.classes) or 1), np.nan)
        if len(rows):
            warn_of_codes({}, units, tuple(record.controls), reading.card, context)
            if features:
                warn_of_unknown_tokens(features.stored_tally() if record.layers else features.fresh_tally(), context)
            predicted[rows] = predictions_of(self._saved, self._predictor, units, context).reshape(len(rows), -1)
        else:
            context.warn("Nobody could be scored.")
        return ScoredCorpus(self._table(reading, predicted), reading, context.warnings)

    def _table(self, reading: Reading, predicted: Any) -> pd.DataFrame:
        record, card = self.record, reading.card
        if record.margins:
            scores = predicted[:, 0]
            columns = {"predicted": scores, "low": scores + record.margins[0], "high": scores + record.margins[1]}
        else:
            names = np.array(list(record.classes), object)[np.nan_to_num(predicted).argmax(axis=1)]
            columns = {"predicted": np.where(reading.reasons == "", names, np.array(None))}
            columns |= {f"p_{name}": predicted[:, code] for code, name in enumerate(record.classes)}
        reasons = [describe_step(reason, card.unit, card.min_words) for reason in reading.reasons]
        table = reading.table[["id", "author"] if card.unit == "post" else ["id"]].assign(**columns, reason=reasons)
        return table.assign(synthetic=True) if "synthetic" in (card.access, record.trained_on.access) else table
