"""The table of messages, row by row, with the unit and the author that each belongs to."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ...api.corpora import CorpusCard
from ...base.errors import UserError
from ...base.names import column_key
from . import values
from .cells import Several, named
from .ids import checked_id
from .source import SourceTable

ROW_NUMBER = "#"
ID_COLUMNS = ("user_id", "person_id", "participant_id", "author_id", "author", "group_id", "id")
TEXT_COLUMNS = ("message", "text", "status_update")
POST_COLUMNS = ("message_id", "post_id")
# Besides any that ends in `id`.
PERSON_COLUMNS = ("subject", "participant", "person", "user", "username", "patient", "respondent")
ROWS_TO_TELL = 10_000


def is_kept(cells: Sequence[str], keep: Mapping[str, str]) -> bool:
    """`cells` are those of the columns of `keep`."""
    pairs = zip(cells, keep.values(), strict=True)
    return all(values.same_label(cell, wanted) or values.same_label(named(cell), wanted) for cell, wanted in pairs)


class Posts:
    def __init__(self, table: SourceTable, card: CorpusCard) -> None:
        self._table, self._card = table, card
        self.id_column = card.id_column or next(filter(table.has, ID_COLUMNS))
        self.text_columns = list(card.text_columns) or [next(filter(table.has, TEXT_COLUMNS))]
        self._per_post = card.unit == "post"
        self._post_column = next(filter(table.has, POST_COLUMNS), None)
        self.warnings: list[str] = []

    def _rows(self, columns: list[str]) -> Iterator[tuple[int, str, str, list[str]]]:
        numbered, by_name = self.id_column == ROW_NUMBER, self._per_post and self._post_column
        keys = [name for name in (None if numbered else self.id_column, by_name) if name]
        seen: Counter[str] = Counter()
        for count, (row, cells) in enumerate(self._table.rows([*keys, *columns]), 1):
            unit = author = f"{count:07}" if numbered else checked_id(cells[0], self._table.name, row)
            if self._per_post:
                seen[author] += 1
                unit = f"{author}/{cells[len(keys) - 1] if by_name else seen[author]}"
            yield row, unit, author, cells[len(keys) :]

    def stream(self) -> Iterator[tuple[str, str]]:
        """A mark for no answer, such as NA, is no writing."""
        marks = (values.MISSING - {"."}) | {code.casefold() for code in self._card.missing}
        longest = max(map(len, marks))
        for row, unit, _, cells in self._rows(self.text_columns):
            for cell in cells:
                texts = cell.texts if isinstance(cell, Several) else (cell,)
                if texts is None:
                    raise UserError(
                        f"{self._table.name}, row {row}, column {self.text_columns[cells.index(cell)]!r}, holds an "
                        "object, or a list of objects or numbers. Give the person's own words, "
                        "as a text or a list of texts."
                    )
                for text in texts:
                    yield unit, "" if len(text) <= longest and text.casefold() in marks else text

    def distinct(
        self, columns: list[str], optional: list[str], keep: Mapping[str, str]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each unit's distinct rows, and whose they are.

        Optional columns come from the rows that `keep` keeps, and go if they vary in a unit. A blank is no value.
        """
        columns = list(dict.fromkeys([*keep, *columns]))
        optional = [name for name in optional if name not in columns]
        post = [self._post_column] if self._post_column and not self._per_post else []
        kept: dict[tuple[str, ...], tuple[int, str]] = {}
        known: dict[str, list[str]] = {}
        varying: set[str] = set()
        posts, codes = array("q"), {code.casefold() for code in self._card.missing}
        for row, unit, author, cells in self._rows([*columns, *optional, *post]):
            if post and (name := cells.pop()):
                posts.extend((hash((author, name)), row))
            kept.setdefault((unit, *cells[: len(columns)]), (row, author))
            if optional and is_kept(cells[: len(keep)], keep):
                extra = cells[len(columns) :]
                if (first := known.setdefault(unit, extra)) != extra:
                    varying.update(optional[at] for at in _merge(first, extra, codes))
        self._warn_of_repeats(np.frombuffer(posts, np.int64).reshape(-1, 2))
        index, blank = [row for row, _ in kept.values()], [""] * len(optional)
        rows = [[*key[1:], *known.get(key[0], blank)] for key in kept]
        owners = pd.DataFrame(
            [(key[0], author) for key, (_, author) in kept.items()], index, ["id", "author"], dtype=object
        )
        if self._per_post and owners["id"].duplicated().any():
            row = values.first_row(owners["id"].duplicated())
            raise UserError(f"{self._table.name}, row {row}: its {self._post_column} is used twice. Make it unique.")
        return pd.DataFrame(rows, index, [*columns, *optional], dtype=object).drop(columns=list(varying)), owners

    def _warn_of_repeats(self, posts: Any) -> None:
        if len(repeats := posts[pd.Index(posts[:, 0]).duplicated(), 1]):
            self.warnings.append(
                f"{len(repeats):,} rows of {self._table.file_name} repeat their person's {self._post_column}, first "
                f"row {repeats[0]}. Each counts as a further message. If they are copies, delete them."
            )

    def warn_of_row_numbers(self) -> None:
        """A bare `id` is often the row's, and would put one person on both sides of the split."""
        if self._card.id_column or self.id_column != "id":
            return
        keys = {name: column_key(name) for name in self._table.columns}
        others = [name for name, key in keys.items() if (key.endswith("id") and key != "id") or key in PERSON_COLUMNS]
        top = [cells for _, cells in islice(self._table.rows(["id", *others]), ROWS_TO_TELL)]
        distinct = [len(set(column)) for column in zip(*top, strict=True)]
        if distinct[:1] == [len(top)] and (
            likely := [name for name, count in zip(others, distinct[1:], strict=True) if 1 < count < len(top)]
        ):
            self.warnings.append(
                f"The column id of {self._table.file_name} differs in every row, so each row is taken for a person, "
                f"while {likely[0]} repeats. If that names the person, pass --id-column {likely[0]}; "
                "if not, --id-column id."
            )


def _merge(first: list[str], later: list[str], codes: set[str]) -> Iterator[int]:
    """Fills the blanks of `first`, and gives the places where the two disagree."""
    for at, (ours, theirs) in enumerate(zip(first, later, strict=True)):
        if ours == theirs or values.is_missing(theirs) or theirs.casefold() in codes:
            continue
        if values.is_missing(ours) or ours.casefold() in codes:
            first[at] = theirs
        elif not values.same_label(ours, theirs):
            yield at
