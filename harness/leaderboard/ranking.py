"""A suite's overall table: every method that has all of its tasks, with the range of ranks that the noise allows."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..api.findings import Difference, Metric, Table
from ..corpus.suites import SuiteCard
from ..engine.overall import LEVEL, Overall, Tested
from ..engine.registry import Registry
from ..engine.request import CORPUS, Request, resolve_task
from ..engine.suite import member_requests
from ..output.cells import NONE
from ..output.suites import SCORE
from .entry import Board, Entry, Method, board_name
from .recompute import Referee
from .standings import BEST, TIED, WORSE, p_text, size_text

NOISE = (
    "Brackets hold 95% intervals. They, the ranks that each row could have and its test against the leader come from "
    "resampling people within each corpus, the same people for every row, and allow for the training people that "
    "folds share. Holm's correction is over every pair of rows. Not distinguishable does not mean equal."
)


@dataclass(frozen=True)
class Place:
    method: Method
    label: str
    command: str
    score: Metric
    by_task: dict[str, Metric]
    rank: int
    ranks: tuple[int, int]
    against_leader: Difference | None

    @property
    def p(self) -> float | None:
        return self.against_leader.holm_p if self.against_leader else None

    @property
    def verdict(self) -> str:
        return BEST if self.p is None else WORSE if self.p < LEVEL else TIED

    def cells(self) -> dict[str, tuple[str, float | str | None]]:
        """Each column's text, and the value that it sorts by."""
        (best, worst), score, p = self.ranks, self.score, self.p
        return {
            "rank": (str(self.rank), self.rank),
            "method": (self.label, self.label),
            "overall r": (f"{score.value:.3f} [{score.low:.3f}, {score.high:.3f}]", score.value),
            "could rank": (str(best) if best == worst else f"{best}{NONE}{worst}", best + worst),
            "against the best": (self.verdict, self.verdict),
            "Holm p": (p_text(p), p),
            "size": (size_text(self.method.parameters), self.method.parameters),
            **{name: (f"{own.value:.3f}", own.value) for name, own in self.by_task.items()},
            "command": (self.command, self.command),
        }


@dataclass(frozen=True)
class Ranking:
    suite: SuiteCard
    places: list[Place]
    pairs: dict[tuple[str, str], Difference]
    """Each row against each that is ahead of it, by their labels."""
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """The methods without an overall score, and the tasks that they lack."""

    @classmethod
    def of(
        cls, suite: SuiteCard, methods: Sequence[Method], tasks: Sequence[Tested], lacking: dict[str, list[str]]
    ) -> "Ranking":
        if not methods:
            return cls(suite, [], {}, lacking)
        overall, labels = Overall(tasks), labels_of(methods, suite)
        places = [
            Place(
                method=methods[at],
                label=labels[at],
                command=_command(methods[at], suite),
                score=overall.metric(at),
                by_task=overall.by_task(at),
                rank=overall.rank(at),
                ranks=overall.ranks(at),
                against_leader=overall.pairs.get((at, overall.order[0])),
            )
            for at in overall.order
        ]
        return cls(suite, places, {(labels[a], labels[b]): own for (a, b), own in overall.pairs.items()}, lacking)

    @property
    def title(self) -> str:
        return f"{self.suite.name}: {self.suite.title}".removesuffix(": ")

    def table(self, without: Sequence[str] = (), *, by_task: bool = True) -> Table:
        hidden = [*without, *([] if by_task else self.places[0].by_task)]
        cells = [{name: text for name, (text, _) in own.cells().items() if name not in hidden} for own in self.places]
        return Table(
            name=self.suite.name,
            title=self.title,
            columns=dict.fromkeys(cells[0], ""),
            rows=[list(row.values()) for row in cells],
            note=f"{SCORE} {NOISE}",
        )

    def lacking_table(self) -> Table:
        return Table(
            name="lacking",
            title=f"Without an overall score on {self.suite.name}",
            columns={"method": "", "lacks": ""},
            rows=[[label, ", ".join(tasks)] for label, tasks in self.lacking.items()],
            note="A missing score is never guessed. These methods are ranked on their own tasks' boards.",
        )


def _own_options(method: Method, suite: SuiteCard) -> dict[str, object]:
    """Where they are not the suite's."""
    expected = {key: value for key, value in suite.options.items() if key.rpartition(".")[0] == method.head}
    options = dict.fromkeys(expected, "default") | method.options
    return {key: value for key, value in options.items() if _text(value) != _text(suite.options.get(key))}


def _text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def labels_of(methods: Sequence[Method], suite: SuiteCard) -> list[str]:
    """What sets each apart from the suite's settings, and its revision where nothing else does."""
    labels = []
    for method in methods:
        parts = [method.encoder, method.layers, None if method.head == suite.head and method.encoder else method.head]
        parts += [f"controls {'+'.join(method.controls)}" if method.controls else None]
        parts += [f"seed {method.seed}" if method.seed else None]
        parts += [f"{key}={_text(value).strip()}" for key, value in _own_options(method, suite).items()]
        labels.append(", ".join(filter(None, parts)))
    return [
        f"{label} @ {method.revision[:8]}" if labels.count(label) > 1 and method.revision else label
        for label, method in zip(labels, methods, strict=True)
    ]


def _command(method: Method, suite: SuiteCard) -> str:
    flags = [("--encoder", method.encoder), ("--layers", method.layers)]
    flags += [
        ("--head", None if method.head == suite.head else method.head),
        ("--seed", str(method.seed) if method.seed else None),
    ]
    flags += [
        ("--set", f"{key}={_text(value)}")
        for key, value in _own_options(method, suite).items()
        if key in method.options
    ]
    return shlex.join(
        ["bench", "suite", suite.name, *(part for flag, value in flags if value for part in (flag, value))]
    )


def complete(
    suite: SuiteCard, boards: Mapping[str, Sequence[Entry]]
) -> tuple[list[dict[str, Entry]], dict[str, list[str]]]:
    """`boards` has the entries of each task. Gives each method that is on them all, and what the others lack."""
    found: dict[str, dict[str, Entry]] = {}
    for task, entries in boards.items():
        for entry in entries:
            found.setdefault(entry.method.model_dump_json(), {})[task] = entry
    rows = [found[key] for key in sorted(found)]
    partial = [own for own in rows if len(own) < len(boards)]
    labels = labels_of([next(iter(own.values())).method for own in partial], suite)
    lacking = {label: [task for task in boards if task not in own] for label, own in zip(labels, partial, strict=True)}
    return [own for own in rows if len(own) == len(boards)], lacking


def published_ranking(
    suite: SuiteCard, boards: Mapping[str, list[Entry]], referee_of: Callable[[Board], Referee], registry: Registry
) -> Ranking:
    settings = Request(options=suite.options).options_of(CORPUS)
    by_name = {entries[0].board.name: entries for entries in boards.values()}
    entries, people = {}, {}
    for name, request in member_requests(suite, Request(), registry).items():
        task, corpus, card = resolve_task(request, registry)
        own = by_name.get(board_name(task.name, task.version, corpus), [])
        entries[name] = [entry for entry in own if not entry.self_reported and entry.board.overrides == settings]
        people[name] = card.same_people_as or corpus
    rows, lacking = complete(suite, entries)
    tasks = [
        Tested(name, people[name], referee_of(entry.board).frame(entry), [row[name].predictions for row in rows])
        for name, entry in (rows[0] if rows else {}).items()
    ]
    return Ranking.of(suite, [next(iter(row.values())).method for row in rows], tasks, lacking)
