"""One outcome a unit, from a table's column or from a questionnaire's items."""

from dataclasses import dataclass, field

import pandas as pd

from ...api.corpora import CorpusCard
from ...base.errors import UserError
from . import values
from .cells import Labelled, named, shown


@dataclass(frozen=True)
class Outcomes:
    by_id: pd.Series
    cronbach_alpha: float | None = None
    classes: tuple[str, ...] = ()
    """Where they are labelled numbers: in the order of those."""
    warnings: list[str] = field(default_factory=list)


def read_outcomes(rows: pd.DataFrame, ids: pd.Series, card: CorpusCard, table: str) -> Outcomes:
    if card.items:
        return _from_items(rows, ids, card, table)
    cells = rows[card.outcome]
    if card.kind == "regression" or (card.kind is None and values.mostly_numbers(cells)):
        return Outcomes(_one_each(values.numbers(cells, table, card.decimal), ids, card, table))
    given = {cell for cell in cells if not values.is_missing(cell)}
    by_number = any(isinstance(cell, Labelled) for cell in given) and all(values.mostly_numbers([own]) for own in given)
    classes = tuple(dict.fromkeys(map(named, sorted(given, key=float)))) if by_number else ()
    return Outcomes(_one_each(values.labels(cells), ids, card, table), classes=classes)


def _one_each(outcome: pd.Series, ids: pd.Series, card: CorpusCard, table: str) -> pd.Series:
    given = outcome.dropna()
    by_id = given.groupby(ids[given.index])
    conflicts = given != by_id.transform("first")
    if conflicts.any() and card.repeats == "refuse":
        row = values.first_row(conflicts)
        raise UserError(
            f"{table}, row {row}: {shown(ids[row])} has {card.outcome} {shown(given[row])} here and "
            f"{shown(by_id.first()[ids[row]])} above. Keep one, or pass --set corpus.repeats=first (or mean)."
        )
    if card.repeats == "mean" and outcome.dtype != float:
        raise UserError("Classes have no mean. Pass --set corpus.repeats=first.")
    return by_id.mean() if card.repeats == "mean" else by_id.first()


def _from_items(rows: pd.DataFrame, ids: pd.Series, card: CorpusCard, table: str) -> Outcomes:
    if not set(card.reversed_items) <= set(card.items):
        raise UserError("Each of the card's reversed_items must be one of its items too.")
    low, high = card.item_range
    answers = pd.DataFrame({item: values.numbers(rows[item], table, card.decimal) for item in card.items})
    # Questionnaires code "no answer" as 0, -1 or 99.
    outside = (answers < low) | (answers > high)
    items = answers.mask(outside)
    items[list(card.reversed_items)] = low + high - items[list(card.reversed_items)]
    scores = items.sum(axis=1, skipna=False) if card.item_score == "sum" else items.mean(axis=1, skipna=False)
    by_id, complete, warnings = _one_each(scores, ids, card, table), items.dropna(), []
    if dropped := set(ids[rows.index][outside.any(axis=1)]) - set(by_id.index):
        warnings.append(
            f"{len(dropped):,} of {ids[rows.index].nunique():,} people have no score, because an answer lies outside "
            f"item_range, {low:g} to {high:g}. The answers run from {answers.min().min():g} to "
            f"{answers.max().max():g}. If that is the scale, pass --set corpus.item_range=LOW,HIGH."
        )
    return Outcomes(by_id, cronbach_alpha(complete[~ids[complete.index].duplicated()]), warnings=warnings)


def cronbach_alpha(items: pd.DataFrame) -> float | None:
    count, total_variance = items.shape[1], items.sum(axis=1).to_numpy().var() if len(items) else 0
    if count < 2 or not total_variance > 0:
        return None
    return float(count / (count - 1) * (1 - items.to_numpy().var(axis=0).sum() / total_variance))
