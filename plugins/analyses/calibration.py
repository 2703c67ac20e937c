"""Whether predicted scores can be taken at face value: the ideal slope is 1, and the ideal intercept 0."""

import numpy as np
from statsmodels.regression.linear_model import OLS

from harness import Analysis, Figure, Findings, Metric, Options, Run, Series

from ..statistics import mean_interval
from .regression import pooled_r

MOST_BINS = 10
SMALLEST_BIN = 10


class Calibration(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        if np.isnan(pooled_r(run.predictions).value):
            return Findings(notes=["The predictions do not vary, so they have no calibration."])
        observed, predicted = run.predictions[["observed", "predicted"]].to_numpy().T
        line = OLS(observed, np.column_stack([np.ones_like(predicted), predicted])).fit()
        metrics = {
            f"calibration_{name}": Metric(
                label=f"calibration {name}", value=value, low=low, high=high, method="least squares, t interval"
            )
            for name, value, (low, high) in zip(("intercept", "slope"), line.params, line.conf_int(), strict=True)
        }
        bins = np.array_split(np.argsort(predicted), min(max(len(predicted) // SMALLEST_BIN, 1), MOST_BINS))
        x = [predicted[rows].mean() for rows in bins]
        y, low, high = map(list, zip(*(mean_interval(observed[rows]) for rows in bins), strict=True))
        ends = [x[0], x[-1]]
        figure = Figure(
            name="calibration",
            title="Calibration",
            x_label="predicted",
            y_label="observed",
            series=[
                Series(label="mean and 95% interval", x=x, y=y, low=low, high=high, style="points"),
                Series(label="fitted line", x=ends, y=[line.params @ [1, end] for end in ends]),
                Series(label="ideal", x=ends, y=ends, style="reference"),
            ],
            note=f"People are sorted by their prediction into {len(bins)} groups of equal size.",
        )
        return Findings(metrics=metrics, figures=[figure])
