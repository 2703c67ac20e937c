"""The ranked table, which serves a task's board and a suite's overall ranking alike.

A row holds typed values. A column turns a row into a cell, and a table's layouts say which columns each format
shows. So a new column is one `Column`, added to the layouts that should have it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ..api.citations import Citation
from ..api.findings import Cell, Difference, Table
from ..multirun.overall import SIGNIFICANCE_LEVEL
from .entry import Score
from .method import Method

TRAINED_MARK = "*"
TRAINED_NOTE = "The encoder was trained on a corpus that it is tested on here, so its score may be too good."


class Standing(StrEnum):
    """How a row compares with the best row of its table, or why it was not compared."""

    BEST = "best"
    TIED = "not distinguishable from the best"
    WORSE = "worse than the best"
    SELF_REPORTED = "not testable (self-reported)"
    NO_CORPUS = "not tested (no corpus here)"
    ARCHIVED = "not tested (older task version)"

    @classmethod
    def from_p(cls, p: float | None) -> "Standing":
        """Judge a row by the p-value of its test against the best. Only the best row itself has none."""
        return cls.BEST if p is None else cls.WORSE if p < SIGNIFICANCE_LEVEL else cls.TIED


@dataclass(frozen=True, kw_only=True)
class TableRow:
    """One method's results in a ranked table."""

    method: Method
    name: str
    details: Sequence[str]
    """Whatever tells the method from others of its name, such as its layers and settings."""
    rank: int
    possible_ranks: tuple[int, int] | None = None
    """The best and the worst rank that the paired tests leave open, where every pair of rows was tested."""
    score: Score
    """The score by which the row is ranked."""
    scores: Mapping[str, Score]
    """Each metric of a board, or the score on each task of a suite, by name."""
    standing: Standing
    p: float | None
    """The p-value of the paired test against the best row, after Holm's correction."""
    trained_on_corpus: bool
    command: str

    @property
    def label(self) -> str:
        return ", ".join([self.name, *self.details])

    @property
    def in_words(self) -> str:
        """The label in a form that suits a sentence."""
        return f"{self.name} ({', '.join(self.details)})" if self.details else self.name


class TableCell(NamedTuple):
    """What a column shows for one row."""

    text: str
    value: Cell
    """The value that the site sorts by. It is None if the cell is blank."""
    detail: str = ""
    """Text that follows `text`, such as an interval. The site sets it in small type."""
    csv: Mapping[str, Cell] | None = None
    """The cell's fields in a CSV file, by heading. By default there is one: `value`, under the column's heading."""


@dataclass(frozen=True)
class TableColumn:
    """A column of a ranked table. `cell` makes its cell for a row."""

    heading: str
    cell: Callable[[TableRow], TableCell]
    meaning: str = ""
    metric: str = ""
    """The name of the metric that the column shows, if an analysis's card explains it instead of `meaning`."""
    highest_first: bool = False
    """Whether the site's first sort by this column puts the highest value first."""
    wraps: bool = False
    """Whether the cells are phrases, which the site may break into lines."""
    link: str = ""
    """The page of the site that says more about the column."""


class Layouts(NamedTuple):
    """The columns that each format shows."""

    terminal: Sequence[TableColumn]
    markdown: Sequence[TableColumn]
    csv: Sequence[TableColumn]
    latex: Sequence[TableColumn]
    site: Sequence[TableColumn]
    """The site always starts a row with its rank and its method. These columns follow them."""


@dataclass(frozen=True, kw_only=True)
class RankedTable:
    """Methods in the order of their scores, best first, and all that a page says around them."""

    name: str
    subject: str
    """What the task or the suite is about. It may be empty."""
    folder: str
    """The folder of the table's built files, relative to the leaderboards' folder."""
    score_name: str
    rows: Sequence[TableRow]
    layouts: Layouts
    explanation: str
    """How the rows were scored and tested."""
    pairs: Mapping[tuple[str, str], Difference] | None = None
    """The difference of each row from each row above it, by their labels, where every pair was tested."""
    facts: Mapping[str, str] = field(default_factory=dict)
    """A description of the corpus, in a line for each fact."""
    citations: Sequence[Citation] = ()
    caveat: str = ""
    """Why nobody can recompute the scores. It is empty if they can."""
    reported: Sequence[Table] = ()
    """The results that papers report for the same task, on other corpora."""
    unranked: Table | None = None
    """The methods that could not be ranked, and the tasks that each lacks."""

    @property
    def title(self) -> str:
        return f"{self.name}: {self.subject}".removesuffix(": ")

    @property
    def note(self) -> str:
        """The text below the table: its explanation, and that of the mark on a name if any row has it."""
        marked = any(row.trained_on_corpus for row in self.rows)
        return self.explanation + (f" {TRAINED_MARK} {TRAINED_NOTE}" if marked else "")

    def as_text(self, columns: Sequence[TableColumn]) -> Table:
        """Return these columns as a table of text, which can be printed or written as Markdown or LaTeX."""
        cells = [[column.cell(row) for column in columns] for row in self.rows]
        return Table(
            name=self.name,
            title=self.title,
            columns={column.heading: "" for column in columns},
            rows=[[f"{cell.text} {cell.detail}" if cell.detail else cell.text for cell in row] for row in cells],
            note=self.note,
        )

    def headline(self) -> str:
        """Say which method leads, and whether its lead is significant. The table must have `pairs`."""
        first, *others = self.rows
        score = f"{first.score.value:.3f}{_in_brackets(first.score.low, first.score.high)}"
        lead = f"{first.in_words} leads, with an {self.score_name} of {score}."
        if not (others and self.pairs):
            return f"{lead} It is the only method with every task."
        # A pair's difference is the lower row's score less the higher row's, so the lead has the opposite sign.
        gap = self.pairs[others[0].label, first.label]
        interval = _in_brackets(gap.high and -gap.high, gap.low and -gap.low)
        lead += f" It is {abs(gap.value or 0):.3f}{interval} ahead of {others[0].in_words}."
        if tied := sum(row.standing is Standing.TIED for row in others):
            return f"{lead} That lead may be noise: {tied} of the other {len(others)} cannot be told apart from it."
        return f"{lead} That lead is more than noise: every other row is worse in a paired test."


def _in_brackets(low: float | None, high: float | None) -> str:
    """Write an interval in brackets after a space, or nothing if there is none."""
    return "" if low is None else f" [{low:.3f}, {high:.3f}]"


def grouped(boards: Sequence[RankedTable]) -> dict[str, list[RankedTable]]:
    """Sort boards under headings, so that those that nobody can check are never listed with those that were checked."""
    first_standings = {
        "Each task's board": Standing.BEST,
        "Self-reported, and not checked": Standing.SELF_REPORTED,
        "Older versions of tasks": Standing.ARCHIVED,
    }
    return {
        heading: group
        for heading, standing in first_standings.items()
        if (group := [board for board in boards if board.rows[0].standing is standing])
    }
