"""Scores an entry again, from its predictions and the corpus."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd

from ..api.context import Quiet
from ..api.findings import Findings
from ..api.inference import Inference
from ..base.errors import UserError, first_line
from ..corpus.dataset import load_dataset
from ..engine.analyse import BOARD_METRICS
from ..engine.compare import compare_predictions
from ..engine.fit import Fitter
from ..engine.plan import defaults, make_plan
from ..engine.predictions import predictions_frame, run_of
from ..engine.registry import Registry
from ..engine.request import Request, resolve_task
from .entry import POOLED, Board, Entry, Score

TOLERANCE = 1e-7


class Unavailable(UserError):
    """The board's corpus cannot be had here."""


class Referee:
    """Holds an open board's corpus."""

    def __init__(self, board: Board) -> None:
        self._board, self._registry, self._context = board, Registry(), Quiet("cpu")
        try:
            self._registry.find("task", board.task)
            task, _, card = resolve_task(board.request(), self._registry)
            if task.version != board.task_version:
                raise UserError(f"the installed task is version {task.version}")
            self._dataset = load_dataset(card, (), False, self._context)
        except UserError as error:
            raise Unavailable(f"{board.name} cannot be recomputed: {first_line(error)}") from error
        found = {
            "access": card.access,
            "kind": self._dataset.kind,
            "corpus_hash": self._dataset.corpus_hash(),
            "split_hash": self._dataset.split_hash(),
            "tested": len(self._dataset.tested),
        }
        if difference := board.model_copy(update=found).difference(board):
            raise UserError(f"The {board.name} board is not of that corpus: it has {difference}.")

    def frame(self, entry: Entry) -> pd.DataFrame:
        dataset, values = self._dataset, np.array(entry.predictions)
        if dataset.classes:
            if not np.isin(values, range(len(dataset.classes))).all():
                raise UserError(f"{entry.method.file_name} predicts a class that {self._board.name} does not have.")
            values = np.eye(len(dataset.classes))[values.astype(int)]
        return predictions_frame(
            dataset, [values[np.searchsorted(dataset.tested, fold.test)] for fold in dataset.folds]
        )

    def scores(self, entry: Entry, formulas: int = 2) -> dict[str, Score]:
        frame = self.frame(entry)
        fitter = cache(lambda: Fitter(make_plan(entry.request(), self._context), self._context))
        given = frame if formulas == 2 else _as_one_test_set(frame, self._board)
        run = run_of(self._dataset, self._dataset.units(), given, lambda fold, **how: fitter()(fold, **how))
        findings = Findings()
        for analysis in defaults(self._registry, "analysis", {self._board.kind}):
            if BOARD_METRICS in analysis.card.provides:
                findings += analysis.build(analysis.configure({}), self._context).analyse(run)
        if absent := entry.metrics.keys() - findings.metrics.keys():
            raise UserError(f"{entry.method.file_name} states {absent.pop()}, which {self._board.name} does not have.")
        scores = {name: Score.of(findings.metrics[name]) for name in entry.metrics}
        if formulas == 1 and (frame.groupby("fold")["predicted"].nunique() == 1).all():
            scores |= {name: scores[name].emptied() for name in POOLED & scores.keys()}
        return scores

    def disagreements(self, entry: Entry) -> Iterator[str]:
        """Each score is held to the formulas that it was made with."""
        recomputed = cache(partial(self.scores, entry))
        for name, score in entry.metrics.items():
            own = recomputed(score.formulas)[name]
            if own.better not in (score.better, None):
                yield f"{name} is stated to be better when {score.better}"
            for (part, stated), found in zip(score.figures().items(), own.figures().values(), strict=True):
                if stated != found and (
                    stated is None or found is None or not math.isclose(stated, found, rel_tol=TOLERANCE)
                ):
                    yield f"{name} {part} is stated as {stated}, and its predictions give {found}"

    def against_best(self, entries: Sequence[Entry]) -> list[float]:
        """Holm's p for each entry after the first."""
        if len(entries) < 2:
            return []
        frames = {entry.method.file_name: self.frame(entry) for entry in entries}
        differences = compare_predictions(frames, self._board.kind, Request(), self._context).differences
        return corrected_for_picking([differences[label].p for label in list(frames)[1:]])


def corrected_for_picking(against_best: Sequence[float | None]) -> list[float]:
    """Any row might have come out best, so the family of tests is every pair of rows."""
    return Inference.holm(against_best, math.comb(len(against_best) + 1, 2))


def _as_one_test_set(frame: pd.DataFrame, board: Board) -> pd.DataFrame:
    """Formulas 1 are the textbook's, as if there were no folds and, for scores, no authors."""
    return frame.assign(fold=0, author=frame["id" if board.kind == "regression" else "author"])
