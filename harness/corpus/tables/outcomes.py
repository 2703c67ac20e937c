"""One outcome a unit, from a table's column or from a questionnaire's items."""

import pandas as pd

from ...api.corpora import CorpusCard
from ...base.errors import UserError
from . import values


def read_outcomes(
    rows: pd.DataFrame, ids: pd.Series, card: CorpusCard, table: str
) -> tuple[pd.DataFrame, float | None]:
    """A frame of `outcome` by id, and Cronbach's alpha where there are items."""
    kept = rows
    for column, wanted in card.keep.items():
        kept = kept[values.labels(kept[column]) == wanted]
    alpha = None
    if card.items:
        items = _scored_items(kept, card, table)
        outcome = items.mean(axis=1, skipna=False)
        complete = items.dropna()
        alpha = cronbach_alpha(complete[~ids[complete.index].duplicated()])
    elif card.kind == "regression" or (card.kind is None and values.mostly_numbers(kept[card.outcome])):
        outcome = values.numbers(kept[card.outcome], table, card.decimal)
    else:
        outcome = values.labels(kept[card.outcome])

    given = outcome.dropna()
    by_id = given.groupby(ids[given.index])
    conflicts = given != by_id.transform("first")
    if conflicts.any() and card.repeats == "refuse":
        row = values.first_row(conflicts)
        raise UserError(
            f"{table}, row {row}: {ids[row]!r} has {card.outcome} {given[row]} here and "
            f"{by_id.first()[ids[row]]} above. Keep one, or pass --set corpus.repeats=first (or mean)."
        )
    if card.repeats == "mean" and outcome.dtype != float:
        raise UserError("Classes have no mean. Pass --set corpus.repeats=first.")
    single = by_id.mean() if card.repeats == "mean" else by_id.first()
    return pd.DataFrame({"outcome": single.reindex(ids.unique())}), alpha


def _scored_items(rows: pd.DataFrame, card: CorpusCard, table: str) -> pd.DataFrame:
    if not set(card.reversed_items) <= set(card.items):
        raise UserError("Each of the card's reversed_items must be one of its items too.")
    low, high = card.item_range
    items = pd.DataFrame({item: values.numbers(rows[item], table, card.decimal) for item in card.items})
    # Questionnaires code "no answer" as 0, -1 or 99.
    items = items.where((items >= low) & (items <= high))
    items[list(card.reversed_items)] = low + high - items[list(card.reversed_items)]
    return items


def cronbach_alpha(items: pd.DataFrame) -> float | None:
    count, total_variance = items.shape[1], items.sum(axis=1).to_numpy().var() if len(items) else 0
    if count < 2 or not total_variance > 0:
        return None
    return float(count / (count - 1) * (1 - items.to_numpy().var(axis=0).sum() / total_variance))
