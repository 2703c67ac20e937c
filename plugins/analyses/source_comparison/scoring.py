"""Scores held-out predictions against each source's test labels: by macro-F1 for classes, and by the MSE for scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness import Fold, Inference, Run

from ...classes import macro_f1
from ..class_intervals import F1, confusion_of, resampled_macro_scores

# Two equally good sources train somewhat different models by luck. A test set that is large beside the training set
# finds that difference, and would credit it to a source. So where the ratio of their sizes passes this, the excess is
# added to the factor of a paired test's variance, which is otherwise 1.
SAFE_TEST_RATIO = 0.5


@dataclass(frozen=True)
class Score:
    """A macro-F1 or an MSE, with the numbers from which its interval and its paired tests are made.

    `spread` holds the macro-F1 of each bootstrap resample, or the squared error of each unit.
    """

    value: float
    spread: np.ndarray

    @classmethod
    def mean_of(cls, scores: Sequence["Score"]) -> "Score":
        """Average several scores on the same units."""
        return cls(float(np.mean([each.value for each in scores])), np.mean([each.spread for each in scores], axis=0))


class SourceScorer:
    """Scores and compares predictions for the test units of some folds."""

    def __init__(self, run: Run, folds: Sequence[Fold]) -> None:
        self._classes, self._labels = run.classes, run.source_labels
        self._rows = np.sort(np.concatenate([fold.test for fold in folds]))
        self._inference = Inference.of(run.predictions.loc[self._rows])
        trained, tested = (len(set(run.units.authors[rows])) for rows in (folds[0].train, self._rows))
        # Under cross-validation, the inference already doubles every variance.
        self._variance_factor = 1 if self._inference.corrected else 1 + max(tested / trained - SAFE_TEST_RATIO, 0)

    @property
    def method(self) -> str:
        """The words for how the paired tests are made."""
        inference, factor = self._inference, self._variance_factor
        method = inference.bootstrap_method if self._classes else inference.method("t-test of squared errors")
        reason = "since the test set is large beside the training set"
        return method if factor == 1 else f"{method}; variance times {factor:.3g}, {reason}"

    def score(self, predicted: pd.Series, source: str) -> Score:
        """Score predictions, which are indexed by their units' rows, against one source's labels."""
        observed, predicted = self._labels[source][self._rows], predicted.loc[self._rows]
        if not self._classes:
            errors = (predicted.to_numpy(float) - observed) ** 2
            return Score(float(errors.mean()), errors)
        numbers = pd.Index(self._classes).get_indexer(pd.Index(predicted))
        frame = pd.DataFrame({"observed": observed.astype(int), "predicted": numbers})
        resampled = resampled_macro_scores(frame, self._classes, self._inference)[:, F1]
        return Score(float(macro_f1(confusion_of(frame, self._classes))), resampled)

    def interval(self, score: Score) -> tuple[float, float]:
        """Return the ends of a score's 95% confidence interval."""
        if self._classes:
            low, high = np.clip(self._inference.resampled_interval(score.value, score.spread), 0, 1)
            return low, high
        _, low, high = self._inference.mean(score.spread)
        return max(low, 0), high

    def test(self, score: Score, other: Score) -> Any:
        """Test `score` minus `other` against zero, and return the named tuple of `Inference.test`."""
        difference = score.value - other.value
        spread = difference + self._variance_factor**0.5 * (score.spread - other.spread - difference)
        return self._inference.resampled_test(difference, spread) if self._classes else self._inference.test(spread)
