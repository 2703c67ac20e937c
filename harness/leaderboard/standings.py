"""A board's rows, the same for the terminal, the tables and the site."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..api.findings import Table
from ..corpus.cards import read_card
from ..multirun.overall import SIGNIFICANCE_LEVEL
from ..output.cells import NO_VALUE, figure_text
from ..planning.registry import Registry
from .entry import METRICS, OF_POSTS, POOLED, Board, Entry, Score
from .recompute import BoardScorer

BEST, TIED, WORSE = "best", "not distinguishable from the best", "worse than the best"
SELF_REPORTED, UNTESTED = "not testable (self-reported)", "not tested (no corpus here)"
ARCHIVED = "not tested (older task version)"
TEST_COLUMNS = ("against the best", "Holm p")
REPORTED = "Reported, on restricted data"
REPORTED_NOTE = "These are the papers' own figures, from other corpora. They cannot be ranked with any board."

SEEN = "*"
SEEN_NOTE = f"{SEEN} The encoder was trained on a corpus that it is tested on here, so its score may be too good."

Papers = dict[str, list[Table]]
"""Each task's reported tables."""
Cells = dict[str, tuple[str, float | str | None]]
"""Each column's text, and the value that it sorts by."""


@dataclass(frozen=True)
class Row:
    entry: Entry
    """With today's formulas alone: see `_up_to_date`."""
    rank: int
    verdict: str
    p: float | None
    saw_corpus: bool

    @property
    def head(self) -> str:
        method = self.entry.method
        extras = {"controls": "+".join(method.controls), "seed": method.seed}
        settings = [f"{name} {value}" for name, value in extras.items() if value]
        return ", ".join([method.head, *settings, *(f"{key}={value}" for key, value in method.options.items())])

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.encoder, self.entry.method.layers, self.head]))

    @property
    def encoder(self) -> str | None:
        return self.entry.method.name and f"{self.entry.method.name}{SEEN if self.saw_corpus else ''}"

    def cells(self) -> Cells:
        method = self.entry.method
        words = {"encoder": self.encoder, "revision": method.revision and method.revision[:8]}
        return {
            "rank": (str(self.rank), self.rank),
            **{name: (text or NO_VALUE, text) for name, text in words.items()},
            "size": (size_text(method.parameters), method.parameters),
            "layers": (method.layers or NO_VALUE, method.layers),
            "head": (self.head, self.head),
            **{
                label: (score_text(self.entry.metrics[name]), self.entry.metrics[name].value)
                for name, label in (METRICS[self.entry.board.kind] | OF_POSTS).items()
                if name in self.entry.metrics
            },
            TEST_COLUMNS[0]: (self.verdict, self.verdict),
            TEST_COLUMNS[1]: (p_text(self.p), self.p),
            "command": (self.entry.command, self.entry.command),
        }


def table_of(name: str, title: str, rows: Sequence[Cells], without: Sequence[str], note: str) -> Table:
    shown = [column for column in rows[0] if column not in without]
    texts = [[row[column][0] for column in shown] for row in rows]
    return Table(name=name, title=title, columns=dict.fromkeys(shown, ""), rows=texts, note=note)


def verdict_of(p: float | None) -> str:
    """The best row has no test."""
    return BEST if p is None else WORSE if p < SIGNIFICANCE_LEVEL else TIED


def p_text(p: float | None) -> str:
    return NO_VALUE if p is None else f"{p:.3f}" if p >= 0.001 else "<0.001"


def size_text(parameters: int | None) -> str:
    return (
        NO_VALUE
        if parameters is None
        else f"{parameters / 1e6:.3g}M"
        if parameters < 1e9
        else f"{parameters / 1e9:.3g}B"
    )


def score_text(score: Score) -> str:
    interval = "" if score.low is None else f" [{figure_text(score.low)}, {figure_text(score.high)}]"
    return figure_text(score.value) + interval


