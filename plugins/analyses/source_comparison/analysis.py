"""Trains the run's method on each source's labels of the same units, and tests all the models on the same labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from harness import Analysis, Figure, Findings, Inference, Options, Run, Series, Table

from ..learning_curve import curve_points
from .scoring import Score, SourceScorer
from .shared_units import SharedUnits, plural_unit, shared_units
from .verdict import PairedResult, verdict, winner_of


@dataclass(frozen=True, kw_only=True)
class TrainedSources:
    """The held-out scores of models that were trained on several sources' labels of the same units.

    Attributes:
        sources: The sources' names.
        sizes: The numbers of training units at the points of the learning curves. The last is all of them.
        tested: The number of tested units.
        scorer: What made the scores, and can test them.
        scores: The score at each size, by the source of the training labels and the source of the test labels.
    """

    sources: tuple[str, ...]
    sizes: list[int]
    tested: int
    scorer: SourceScorer
    scores: dict[tuple[str, str], list[Score]]

    def curve(self, source: str) -> list[Score]:
        """Return this source's score at each size, as a mean over all the sources' test labels, which favours none."""
        by_judge = [self.scores[source, judge] for judge in self.sources]
        return [Score.mean_of(at_size) for at_size in zip(*by_judge, strict=True)]


class SourceComparison(Analysis[Options]):
    """Find which source's labels train the better model, where several sources labelled the same units."""

    def analyse(self, run: Run) -> Findings:
        """Return the paired tests, the sources' learning curves, and an answer for each pair of sources."""
        groups = shared_units(run)
        obstacles = [
            f"The models that {' and '.join(group.sources)} labels train cannot be compared, because {group.obstacle}."
            for group in groups
            if group.obstacle
        ]
        trained = [self._train(run, group) for group in groups if not group.obstacle]
        if not trained:
            return Findings(answer=" ".join(obstacles), notes=obstacles)
        findings = _paired_tests(run, trained)
        for group in trained:
            findings += _learning_curves(run, group, is_only_group=len(groups) == 1)
        return findings + Findings(
            answer="A model is favoured by its own source's labels, so a source wins only if its model is better on "
            "its rival's test labels. Price is for you to weigh: the learning curves show how many labels of one "
            "source match the other's.",
            notes=[*obstacles, *dict.fromkeys(note for group in groups for note in group.notes)],
        )

    def _train(self, run: Run, group: SharedUnits) -> TrainedSources:
        """Train on each source's labels at each size, and score every model against each source's test labels."""
        labellings = [run.source_labels[source] for source in group.sources] if run.classes else []
        scorer, scores = SourceScorer(run, group.folds), {}
        with self.context.progress("Training on each source's labels", len(group.sources)):
            for source in group.sources:
                refit = partial(run.refit, y=run.source_labels[source])
                points = curve_points(refit, list(map(refit, group.folds)), labellings, self.context)
                for judge in group.sources:
                    scores[source, judge] = [scorer.score(point.predicted, judge) for point in points]
                self.context.advance()
        sizes, tested = [point.units for point in points], len(points[-1].predicted)
        return TrainedSources(sources=group.sources, sizes=sizes, tested=tested, scorer=scorer, scores=scores)


def _measure(run: Run) -> tuple[str, str, str]:
    """Return the name of the score, its format in tables, and a sentence that explains it."""
    if run.classes:
        return "macro-F1", ".3f", "Macro-F1 balances precision and recall over the classes, and higher is better."
    return "MSE", "#.4g", "The MSE is the mean squared error, and lower is better."


def _merit(run: Run, score: Score) -> float:
    """Return a number that is higher for the better score."""
    return score.value if run.classes else -score.value


