"""How good predicted scores are."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from harness import Analysis, Findings, Metric, Options, Run

from ..statistics import Estimate, correlation, mean_interval


def squared_errors(predictions: pd.DataFrame, column: str = "predicted") -> NDArray[Any]:
    return ((predictions[column] - predictions["observed"]) ** 2).to_numpy()


def with_predictions(run: Run, predicted: Iterable[Any]) -> pd.DataFrame:
    """The run's predictions frame, holding these predictions for each fold's test units instead."""
    folds = [pd.Series(own, fold.test) for fold, own in zip(run.folds, predicted, strict=True)]
    return run.predictions.assign(predicted=pd.concat(folds))


def mse(predictions: pd.DataFrame) -> Estimate:
    value, low, high = mean_interval(squared_errors(predictions))
    return Estimate(value, max(low, 0), high)


def pooled_r(predictions: pd.DataFrame) -> Estimate:
    # A constant per fold has no r, though pooling the folds would give it a spurious, negative one.
    if (predictions.groupby("fold")["predicted"].nunique() == 1).all():
        return Estimate(np.nan, np.nan, np.nan)
    return correlation(predictions["observed"].to_numpy(), predictions["predicted"].to_numpy())


class RegressionMetrics(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        predictions = run.predictions
        baseline = squared_errors(predictions, "baseline").mean()
        error = Metric(
            label="MSE", **mse(predictions)._asdict(), baseline=baseline, method="t interval", better="lower"
        )
        r = Metric(label="r", **pooled_r(predictions)._asdict(), method="Fisher's z", better="higher")
        return Findings(metrics={"mse": error, "r": r})


class DisattenuatedR(Analysis[Options]):
    def analyse(self, run: Run) -> Findings:
        card, alpha = run.card, run.cronbach_alpha
        label = "disattenuated r"
        notes = [] if alpha is None else [f"Cronbach's alpha of the questionnaire's items is {alpha:.3f}."]
        reliability = card.reliability or alpha
        if reliability is None or reliability <= 0:
            notes.append("The outcome has no known reliability, so there is no disattenuated r.")
            return Findings(metrics={"r_dis": Metric(label=label, value=None)}, notes=notes)
        value, low, high = np.array(pooled_r(run.predictions)) / np.sqrt(reliability * card.language_reliability)
        source = (card.reliability_source or "as declared") if card.reliability else "Cronbach's alpha"
        formula = f"r / sqrt({reliability:.3g} x {card.language_reliability:g})"
        notes.append(f"Disattenuated r is {formula}: {source}.")
        if max(high, value) > 1 or min(low, value) < -1:
            self.context.warn("Disattenuated r or its interval passes 1, so the reliabilities may be too low.")
        method = f"Fisher's z, rescaled as {formula}"
        metric = Metric(label=label, value=value, low=low, high=high, method=method, better="higher")
        return Findings(metrics={"r_dis": metric}, notes=notes)
