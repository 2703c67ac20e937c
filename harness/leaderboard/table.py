"""The ranked table, which serves a task's board and a suite's overall ranking alike.

A row holds typed values. A column turns a row into a cell, and a table's layouts say which columns each format
shows. So a new column is one `Column`, added to the layouts that should have it. What a site says about itself
is in `site_settings.py`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from ..api.citations import Citation
from ..api.findings import Cell, Difference, Table
from ..multirun.overall import SIGNIFICANCE_LEVEL
from .entry import Score
from .method import ONE_ENCODER, Method

# Outside a clone, the name of each of the user's own rows starts with this.
YOURS = "yours: "
TRAINED_MARK = "*"
TRAINED_NOTE = "The encoder was trained on a corpus that it is tested on here, so its score may be too good."
NOT_REPRODUCIBLE, NEEDS_SERVER = "not reproducible here", "needs a server"
NOT_REPRODUCIBLE_NOTE = (
    "The predictions were made elsewhere. Their scores were recomputed, but nobody can run their method here, or rule "
    "out that it saw the open labels."
)
DEVELOPED_HERE = "recipe chosen on these data"
DEVELOPED_HERE_NOTE = (
    "The method's developers chose its recipe after looking at results on these data, so its score here may be too "
    "good. Its rows on other corpora are the fair test."
)
PLANNED_NOTE = (
    "The plain p holds for one comparison that was planned before the scores were seen. For a pair that was picked "
    "from the table, read Holm's p, which is corrected for every pair of rows."
)
# A method is small if it takes at most this many operations for each token, as a model of BERT's width with six layers
# does.
SMALL_COST = 100_000_000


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
    """The command that runs the method again. It is empty for predictions that were made elsewhere."""
    not_reproducible: bool = False
    """Whether the row holds predictions from elsewhere among methods that can be run here. No headline names it."""
    developed_here: bool = False
    """Whether the recipe of the row's head was chosen after looking at results on any of the table's corpora."""

    @property
    def cost(self) -> int | None:
        """The arithmetic operations for each token. It is 0 for a baseline, and None if it is not known."""
        return self.method.cost

    @property
    def category(self) -> str:
        """One of "one encoder", "blend", "zero-shot" and "baseline", or empty if it is not known."""
        return self.method.category

    @property
    def needs_server(self) -> bool:
        return self.method.needs_server

    @property
    def is_small(self) -> bool:
        """Whether the method is known to cost at most `SMALL_COST`, and needs no server."""
        return self.cost is not None and self.cost <= SMALL_COST and not self.needs_server

    @property
    def encoder(self) -> str:
        """The name that a table's rows share if they differ only in their layers, head or settings.

        A blend's is that of all its encoders together, and holds its kind, so that it never hides the best row of a
        single encoder. A row without an encoder has its own name.
        """
        if self.method.outside:
            # Somebody may have named their predictions after an encoder.
            return f"{self.label} (made elsewhere)"
        name = self.method.shown_features or self.name
        return name if self.category in (ONE_ENCODER, "") else f"{name} ({self.category})"

    @property
    def marks(self) -> list[str]:
        """The warnings that follow the row's label wherever it is shown."""
        marks = {
            NOT_REPRODUCIBLE: self.not_reproducible,
            NEEDS_SERVER: self.needs_server,
            DEVELOPED_HERE: self.developed_here,
        }
        return [mark for mark, applies in marks.items() if applies]

    @property
    def label(self) -> str:
        """The name with its details. No two rows of a table have the same one."""
        return ", ".join([self.name, *self.details])

    @property
    def marked_label(self) -> str:
        return self.label + "".join(f" ({mark})" for mark in self.marks)

    @property
    def in_words(self) -> str:
        """The label in a form that suits a sentence."""
        return f"{self.name} ({', '.join(self.details)})" if self.details else self.name


def with_distinct_labels(rows: Sequence[TableRow]) -> list[TableRow]:
    """Add a detail to each row whose label another has. A name that someone chose gives way to a method's."""
    distinct, taken = list(rows), set()
    for position in sorted(range(len(rows)), key=lambda position: bool(rows[position].method.outside)):
        row = rows[position]
        while row.label in taken:
            row = replace(row, details=[*row.details, "made elsewhere" if row.method.outside else "another entry"])
        distinct[position] = row
        taken.add(row.label)
    return distinct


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


Pairs = Mapping[tuple[str, str], Difference]
"""The score of each row less that of each row above it, by the labels `(lower, higher)`.

A difference has its `value`, the ends `low` and `high` of its 95% interval, which may be None, the `p` of one planned
comparison, and the `holm_p` that is corrected for every pair of rows.
"""


