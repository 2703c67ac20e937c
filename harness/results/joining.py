"""Predictions beside a user's own table, whose ids may have become numbers on the way."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from ..base.errors import UserError, list_names
from ..base.names import column_key
from ..corpus.tables.cells import as_text
from ..corpus.tables.ids import loose_id
from ..corpus.tables.posts import ID_COLUMNS, POST_COLUMNS, ROW_NUMBER
from .record import Record


def joined(frame: pd.DataFrame, on: str | None, predictions: pd.DataFrame, record: Record) -> pd.DataFrame:
    named = on or record.arguments["options"].get("corpus.id_column") or record.corpus_facts.found_id_column
    if named == ROW_NUMBER:
        authors = [f"{row:07}" for row in range(1, len(frame) + 1)]
    elif (authors := _column(frame, [on] if on else [named or "", *ID_COLUMNS])) == [] and len(frame):
        raise UserError(
            f"This table has no column {named or 'of ids'!r}. Name it with on=. It has: {list_names(frame)}."
        )
    ids = _respelt(authors, predictions["author"])
    if record.corpus_facts.unit == "post":
        ids = _post_ids(frame, ids, predictions)
    added = predictions.set_index("id").filter(regex="^predicted$|^p_").reindex(ids).set_axis(frame.index)
    if added["predicted"].isna().all():
        raise UserError("None of this table's ids is one that the run tested. Name its column of ids with on=.")
    if set(added) & set(frame):
        added = added.add_suffix(f"_{record.corpus_facts.outcome}")
    if clash := set(added) & set(frame):
        raise UserError(f"This table already has the column {clash.pop()!r}. Rename or drop it.")
    return frame.assign(**{str(name): column.to_numpy() for name, column in added.items()})


def _column(frame: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """The first of those that it has, among its columns and then its index."""
    columns = [*frame.items(), *((name, frame.index.get_level_values(at)) for at, name in enumerate(frame.index.names))]
    known = {column_key(str(name)): own for name, own in reversed(columns) if name is not None}
    found = next((known[column_key(name)] for name in names if column_key(name) in known), None)
    return [] if found is None else ["" if pd.isna(cell) else as_text(cell) for cell in found.tolist()]


def _respelt(given: list[str], known: pd.Series) -> list[str]:
    """7 stands for 007, unless the run has a 7 too, or the table a 007."""
    exact, written = set(known), set(given)
    counts = Counter(map(loose_id, exact))
    spellings = {loose_id(own): own for own in exact - written if counts[loose_id(own)] == 1}
    return [own if own in exact or not own else spellings.get(loose_id(own), own) for own in given]


def _post_ids(frame: pd.DataFrame, authors: list[str], predictions: pd.DataFrame) -> list[str]:
    if posts := _column(frame, POST_COLUMNS):
        names = [
            own.removeprefix(f"{author}/") for own, author in zip(predictions["id"], predictions["author"], strict=True)
        ]
        posts = _respelt(posts, pd.Series(names))
    else:
        tested = Counter(predictions["author"])
        if any(rows < tested[author] for author, rows in Counter(authors).items()):
            raise UserError(
                "This run predicts posts, so the table needs their message_id, or all of them in their first order."
            )
        posts = [str(number + 1) for number in pd.Series(authors).groupby(authors).cumcount()]
    return [f"{author}/{post}" for author, post in zip(authors, posts, strict=True)]
