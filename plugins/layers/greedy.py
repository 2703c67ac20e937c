"""The greedy search for layers of Matero, Hung & Schwartz (2022)."""

from collections.abc import Iterator

import numpy as np

from harness import Inference, Scorer, Selection, Strategy, Trial, UserError

from . import GreedyOptions


class Greedy(Strategy[GreedyOptions]):
    """Adds one layer at a time, each time the one that gives the lowest cross-validated loss."""

    def choose(self, depth: int, scorer: Scorer) -> Selection:
        """Search until the loss stops falling, or for the number of `steps` in the options, and record each trial."""
        # Layer 0 holds the input embeddings. It is a candidate only if the encoder has no other layer.
        remaining = list(range(1, depth + 1)) or [0]
        steps = self.options.steps
        if steps and steps > len(remaining):
            raise UserError(f"greedy.steps is {steps}, and this encoder has {len(remaining)} layers to choose from.")
        chosen: list[int] = []
        trace: list[Trial] = []
        lowest_loss = np.inf
        while remaining and len(chosen) != steps:
            candidates = [[*chosen, layer] for layer in remaining]
            with self.context.progress(f"Searching layers, step {len(chosen) + 1}", 1):
                losses = scorer.losses(candidates)
            best = int(losses.mean(axis=1).argmin())
            trace += _trials(candidates, losses, best, scorer)
            if not steps and losses[best].mean() >= lowest_loss:
                break
            lowest_loss = losses[best].mean()
            chosen.append(remaining.pop(best))
        return Selection(tuple(chosen), trace)


def _trials(candidates: list[list[int]], losses: np.ndarray, best: int, scorer: Scorer) -> Iterator[Trial]:
    """Describe each candidate of one step, with a paired test of its `losses` `[candidate, unit]` against the best's.

    The test is made twice: as it is, and corrected for the overlap between the folds' training sets.
    """
    authors = np.arange(len(scorer.folds)) if scorer.authors is None else scorer.authors
    plain = Inference(authors, scorer.folds, corrected=False)
    corrected = Inference(authors, scorer.folds, corrected=True)
    for index, (layers, loss) in enumerate(zip(candidates, losses, strict=True)):
        yield Trial(
            step=len(layers),
            layers=layers,
            loss=loss.mean(),
            standard_error=plain.error_over_folds(loss),
            p=None if index == best else plain.test(loss - losses[best]).p,
            corrected_p=None if index == best else corrected.test(loss - losses[best]).p,
        )
