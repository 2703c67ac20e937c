"""Refuses an outcome that a model would be given: as an id, as a text, or as a control."""

from itertools import product

import numpy as np
import pandas as pd

from ...base.errors import UserError
from . import values
from .posts import ROW_NUMBER, Posts
from .source import SourceTable

# A text column is compared with the outcome in this many rows.
COMPARED_ROWS = 1000
# Among fewer units than this, a control may match the outcome by chance.
MIN_COMPARED_UNITS = 10
# Rounding keeps the correlation of two exact recodings above this.
PERFECT_CORRELATION = 1 - 1e-6


def refuse_outcome_as_id(table: SourceTable, score_columns: list[str], id_column: str) -> None:
    """Refuse a column of outcomes or items that is also the table's id column."""
    for name in score_columns:
        if id_column != ROW_NUMBER and table.position(name) == table.position(id_column):
            raise UserError(
                f"The column {name!r} is both the outcome and the id. Name another with --outcome or --id-column."
            )


def refuse_outcome_as_text(posts: Posts, answers: pd.DataFrame, *, two_tables: bool) -> None:
    """Refuse a text column that is one of the columns of `answers`, or a copy of one.

    `answers` has the cells of the outcomes or the items. It is indexed by the unit's id, or by the author's if they
    come from a second table.
    """
    if answers.empty:
        return
    texts = posts.first_texts(COMPARED_ROWS, by_author=two_tables)
    answers = answers[answers.index.isin(texts.index)]
    for name, text_column in product(answers.columns, texts.columns):
        given = {(unit, cell) for unit, cell in answers[name].items() if not values.is_missing(cell)}
        answered = {unit for unit, _ in given}
        written = {
            (unit, cell)
            for unit, cell in texts[text_column].items()
            if unit in answered and not values.is_missing(cell)
        }
        same_column = not two_tables and posts.table.position(name) == posts.table.position(text_column)
        if same_column or (written and written <= given):
            raise UserError(
                f"The text column {text_column!r} holds the outcome {name!r}, so a model would only read the answer. "
                "Name only what people wrote with --text-column."
            )


def refuse_outcome_as_control(outcome: pd.Series, controls: pd.DataFrame, outcome_name: str) -> None:
    """Refuse a control that has the outcome's values, also in other units or under other names."""
    for name, control in controls.items():
        if outcome.nunique() > 1 and _has_values_of(control, outcome):
            raise UserError(
                f"The control {name!r} has the values of the outcome {outcome_name!r}, or a recoding of them, so it "
                "leaves nothing to predict. Leave it out of --controls."
            )


def _has_values_of(control: pd.Series, outcome: pd.Series) -> bool:
    if control.tolist() == outcome.tolist():
        return True
    if len(outcome) < MIN_COMPARED_UNITS or control.nunique() == 1:
        return False
    if pd.api.types.is_numeric_dtype(control) and pd.api.types.is_numeric_dtype(outcome):
        return bool(abs(np.corrcoef(control, outcome.to_numpy(float))[0, 1]) > PERFECT_CORRELATION)
    # Categories are the outcome under other names if the two match one to one, and are not just one for each unit.
    pairs = len(set(zip(control, outcome, strict=True)))
    return pairs == control.nunique() == outcome.nunique() <= len(outcome) / 2
