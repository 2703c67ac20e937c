"""The `controls` analysis, which measures what language adds to the control variables, such as age and gender."""

from typing import Any

import numpy as np
import pandas as pd

from harness import Analysis, Findings, Inference, Metric, Options, Run, Table

from ..classes import macro_f1
from .classification import confusion_of, resampled_confusions, with_class_numbers
from .regression import correlation, mse, squared_errors, with_predictions
from .wording import with_meanings


class ControlsGain(Analysis[Options]):
    """Compare three models on the same held-out units: the controls alone, language alone, and both."""

    def analyse(self, run: Run) -> Findings:
        """Fit language alone in each fold. The run already has the predictions of the other two models."""
        models = {
            "controls alone": with_predictions(run, [fit.from_controls for fit in run.fits]),
            "language alone": with_predictions(
                run, [run.refit(fold, controls=False).predictions for fold in run.folds]
            ),
            "both": run.predictions,
        }
        inference = Inference.of(run.predictions)
        return _macro_f1_gain(models, run.classes, inference) if run.classes else _mse_gain(models, inference)


def _mse_gain(models: dict[str, pd.DataFrame], inference: Inference) -> Findings:
    """Test by how much language lowers the controls' MSE. `models` maps each model's name to its predictions."""
    test = inference.test(squared_errors(models["controls alone"]) - squared_errors(models["both"]))
    method = inference.method("paired t interval")
    return _gain_findings(
        gain=Metric(label="MSE gain over controls", **test.difference._asdict(), method=method, better="higher"),
        columns=dict.fromkeys(("MSE", "MSE low", "MSE high"), "#.5g") | dict.fromkeys(("r", "r low", "r high"), ".4f"),
        rows=[[name, *mse(frame, inference), *correlation(frame, inference)] for name, frame in models.items()],
        explanation="A lower MSE and a higher r are better. The gain is the MSE of the controls alone, less that of "
        f"both: paired t = {test.statistic:.3f}, p = {test.p:.3g}.",
    )


def _macro_f1_gain(models: dict[str, pd.DataFrame], classes: tuple[str, ...], inference: Inference) -> Findings:
    """Test by how much language raises the controls' macro-F1, with a paired bootstrap of the authors."""
    frames = {name: with_class_numbers(frame, classes) for name, frame in models.items()}
    scores = {name: float(macro_f1(confusion_of(frame, classes))) for name, frame in frames.items()}
    resampled = {name: macro_f1(resampled_confusions(frame, classes, inference)) for name, frame in frames.items()}
    test = inference.resampled_test(
        scores["both"] - scores["controls alone"], resampled["both"] - resampled["controls alone"]
    )
    method = inference.bootstrap_method
    return _gain_findings(
        gain=Metric(label="macro-F1 gain over controls", **test.difference._asdict(), method=method, better="higher"),
        columns=dict.fromkeys(("macro-F1", "low", "high"), ".4f"),
        rows=[
            [name, score, *np.clip(inference.resampled_interval(score, resampled[name]), 0, 1)]
            for name, score in scores.items()
        ],
        explanation="A higher macro-F1 is better. The gain is that of both, less that of the controls alone: "
        f"p = {test.p:.3g}.",
    )


def _gain_findings(gain: Metric, columns: dict[str, str], rows: list[list[Any]], explanation: str) -> Findings:
    """Return the gain as a metric, and a table with a row for each of the three models."""
    table = Table(
        name="controls",
        title="Controls and language",
        columns={"model": ""} | columns,
        rows=rows,
        note=f"Does language add anything to the controls? {explanation} Low and high bound a 95% interval "
        f"({gain.method}).",
    )
    return Findings(metrics=with_meanings({"gain": gain}), tables=[table])
