"""The `blend-sets` analysis, which says what each feature set contributes to a blend.

No ridge is fitted again. A blend of fewer sets needs only new weights, which are learned from the training units'
held-out predictions, and it is then tested on the run's own test units.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness import Analysis, Figure, Findings, Fit, Inference, Options, Run, Series, Table

from ...analyses.class_intervals import F1, macro_estimates, resampled_macro_scores, with_class_numbers
from ...analyses.regression import correlation, squared_errors, with_predictions
from ...analyses.wording import SIGNIFICANCE_LEVEL
from ..calibration import class_calibration
from .combination import Combination, learn_weights, varying_sets
from .model import BlendModel

# Smaller probabilities are raised to this, so that their logarithms are finite.
SMALLEST_PROBABILITY = 1e-6


class Measures(NamedTuple):
    """How the sets are judged.

    Attributes:
        score: The name of the score of a set alone.
        loss: The name of what is lost without a set.
        change: One word for that loss, which heads the columns of its interval.
        loss_format: The format of that number.
    """

    score: str
    loss: str
    change: str
    loss_format: str


FOR_SCORES = Measures("r", "rise in MSE", "rise", "+#.3g")
FOR_CLASSES = Measures("macro-F1", "fall in macro-F1", "fall", "+.3f")


class SetContribution(NamedTuple):
    """What one feature set contributes.

    Attributes:
        name: The set's name.
        weights: Its weight in each fold.
        alone: Its held-out score alone, as `(value, low, high)`.
        lost: How much worse the blend is without it, as `(value, low, high)`.
        p: The p-value of that loss, after Holm's correction over the sets.
    """

    name: str
    weights: np.ndarray
    alone: Sequence[float]
    lost: Sequence[float]
    p: float


class BlendSets(Analysis[Options]):
    """Report each set's held-out score alone, its weight, and what the blend loses without it."""

    def analyse(self, run: Run) -> Findings:
        """Return a table, a plot of each of those three, and a sentence that names the sets that are needed."""
        blends = [_FoldBlends(run, fit) for fit in run.fits]
        names, inference = blends[0].model.names, Inference.of(run.predictions)
        whole = with_predictions(run, [blend.of(np.ones(len(names), bool)) for blend in blends])
        scores, tests = [], []
        for is_this_set in np.eye(len(names), dtype=bool):
            alone = with_predictions(run, [blend.alone(is_this_set) for blend in blends])
            without = with_predictions(run, [blend.of(~is_this_set) for blend in blends])
            scores.append(_score(alone, run.classes, inference))
            tests.append(_test_loss(whole, without, run.classes, inference))
        weights = np.array([blend.model.combination.weights for blend in blends]).T
        losses, p_values = [test.difference for test in tests], Inference.holm([test.p for test in tests])
        sets = list(map(SetContribution, names, weights, scores, losses, p_values))
        measures = FOR_CLASSES if run.classes else FOR_SCORES
        note = _note(run, sets, measures, _score(whole, run.classes, inference)[0], inference)
        return Findings(
            tables=[_table(sets, measures, note)], figures=_figures(sets, measures), answer=_answer(sets, measures)
        )


class _FoldBlends:
    """Predicts one fold's test units from some of its sets. Each prediction is a score or the name of a class."""

    def __init__(self, run: Run, fit: Fit) -> None:
        assert isinstance(fit.model, BlendModel)
        assert fit.model.held_out is not None
        self.model, self._held_out, self._fit = fit.model, fit.model.held_out, fit
        self._test = run.units.take(fit.fold.test)
        self._predictions = np.stack([ridge.predict(self._test) for ridge in self.model.ridges])

    def of(self, kept: np.ndarray) -> np.ndarray:
        """Predict from a blend of the sets that the mask `kept` marks."""
        weights = np.zeros(len(kept))
        weights[kept] = learn_weights(self._held_out[kept], self._fit.training)
        return self._predict(weights)

    def alone(self, kept: np.ndarray) -> np.ndarray:
        """Predict from the ridge of the one set that the mask `kept` marks, as it is."""
        return self._predict(kept * varying_sets(self._held_out, self._fit.training).astype(float))

    def _predict(self, weights: np.ndarray) -> np.ndarray:
        fit, training, controls = self._fit, self._fit.training, self._fit.controls
        if not training.classes:
            scores = Combination.of(weights, self._held_out, training)(self._predictions)
            return fit.predictor.from_language(self._test, scores)
        held_out, tested = (np.tensordot(weights, by_set, 1) for by_set in (self._held_out, self._predictions))
        if controls:
            # The run's own model of controls and language suits only the whole blend. Where a set that stands in for a
            # control is left out, that control must be free to take its place.
            held_out = np.hstack([held_out, _logarithms(controls.predict(training.units))])
            tested = np.hstack([tested, _logarithms(controls.predict(self._test))])
        to_logits, intercept = class_calibration(held_out, training.y)
        return np.asarray(np.array(training.classes, object)[(tested @ to_logits + intercept).argmax(axis=1)])


def _logarithms(probabilities: np.ndarray) -> np.ndarray:
    """Return the centred logarithms of probabilities `[unit, class]`."""
    logarithms = np.log(np.maximum(probabilities, SMALLEST_PROBABILITY))
    return np.asarray(logarithms - logarithms.mean(axis=1, keepdims=True))


