"""Makes a corpus of a user's tables. The outcomes stand beside the messages, or in a second table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...api.corpora import Corpus, CorpusCard
from ...api.options import Options
from ...base.errors import UserError
from ...base.names import column_key
from . import values
from .cells import label_of, shown
from .delimited import SEPARATORS
from .ids import checked_id, refuse_respelt_between, refuse_respelt_within
from .leaks import refuse_outcome_as_id, refuse_outcome_as_text
from .outcomes import Outcomes, read_outcomes
from .persons import check_for_person_column
from .posts import ID_COLUMNS, POST_COLUMNS, ROW_NUMBER, TEXT_COLUMNS, Posts, is_kept
from .source import SourceTable, read_table


def load(card: CorpusCard, outcomes: Sequence[str]) -> list[Corpus]:
    """Return a corpus for each outcome column. They all have the same units (people or posts) and texts.

    With no `outcomes`, return one corpus in which every unit's outcome is missing.
    """
    # Only a loader of a plugin's takes options, so any that are given here are refused.
    Options.parse(card.options, "A corpus of tables")
    if card.messages is None:
        raise UserError("The corpus names no messages. Pass --messages FILE, or set `messages` in the card.")
    if not all(outcomes):
        raise UserError("Say which column to predict: --outcome COLUMN.")
    return _UserTables(card, outcomes).corpora()


def distinct_outcomes(card: CorpusCard, names: Sequence[str]) -> list[str]:
    """Return the names of outcome columns without those that are another spelling of an earlier one's column."""
    posts = _open_messages(card, list(names) if card.outcomes is None else [])
    table, _ = _open_outcomes(card, posts, list(names))
    return table.distinct(names)


def locate(source: Any, card: CorpusCard) -> Any:
    """Return the path of a file that the card names, which is relative to its folder. A DataFrame stays as it is."""
    if isinstance(source, list | tuple):
        raise UserError("The messages are one table, and so are the outcomes. Join your files into one.")
    return source if isinstance(source, pd.DataFrame) else (card.folder or Path()) / Path(source).expanduser()


