"""The sentences that open a ranked table: the best encoder, the best method, and the best small method."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..api.findings import Difference
from ..base.errors import list_names
from .method import BASELINE, ONE_ENCODER
from .table import DEVELOPED_HERE, SMALL_COST, RankedTable, Standing, TableRow, difference_between


@dataclass(frozen=True, kw_only=True)
class Headline:
    """The answers that open a table, each of which is None if no row gives it. Its `str` says them in sentences."""

    score_name: str
    best_encoder: TableRow | None
    """The best row that uses a single encoder."""
    other_encoder: TableRow | None
    """The best such row of another encoder."""
    lead: Difference | None
    """The score of the first of those two less that of the second."""
    close_encoders: Sequence[str]
    """The other single encoders that have a row which cannot be told apart from `best_encoder`."""
    best_method: TableRow | None
    best_small: TableRow | None
    """The best row that costs at most `SMALL_COST` and needs no server."""

    def __str__(self) -> str:
        return " ".join(self.sentences())

    def sentences(self) -> list[str]:
        """Give each answer as a short paragraph: the best encoder, the best method and the best small one."""
        answers = [self._on_encoders()]
        if best := self.best_method:
            same = best is self.best_encoder
            answers.append(
                "No blend, zero-shot rating or baseline here scores better."
                if same
                else f"The best method of any kind is {_scored(best)}."
            )
        if small := self.best_small:
            limit = f"of at most {SMALL_COST // 10**6} million operations for each token"
            if small is self.best_method and small is not self.best_encoder:
                answers[-1] += f" It is also a small method, {limit}."
            else:
                answers.append(f"The best small method, {limit}, is {_scored(small)}.")
        return [answer for answer in answers if answer]

    def _on_encoders(self) -> str:
        if not (best := self.best_encoder):
            return ""
        answer = f"The best single encoder by {self.score_name} is {_scored(best)}."
        if not (self.other_encoder and self.lead):
            return answer
        lead, (low, high) = self.lead.value or 0, (self.lead.low, self.lead.high)
        if lead < 0:
            # Lower scores are better here.
            low, high = high and -high, low and -low
        answer += f" It is {abs(lead):.3f}{_in_brackets(low, high)} ahead of the best other encoder, "
        answer += f"{self.other_encoder.in_words}. Allowing for every pair of rows, that lead "
        if Standing.from_p(self.lead.holm_p) is Standing.TIED:
            return f"{answer}may be noise."
        close = f", but its lead over {list_names(self.close_encoders, most=3, longest=100)} may not be"
        return f"{answer}is more than noise{close if self.close_encoders else ''}."


def headline_of(table: RankedTable) -> Headline:
    """Pick the rows that answer a reader's first questions, of those whose methods can be run here."""
    rows = [row for row in table.rows if not row.not_reproducible]
    single = [row for row in rows if row.category == ONE_ENCODER and len(row.method.encoders) == 1]
    rivals = [row for row in single if row.encoder != single[0].encoder]
    leads = [difference_between(table.pairs, single[0].label, row.label) for row in rivals] if table.pairs else []
    close = [row for row, lead in zip(rivals, leads, strict=False) if Standing.from_p(lead.holm_p) is Standing.TIED]
    # A baseline that beats no other row is no answer.
    small = [row for row in rows if row.is_small and (row.category != BASELINE or row.rank < table.rows[-1].rank)]
    return Headline(
        score_name=table.score_name,
        best_encoder=next(iter(single), None),
        other_encoder=next(iter(rivals), None),
        lead=next(iter(leads), None),
        close_encoders=list(dict.fromkeys(row.encoder for row in close)),
        best_method=next(iter(rows), None),
        best_small=next(iter(small), None),
    )


def _scored(row: TableRow) -> str:
    """Name a row in a sentence, with its score and interval."""
    caveat = f" ({DEVELOPED_HERE})" if row.developed_here else ""
    return f"{row.in_words}, with {row.score.value:.3f}{_in_brackets(row.score.low, row.score.high)}{caveat}"


def _in_brackets(low: float | None, high: float | None) -> str:
    """Write an interval in brackets after a space, or nothing if there is none."""
    return "" if low is None else f" [{low:.3f}, {high:.3f}]"
