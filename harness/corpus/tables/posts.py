"""Streams a user's table of messages, and tells for each row who wrote it and which unit it belongs to.

A unit is whatever gets one prediction. It is the author, or with `--unit post` the single row.
"""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from ...api.corpora import CorpusCard
from ...base.errors import UserError
from . import values
from .cells import NestedCell, label_of
from .ids import checked_id
from .source import SourceTable

# As the id column, this makes each row a person.
ROW_NUMBER = "#"
# The columns that are looked for, in this order, if the user names none.
ID_COLUMNS = ("user_id", "person_id", "participant_id", "author_id", "author", "group_id", "id")
TEXT_COLUMNS = ("message", "text", "status_update")
POST_COLUMNS = ("message_id", "post_id")


def is_kept(cells: Sequence[str], keep: Mapping[str, str]) -> bool:
    """Return whether a row passes a card's filter `keep`. `cells` are the row's values in the filter's columns."""
    pairs = zip(cells, keep.values(), strict=True)
    return all(values.same_label(cell, wanted) or values.same_label(label_of(cell), wanted) for cell, wanted in pairs)


class Posts:
    """A table of messages, with its id column and text columns. Each method reads the table anew."""

    def __init__(self, table: SourceTable, card: CorpusCard) -> None:
        self.table, self._card = table, card
        self.id_column = card.id_column or next(filter(table.has, ID_COLUMNS))
        self.text_columns = table.distinct(card.text_columns) or [next(filter(table.has, TEXT_COLUMNS))]
        self._per_post = card.unit == "post"
        self._post_column = next(filter(table.has, POST_COLUMNS), None)
        self.warnings: list[str] = []

    def stream(self) -> Iterator[tuple[str, str]]:
        """Stream each message with its unit's id. A mark for "no answer", such as NA, is given as a blank message."""
        marks = (values.MISSING - {"."}) | {code.casefold() for code in self._card.missing}
        longest_mark = max(map(len, marks))
        for row, unit, _, cells in self._rows(self.text_columns):
            for cell in cells:
                texts = cell.texts if isinstance(cell, NestedCell) else (cell,)
                if texts is None:
                    raise UserError(
                        f"{self.table.name}, row {row}, column {self.text_columns[cells.index(cell)]!r}, holds an "
                        "object, or a list of objects or numbers. Give the person's own words, "
                        "as a text or a list of texts."
                    )
                for text in texts:
                    yield unit, "" if len(text) <= longest_mark and text.casefold() in marks else text

    def first_texts(self, count: int, *, by_author: bool) -> pd.DataFrame:
        """Return the text columns' cells in the first `count` rows, indexed by the id of the unit or of its author."""
        rows = list(islice(self._rows(self.text_columns), count))
        ids = [author if by_author else unit for _, unit, author, _ in rows]
        return pd.DataFrame([cells for *_, cells in rows], ids, self.text_columns, dtype=object)

    def distinct_rows(
        self, columns: list[str], covariates: list[str], keep: Mapping[str, str]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Read the cells beside the messages, without the repeats that come of having a row for each message.

        Args:
            columns: The columns to read. A unit gets one row for each distinct combination of their values.
            covariates: Further columns. Each is dropped if its value varies within a unit. Blanks do not count.
            keep: The card's filter. Its columns are read too, and covariates come only from rows that pass it.

        Returns:
            Those rows, and a frame with the `id` of each row's unit, its `author`, and the `count` of the table's rows
            that it stands for. Both are indexed by row number.
        """
        columns = list(dict.fromkeys([*keep, *columns]))
        covariates = [name for name in covariates if name not in columns]
        post_column = [self._post_column] if self._post_column and not self._per_post else []
        missing_marks = [
            values.MISSING | set(map(str.casefold, values.declared_for(name, self._card.missing)))
            for name in covariates
        ]
        first_seen: dict[tuple[str, ...], tuple[int, str]] = {}
        counts: Counter[int] = Counter()
        covariates_of: dict[str, list[str]] = {}
        varying: set[str] = set()
        hashes_and_rows = array("q")
        for row, unit, author, cells in self._rows([*columns, *covariates, *post_column]):
            if post_column and (post_id := cells.pop()):
                hashes_and_rows.extend((hash((author, post_id)), row))
            first_row, _ = first_seen.setdefault((unit, *cells[: len(columns)]), (row, author))
            counts[first_row] += 1
            if covariates and is_kept(cells[: len(keep)], keep):
                later = cells[len(columns) :]
                if (known := covariates_of.setdefault(unit, later)) != later:
                    varying.update(covariates[position] for position in _merge(known, later, missing_marks))
        self._warn_of_repeated_posts(hashes_and_rows)

        row_numbers = [row for row, _ in first_seen.values()]
        id_pairs = [(unit, author) for (unit, *_), (_, author) in first_seen.items()]
        ids = pd.DataFrame(id_pairs, row_numbers, ["id", "author"], dtype=object)
        ids["count"] = np.array([counts[row] for row in row_numbers], int)
        if self._per_post and len(repeats := ids.index[ids["id"].duplicated()]):
            raise UserError(
                f"{self.table.name}, row {repeats[0]}: its {self._post_column} is used twice. Make it unique."
            )
        rows = [[*cells, *covariates_of.get(unit, [""] * len(covariates))] for unit, *cells in first_seen]
        return pd.DataFrame(rows, row_numbers, [*columns, *covariates], dtype=object).drop(columns=list(varying)), ids

    def _rows(self, columns: list[str]) -> Iterator[tuple[int, str, str, list[str]]]:
        """Stream each row's number, its unit's id, its author's id, and its cells in `columns`.

        A post's id is "AUTHOR/POST". POST is from the table's column of post ids, or else counts the author's rows.
        """
        author_column = [] if self.id_column == ROW_NUMBER else [self.id_column]
        post_column = [self._post_column] if self._per_post and self._post_column else []
        posts_so_far: Counter[str] = Counter()
        for count, (row, cells) in enumerate(self.table.rows([*author_column, *columns, *post_column]), 1):
            unit = author = checked_id(cells.pop(0), self.table.name, row) if author_column else f"{count:07}"
            if self._per_post:
                posts_so_far[author] += 1
                unit = f"{author}/{cells.pop() if post_column else posts_so_far[author]}"
            yield row, unit, author, cells

    def _warn_of_repeated_posts(self, hashes_and_rows: Sequence[int]) -> None:
        """Warn if an author has one post id twice. Each post is given as a hash of those two ids, then its row."""
        hashes, rows = np.asarray(hashes_and_rows).reshape(-1, 2).T
        if len(repeats := rows[pd.Index(hashes).duplicated()]):
            self.warnings.append(
                f"{len(repeats):,} rows of {self.table.file_name} repeat their person's {self._post_column}, first "
                f"row {repeats[0]}. Each counts as a further message. If they are copies, delete them."
            )


def _merge(known: list[str], later: list[str], missing_marks: list[frozenset[str]]) -> Iterator[int]:
    """Fill the missing cells of `known` from `later`, in place, and yield each position at which the two disagree."""
    for position, (old, new, marks) in enumerate(zip(known, later, missing_marks, strict=True)):
        if old != new and new.casefold() not in marks:
            if old.casefold() in marks:
                known[position] = new
            elif not values.same_label(old, new):
                yield position
