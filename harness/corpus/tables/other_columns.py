"""Lists and reads the columns that a run has no use for so far, none of which may stop it."""

from collections.abc import Sequence
from itertools import islice

import pandas as pd

from ...base.names import column_key
from .columnar import UnreadableColumn
from .source import SourceTable


def other_columns(table: SourceTable, used: Sequence[str]) -> list[str]:
    """List the names of the columns that are not `used`, once each."""
    names = dict.fromkeys(table.columns)
    # A name that the header does not spell exactly stands for any column whose name is alike.
    taken = {"", *(column_key(name) for name in used if name not in names)}
    return [name for name in names if name not in used and column_key(name) not in taken]


def readable_frame(table: SourceTable, names: list[str], most_rows: int | None = None) -> pd.DataFrame:
    """Read those of the named columns that can be read, as text that is indexed by row number."""
    try:
        rows = dict(islice(table.rows(names), most_rows)) if names else {}
    except UnreadableColumn:
        if len(names) == 1:
            return pd.DataFrame()
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        return pd.concat([readable_frame(table, half, most_rows) for half in halves], axis=1).fillna("")
    return pd.DataFrame(list(rows.values()), list(rows), names, dtype=object)
