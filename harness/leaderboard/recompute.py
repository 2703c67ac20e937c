"""Scores an entry again, from its predictions and the corpus."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np
import pandas as pd

from ..api.context import QuietContext
from ..api.findings import Findings
from ..api.inference import Inference
from ..base.errors import UserError, first_line
from ..corpus.dataset import load_dataset
from ..engine.analyse import BOARD_METRICS
from ..engine.fit import Fitter
from ..engine.predictions import predictions_frame, run_of
from ..multirun.compare import compare_predictions
from ..planning.plan import default_entries, make_plan
from ..planning.registry import Registry
from ..planning.request import Request, resolve_task
from ..planning.runtime import Runtime
from ..results.folder import Result
from .entry import POOLED, Board, Entry, Score

TOLERANCE = 1e-7
# No text tells this much about anyone: no questionnaire agrees so well with itself.
LEAKED = 0.99


class Unavailable(UserError):
    """The board's corpus cannot be had here."""


class BoardScorer:
    """Holds an open board's corpus."""

    def __init__(self, board: Board, registry: Registry) -> None:
        self._board, self._registry, self._context = board, registry, QuietContext("cpu")
        self._runtime = Runtime(registry, self._context)
        try:
            self._registry.find("task", board.task)
            task, _, card = resolve_task(board.request(), self._registry)
            if task.version != board.task_version:
                raise UserError(f"the installed task is version {task.version}")
            self.dataset = load_dataset(card, (), False, self._context)
        except UserError as error:
            raise Unavailable(f"{board.name} cannot be recomputed: {first_line(error)}") from error
        found = {
            "access": card.access,
            "kind": self.dataset.kind,
            "corpus_hash": self.dataset.corpus_hash(),
            "split_hash": self.dataset.split_hash(),
            "tested": len(self.dataset.tested),
        }
        if difference := board.model_copy(update=found).difference(board):
            raise UserError(f"The {board.name} board is not of that corpus: it has {difference}.")

    def frame(self, entry: Entry) -> pd.DataFrame:
        dataset, values = self.dataset, np.array(entry.predictions)
        if dataset.classes:
            if not np.isin(values, range(len(dataset.classes))).all():
                raise UserError(f"{entry.method.file_name} predicts a class that {self._board.name} does not have.")
            values = np.eye(len(dataset.classes))[values.astype(int)]
        return predictions_frame(
            dataset, [values[np.searchsorted(dataset.tested, fold.test)] for fold in dataset.folds]
        )

    def scores(self, entry: Entry, formulas: int = 2) -> dict[str, Score]:
        frame = self.frame(entry)
        fitter = cache(lambda: Fitter(make_plan(entry.request(), self._runtime)))
        given = frame if formulas == 2 else _as_one_test_set(frame, self._board)
        run = run_of(self.dataset, self.dataset.units(), given, lambda fold, **how: fitter()(fold, **how))
        findings = Findings()
        for analysis in default_entries(self._registry, "analysis", {self._board.kind}):
            if BOARD_METRICS in analysis.card.provides:
                findings += analysis.build(analysis.configure({}), self._context).analyse(run)
        if absent := entry.metrics.keys() - findings.metrics.keys():
            raise UserError(f"{entry.method.file_name} states {absent.pop()}, which {self._board.name} does not have.")
        scores = {name: Score.of(findings.metrics[name]) for name in entry.metrics}
        if formulas == 1 and (frame.groupby("fold")["predicted"].nunique() == 1).all():
            scores |= {name: scores[name].emptied() for name in POOLED & scores.keys()}
        return scores

    def faults(self, entry: Entry) -> Iterator[str]:
        corpus, frame = self.dataset.corpus, self.frame(entry)
        for name in ("credit", "licence"):
            if (stated := getattr(entry.board, name)) != getattr(corpus, name):
                yield f"its {name} is {stated!r}, and the corpus's is {getattr(corpus, name)!r}"
        observed, predicted = frame["observed"], frame["predicted"]
        if self.dataset.classes:
            agreement = (observed == predicted).mean()
        else:
            agreement = abs(observed.corr(predicted)) if predicted.nunique() > 1 else 0
        if agreement > LEAKED:
            yield "its predictions are the labels, or as good as"
        yield from self._disagreements(entry)

    def _disagreements(self, entry: Entry) -> Iterator[str]:
        """Each score is held to the formulas that it was made with."""
        recomputed = cache(partial(self.scores, entry))
        for name, score in entry.metrics.items():
            own = recomputed(score.formulas)[name]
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
        differences = compare_predictions(frames, self._board.kind, Request(), self._runtime).differences
        return corrected_for_picking([differences[label].p for label in list(frames)[1:]])


class BoardScorers:
    """Each board's corpus is read once."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._known: dict[str, BoardScorer] = {}

    def of(self, board: Board) -> BoardScorer:
        if board.folder not in self._known:
            self._known[board.folder] = BoardScorer(board, self._registry)
        return self._known[board.folder]


def unsupported_by(result: Result, entry: Entry) -> Iterator[str]:
    """A self-reported entry's corpus is not at hand, but its run has the labels beside the predictions."""
    from sklearn.metrics import precision_recall_fscore_support

    frame, classes = result.predictions, result.record.corpus_facts.classes
    observed, predicted = frame["observed"].to_numpy(), frame["predicted"].to_numpy()
    if classes:
        scores = precision_recall_fscore_support(observed, predicted, labels=classes, average="macro", zero_division=0)
        found = dict(zip(("macro_precision", "macro_recall", "macro_f1"), scores, strict=False))
    else:
        inference = Inference.of(frame if entry.score.formulas == 2 else _as_one_test_set(frame, entry.board))
        found = {"mse": inference.mean((observed - predicted) ** 2).value}
        if entry.metrics["r"].formulas == 2:
            found["r"] = inference.correlation(observed, predicted).value
    for name, value in found.items():
        if (stated := entry.metrics[name].value) is not None and not math.isclose(stated, value, rel_tol=TOLERANCE):
            yield f"{name} is stated as {stated}, and its predictions give {value}"


def corrected_for_picking(against_best: Sequence[float | None]) -> list[float]:
    """Any row might have come out best, so the family of tests is every pair of rows."""
    return Inference.holm(against_best, math.comb(len(against_best) + 1, 2))


def _as_one_test_set(frame: pd.DataFrame, board: Board) -> pd.DataFrame:
    """Formulas 1 are the textbook's, as if there were no folds and, for scores, no authors."""
    return frame.assign(fold=0, author=frame["id" if board.kind == "regression" else "author"])
