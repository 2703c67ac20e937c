"""What language adds to the controls."""

from typing import Any

import numpy as np
import pandas as pd

from harness import Analysis, Findings, Inference, Metric, Options, Run, Table

from ..classes import macro_f1
from .classification import coded, counts_of, resampled_counts
from .meanings import explained
from .regression import correlation, mse, squared_errors, with_predictions

QUESTION = "Does language add anything to the controls?"


class ControlsGain(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        def frame(predictions: list[Any]) -> pd.DataFrame:
            names = np.array(run.classes, object)
            return with_predictions(run, (names[own.argmax(axis=1)] if run.classes else own for own in predictions))

        models = {
            "controls alone": frame([fit.from_controls for fit in run.fits]),
            "language alone": frame([run.refit(fold, controls=False).predictions for fold in run.folds]),
            "both": run.predictions,
        }
        inference = Inference.of(run.predictions)
        return _of_classes(models, run.classes, inference) if run.classes else _of_scores(models, inference)


def _findings(gain: Metric, columns: dict[str, str], rows: list[list[Any]], note: str) -> Findings:
    note = f"{QUESTION} {note} Low and high bound a 95% interval ({gain.method})."
    table = Table(name="controls", title="Controls and language", columns={"model": ""} | columns, rows=rows, note=note)
    return Findings(metrics=explained({"gain": gain}), tables=[table])


def _of_scores(models: dict[str, pd.DataFrame], inference: Inference) -> Findings:
    test = inference.test(squared_errors(models["controls alone"]) - squared_errors(models["both"]))
    method = inference.method("paired t interval")
    return _findings(
        Metric(label="MSE gain over controls", **test.difference._asdict(), method=method, better="higher"),
        dict.fromkeys(("MSE", "MSE low", "MSE high"), "#.5g") | dict.fromkeys(("r", "r low", "r high"), ".4f"),
        [[name, *mse(own, inference).values(), *correlation(own, inference).values()] for name, own in models.items()],
        "A lower MSE and a higher r are better. The gain is the MSE of the controls alone, less that of both: "
        f"paired t = {test.statistic:.3f}, p = {test.p:.3g}.",
    )


def _of_classes(models: dict[str, pd.DataFrame], classes: tuple[str, ...], inference: Inference) -> Findings:
    frames = {name: coded(own, classes) for name, own in models.items()}
    scores = {name: float(macro_f1(counts_of(own, len(classes)))) for name, own in frames.items()}
    resampled = {name: macro_f1(resampled_counts(own, len(classes), inference)) for name, own in frames.items()}
    test = inference.resampled_test(
        scores["both"] - scores["controls alone"], resampled["both"] - resampled["controls alone"]
    )
    method = inference.bootstrap_method
    return _findings(
        Metric(label="macro-F1 gain over controls", **test.difference._asdict(), method=method, better="higher"),
        dict.fromkeys(("macro-F1", "low", "high"), ".4f"),
        [
            [name, own, *np.clip(inference.resampled_interval(own, resampled[name]), 0, 1)]
            for name, own in scores.items()
        ],
        f"A higher macro-F1 is better. The gain is that of both, less that of the controls alone: p = {test.p:.3g}.",
    )
