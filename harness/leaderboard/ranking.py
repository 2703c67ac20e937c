"""A suite's overall table: every method that has all of its tasks, with the range of ranks that the noise allows."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..api.findings import Difference, Metric, Table
from ..base.names import slug
from ..corpus.suite_cards import SuiteCard
from ..multirun.overall import OverallScores, TaskPredictions
from ..multirun.suite_runs import member_requests
from ..output.cells import NO_VALUE
from ..output.suite_tables import OVERALL_R_NOTE
from ..planning.registry import Registry
from ..planning.request import CORPUS, Request, resolve_task
from .commands import command, setting, typed
from .entry import Board, Entry, Method, board_name
from .recompute import BoardScorer
from .standings import SEEN, SEEN_NOTE, TIED, Cells, p_text, size_text, table_of, verdict_of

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
    def in_words(self) -> str:
        name, _, detail = self.label.partition(", ")
        return f"{name} ({detail})" if detail else name

    @property
    def verdict(self) -> str:
        return verdict_of(self.p)

    def cells(self) -> Cells:
        (best, worst), score, p = self.ranks, self.score, self.p
        return {
            "rank": (str(self.rank), self.rank),
            "method": (self.label, self.label),
            "overall r": (f"{score.value:.3f} [{score.low:.3f}, {score.high:.3f}]", score.value),
            "could rank": (str(best) if best == worst else f"{best}{NO_VALUE}{worst}", best + worst),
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
    boards: dict[str, Board] = field(default_factory=dict)
    """Each task's, where the ranking is of published entries."""

    @classmethod
    def of(
        cls,
        suite: SuiteCard,
        methods: Sequence[Method],
        tasks: Sequence[TaskPredictions],
        lacking: dict[str, list[str]],
        corpora: Collection[str],
    ) -> "Ranking":
        if not methods:
            return cls(suite, [], {}, lacking)
        overall, labels = OverallScores(tasks), labels_of(methods, suite)
        labels = [label + SEEN * own.saw(*corpora) for label, own in zip(labels, methods, strict=True)]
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
    def folder(self) -> str:
        return slug(self.suite.name)

    @property
    def title(self) -> str:
        return f"{self.suite.name}: {self.suite.title}".removesuffix(": ")

    def table(self, without: Sequence[str] = (), *, by_task: bool = True) -> Table:
        hidden = [*without, *([] if by_task else self.places[0].by_task)]
        seen = f" {SEEN_NOTE}" if any(own.label.endswith(SEEN) for own in self.places) else ""
        rows = [own.cells() for own in self.places]
        return table_of(self.suite.name, self.title, rows, hidden, f"{OVERALL_R_NOTE} {NOISE}{seen}")

    def answer(self) -> str:
        """Who leads, and whether that lead is noise."""
        first, *others = self.places
        lead = f"{first.in_words} leads, with an overall r of {first.cells()['overall r'][0]}."
        if not others:
            return f"{lead} It is the only method with every task."
        second, tied = others[0], [own for own in others if own.verdict == TIED]
        gap = self.pairs[second.label, first.label]
        low, high = sorted(-(end or 0) for end in (gap.low, gap.high))
        lead += f" It is {abs(gap.value or 0):.3f} [{low:.3f}, {high:.3f}] ahead of {second.in_words}."
        if tied:
            return (
                f"{lead} That lead may be noise: {len(tied)} of the other {len(others)} cannot be told apart from it."
            )
        return f"{lead} That lead is more than noise: every other row is worse in a paired test."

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
    return {key: value for key, value in options.items() if typed(value) != typed(suite.options.get(key))}


def labels_of(methods: Sequence[Method], suite: SuiteCard) -> list[str]:
    """What sets each apart from the suite's settings, and its revision where nothing else does."""
    labels = []
    for method in methods:
        parts = [method.name, method.layers, None if method.head == suite.head and method.encoder else method.head]
        parts += [f"controls {'+'.join(method.controls)}" if method.controls else None]
        parts += [f"seed {method.seed}" if method.seed else None]
        parts += [f"{key}={typed(value).strip()}" for key, value in _own_options(method, suite).items()]
        labels.append(", ".join(filter(None, parts)))
    return [
        f"{label} @ {method.revision[:8]}" if labels.count(label) > 1 and method.revision else label
        for label, method in zip(labels, methods, strict=True)
    ]


def _command(method: Method, suite: SuiteCard) -> str:
    options = {key: value for key, value in _own_options(method, suite).items() if key in method.options}
    flags = [flag for flag in method.flags() if flag[0] != "--set" and flag != ("--head", suite.head)]
    return command(["suite", suite.name], [*flags, *(setting(*own) for own in (options | method.pin).items())])


def method_of(row: Mapping[str, Entry]) -> Method:
    """With all that any of its entries declares."""
    methods = [entry.method for entry in row.values()]
    corpora = sorted({name for own in methods for name in own.trained_on})
    return methods[0].model_copy(update={"trained_on": corpora, "pinned": any(own.pinned for own in methods)})


def complete(
    suite: SuiteCard, boards: Mapping[str, Sequence[Entry]]
) -> tuple[list[dict[str, Entry]], dict[str, list[str]]]:
    """`boards` has the entries of each task. Gives each method that is on them all, and what the others lack."""
    found: dict[str, dict[str, Entry]] = {}
    for task, entries in boards.items():
        for entry in entries:
            found.setdefault(entry.method.identity, {})[task] = entry
    rows = [found[key] for key in sorted(found)]
    partial = [own for own in rows if len(own) < len(boards)]
    labels = labels_of([method_of(own) for own in partial], suite)
    lacking = {label: [task for task in boards if task not in own] for label, own in zip(labels, partial, strict=True)}
    return [own for own in rows if len(own) == len(boards)], lacking


def published_ranking(
    suite: SuiteCard, boards: Mapping[str, list[Entry]], referee_of: Callable[[Board], BoardScorer], registry: Registry
) -> Ranking:
    settings = Request(options=suite.options).options_of(CORPUS)
    by_name = {entries[0].board.name: entries for entries in boards.values()}
    entries, people, corpora = {}, {}, set()
    for name, request in member_requests(suite, Request(), registry).items():
        task, corpus, card = resolve_task(request, registry)
        own = by_name.get(board_name(task.name, task.version, corpus), [])
        entries[name] = [entry for entry in own if not entry.self_reported and not settings]
        people[name] = card.same_people_as or corpus
        corpora |= {corpus, people[name]}
    rows, lacking = complete(suite, entries)
    tasks = [
        TaskPredictions(
            name, people[name], referee_of(entry.board).frame(entry), [row[name].predictions for row in rows]
        )
        for name, entry in (rows[0] if rows else {}).items()
    ]
    ranking = Ranking.of(suite, list(map(method_of, rows)), tasks, lacking, corpora)
    return replace(ranking, boards={name: entry.board for row in rows[:1] for name, entry in row.items()})