def difference_between(pairs: Pairs, first: str, second: str) -> Difference:
    """Return the score of the row with the label `first` less that of `second`, whichever is the higher."""
    return pairs[first, second] if (first, second) in pairs else reversed_difference(pairs[second, first])


def reversed_difference(gap: Difference) -> Difference:
    """Return the same test, seen from the other of its two rows."""
    value, low, high, statistic = (figure and -figure for figure in (gap.value, gap.high, gap.low, gap.statistic))
    return gap.model_copy(update={"score": None, "value": value, "low": low, "high": high, "statistic": statistic})


@dataclass(frozen=True, kw_only=True)
class SuiteTask:
    """One of the tasks of a suite's overall table."""

    name: str
    """The key of the task in each row's `scores`."""
    heading: str
    """The outcome in plain words. It is also the heading of the task's column on the site."""
    figure: str
    """The heading, on the task's board, of the figure that the overall table shows: "r" or "r between"."""
    corpus: str
    """The name of the corpus. Tasks that have the same one share their people, and together count once."""
    board: str
    """The folder of the task's board, which also names its page."""
    pairs: Pairs = field(default_factory=dict)
    """The differences in this task's r. Holm's correction is over every pair of rows on this task."""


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
    pairs: Pairs | None = None
    """The differences in the score `score_name`, unless the rows could not be tested."""
    tasks: Sequence[SuiteTask] = ()
    """The tasks of a suite, in the order of their columns. A board has none."""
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
        """The text below the table: its explanation, and those of the marks that any row has."""
        notes = {
            f"{TRAINED_MARK} {TRAINED_NOTE}": any(row.trained_on_corpus for row in self.rows),
            f"{NOT_REPRODUCIBLE.capitalize()}: {NOT_REPRODUCIBLE_NOTE}": any(row.not_reproducible for row in self.rows),
            f"{DEVELOPED_HERE.capitalize()}: {DEVELOPED_HERE_NOTE}": any(row.developed_here for row in self.rows),
        }
        return " ".join([self.explanation, *(note for note, applies in notes.items() if applies)])

    @property
    def tasks_note(self) -> str:
        """The sentences that say which tasks show "r between", and which share a corpus. A board has none."""
        by_corpus: dict[str, list[str]] = {}
        for task in self.tasks:
            by_corpus.setdefault(task.corpus, []).append(task.heading)
        sentences = []
        if shared := [" and ".join(headings) for headings in by_corpus.values() if len(headings) > 1]:
            sentences.append(f"These tasks share a corpus: {'; '.join(shared)}.")
        if of_posts := " and ".join(task.heading for task in self.tasks if task.figure != "r"):
            sentences.append(f"For {of_posts}, the figure is the board's r between, of each person's mean over posts.")
        return " ".join(sentences)

    @cached_property
    def best_of_each_encoder(self) -> set[str]:
        """The labels of the rows that a table shows by default: the best of those that share an `encoder`."""
        return set({row.encoder: row.label for row in reversed(self.rows)}.values())

    @cached_property
    def unbeaten(self) -> set[str]:
        """The labels of the rows of known cost than which no row of the same or a lower cost scores better."""
        costs = [(row, row.cost) for row in self.rows if row.cost is not None]
        return {
            row.label for row, cost in costs if not any(other.rank < row.rank for other, its in costs if its <= cost)
        }

    def as_text(self, columns: Sequence[TableColumn]) -> Table:
        """Return these columns as text, to print or to write as Markdown or LaTeX. Blank columns are left out."""
        columns = [column for column in columns if any(column.cell(row).value is not None for row in self.rows)]
        cells = [[column.cell(row) for column in columns] for row in self.rows]
        return Table(
            name=self.name,
            title=self.title,
            columns={column.heading: "" for column in columns},
            rows=[[f"{cell.text} {cell.detail}" if cell.detail else cell.text for cell in row] for row in cells],
            note=self.note,
        )


def grouped(boards: Sequence[RankedTable]) -> dict[str, list[RankedTable]]:
    """Sort boards under headings, so that those that nobody can check are never listed with those that were checked."""
    groups: dict[str, list[RankedTable]] = {
        "Each task's board": [],
        "Tested on private data, and not checked here": [],
        "Self-reported, and not checked": [],
        "Older versions of tasks": [],
    }
    checked, private, self_reported, archived = groups.values()
    for board in boards:
        tested = private if board.caveat else checked
        by_standing = {Standing.SELF_REPORTED: self_reported, Standing.ARCHIVED: archived}
        by_standing.get(board.rows[0].standing, tested).append(board)
    return {heading: group for heading, group in groups.items() if group}
