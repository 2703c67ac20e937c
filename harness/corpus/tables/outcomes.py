"""Finds one outcome for each unit (a person or a post), from a table's column or from a questionnaire's items."""

from dataclasses import dataclass, field

import pandas as pd

from ...api.corpora import CorpusCard
from ...base.errors import InDoubt, UserError
from . import values
from .cells import Labelled, OrderedLevel, as_text, label_of, shown
from .codes import refuse_suspect_values

# Unless a card declares `item_range`, every answer to a questionnaire's items must lie in this range.
USUAL_ITEM_RANGE = (1, 5)


@dataclass(frozen=True)
class Outcomes:
    """The values of one outcome, and what was learned in reading them."""

    by_id: pd.Series
    """The score or the class of each unit that has one, indexed by the unit's id."""
    cronbach_alpha: float | None = None
    classes: tuple[str, ...] = ()
    """The classes from lowest to highest, if they are the levels of an ordered factor or the labels of numbers."""
    warnings: list[str] = field(default_factory=list)
    ratings: pd.DataFrame | None = None
    """If each row is one rating, those ratings, as `Corpus.ratings` has them."""
    rows_left_out: dict[str, int] = field(default_factory=dict)
    """How many rows hold no rating or repeat one, under the keys that `flow.py` gives to those reasons."""


def read_outcomes(rows: pd.DataFrame, ids: pd.Series, card: CorpusCard, table: str) -> Outcomes:
    """Read the card's outcome from rows of text. `ids` has each row's unit, and errors name the `table`.

    Unless the card states the kind of outcome, it is a score if most cells are numbers, and otherwise a class. The
    levels of an ordered factor are classes even if they are numbers.

    If the card has a rater column, a row's id must stand for its unit and its rater together.
    """
    if card.items:
        return _from_items(rows, ids, card, table)
    cells = rows[card.outcome]
    levels = next((cell.levels for cell in cells.tolist() if isinstance(cell, OrderedLevel)), ())
    if levels and card.kind != "regression":
        # The levels are named as their cells are, so that each cell's class is among them.
        named, in_order = (values.labels(column.map(_plain_text)) for column in (cells, pd.Series(levels)))
        return Outcomes(_one_per_unit(named, ids, card, table), classes=tuple(in_order.dropna().unique()))
    if card.kind == "regression" and _holds_only_words(cells):
        raise UserError(
            f"{table}: the column {card.outcome!r} holds classes rather than numbers, and this run's head or "
            "`corpus.kind` asks for a score. Leave --head out or choose one for classes, or name a numeric column."
        )
    if card.kind == "regression" or (card.kind is None and values.mostly_numbers(cells.tolist())):
        scores = values.with_codes_missing(values.numbers(cells, table, card.decimal), card.outcome, card.missing)
        if card.repeats == "mean":
            # A mean would hide a code among a person's answers.
            refuse_suspect_values({card.outcome: scores}, card)
        return Outcomes(_one_per_unit(scores, ids, card, table))
    distinct = cells.drop_duplicates()
    given = {cell for cell in distinct if not values.is_missing(cell)}
    numbered = any(isinstance(cell, Labelled) for cell in given) and all(map(values.is_number, given))
    if numbered:
        # A label such as "Refused" would hide a code, and make it the lowest or the highest class.
        refuse_suspect_values({card.outcome: cells[cells.isin(given)].map(str)}, card)
    classes = tuple(dict.fromkeys(map(label_of, sorted(given, key=float)))) if numbered else ()
    named = cells.map(dict(zip(distinct, values.labels(distinct), strict=True))).astype(object)
    return Outcomes(_one_per_unit(named, ids, card, table), classes=classes)


def _holds_only_words(cells: pd.Series) -> bool:
    """Tell whether a column has values, and none of them is a number."""
    given = [cell for cell in cells.drop_duplicates() if not values.is_missing(cell)]
    return bool(given) and not any(map(values.is_number, given))


def consensus(ratings: pd.DataFrame, by: list[str]) -> pd.Series:
    """Return the label that the column `rating` gives each group of rows. It is missing where classes are tied."""
    if pd.api.types.is_numeric_dtype(ratings["rating"]):
        return ratings.groupby(by)["rating"].mean()
    votes = ratings.groupby([*by, "rating"]).size().rename("votes").reset_index()
    leading = votes[votes["votes"] == votes.groupby(by)["votes"].transform("max")].groupby(by)["rating"]
    return leading.first().where(leading.size() == 1).astype(object)


