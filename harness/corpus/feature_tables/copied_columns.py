"""Finds the columns of numbers that are no features: ids, row numbers, and copies of the corpus's own columns.

LIWC copies its input's columns into its output, and users join tables. Such a column may be an item of the outcome's
questionnaire or another score, with which a model would seem far better than it is.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from ...base.errors import UserError
from ...base.names import column_key
from ..tables import values
from ..tables.cells import as_text
from ..tables.posts import ID_COLUMNS, POST_COLUMNS
from .opening import FeatureFile, id_names

# These are the normalised names of the row numbers that pandas, R and LIWC write, and of `bench export`'s mark.
BOOKKEEPING = re.compile(r"|unnamed:\d+|\.\.\.\d+|index|(index)?level0|rowid|rownames|filename|segment|synthetic")
# LIWC's own columns start with WC, and then one of these, whichever its version.
AFTER_WORD_COUNT = ("Analytic", "WPS")


def bookkeeping_positions(file: FeatureFile) -> set[int]:
    """Return the positions of the columns whose names are those of ids or of row numbers."""
    card, keys = file.reading.card, map(column_key, file.table.columns)
    ids = set(map(column_key, (*ID_COLUMNS, *POST_COLUMNS, card.id_column or "", card.outcomes_id_column or "")))
    return {position for position, key in enumerate(keys) if key in ids or BOOKKEEPING.fullmatch(key)}


def liwc_start(header: Sequence[str]) -> int:
    """Return the position of LIWC's first category, or 0 if this is not its output. What comes before is its input."""
    pairs = enumerate(pairwise(header))
    return next((position for position, (name, after) in pairs if name == "WC" and after in AFTER_WORD_COUNT), 0)


def refuse_unchosen_features(file: FeatureFile) -> None:
    """Refuse a table that is also the corpus's own, unless the user has said which of its columns are features."""
    columns, ids = set(file.table.columns), set(id_names(file.options, file.reading))
    if not file.options.columns and any(columns ^ set(table.columns) <= ids for table in file.corpus_tables):
        raise UserError(
            f"{file.table.name} also holds your outcomes or texts, so its features cannot be told from its other "
            "columns, such as another questionnaire's score.\n"
            f"Name the features with {file.flag('columns')}=FIRST:LAST."
        )


def copies_of_corpus(file: FeatureFile, columns: dict[str, np.ndarray], has_row: np.ndarray) -> set[str]:
    """Return the names of those `columns` that the corpus has too. Each has a value for every unit."""
    reading = file.reading
    source, card = reading.covariates.source, reading.card
    covariates = {column_key(name): name for name in source.names}
    # The outcome table's other columns have a part in the run: they are its items, its other outcomes, or its split.
    in_use = {column_key(name) for table in file.corpus_tables[1:] for name in table.columns} - covariates.keys()
    in_use |= {column_key(name) for name in (card.split_column, card.fold_column, card.source_column) if name}
    copies = {name for name in columns if column_key(name) in in_use}
    shared = [name for name in columns if name not in copies and column_key(name) in covariates]
    # If the outcomes have all the features too, the user has picked them from that table, and no program copied them.
    if len(copies) + len(shared) == len(columns):
        return copies
    for name in shared:
        try:
            (cells,) = source.read([covariates[column_key(name)]])
        except UserError:
            # It differs between one person's messages, so it cannot be compared.
            copies.add(name)
            continue
        if _has_same_values(cells[has_row], columns[name][has_row], card.decimal):
            copies.add(name)
    return copies


def _has_same_values(cells: pd.Series, column: np.ndarray, decimal: str | None) -> bool:
    """Tell a copy from a namesake, such as LIWC's category "female" beside a column of that name for people's sex."""
    covariate = values.covariate([as_text(cell) for cell in cells.to_numpy(object, na_value="")], decimal)
    given = pd.notna(covariate) & ~np.isnan(column)
    if covariate.dtype == object:
        # Categories, such as numbers with value labels, are copied if each has one code.
        return len(set(zip(covariate[given], column[given], strict=True))) == len(set(covariate[given]))
    return bool(np.allclose(covariate[given], column[given], rtol=1e-3, atol=5e-3))
