"""The site's sortable tables, and the sentence that explains each thing in them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ..base.errors import UserError
from ..planning.registry import Registry
from .entry import METRICS, OF_POSTS, Method
from .plots import Dot
from .ranking import Ranking
from .standings import (
    ARCHIVED,
    BEST,
    SEEN,
    SEEN_NOTE,
    SELF_REPORTED,
    TEST_COLUMNS,
    TIED,
    WORSE,
    Cells,
    Standings,
    p_text,
)

VERDICT, HOLM_P = TEST_COLUMNS
COLUMNS = {
    "overall r": "The mean of the tasks' r, with each corpus counting once. Higher is better: 1 is perfect, and 0 is "
    "chance.",
    "could rank": "The best and the worst rank that the paired tests leave open for this row.",
    VERDICT: "The row's paired test against the best, and its p after Holm's correction for every pair of rows.",
    "size": "The encoder's parameters, in millions (M) or billions (B).",
    "revision": "The start of the commit, or of the hash of the files, whose weights were run.",
}
MARKS = {
    BEST: "It has the best score, which is flattered a little by its luck.",
    TIED: "Its gap to the best could be noise (p of .05 or more). That does not make them equal.",
    WORSE: "Its gap to the best is more than noise (p under .05).",
    SELF_REPORTED: "Its corpus is not open, so nobody has recomputed this score.",
    ARCHIVED: "Its task has changed since, so this score is no longer recomputed.",
}
PAIRING = (
    "Two intervals can overlap while the paired test tells their rows apart. An interval mostly reflects which people "
    "happened to be in the corpus. Every row is scored on the same people, so that luck cancels in a difference. "
    "It cancels most between rows that err alike, so a row can be worse than the best while one below it is not."
)
ENCODER = (
    "The pretrained model that turns a person's texts into vectors. Its layers, and the head that learns from them, "
    "follow its name."
)
SETTINGS = {
    "controls": "Those covariates are fitted first, and language predicts the rest.",
    "seed": "The seed of training, where it is not 0.",
    "(local folder)": "The weights were the submitter's own files, and are not the hub's model of that name.",
}


class Line(NamedTuple):
    name: str
    detail: str
    cells: Cells
    command: str
    dot: Dot
    p: str


@dataclass(frozen=True)
class Grid:
    name: str
    lines: list[Line]
    highest_first: Sequence[str]
    """The columns in which more is better."""
    axis: str
    note: str
    meanings: dict[str, str]
    links: Mapping[str, str]
    """From a column to its page."""

    @property
    def dots(self) -> list[Dot]:
        return [line.dot for line in self.lines]


def board_grid(standings: Standings, registry: Registry) -> Grid:
    lines, first = [], standings.rows[0].entry
    metrics = {label: name for name, label in (METRICS[first.board.kind] | OF_POSTS).items() if name in first.metrics}
    for row in standings.rows:
        method, score, cells = row.entry.method, row.entry.score, row.cells()
        shown = {name: cells[name] for name in (*metrics, VERDICT, "size", "revision")}
        detail = ", ".join(filter(None, [method.layers, row.head])) if row.encoder else ""
        dot = Dot(
            row.rank,
            row.label,
            str(row.encoder),
            method.parameters,
            row.verdict,
            score.value or 0,
            score.low,
            score.high,
        )
        lines.append(Line(row.encoder or row.head, detail, shown, row.entry.command, dot, _p_words(row.p)))
    lines = _without_empty_columns(lines)
    meanings = {
        label: _glossary(registry, "analysis").get(name, "")
        for label, name in metrics.items()
        if label in lines[0].cells
    }
    return Grid(
        name="board",
        lines=lines,
        highest_first=[label for label, name in metrics.items() if name != "mse"],
        axis=f"{standings.metric} ({first.score.better} is better)",
        note=standings.table().note,
        meanings=meanings | dict(_explained(lines, [row.entry.method for row in standings.rows], registry)),
        links={},
    )


def ranking_grid(ranking: Ranking, registry: Registry) -> Grid:
    lines = []
    for place in ranking.places:
        method, score = place.method, place.score
        cells = {name: own for name, own in place.cells().items() if name not in ("rank", "method", HOLM_P, "command")}
        name, _, detail = place.label.partition(", ")
        dot = Dot(
            place.rank,
            place.label,
            str(method.name),
            method.parameters,
            place.verdict,
            score.value or 0,
            score.low,
            score.high,
        )
        lines.append(Line(name, detail, cells, place.command, dot, _p_words(place.p)))
    tasks = {name: f"The r of this task: {board.title or board.name}." for name, board in ranking.boards.items()}
    return Grid(
        name=f"suite-{ranking.folder}",
        lines=_without_empty_columns(lines),
        highest_first=["overall r", *ranking.boards],
        axis="overall r (higher is better)",
        note=ranking.table().note,
        meanings=dict(_explained(lines, [place.method for place in ranking.places], registry)) | tasks,
        links={name: f"{board.folder}.html" for name, board in ranking.boards.items()},
    )


def _p_words(p: float | None) -> str:
    return "" if p is None else f"p {p_text(p)}"


def _without_empty_columns(lines: Sequence[Line]) -> list[Line]:
    filled = [name for name in lines[0].cells if any(line.cells[name][1] is not None for line in lines)]
    return [line._replace(cells={name: line.cells[name] for name in filled}) for line in lines]


def _glossary(registry: Registry, *kinds: str) -> dict[str, str]:
    return {
        term: text for kind in kinds for entry in registry.of_kind(kind) for term, text in entry.card.glossary.items()
    }


def _explained(lines: Sequence[Line], methods: Iterable[Method], registry: Registry) -> Iterator[tuple[str, str]]:
    yield from ((name, COLUMNS[name]) for name in lines[0].cells if name in COLUMNS)
    yield from ((line.dot.verdict, MARKS[line.dot.verdict]) for line in lines)
    labels = " ".join(line.dot.label for line in lines)
    if any(line.dot.parameters for line in lines):
        yield "encoder", ENCODER
    for method in methods:
        for kind, name in (("strategy", method.layers), ("head", method.head)):
            summary = "A plugin of the submitter's, which is not installed here"
            with suppress(UserError):
                summary = registry.find(kind, name or "").card.summary or "A plugin that does not describe itself"
            yield from [(name, f"{summary.rstrip('.')}.")] if name else []
    yield from (
        (name, meaning)
        for name, meaning in (_glossary(registry, "encoder", "strategy", "head") | SETTINGS).items()
        if name in labels
    )
    if SEEN in labels:
        yield SEEN, SEEN_NOTE.removeprefix(f"{SEEN} ")