def _paired_tests(run: Run, trained: Sequence[TrainedSources]) -> Findings:
    """Test each pair of sources' models on each of the two sources' labels, and give each pair's verdict."""
    measure, number_format, meaning = _measure(run)
    pairs = [(group, pair) for group in trained for pair in combinations(group.sources, 2)]
    tests = {
        (pair, judge): group.scorer.test(*(group.scores[source, judge][-1] for source in pair))
        for group, pair in pairs
        for judge in pair
    }
    holm_p_values = dict(zip(tests, Inference.holm([test.p for test in tests.values()]), strict=True))
    rows: list[list[Any]] = []
    answers = []
    for group, pair in pairs:
        results = {}
        for judge in pair:
            test, holm_p = tests[pair, judge], holm_p_values[pair, judge]
            scores = {source: group.scores[source, judge][-1] for source in pair}
            values = {source: score.value for source, score in scores.items()}
            leader = pair[int(np.argmax([_merit(run, score) for score in scores.values()]))]
            results[judge] = PairedResult(
                judge=judge, scores=values, leader=leader, holm_p=holm_p, detectable=test.detectable
            )
            rows.append([judge, group.tested, *pair, *values.values(), *test.difference, test.p, holm_p])
        answers.append(verdict(results, measure))
        if winner := winner_of(results):
            answers += _matching_size(run, group, winner, loser=pair[1 - pair.index(winner)])
    table = Table(
        name="source_comparison",
        title=f"Models trained on each source's labels of the same {plural_unit(run)}",
        columns=dict.fromkeys(("test labels", "n", "A", "B"), "")
        | dict.fromkeys((f"{measure} of A", f"{measure} of B"), number_format)
        | dict.fromkeys(("A - B", "low", "high"), f"+{number_format}")
        | dict.fromkeys(("p", "Holm p"), "#.3g"),
        rows=rows,
        note=f"One model is trained on the labels of source A, and one on those of source B. Each row tests both "
        f"against one source's labels of the same n held-out {plural_unit(run)}. {meaning} Low and high bound the "
        f"difference's 95% interval ({trained[0].scorer.method}), which is for these fitted models and leaves out how "
        "models differ by chance when they are trained on equally good labels. Holm's correction is over this table, "
        "and the answer gives the corrected p.",
    )
    return Findings(tables=[table], answer=" ".join(answers))


def _matching_size(run: Run, group: TrainedSources, winner: str, loser: str) -> list[str]:
    """Say how few of the winner's labels do as well as all of the loser's, if a smaller point of its curve does."""
    target, matching = _merit(run, group.curve(loser)[-1]), None
    for size, score in reversed(list(zip(group.sizes, group.curve(winner), strict=True))):
        if _merit(run, score) < target:
            break
        matching = size
    if matching in (None, group.sizes[-1]):
        return []
    return [f"In one random draw, {matching:,} {winner} labels did as well as all {group.sizes[-1]:,} {loser} labels."]


def _learning_curves(run: Run, group: TrainedSources, *, is_only_group: bool) -> Findings:
    """Return a figure with a learning curve for each source of the group, and a table of its points."""
    measure, number_format, meaning = _measure(run)
    size_label = f"labelled training {plural_unit(run)}"
    rows: list[list[Any]] = []
    series = []
    for source in group.sources:
        curve = group.curve(source)
        values, (low, high) = [score.value for score in curve], np.transpose(list(map(group.scorer.interval, curve)))
        by_judge = [[score.value for score in group.scores[source, judge]] for judge in group.sources]
        rows += [[source, *point] for point in zip(group.sizes, *by_judge, values, low, high, strict=True)]
        series.append(Series(label=f"trained on {source} labels", x=list(group.sizes), y=values, low=low, high=high))
    table = Table(
        name="_".join(["source_curves", *(() if is_only_group else group.sources)]),
        title=f"Learning curve for each source{'' if is_only_group else ': ' + ' and '.join(group.sources)}",
        columns={"trained on": "", size_label: ""}
        | dict.fromkeys([*(f"against {judge}" for judge in group.sources), "mean", "low", "high"], number_format),
        rows=rows,
        note=f"The {measure} against each source's test labels, and the mean of those with its 95% interval. Each size "
        "is one seeded draw that lies within the next, and is the same for every source. A label may be made from "
        "several ratings, which all count towards its price.",
    )
    figure = Figure(
        name=table.name,
        title=table.title,
        x_label=size_label,
        y_label=f"{measure}, mean over the sources' test labels",
        series=series,
        note=f"{meaning} Read across at one height to see how many labels of each source reach it. The bands are each "
        "curve's own 95% interval, and may overlap where the paired test finds a difference.",
    )
    return Findings(tables=[table], figures=[figure])
