"""The loader for a user's own tables: messages with outcomes beside them, or in a table of their own."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ...api.corpora import Corpus, CorpusCard
from ...api.options import Options
from ...base.errors import UserError, listing
from ...base.names import column_key
from .outcomes import read_outcomes
from .source import SourceTable, read_table
from .values import first_row

ROW_NUMBER = "#"
ID_COLUMNS = ("user_id", "person_id", "participant_id", "author_id", "author", "group_id", "id")
TEXT_COLUMNS = ("message", "text", "status_update")
POST_COLUMNS = ("message_id", "post_id")


def load(card: CorpusCard) -> Corpus:
    Options.parse(card.options, "A corpus of tables")
    if card.messages is None:
        raise UserError("The corpus names no messages. Pass --messages FILE, or set `messages` in the card.")
    if not card.outcome:
        raise UserError("Say which column to predict: --outcome COLUMN.")
    scored = list(card.items or [card.outcome])
    apart = card.outcomes is not None
    messages = read_table(
        _locate(card.messages, card),
        [*_id_wanted(card.id_column), *(card.text_columns or [TEXT_COLUMNS]), *([] if apart else scored)],
        encoding=card.encoding,
    )
    posts = Posts(messages, card)
    if apart:
        named = card.outcomes_id_column
        choices = [posts.id_column, *ID_COLUMNS]
        table = read_table(_locate(card.outcomes, card), [named or choices, *scored], encoding=card.encoding)
        id_column = named or next(filter(table.has, choices))
    else:
        table, id_column = messages, posts.id_column

    roles = {"split": card.split_column, "fold": card.fold_column, "source": card.source_column}
    with_messages = {
        role: name for role, name in roles.items() if name and apart and not table.has(name) and messages.has(name)
    }
    beside = {role: name for role, name in roles.items() if name and role not in with_messages}
    covariates = _other_columns(table, [id_column, *scored, *posts.text_columns, *POST_COLUMNS, *beside.values()])

    if apart:
        rows = table.frame(list(dict.fromkeys([id_column, *scored, *card.keep, *beside.values(), *covariates])))
        ids = pd.Series([_checked_id(cell, table, row) for row, cell in rows[id_column].items()], rows.index, object)
    else:
        rows, owners = posts.distinct([*scored, *card.keep, *beside.values()], covariates)
        ids, covariates = owners["id"], [name for name in covariates if name in rows]
    units, alpha = read_outcomes(rows, ids, card, table.name)
    for role, name in beside.items():
        units[role] = _constant(rows[name], ids, table.name)
    known = pd.DataFrame({name: rows[name].groupby(ids).first() for name in covariates}, index=units.index)

    if apart:
        rows, owners = posts.distinct(list(with_messages.values()), [])
        _refuse_respelt_ids(set(owners["author"]), set(units.index), messages.name, table.name)
        if card.unit == "post":
            units, known = (frame.reindex(owners["author"]).set_axis(owners["id"]) for frame in (units, known))
        for role, name in with_messages.items():
            units[role] = _constant(rows[name], owners["id"], messages.name)
    if card.unit == "post":
        units["author"] = owners.set_index("id")["author"]
    return Corpus(
        units.rename_axis("id").reset_index(),
        posts.stream,
        covariates=known.reset_index(drop=True),
        cronbach_alpha=alpha,
    )


class Posts:
    """The table of messages, row by row, with the unit and the author that each belongs to."""

    def __init__(self, table: SourceTable, card: CorpusCard) -> None:
        self._table = table
        self.id_column = card.id_column or next(filter(table.has, ID_COLUMNS))
        self.text_columns = list(card.text_columns) or [next(filter(table.has, TEXT_COLUMNS))]
        self._per_post = card.unit == "post"
        self._post_column = next(filter(table.has, POST_COLUMNS), None) if self._per_post else None

    def _rows(self, columns: list[str]) -> Iterator[tuple[int, str, str, list[str]]]:
        keys = [name for name in (self.id_column, self._post_column) if name and name != ROW_NUMBER]
        seen: Counter[str] = Counter()
        for count, (row, cells) in enumerate(self._table.rows([*keys, *columns]), 1):
            numbered = self.id_column == ROW_NUMBER
            unit = author = f"{count:07}" if numbered else _checked_id(cells[0], self._table, row)
            if self._per_post:
                seen[author] += 1
                unit = f"{author}/{cells[len(keys) - 1] if self._post_column else seen[author]}"
            yield row, unit, author, cells[len(keys) :]

    def stream(self) -> Iterator[tuple[str, str]]:
        for _, unit, _, texts in self._rows(self.text_columns):
            for text in texts:
                yield unit, text

    def distinct(self, columns: list[str], optional: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each unit's distinct rows, and whose they are. Optional columns that vary in a unit are left out."""
        columns = list(dict.fromkeys(columns))
        optional = [name for name in optional if name not in columns]
        kept: dict[tuple[str, ...], tuple[int, str]] = {}
        first: dict[str, list[str]] = {}
        varying: set[str] = set()
        for row, unit, author, cells in self._rows([*columns, *optional]):
            kept.setdefault((unit, *cells[: len(columns)]), (row, author))
            extra = cells[len(columns) :]
            varying.update(
                name for name, a, b in zip(optional, first.setdefault(unit, extra), extra, strict=True) if a != b
            )
        index = [row for row, _ in kept.values()]
        frame = pd.DataFrame([[*key[1:], *first[key[0]]] for key in kept], index, [*columns, *optional], dtype=object)
        owners = pd.DataFrame(
            [(key[0], author) for key, (_, author) in kept.items()], index, ["id", "author"], dtype=object
        )
        if self._per_post and owners["id"].duplicated().any():
            row = first_row(owners["id"].duplicated())
            raise UserError(f"{self._table.name}, row {row}: its {self._post_column} is used twice. Make it unique.")
        return frame.drop(columns=list(varying)), owners