class _UserTables:
    """All that a user's tables say about the units, apart from the texts.

    The *outcome table* is the second table if there is one, and otherwise the table of messages. A *role* is
    "split", "fold" or "source". Its column is looked for in the outcome table first, and then among the messages.

    Attributes:
        rows: The needed cells of the outcome table, indexed by row number.
        row_ids: The id that each of those rows is about. In a second table it is always a person's.
        message_rows: The needed cells of the table of messages, without repeats, indexed by row number.
        message_ids: The unit's `id` and the `author` of each of those rows, and the `count` of rows that it stands for.
    """

    def __init__(self, card: CorpusCard, outcomes: Sequence[str]) -> None:
        """Read both tables, and check their ids."""
        self.card, self.outcomes = card, outcomes
        self.two_tables = card.outcomes is not None
        score_columns = list(card.items or outcomes) if outcomes else []
        self.posts = _open_messages(card, [] if self.two_tables else score_columns)
        self.table, id_column = _open_outcomes(card, self.posts, score_columns)
        if len(self.table.distinct(score_columns)) < len(score_columns):
            raise UserError("One column is listed twice in corpus.items. List each item once.")
        refuse_outcome_as_id(self.table, score_columns, id_column)

        given = {"split": card.split_column, "fold": card.fold_column, "source": card.source_column}
        self.message_roles = {
            role: name
            for role, name in given.items()
            if name and self.posts.table.has(name) and not self.table.has(name)
        }
        self.roles = {role: name for role, name in given.items() if name and role not in self.message_roles}
        needed = [*score_columns, *self.roles.values()]
        self.covariates = _other_columns(self.table, [id_column, *needed, *self.posts.text_columns, *POST_COLUMNS])

        if self.two_tables:
            self.rows = self.table.frame(list(dict.fromkeys([id_column, *needed, *card.keep, *self.covariates])))
            ids = [checked_id(cell, self.table.name, row) for row, cell in self.rows[id_column].items()]
            self.row_ids = pd.Series(ids, self.rows.index, object)
            self.message_rows, self.message_ids = self.posts.distinct_rows(list(self.message_roles.values()), [], {})
        else:
            self.rows, self.message_ids = self.posts.distinct_rows(needed, self.covariates, card.keep)
            self.row_ids = self.message_ids["id"]
        refuse_outcome_as_text(self.posts, self.rows[score_columns].set_axis(self.row_ids), two_tables=self.two_tables)
        if not card.exact_ids:
            refuse_respelt_within(self.message_ids["author"], self.posts.table.name)
        if not card.exact_ids and self.two_tables:
            refuse_respelt_within(self.row_ids, self.table.name)
            refuse_respelt_between(self.message_ids["author"], self.row_ids, self.posts.table.name, self.table.name)

    def corpora(self) -> list[Corpus]:
        """Return a corpus for each outcome, from the rows that pass the card's filter `keep`."""
        kept = self.rows.loc[[is_kept(cells, self.card.keep) for cells in self.rows[list(self.card.keep)].to_numpy()]]
        answers = values.without_codes(kept, self.card.missing)
        outcomes = [self._read_outcome(name, answers) for name in self.outcomes] or [Outcomes(pd.Series(dtype=float))]

        unit_ids, lookup_ids = self._unit_ids()
        roles = {role: _one_value_each(kept[name], self.row_ids, self.table.name) for role, name in self.roles.items()}
        units = pd.DataFrame(roles).reindex(lookup_ids).set_axis(unit_ids)
        for role, name in self.message_roles.items():
            units[role] = _one_value_each(self.message_rows[name], self.message_ids["id"], self.posts.table.name)
        if self.card.unit == "post":
            units["author"] = self.message_ids.set_index("id")["author"]
        # `distinct_rows` has dropped the covariates that vary within a unit.
        covariates = _first_given(answers[self._unmistakable_covariates()], self.row_ids, lookup_ids)
        id_warnings = self._check_row_numbers_as_ids(outcomes, covariates.set_axis(lookup_ids))
        return [
            Corpus(
                units.reset_index(names="id").assign(outcome=outcome.by_id.reindex(lookup_ids).to_numpy()),
                self.posts.stream,
                covariates=covariates,
                cronbach_alpha=outcome.cronbach_alpha,
                classes=outcome.classes,
                columns={} if _is_folder(self.card) else _chosen_columns(self.posts),
                warnings=[*self.posts.warnings, *id_warnings, *outcome.warnings],
            )
            for outcome in outcomes
        ]

    def _read_outcome(self, name: str, answers: pd.DataFrame) -> Outcomes:
        """Read one outcome from `answers`, which are the kept rows with the user's missing codes blanked."""
        ids = self.row_ids
        if not self.two_tables and self.card.repeats == "mean":
            # Equal answers were read as one row. Where a unit's answers differ, each counts as often as it was given.
            answers = answers[list(self.card.items or [name])]
            has_several = answers.groupby(ids).transform("nunique").max(axis=1) > 1
            counts = self.message_ids["count"][answers.index].where(has_several, 1)
            answers = answers.loc[answers.index.repeat(counts)]
        elif not self.two_tables:
            # Beside the messages, an answer counts once, however many of a unit's rows repeat it.
            columns = list(dict.fromkeys([*self.card.keep, *(self.card.items or [name]), *self.roles.values()]))
            with_ids = pd.concat([ids.to_frame(), self.rows[columns]], axis=1, ignore_index=True)
            answers = answers[~with_ids.loc[answers.index].duplicated()]
        return read_outcomes(answers, ids, self.card.model_copy(update={"outcome": name}), self.table.name)

    def _check_row_numbers_as_ids(self, outcomes: list[Outcomes], covariates: pd.DataFrame) -> list[str]:
        """If the id column was guessed and only numbers the rows, look for the person in the other columns.

        `covariates` are indexed as the outcomes are. Return any warnings.
        """
        guessed = self.posts.id_column == "id" and not self.card.id_column
        if not guessed or self.message_ids["author"].nunique() < self.message_ids["count"].sum():
            return []
        table, columns = self.posts.table, covariates
        if self.two_tables:
            used = ["id", *self.posts.text_columns, *self.message_roles.values(), *POST_COLUMNS]
            columns = table.frame(["id", *_other_columns(table, used)]).set_index("id")
            columns = columns.join(covariates.drop(columns=columns.columns, errors="ignore")).fillna("")
        return check_for_person_column(columns, [outcome.by_id for outcome in outcomes], table.file_name)

    def _unmistakable_covariates(self) -> list[str]:
        """List the covariates that were read, without any that would be found under the name of another column."""
        covariates = [name for name in self.covariates if name in self.rows]
        other_keys = set(map(column_key, set(self.table.columns) - {*covariates, *self.outcomes}))
        return [name for name in covariates if column_key(name) not in other_keys]

    def _unit_ids(self) -> tuple[Any, Any]:
        """Return each unit's id, and the id under which the outcome table lists it."""
        if self.two_tables and self.card.unit == "post":
            return self.message_ids["id"], self.message_ids["author"]
        # If no outcome is needed, a writer whom the second table does not list is a unit too.
        unlisted_too = self.two_tables and not self.outcomes
        ids = (pd.concat([self.message_ids["author"], self.row_ids]) if unlisted_too else self.row_ids).unique()
        return ids, ids


