"""The greedy search of Matero, Hung & Schwartz."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Inference, Scorer, Selection, Strategy, Trial, UserError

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
            trace += _trials(candidates, losses, best, scorer)
            if not steps and losses[best].mean() >= lowest:
                break
            lowest = losses[best].mean()
            chosen.append(remaining.pop(best))
        return Selection(tuple(chosen), trace)


def _trials(candidates: list[list[int]], losses: NDArray[Any], best: int, scorer: Scorer) -> Iterator[Trial]:
    authors = np.arange(len(scorer.folds)) if scorer.authors is None else scorer.authors
    plain, corrected = (Inference(authors, scorer.folds, corrected=own) for own in (False, True))
    for at, (layers, loss) in enumerate(zip(candidates, losses, strict=True)):
        p, corrected_p = (None if at == best else own.test(loss - losses[best]).p for own in (plain, corrected))
        yield Trial(
            step=len(layers),
            layers=layers,
            loss=loss.mean(),
            standard_error=plain.error_over_folds(loss),
            p=p,
            corrected_p=corrected_p,
        )