@dataclass(frozen=True)
class Standings:
    rows: list[Row]
    referee: BoardScorer | None
    archived: bool
    """Its task has a later version."""

    @classmethod
    def of(cls, entries: Sequence[Entry], referee: BoardScorer | None, *, archived: bool = False) -> "Standings":
        """`entries` are sorted, best first."""
        p_values = [None, *referee.against_best(entries)] if referee else [None] * len(entries)
        rows, shown = [], [name for name in entries[0].metrics if all(name in own.metrics for own in entries)]
        same_people = referee.dataset.card.same_people_as if referee else None
        for entry, p in zip(entries, p_values, strict=True):
            entry = entry.model_copy(update={"metrics": {name: entry.metrics[name] for name in shown}})
            if referee is None:
                verdict = SELF_REPORTED if entry.self_reported else ARCHIVED if archived else UNTESTED
            else:
                verdict = verdict_of(p)
            rank, saw = (
                1 + sum(other.loss < entry.loss for other in entries),
                entry.method.saw(entry.board.corpus, same_people),
            )
            rows.append(Row(_up_to_date(entry, referee), rank, verdict, p, saw))
        return cls(rows, referee, archived)

    @property
    def board(self) -> Board:
        return self.rows[0].entry.board

    @property
    def metric(self) -> str:
        return next(iter(METRICS[self.board.kind].values()))

    @property
    def title(self) -> str:
        return f"{self.board.name}: {self.board.title}".removesuffix(": ")

    def facts(self) -> dict[str, str]:
        board, dataset = self.board, self.referee.dataset if self.referee else None
        tested = f"{board.tested:,}"
        if dataset and dataset.card.unit == "post":
            tested += f" posts, by {dataset.table['author'].iloc[dataset.tested].nunique():,} authors"
        elif dataset:
            tested += " people"
        facts = {
            "texts": dataset.card.about_texts if dataset else "",
            "outcome": dataset.card.about_outcome if dataset else "",
            "tested": tested + (f", in {len(dataset.folds)} folds" if dataset and len(dataset.folds) > 1 else ""),
            "corpus": f"{board.corpus} ({board.access}), hash {board.corpus_hash[:12]}",
            "credit": board.credit,
            "licence": board.licence,
        }
        return {name: value for name, value in facts.items() if value}

    @property
    def unchecked(self) -> str:
        """Why nothing here was recomputed, if it was not."""
        if self.board.access != "open":
            return "Scores are self-reported: without predictions, they can be neither recomputed nor tested."
        if self.archived:
            return (
                f"This board is of version {self.board.task_version} of its task, which has changed since. Its scores "
                "can no longer be recomputed, and must not be set beside the current version's."
            )
        return ""

    def table(self, without: Sequence[str] = ()) -> Table:
        if tests := self.unchecked:
            if any(row.entry.score.formulas == 1 for row in self.rows):
                tests += " Rows from release 0.1 show no r and no interval, since its formulas were overconfident."
        else:
            test = "t-test on squared errors" if self.board.kind == "regression" else "bootstrap of authors"
            tests = (
                f"Each row meets the best in a paired {test}, at {SIGNIFICANCE_LEVEL}. "
                "Under cross-validation, intervals and "
                "tests allow for the training people that folds share, and r is the mean of the folds' own. Holm's "
                "correction is over every pair of rows, since any might have come out best. "
                "Not distinguishable does not mean equal, and the best score is flattered by its luck."
            )
        if any(row.saw_corpus for row in self.rows):
            tests += f" {SEEN_NOTE}"
        note = f"Ranked by {self.metric}. Brackets hold 95% intervals. {tests}"
        return table_of(self.board.folder, self.title, [row.cells() for row in self.rows], without, note)


def _up_to_date(entry: Entry, referee: BoardScorer | None) -> Entry:
    """A board never mixes formulas. What the earlier ones made is recomputed, or else not shown."""
    earlier = [name for name, score in entry.metrics.items() if score.formulas == 1]
    if earlier and referee:
        return entry.model_copy(update={"metrics": referee.scores(entry)})
    blanks = {name: entry.metrics[name].emptied(keep_value=name not in POOLED) for name in earlier}
    return entry.model_copy(update={"metrics": entry.metrics | blanks})


def grouped(boards: Sequence[Standings]) -> dict[str, list[Standings]]:
    """What nobody could check is never listed with what was checked."""
    groups = {
        "Each task's board": [own for own in boards if not own.unchecked],
        "Self-reported, and not checked": [own for own in boards if own.board.access != "open"],
        "Older versions of tasks": [own for own in boards if own.archived and own.board.access == "open"],
    }
    return {title: own for title, own in groups.items() if own}


def reported(registry: Registry) -> Papers:
    return {entry.name: read_card(entry.factory()()).reported for entry in registry.of_kind("task")}