def _plain_text(level: str) -> str:
    """Strip and normalise a factor's level, as any other cell is."""
    return as_text(str(level))


def _one_per_unit(outcome: pd.Series, ids: pd.Series, card: CorpusCard, table: str) -> pd.Series:
    """Reduce a value for each row to one for each id. The card's `repeats` says what to do if a unit's rows differ."""
    given = outcome.dropna()
    by_id = given.groupby(ids[given.index])
    conflicts = given != by_id.transform("first")
    if conflicts.any() and card.repeats == "refuse":
        row = conflicts[conflicts].index[0]
        above = by_id.get_group(ids[row])
        remedy = "Keep one, or pass --set corpus.repeats=first (or mean)."
        if card.rater_column:
            raise UserError(
                f"{table}, row {row}: one rater gave the same {card.unit} the {card.outcome} {shown(given[row])} here "
                f"and {shown(above.iloc[0])} in row {above.index[0]}. {remedy}"
                + ("\nIf each message was rated apart, pass --unit post." if card.unit == "person" else "")
            )
        raise UserError(
            f"{table}, row {row}: {shown(ids[row])} has {card.outcome} {shown(given[row])} here and "
            f"{shown(above.iloc[0])} above. {remedy}\nIf each row is one rater's rating, pass --rater-column COLUMN."
        )
    if card.repeats == "mean" and outcome.dtype != float:
        raise UserError("Classes have no mean. Pass --set corpus.repeats=first.")
    return by_id.mean() if card.repeats == "mean" else by_id.first()


def _from_items(rows: pd.DataFrame, ids: pd.Series, card: CorpusCard, table: str) -> Outcomes:
    """Score a questionnaire as the sum or the mean of its items. Whoever lacks an item has no score."""
    if not set(card.reversed_items) <= set(card.items):
        raise UserError("Each of the card's reversed_items must be one of its items too.")
    answers = pd.DataFrame({item: values.numbers(rows[item], table, card.decimal) for item in card.items})
    low, high = _item_range(answers, card)
    # Questionnaires code "no answer" as 0, -1 or 99, so an answer outside the scale counts as missing.
    outside = (answers < low) | (answers > high)
    items = answers.mask(outside)
    items[list(card.reversed_items)] = low + high - items[list(card.reversed_items)]
    scores = items.sum(axis=1, skipna=False) if card.item_score == "sum" else items.mean(axis=1, skipna=False)
    by_id = _one_per_unit(scores, ids, card, table)
    complete = items.dropna()
    first_of_each_unit = complete[~ids[complete.index].duplicated()]
    outcomes = Outcomes(by_id, cronbach_alpha(first_of_each_unit))
    if dropped := set(ids[rows.index][outside.any(axis=1)]) - set(by_id.index):
        scored = "ratings" if card.rater_column else "people"
        outcomes.warnings.append(
            f"{len(dropped):,} of {ids[rows.index].nunique():,} {scored} have no score, because an answer lies outside "
            f"item_range, {low:g} to {high:g}. The answers run from {answers.min().min():g} to "
            f"{answers.max().max():g}. If that is the scale, pass --set corpus.item_range=LOW,HIGH."
        )
    return outcomes


def _item_range(answers: pd.DataFrame, card: CorpusCard) -> tuple[float, float]:
    """Return the lowest and highest valid answer, and refuse to assume them where the scores would depend on it."""
    if card.item_range:
        return card.item_range
    lowest, highest = answers.min().min(), answers.max().max()
    low, high = USUAL_ITEM_RANGE
    if lowest < low or highest > high:
        cause = f"which is outside the usual {low} to {high}"
    elif card.reversed_items:
        cause = "and reversing an item needs the two ends of its scale"
    else:
        return low, high
    raise InDoubt(
        f"The items' answers run from {lowest:g} to {highest:g}, {cause}.\n"
        "Pass --set corpus.item_range=LOW,HIGH, such as 0,3 for the PHQ-9. An answer outside it counts as missing.",
        as_it_is={"item_range": USUAL_ITEM_RANGE},
    )


def cronbach_alpha(items: pd.DataFrame) -> float | None:
    """Return the internal consistency of a scale, or None if it has one item or its total does not vary."""
    count = items.shape[1]
    total_variance = items.sum(axis=1).to_numpy().var() if len(items) else 0
    if count < 2 or not total_variance > 0:
        return None
    return float(count / (count - 1) * (1 - items.to_numpy().var(axis=0).sum() / total_variance))
