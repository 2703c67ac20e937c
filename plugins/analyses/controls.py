"""The `controls` analysis, which measures what language adds to the control variables, such as age and gender."""

import numpy as np
import pandas as pd

from harness import Analysis, Findings, Fit, Inference, Metric, Options, Run, Table

from .class_intervals import F1, macro_estimates, resampled_macro_scores, with_class_numbers
from .regression import correlation, mse, r_metric, squared_errors, with_predictions
from .wording import SIGNIFICANCE_LEVEL, missing_intervals, with_interval, with_meanings

CONTROLS, LANGUAGE, BOTH = "controls alone", "language alone", "both"


class ControlsGain(Analysis[Options]):
    """Compare three models on the same held-out units: the controls alone, language alone, and both."""

    def analyse(self, run: Run) -> Findings:
        """Fit language alone in each fold. The run already has the predictions of the other two models.

        A saved model is tested without its training people, so there language alone is left out.
        """
        models = {CONTROLS: with_predictions(run, [_decided(run, fit, fit.from_controls) for fit in run.fits])}
        if len(run.folds[0].train):
            refits = (run.refit(fold, controls=False) for fold in run.folds)
            models[LANGUAGE] = with_predictions(run, [_decided(run, fit, fit.predictions) for fit in refits])
        models[BOTH] = run.predictions
        inference = Inference.of(run.predictions)
        if run.classes:
            return _macro_f1_gain(models, run.classes, inference)
        return _correlations(models, inference) if run.other_scale else _mse_gain(models, inference)


def _decided(run: Run, fit: Fit, predictions: np.ndarray | None) -> np.ndarray:
    """Turn probabilities into the names of the classes that the fit's rule predicts. Leave scores as they are."""
    assert predictions is not None
    return np.array(run.classes, object)[fit.predictor.classes_of(predictions)] if run.classes else predictions


def _mse_gain(models: dict[str, pd.DataFrame], inference: Inference) -> Findings:
    """Test by how much language lowers the controls' MSE. `models` maps each model's name to its predictions."""
    test = inference.test(squared_errors(models[CONTROLS]) - squared_errors(models[BOTH]))
    method = inference.method("paired t interval")
    gain = Metric(label="MSE gain over controls", **test.difference._asdict(), method=method, better="higher")
    controls_mse = Metric(
        label=f"MSE of the {CONTROLS}",
        **mse(models[CONTROLS], inference)._asdict(),
        method=inference.method("t interval"),
        better="lower",
    )
    statistic = "" if np.isnan(test.statistic) else f"paired t = {test.statistic:.3f}, "
    table = _models_table(
        columns=dict.fromkeys(("MSE", "MSE low", "MSE high"), "#.5g") | dict.fromkeys(("r", "r low", "r high"), ".4f"),
        rows={name: [*mse(frame, inference), *correlation(frame, inference)] for name, frame in models.items()},
        explanation="A lower MSE and a higher r are better. The gain is the MSE of the controls alone, less that of "
        f"both: {statistic}p = {test.p:.3g}.",
        method=method,
    )
    metrics = with_meanings({"controls_mse": controls_mse, "gain": gain})
    start = f"Adding language to the controls takes the MSE from {controls_mse.value:.3g} to"
    answer = f"{start} {squared_errors(models[BOTH]).mean():.3g}, {_describe_gain(gain, test.p, '.3g')}"
    return _correlations(models, inference) + Findings(
        metrics=metrics, tables=[table], notes=missing_intervals(metrics), answer=answer
    )


def _correlations(models: dict[str, pd.DataFrame], inference: Inference) -> Findings:
    """Report the r of the controls alone, and state it beside that of the other models."""
    metrics = with_meanings({"controls_r": r_metric(f"r of the {CONTROLS}", models[CONTROLS], inference)})
    by_model = {name: correlation(frame, inference).value for name, frame in models.items()}
    return Findings(metrics=metrics, answer=_describe_models("r", by_model))


def _macro_f1_gain(models: dict[str, pd.DataFrame], classes: tuple[str, ...], inference: Inference) -> Findings:
    """Test by how much language raises the controls' macro-F1, with a paired bootstrap of the authors."""
    frames = {name: with_class_numbers(frame, classes) for name, frame in models.items()}
    estimates = {name: list(macro_estimates(frame, classes, inference)[F1]) for name, frame in frames.items()}
    scores = {name: value for name, (value, _, _) in estimates.items()}
    both, controls = (resampled_macro_scores(frames[name], classes, inference)[:, F1] for name in (BOTH, CONTROLS))
    test = inference.resampled_test(scores[BOTH] - scores[CONTROLS], both - controls)
    method = inference.bootstrap_method
    gain = Metric(label="macro-F1 gain over controls", **test.difference._asdict(), method=method, better="higher")
    value, low, high = estimates[CONTROLS]
    alone = Metric(label=f"macro-F1 of the {CONTROLS}", value=value, low=low, high=high, method=method, better="higher")
    table = _models_table(
        columns=dict.fromkeys(("macro-F1", "low", "high"), ".4f"),
        rows=estimates,
        explanation="A higher macro-F1 is better. The gain is that of both, less that of the controls alone: "
        f"p = {test.p:.3g}.",
        method=method,
    )
    metrics = with_meanings({"controls_macro_f1": alone, "gain": gain})
    answer = f"{_describe_models('macro-F1', scores)} Adding language to the controls gives"
    return Findings(
        metrics=metrics,
        tables=[table],
        notes=missing_intervals(metrics),
        answer=f"{answer} {_describe_gain(gain, test.p, '.2f')}",
    )


def _describe_models(label: str, scores: dict[str, float]) -> str:
    """State each model's score on the metric that is called `label`."""
    shown = {name: "undefined" if np.isnan(score) else f"{score:.2f}" for name, score in scores.items()}
    language = f", {shown[LANGUAGE]} for language alone," if LANGUAGE in shown else ""
    return f"The {label} is {shown[CONTROLS]} for the controls alone{language} and {shown[BOTH]} for both together."


def _describe_gain(gain: Metric, p: float, spec: str) -> str:
    """End a sentence with the gain, whose numbers have the format `spec`, and say whether it is significant."""
    if p < SIGNIFICANCE_LEVEL:
        verdict = "significant" if (gain.value or 0) > 0 else "a significant loss"
    else:
        verdict = "not significant"
    return f"a gain of {with_interval(gain, spec)}, which is {verdict} (p = {p:.2g})."


def _models_table(columns: dict[str, str], rows: dict[str, list[float]], explanation: str, method: str) -> Table:
    """Return the table that has a row for each model. `rows` holds each one's cells, by its name."""
    return Table(
        name="controls",
        title="Controls and language",
        columns={"model": ""} | columns,
        rows=[[name, *cells] for name, cells in rows.items()],
        note=f"Does language add anything to the controls? {explanation} Low and high bound a 95% interval ({method}).",
    )