def _locate(source: Any, card: CorpusCard) -> Any:
    return source if isinstance(source, pd.DataFrame) else (card.folder or Path()) / Path(source).expanduser()


def _id_wanted(column: str | None) -> list[str | tuple[str, ...]]:
    return [] if column == ROW_NUMBER else [column or ID_COLUMNS]


def _other_columns(table: SourceTable, used: list[str]) -> list[str]:
    counts = Counter(map(column_key, table.columns))
    taken = {"", *map(column_key, used)}
    return [name for name in table.columns if column_key(name) not in taken and counts[column_key(name)] == 1]


_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")


def _checked_id(cell: str, table: SourceTable, row: object) -> str:
    if not cell:
        raise UserError(f"{table.name}, row {row}, has no id. Fill it in, or delete the row.")
    if _ROUNDED_ID.fullmatch(cell):
        raise UserError(
            f"{table.name}, row {row}: the id {cell} was rounded by a spreadsheet, so people may have merged. "
            "Export the ids as text."
        )
    return cell


def _constant(cells: pd.Series, ids: pd.Series, table: str) -> pd.Series:
    differs = cells.map(str.casefold) != cells.map(str.casefold).groupby(ids).transform("first")
    if differs.any():
        row = first_row(differs)
        raise UserError(
            f"{table}, row {row}: {ids[row]!r} has several values of {cells.name!r} "
            f"({listing(cells[ids == ids[row]].unique())}). Give each person one: nobody may be on both sides "
            "of a split."
        )
    return cells.groupby(ids).first()


def _refuse_respelt_ids(writers: set[str], scored: set[str], messages: str, outcomes: str) -> None:
    def loosely(name: str) -> str:
        return name.casefold().lstrip("0").removesuffix(".0")

    unscored = {loosely(name): name for name in writers - scored}
    for name in sorted(scored - writers):
        if loosely(name) in unscored:
            raise UserError(
                f"{messages} has the id {unscored[loosely(name)]!r} where {outcomes} has {name!r}. "
                "Ids are text: spell them alike in both."
            )