def _is_folder(card: CorpusCard) -> bool:
    """Return whether the card's messages are a folder of text files."""
    return not isinstance(card.messages, pd.DataFrame) and locate(card.messages, card).is_dir()


def _open_messages(card: CorpusCard, score_columns: list[str]) -> Posts:
    """Open the table of messages, which must have an id column, the text columns and `score_columns`."""
    if _is_folder(card):
        if score_columns:
            raise UserError("A folder of texts holds no scores. Pass those as --outcomes FILE.")
        # A folder's columns have fixed names. The card's id column is then that of the second table.
        card = card.model_copy(update={"id_column": None, "text_columns": ()})
    id_columns = [] if card.id_column == ROW_NUMBER else [card.id_column or ID_COLUMNS]
    table = read_table(
        locate(card.messages, card),
        [*id_columns, *(card.text_columns or [TEXT_COLUMNS]), *score_columns],
        encoding=card.encoding,
        separator=card.separator,
        quoting=card.quoting,
    )
    return Posts(table, card)


def _open_outcomes(card: CorpusCard, posts: Posts, score_columns: list[str]) -> tuple[SourceTable, str]:
    """Return the table that holds the outcomes, and the name of its id column."""
    if card.outcomes is None:
        return posts.table, posts.id_column
    id_names = (
        [card.outcomes_id_column] if card.outcomes_id_column else [card.id_column or posts.id_column, *ID_COLUMNS]
    )
    table = read_table(
        locate(card.outcomes, card),
        [id_names, *score_columns],
        encoding=card.encoding,
        # The two files may be from different tools, so a usual separator is left for the header to tell.
        separator=None if card.separator in SEPARATORS else card.separator,
        quoting=card.quoting,
    )
    return table, next(filter(table.has, id_names))


def _chosen_columns(posts: Posts) -> dict[str, str]:
    """Name the columns that are read as the id and as the text, as the file spells them, for the user to check."""
    id_column = "the row number" if posts.id_column == ROW_NUMBER else posts.table.spelling(posts.id_column)
    return {"id": id_column, "text": ", ".join(map(posts.table.spelling, posts.text_columns))}


def _other_columns(table: SourceTable, used: list[str]) -> list[str]:
    """List the columns that may be covariates: those that are not `used`, and have a name that no other has."""
    counts = Counter(table.columns)
    # A name that the header does not spell exactly stands for any column whose name is alike.
    taken = {"", *(column_key(name) for name in used if name not in counts)}
    return [name for name in counts if counts[name] == 1 and name not in used and column_key(name) not in taken]


def _first_given(rows: pd.DataFrame, row_ids: pd.Series, wanted_ids: Sequence[str]) -> pd.DataFrame:
    """Return a row for each wanted id, with that id's first cell in each column that is not missing."""
    merged: dict[str, list[str]] = {}
    for unit, cells in zip(row_ids[rows.index], rows.to_numpy().tolist(), strict=True):
        pairs = zip(merged.get(unit, cells), cells, strict=True)
        merged[unit] = [new if values.is_missing(old) else old for old, new in pairs]
    blank = [""] * rows.shape[1]
    return pd.DataFrame([merged.get(unit, blank) for unit in wanted_ids], columns=rows.columns, dtype=object)


def _one_value_each(cells: pd.Series, row_ids: pd.Series, table: str) -> pd.Series:
    """Return each id's value in a split, fold or source column, and refuse an id whose rows disagree."""
    given = cells[cells != ""].map(label_of).astype(object)
    by_id = given.groupby(row_ids[given.index])
    for row, cell, first in zip(given.index, given, by_id.transform("first"), strict=True):
        if not values.same_label(cell, first):
            raise UserError(
                f"{table}, row {row}: {shown(row_ids[row])} has several values of {cells.name!r} ({shown(first)}, "
                f"{shown(cell)}). Give each person one: nobody may be on both sides of a split."
            )
    return by_id.first()