def _score(predictions: pd.DataFrame, classes: Sequence[str], inference: Inference) -> list[float]:
    """Return r or macro-F1, and the ends of its confidence interval."""
    if classes:
        return list(macro_estimates(with_class_numbers(predictions, classes), classes, inference)[F1])
    return list(correlation(predictions, inference))


def _test_loss(whole: pd.DataFrame, without: pd.DataFrame, classes: Sequence[str], inference: Inference) -> Any:
    """Make a paired test of how much worse the predictions `without` a set are than the `whole` blend's."""
    if not classes:
        return inference.test(squared_errors(without) - squared_errors(whole))
    resampled_whole, resampled_without = (
        resampled_macro_scores(with_class_numbers(frame, classes), classes, inference)[:, F1]
        for frame in (whole, without)
    )
    loss = _score(whole, classes, inference)[0] - _score(without, classes, inference)[0]
    return inference.resampled_test(loss, resampled_whole - resampled_without)


def _table(sets: Sequence[SetContribution], measures: Measures, note: str) -> Table:
    """Return the table that has a row for each set."""
    loss_headings = f"{measures.loss} without it", f"{measures.change} low", f"{measures.change} high"
    return Table(
        name="blend_sets",
        title="What each feature set contributes",
        columns={"feature set": ""}
        | dict.fromkeys((f"{measures.score} alone", "low", "high"), ".3f")
        | {"weight": ".2f", "folds used": ""}
        | dict.fromkeys(loss_headings, measures.loss_format)
        | {"Holm p": "#.2g"},
        rows=[
            [row.name, *row.alone, row.weights.mean(), np.count_nonzero(row.weights), *row.lost, row.p] for row in sets
        ],
        note=note,
    )


def _note(
    run: Run, sets: Sequence[SetContribution], measures: Measures, whole_score: float, inference: Inference
) -> str:
    """Explain the table, and give the whole blend's score to set its rows against."""
    sentences = [
        "" if np.isnan(whole_score) else f"The whole blend's {measures.score} is {whole_score:.3f}.",
        "A weight multiplies a set's predictions. It is the mean over the folds, and a fold that gave it 0 did not use "
        f"the set. What is lost is the {measures.loss} when the weights are learned again without the set, so a "
        "positive number means that it helps. If two sets hold the same information, little is lost without either "
        "one, though much may be without both. Weights need not add up to 1.",
        f"Low and high bound the score's 95% interval. {measures.change.capitalize()} low and {measures.change} high "
        f"bound the 95% interval of the {measures.loss} "
        f"({inference.bootstrap_method if run.classes else inference.method('t interval')}).",
    ]
    if any(np.isnan(row.lost[1]) for row in sets):
        sentences.append("A loss has no interval where leaving the set out changes nothing.")
    if run.fits[0].controls:
        sentences.append("Every model here has the controls too.")
        if run.classes:
            sentences.append(
                "They are added in one step, so the whole blend's score may differ a little from the run's."
            )
    return " ".join(filter(None, sentences))


def _figures(sets: Sequence[SetContribution], measures: Measures) -> list[Figure]:
    """Plot the sets' scores alone, their weights, and the losses without them. These have no scale in common."""

    def figure(name: str, title: str, label: str, estimates: Sequence[Sequence[float]], note: str) -> Figure:
        y, low, high = map(list, zip(*estimates, strict=True))
        series = Series(label=label, x=[row.name for row in sets], y=y, low=low, high=high, style="points")
        return Figure(name=name, title=title, x_label="", y_label=label, series=[series], note=note, sideways=True)

    return [
        figure(
            "blend_alone",
            "Each feature set alone",
            f"held-out {measures.score}",
            [row.alone for row in sets],
            "Further to the right is better. The bars are 95% intervals.",
        ),
        figure(
            "blend_weights",
            "Each feature set's weight in the blend",
            "weight",
            [(row.weights.mean(), row.weights.min(), row.weights.max()) for row in sets],
            "The points are means over the folds. The bars run from the lowest fold's weight to the highest.",
        ),
        figure(
            "blend_lost",
            "What is lost without each feature set",
            measures.loss,
            [row.lost for row in sets],
            "A set whose bar lies to the right of 0 tells something that the others do not. The bars are paired 95% "
            "intervals, which are not corrected for the number of sets.",
        ),
    ]


def _answer(sets: Sequence[SetContribution], measures: Measures) -> str:
    """Name the best set alone, and the sets without which the blend is significantly worse. One set needs neither."""
    scored = [row for row in sets if not np.isnan(row.alone[0])]
    if len(sets) == 1 or not scored:
        return ""
    best = max(scored, key=lambda row: row.alone[0])
    needed = [row.name for row in sets if row.lost[0] > 0 and row.p < SIGNIFICANCE_LEVEL]
    verdict = (
        f"The blend is significantly worse without {', and without '.join(needed)}."
        if needed
        else "Leaving out any one of them does not make the blend significantly worse."
    )
    if needed and (others := [row.name for row in sets if row.name not in needed]):
        verdict += f" Nothing detectable is lost without {', or without '.join(others)}."
    return (
        f"Of the blend's {len(sets)} feature sets ({', '.join(row.name for row in sets)}), the highest "
        f"{measures.score} alone is that of {best.name} ({best.alone[0]:.2f}). {verdict}"
    )
