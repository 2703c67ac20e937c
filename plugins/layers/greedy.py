"""The greedy search of Matero, Hung & Schwartz."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Scorer, Selection, Strategy, Trial, UserError

from ..statistics import paired_t
from . import GreedyOptions


class Greedy(Strategy[GreedyOptions]):
    def choose(self, depth: int, scorer: Scorer) -> Selection:
        remaining = list(range(1, depth + 1)) or [0]
        steps = self.options.steps
        if steps and steps > len(remaining):
            raise UserError(f"greedy.steps is {steps}, and this encoder has {len(remaining)} layers to choose from.")
        chosen: list[int] = []
        trace: list[Trial] = []
        lowest = np.inf
        while remaining and len(chosen) != steps:
            candidates = [[*chosen, layer] for layer in remaining]
            with self.context.progress(f"Searching layers, step {len(chosen) + 1}", 1):
                losses = scorer.losses(candidates)
            best = int(losses.mean(axis=1).argmin())
            trace += _trials(candidates, losses, best, scorer.folds)
            if not steps and losses[best].mean() >= lowest:
                break
            lowest = losses[best].mean()
            chosen.append(remaining.pop(best))
        return Selection(tuple(chosen), trace)


def _trials(candidates: list[list[int]], losses: NDArray[Any], best: int, folds: NDArray[Any]) -> Iterator[Trial]:
    for at, (layers, loss) in enumerate(zip(candidates, losses, strict=True)):
        by_fold = np.bincount(folds, loss) / np.bincount(folds)
        yield Trial(
            step=len(layers),
            layers=layers,
            loss=loss.mean(),
            standard_error=by_fold.std(ddof=1) / np.sqrt(len(by_fold)),
            p=None if at == best else paired_t(loss, losses[best]).p,
        )
