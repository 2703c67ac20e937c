"""The loader for a user's own tables: messages with outcomes beside them, or in a table of their own."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...api.corpora import Corpus, CorpusCard
from ...api.options import Options
from ...base.errors import UserError
from ...base.names import column_key
from . import values
from .cells import named, shown
from .delimited import SEPARATORS
from .ids import FirstRows, checked_id, refuse_respelt_between, refuse_respelt_within
from .outcomes import Outcomes, read_outcomes
from .posts import ID_COLUMNS, POST_COLUMNS, ROW_NUMBER, TEXT_COLUMNS, Posts, is_kept
from .source import SourceTable, read_table


def load(card: CorpusCard, outcomes: Sequence[str]) -> list[Corpus]:
    """A corpus for each outcome, all of the same units and texts. With none, one whose outcomes are missing."""
    Options.parse(card.options, "A corpus of tables")
    if card.messages is None:
        raise UserError("The corpus names no messages. Pass --messages FILE, or set `messages` in the card.")
    if not all(outcomes):
        raise UserError("Say which column to predict: --outcome COLUMN.")
    scores, apart = list(card.items or outcomes) if outcomes else [], card.outcomes is not None
    messages, posts = _read_messages(card, [] if apart else scores)
    table, id_column = _read_scores(card, posts.id_column, scores) if apart else (messages, posts.id_column)

    roles = {"split": card.split_column, "fold": card.fold_column, "source": card.source_column}
    with_messages = {
        role: name for role, name in roles.items() if name and apart and not table.has(name) and messages.has(name)
    }
    beside = {role: name for role, name in roles.items() if name and role not in with_messages}
    covariates = _other_columns(table, [id_column, *scores, *posts.text_columns, *POST_COLUMNS, *beside.values()])

    if apart:
        rows = table.frame(list(dict.fromkeys([id_column, *scores, *card.keep, *beside.values(), *covariates])))
        ids = pd.Series(
            [checked_id(cell, table.name, row) for row, cell in rows[id_column].items()], rows.index, object
        )
        in_messages, owners = posts.distinct(list(with_messages.values()), [], {})
    else:
        rows, owners = posts.distinct([*scores, *beside.values()], covariates, card.keep)
        ids, covariates = owners["id"], [name for name in covariates if name in rows]
    if not card.exact_ids:
        refuse_respelt_within(writers := _first_rows(owners["author"]), messages.name)
        if apart:
            refuse_respelt_within(listed := _first_rows(ids), table.name)
            refuse_respelt_between(writers, listed, messages.name, table.name)

    kept = rows.loc[[is_kept(cells, card.keep) for cells in rows[list(card.keep)].to_numpy()]]
    answers = values.without_codes(kept, card.missing)
    found = []
    for name in outcomes:
        # Beside the messages, an answer counts once however many rows repeat it.
        own = kept[list(dict.fromkeys([*card.keep, *(card.items or [name]), *beside.values()]))]
        repeated = (
            np.zeros(len(own), bool)
            if apart
            else own.set_index(ids[own.index]).reset_index(allow_duplicates=True).duplicated().to_numpy()
        )
        found.append(read_outcomes(answers[~repeated], ids, card.model_copy(update={"outcome": name}), table.name))
    found = found or [Outcomes(pd.Series(dtype=float))]
    everyone = (pd.concat([owners["author"], ids]) if apart and not outcomes else ids).unique()
    units = pd.DataFrame({at: own.by_id.reindex(everyone) for at, own in enumerate(found)})
    for role, name in beside.items():
        units[role] = _constant(kept[name], ids, table.name)
    known = _first_given(answers[covariates], ids, units.index)

    if apart and card.unit == "post":
        units, known = (frame.reindex(owners["author"]).set_axis(owners["id"]) for frame in (units, known))
    for role, name in with_messages.items():
        units[role] = _constant(in_messages[name], owners["id"], messages.name)
    if card.unit == "post":
        units["author"] = owners.set_index("id")["author"]
    shared = units.drop(columns=range(len(found))).rename_axis("id").reset_index()
    return [
        Corpus(
            shared.assign(outcome=units[at].to_numpy()),
            posts.stream,
            covariates=known.reset_index(drop=True),
            cronbach_alpha=own.cronbach_alpha,
            classes=own.classes,
            columns={} if _is_folder(card) else _chosen(messages, posts),
            warnings=[*posts.warnings, *own.warnings],
        )
        for at, own in enumerate(found)
    ]


def locate(source: Any, card: CorpusCard) -> Any:
    return source if isinstance(source, pd.DataFrame) else (card.folder or Path()) / Path(source).expanduser()


def _is_folder(card: CorpusCard) -> bool:
    return not isinstance(card.messages, pd.DataFrame) and locate(card.messages, card).is_dir()


def _read_messages(card: CorpusCard, scored: list[str]) -> tuple[SourceTable, Posts]:
    if _is_folder(card):
        if scored:
            raise UserError("A folder of texts holds no scores. Pass those as --outcomes FILE.")
        card = card.model_copy(update={"id_column": None, "text_columns": ()})
    wanted = [
        *([] if card.id_column == ROW_NUMBER else [card.id_column or ID_COLUMNS]),
        *(card.text_columns or [TEXT_COLUMNS]),
    ]
    table = read_table(
        locate(card.messages, card),
        [*wanted, *scored],
        encoding=card.encoding,
        separator=card.separator,
        quoting=card.quoting,
    )
    posts = Posts(table, card)
    posts.warn_of_row_numbers()
    return table, posts


def _read_scores(card: CorpusCard, messages_id: str, scored: list[str]) -> tuple[SourceTable, str]:
    choices = [card.outcomes_id_column] if card.outcomes_id_column else [card.id_column or messages_id, *ID_COLUMNS]
    source = locate(card.outcomes, card)
    # The two files may be from different tools, so a usual separator is left for the header to tell.
    separator = None if card.separator in SEPARATORS else card.separator
    table = read_table(source, [choices, *scored], encoding=card.encoding, separator=separator, quoting=card.quoting)
    return table, next(filter(table.has, choices))


def _chosen(table: SourceTable, posts: Posts) -> dict[str, str]:
    def spelt(name: str) -> str:
        return "the row number" if name == ROW_NUMBER else table.columns[table.position(name)]

    return {"id": spelt(posts.id_column), "text": ", ".join(map(spelt, posts.text_columns))}


def _other_columns(table: SourceTable, used: list[str]) -> list[str]:
    counts = Counter(map(column_key, table.columns))
    taken = {"", *map(column_key, used)}
    return [name for name in table.columns if column_key(name) not in taken and counts[column_key(name)] == 1]


def _first_rows(ids: pd.Series) -> FirstRows:
    first = ids.drop_duplicates()
    return dict(zip(first, first.index, strict=True))


def _first_given(rows: pd.DataFrame, ids: pd.Series, units: pd.Index) -> pd.DataFrame:
    """For each unit, each column's first cell that is not blank."""
    known: dict[str, list[str]] = {}
    for unit, cells in zip(ids[rows.index], rows.to_numpy().tolist(), strict=True):
        first = known.get(unit)
        known[unit] = [b if values.is_missing(a) else a for a, b in zip(first, cells, strict=True)] if first else cells
    blank = [""] * rows.shape[1]
    return pd.DataFrame([known.get(unit, blank) for unit in units], units, rows.columns, dtype=object)


def _constant(cells: pd.Series, ids: pd.Series, table: str) -> pd.Series:
    given = cells[cells != ""].map(named).astype(object)
    first = given.groupby(ids[given.index]).transform("first")
    for row, cell, earlier in zip(given.index, given, first, strict=True):
        if not values.same_label(cell, earlier):
            raise UserError(
                f"{table}, row {row}: {shown(ids[row])} has several values of {cells.name!r} ({shown(earlier)}, "
                f"{shown(cell)}). Give each person one: nobody may be on both sides of a split."
            )
    return given.groupby(ids[given.index]).first()
