"""Scores an entry again, from its predictions and the corpus."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..comparing import compare_predictions
from ..context import Quiet
from ..corpus.dataset import load_dataset
from ..errors import UserError, first_line
from ..findings import Findings
from ..fitting import predictions_frame, run_of
from ..plan import defaults
from ..registry import Registry
from ..request import CORPUS, Request, resolve_task
from ..units import units_of
from .entry import Board, Entry

TOLERANCE = 1e-7
# What an analysis provides if it gives the published metrics from predictions alone.
SCORES = "leaderboard-metrics"


class Unavailable(UserError):
    """The board's corpus cannot be had here."""


class Referee:
    """Holds an open board's corpus."""

    def __init__(self, board: Board) -> None:
        self._board, self._registry, self._context = board, Registry(), Quiet("cpu")
        options = {f"{CORPUS}.{name}": value for name, value in board.overrides.items()}
        try:
            self._registry.find("task", board.task)
            task, _, card = resolve_task(Request(task=board.task, data=board.corpus, options=options), self._registry)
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
            "tested": sum(len(fold.test) for fold in self._dataset.folds),
        }
        if difference := board.model_copy(update=found).difference(board):
            raise UserError(f"The {board.name} board is not of that corpus: it has {difference}.")

    def _frame(self, entry: Entry) -> pd.DataFrame:
        dataset, values = self._dataset, np.array(entry.predictions)
        if dataset.classes:
            if not np.isin(values, range(len(dataset.classes))).all():
                raise UserError(f"{entry.method.file_name} predicts a class that {self._board.name} does not have.")
            values = np.eye(len(dataset.classes))[values.astype(int)]
        tested = np.sort(np.concatenate([fold.test for fold in dataset.folds]))
        return predictions_frame(dataset, [values[np.searchsorted(tested, fold.test)] for fold in dataset.folds])

    def disagreements(self, entry: Entry) -> Iterator[str]:
        run = run_of(self._dataset, units_of(self._dataset, None), self._frame(entry), (), _no_refit)
        findings = Findings()
        for analysis in defaults(self._registry, "analysis", {self._board.kind}):
            if SCORES in analysis.card.provides:
                findings += analysis.build(analysis.configure({}), self._context).analyse(run)
        for name, score in entry.metrics.items():
            for part, stated in score:
                found = getattr(findings.metrics[name], part)
                if stated != found and (None in (stated, found) or not math.isclose(stated, found, rel_tol=TOLERANCE)):
                    yield f"{name} {part} is stated as {stated}, and its predictions give {found}"

    def against_best(self, entries: Sequence[Entry]) -> list[float]:
        """Holm's p for each entry after the first."""
        if len(entries) < 2:
            return []
        frames = {entry.method.file_name: self._frame(entry) for entry in entries}
        table = compare_predictions(frames, self._board.kind, Request(), self._context).tables[0]
        cells: list[Any] = [row[list(table.columns).index("Holm p")] for row in table.rows]
        return cells


def _no_refit(*arguments: Any, **options: Any) -> NoReturn:
    raise RuntimeError("An entry holds predictions only, so nothing can be fitted again.")
