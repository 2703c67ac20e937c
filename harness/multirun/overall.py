"""A suite's overall score: the mean r between people, with each corpus counting once, and how much of it is noise."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..api.clusters import resampled_correlations
from ..api.draws import RESAMPLES, author_draws
from ..api.estimates import normal_test, percentile_interval
from ..api.findings import Difference, Metric
from ..api.inference import CORRECTION, Inference
from ..base.errors import UserError

SIGNIFICANCE_LEVEL = 0.05
METHOD = f"bootstrap of people within corpora, {RESAMPLES:,} resamples; {CORRECTION}"


@dataclass(frozen=True)
class TaskPredictions:
    """One task, with several methods' predictions for the same units."""

    name: str
    people: str
    """Tasks that share this name are on one corpus, and its authors' ids."""
    units: pd.DataFrame
    """`author`, `fold` and `observed`."""
    predicted: Sequence[Any]
    """`[method, unit]`."""


class OverallScores:
    """Methods are known by their place in each task's `predicted`."""

    def __init__(self, tasks: Sequence[TaskPredictions]) -> None:
        sharing = Counter(task.people for task in tasks)
        everyone = {
            people: np.unique(np.concatenate([task.units["author"] for task in tasks if task.people == people]))
            for people in sharing
        }
        self._by_task = {task.name: _resampled(task, everyone[task.people]) for task in tasks}
        weights = [1 / (sharing[task.people] * len(sharing)) for task in tasks]
        self.scores, self._resampled = (
            np.tensordot(weights, part, 1) for part in zip(*self._by_task.values(), strict=True)
        )

    def metric(self, method: int) -> Metric:
        return _metric("overall r", self.scores[method], self._resampled[method])

    def by_task(self, method: int) -> dict[str, Metric]:
        return {name: _metric("r", r[method], resampled[method]) for name, (r, resampled) in self._by_task.items()}

    def differences(self, pairs: Sequence[tuple[int, int]]) -> list[Difference]:
        """Each pair's first less its second. Holm's correction is over these."""
        tests = [
            normal_test(self.scores[a] - self.scores[b], self._resampled[a] - self._resampled[b]) for a, b in pairs
        ]
        return [
            Difference(
                score=self.scores[a],
                **test.difference._asdict(),
                statistic=test.statistic,
                p=test.p,
                holm_p=holm_p,
                detectable=test.detectable,
            )
            for (a, _), test, holm_p in zip(pairs, tests, Inference.holm([test.p for test in tests]), strict=True)
        ]

    @cached_property
    def order(self) -> list[int]:
        """Best first."""
        return list(np.argsort(-self.scores, kind="stable").tolist())

    @cached_property
    def pairs(self) -> dict[tuple[int, int], Difference]:
        """Every method against each that is ahead of it. Any might have come out best, so all are one family."""
        pairs = [(behind, ahead) for ahead, behind in combinations(self.order, 2)]
        return dict(zip(pairs, self.differences(pairs), strict=True))

    def rank(self, method: int) -> int:
        return 1 + int((self.scores > self.scores[method]).sum())

    def ranks(self, method: int) -> tuple[int, int]:
        """The best and the worst that the tests allow, for all methods at once."""
        apart = [pair for pair, own in self.pairs.items() if own.holm_p is not None and own.holm_p < SIGNIFICANCE_LEVEL]
        return (
            1 + sum(behind == method for behind, _ in apart),
            len(self.scores) - sum(ahead == method for _, ahead in apart),
        )


def _metric(label: str, value: float, resampled: NDArray[Any]) -> Metric:
    value, low, high = np.clip(percentile_interval(value, resampled), -1, 1)
    return Metric(label=label, value=value, low=low, high=high, method=METHOD, better="higher")


def _resampled(task: TaskPredictions, everyone: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    authors, first, owners = np.unique(task.units["author"].to_numpy(), return_index=True, return_inverse=True)

    def means(values: Any) -> NDArray[Any]:
        # Taken from each author's first value, so that a constant stays exactly constant.
        values = np.asarray(values, float)
        return np.asarray(values[first] + np.bincount(owners, values - values[first][owners]) / np.bincount(owners))

    seats = np.searchsorted(everyone, authors)
    found = resampled_correlations(
        task.units["fold"].to_numpy()[first],
        means(task.units["observed"]),
        np.array([means(own) for own in task.predicted]),
        (counts[seats] for counts in author_draws(len(everyone), zlib.crc32(task.people.encode()))),
    )
    if found is None:
        raise UserError(
            f"The folds of {task.name} test too few people to have an r, so the suite has no overall score. "
            "Give its card fewer outer_folds."
        )
    return found
