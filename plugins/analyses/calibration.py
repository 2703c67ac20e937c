"""Whether predictions can be taken at face value: the ideal slope is 1, and the ideal intercept 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Analysis, Figure, Findings, Inference, Metric, Options, Run, Series, Table

from .meanings import explained

MOST_BINS = 10
SMALLEST_BIN = 10
CONSTANT = "The predictions do not vary within a fold, so they have no calibration."
READING = (
    "The ideal is the dashed line, with slope 1 and intercept 0. A slope under 1 means that predictions are too "
    "extreme, and one over 1 that they are too cautious."
)


class Calibration(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        return _of_classes(run) if run.classes else _of_scores(run)


def _metrics(inference: Inference, observed: NDArray[Any], predicted: NDArray[Any]) -> dict[str, Metric]:
    method = f"least squares{' within folds' if inference.corrected else ''}, {inference.method('t interval')}"
    metrics = {
        f"calibration_{name}": Metric(label=f"calibration {name}", **estimate._asdict(), method=method)
        for name, estimate in zip(("intercept", "slope"), inference.line(observed, predicted), strict=True)
    }
    return explained(metrics)


def _binned(label: str, inference: Inference, observed: NDArray[Any], predicted: NDArray[Any]) -> Series:
    bins = np.array_split(np.argsort(predicted), min(max(len(predicted) // SMALLEST_BIN, 1), MOST_BINS))
    y, low, high = map(list, zip(*(inference.take(rows).mean(observed[rows]) for rows in bins), strict=True))
    return Series(label=label, x=[predicted[rows].mean() for rows in bins], y=y, low=low, high=high, style="points")


def _of_scores(run: Run) -> Findings:
    inference = Inference.of(run.predictions)
    observed, predicted = run.predictions[["observed", "predicted"]].to_numpy().T
    metrics = _metrics(inference, observed, predicted)
    intercept, slope = (own.value for own in metrics.values())
    if intercept is None or slope is None:
        return Findings(notes=[CONSTANT])
    points = _binned("mean and 95% interval", inference, observed, predicted)
    ends: list[Any] = [points.x[0], points.x[-1]]
    figure = Figure(
        name="calibration",
        title="Calibration",
        x_label="predicted",
        y_label="observed",
        series=[
            points,
            Series(label="fitted line", x=ends, y=[intercept + slope * end for end in ends]),
            Series(label="ideal", x=ends, y=ends, style="reference"),
        ],
        note=f"Can a predicted score be taken at face value? People are sorted by their prediction into "
        f"{len(points.x)} groups of equal size, and each point is a group's mean. {READING}",
    )
    return Findings(metrics=metrics, figures=[figure])


def _of_classes(run: Run) -> Findings:
    frame, inference = run.predictions, Inference.of(run.predictions)
    # Of two classes, the first says nothing that the second does not.
    names = run.classes[1:] if len(run.classes) == 2 else run.classes
    pairs = {name: ((frame["observed"] == name).to_numpy(float), frame[f"p_{name}"].to_numpy()) for name in names}
    if not any((frame.groupby("fold")[f"p_{name}"].nunique() > 1).any() for name in names):
        return Findings(notes=[CONSTANT])
    together = inference.take(np.tile(np.arange(len(frame)), len(names)))
    weighted = "The built-in classifiers weigh all classes the same, so a rare class's probability reads high."
    table = Table(
        name="calibration",
        title="Calibration of each class's probability",
        columns={"class": ""} | dict.fromkeys(("share", "mean probability", "slope", "low", "high"), ".3f"),
        rows=[[name, y.mean(), p.mean(), *inference.line(y, p)[1]] for name, (y, p) in pairs.items()],
        note="Ideally a class's mean probability equals its share, and the slope of being in it on its probability "
        f"is 1. Low and high bound that slope's 95% interval. {weighted}",
    )
    series = [_binned(name, inference, *pair) for name, pair in pairs.items()]
    figure = Figure(
        name="calibration",
        title="Calibration",
        x_label="predicted probability",
        y_label="share who are in the class",
        series=[*map(_within_0_and_1, series), Series(label="ideal", x=[0.0, 1.0], y=[0, 1], style="reference")],
        note=f"For each class, people are sorted by its probability into groups of equal size. {READING}",
    )
    return Findings(metrics=_metrics(together, *np.hstack(list(pairs.values()))), tables=[table], figures=[figure])


def _within_0_and_1(series: Series) -> Series:
    ends = {end: [own and min(max(own, 0), 1) for own in getattr(series, end)] for end in ("low", "high")}
    return series.model_copy(update=ends)
