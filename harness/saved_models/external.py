"""External validation, which tests a saved model on another corpus.

It is an ordinary run with a single fold, in which everyone is tested and the saved model stands in for a trained one.
"""

from dataclasses import replace

import numpy as np

from ..api.methods import Selection, Training
from ..api.runs import Fit, Fold
from ..base.errors import UserError
from ..base.plugin_errors import plugin_errors
from ..corpus.dataset import dataset_from_reading
from ..engine.fit import Fitter
from ..planning.plan import MISSING_NEEDS, Plan, analyses_for
from ..planning.request import Request
from ..planning.runtime import Runtime
from ..results.model import StoredModel
from .portable import refuse_another_encoder
from .scoring import head_and_encoder_of, predictions_of, read_corpus_for, restore_predictor

# An analysis that provides this capability runs by default in every external validation that meets its needs.
EXTERNAL = "external-validation"


def external_plan(saved: StoredModel, request: Request, runtime: Runtime) -> Plan:
    """Plan a run that tests a saved model on everyone in the request's corpus."""
    record, registry, context = saved.record, runtime.registry, runtime.context
    if request.other_scale and record.classes:
        raise UserError("--other-scale is for scores, and this model predicts classes.")
    head, encoder = head_and_encoder_of(record, request, registry)
    asked = [registry.find("analysis", name) for name in request.analyses]
    task, corpus, reading = read_corpus_for(saved, request, registry, context, scored=True)
    dataset = dataset_from_reading(reading, context)
    dataset = replace(dataset, baseline=record.baseline, other_scale=request.other_scale)
    if absent := [name for code, name in enumerate(dataset.classes) if code not in dataset.y]:
        context.warn(f"Nobody here is in the class {absent[0]!r}, which counts as 0 in the macro averages.")
    if (scale := record.scale) and not request.other_scale:
        # The scale is suspect if the outcome's range is under half or over twice the model's, or its mean is outside.
        span, low, high = scale.highest - scale.lowest, dataset.y.min(), dataset.y.max()
        if not span / 2 <= high - low <= 2 * span or not scale.lowest <= dataset.y.mean() <= scale.highest:
            context.warn(
                f"The outcome runs from {low:g} to {high:g}, and the model's from {scale.lowest:g} to "
                f"{scale.highest:g}. If it is on another scale, pass --other-scale."
            )
    capabilities = {dataset.kind, *([] if request.other_scale else ["same-scale"]), *(["encoder"] if encoder else [])}
    automatic = [
        entry
        for entry in registry.of_kind("analysis")
        if EXTERNAL in entry.card.provides and capabilities >= set(entry.card.needs)
    ]
    analyses = list({entry.name: entry for entry in [*automatic, *asked]}.values())
    return Plan(
        request=request.model_copy(update={"controls": tuple(record.controls), "seed": record.seed}),
        runtime=runtime,
        task=task,
        corpus=corpus,
        dataset=dataset,
        head=head,
        encoder=encoder,
        strategy=None,
        analyses=analyses_for(analyses, capabilities, request, registry),
        saved=saved,
    )


class SavedModelFitter(Fitter):
    """A fitter that gives the plan's saved model wherever a run would train one."""

    def check(self) -> None:
        """Refuse an encoder that is not the one that the model was trained with."""
        if self._plan.saved and self.features:
            refuse_another_encoder(self._plan.saved.record, self.features.backend.fingerprint(), self._context)

    def __call__(self, fold: Fold, *, seed: int | None = None, controls: bool = True) -> Fit:
        """Restore the model, and predict the run's one fold. Any other fit would need the training people."""
        saved, dataset = self._plan.saved, self._plan.dataset
        if saved is None or fold is not dataset.folds[0] or seed is not None or not controls:
            raise UserError(f"Training again needs {MISSING_NEEDS['training']}.")
        self.check()
        self.encode()
        with plugin_errors(self._plan.head.entry.title):
            predictor = restore_predictor(saved, self.head)
        nobody = np.zeros(0, int)
        return Fit(
            fold=fold,
            training=Training(
                units=self.units.take(nobody), y=nobody, folds=nobody, classes=dataset.classes, layers=predictor.layers
            ),
            selection=Selection(predictor.layers) if predictor.layers else None,
            model=predictor.model,
            predictions=predictions_of(saved, predictor, self.units, self._context),
            from_controls=predictor.controls.predict(self.units) if predictor.controls else None,
            controls=predictor.controls,
        )
