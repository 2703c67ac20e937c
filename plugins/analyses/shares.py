"""Makes the metrics that are shares of some units, so that one share has one interval wherever it appears.

It also recognises constant models. Such a model finds all of a class or none of it whoever is tested, so those shares
have no sampling error, and get no interval.
"""

from typing import Any

import numpy as np
import pandas as pd

from harness import Inference, Metric


def share_among(inference: Inference, hits: np.ndarray, among: np.ndarray, *, fixed: bool = False) -> list[float]:
    """Return the share of the units in the mask `among` that are hits, and the two ends of its interval.

    A share of nobody is undefined. `fixed` says that the share is constant by construction, and so has no interval.
    """
    if not among.any():
        return [np.nan] * 3
    value, low, high = inference.take(among).share(hits[among])
    return [value, np.nan, np.nan] if fixed else [value, low, high]


def share_metric(label: str, inference: Inference, share: list[float], **fields: Any) -> Metric:
    """Make a metric of a result of `share_among`. `fields` are further fields of the metric."""
    value, low, high = share
    return Metric(label=label, value=value, low=low, high=high, method=inference.method("Wilson's interval"), **fields)


def is_constant_model(predictions: pd.DataFrame) -> bool:
    """Tell whether each fold's model gave everyone the same score, or the same probabilities."""
    outputs = predictions.filter(regex="^(predicted$|p_)")
    by_fold = outputs.groupby(predictions["fold"].to_numpy()).nunique()
    # Any model is constant in a fold of one unit. There, only one that gives the baseline is known to be so.
    is_judged = len(predictions) > len(by_fold) or (predictions["predicted"] == predictions["baseline"]).all()
    return bool(is_judged and (by_fold == 1).all(axis=None))
