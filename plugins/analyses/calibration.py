"""Whether predicted scores can be taken at face value: the ideal slope is 1, and the ideal intercept 0."""

import numpy as np

from harness import Analysis, Figure, Findings, Inference, Metric, Options, Run, Series

MOST_BINS = 10
SMALLEST_BIN = 10


class Calibration(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        inference = Inference.of(run.predictions)
        observed, predicted = run.predictions[["observed", "predicted"]].to_numpy().T
        intercept, slope = inference.line(observed, predicted)
        if np.isnan(slope.value):
            return Findings(notes=["The predictions do not vary within a fold, so they have no calibration."])
        method = f"least squares{' within folds' if inference.corrected else ''}, {inference.method('t interval')}"
        metrics = {
            f"calibration_{name}": Metric(label=f"calibration {name}", **estimate._asdict(), method=method)
            for name, estimate in (("intercept", intercept), ("slope", slope))
        }
        bins = np.array_split(np.argsort(predicted), min(max(len(predicted) // SMALLEST_BIN, 1), MOST_BINS))
        x = [predicted[rows].mean() for rows in bins]
        y, low, high = map(list, zip(*(inference.take(rows).mean(observed[rows]) for rows in bins), strict=True))
        ends = [x[0], x[-1]]
        figure = Figure(
            name="calibration",
            title="Calibration",
            x_label="predicted",
            y_label="observed",
            series=[
                Series(label="mean and 95% interval", x=x, y=y, low=low, high=high, style="points"),
                Series(label="fitted line", x=ends, y=[intercept.value + slope.value * end for end in ends]),
                Series(label="ideal", x=ends, y=ends, style="reference"),
            ],
            note=f"People are sorted by their prediction into {len(bins)} groups of equal size.",
        )
        return Findings(metrics=metrics, figures=[figure])
