"""CSV that a spreadsheet cannot mistake for formulas, and that reads back unchanged."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

# The apostrophe is guarded too, which is what lets the guard be taken off again.
_FORMULA = re.compile(r"\s*[=+\-@]|['\t\r]")
# From pandas 3.1 this is the default, and the argument is deprecated.
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
TEXT_COLUMNS = ("id", "author", "source", "class")


def _guard(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unguard(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _map_text(frame: pd.DataFrame, change: Any) -> pd.DataFrame:
    columns = {
        change(name): column if pd.api.types.is_numeric_dtype(column) else column.map(change)
        for name, column in frame.items()
    }
    return pd.DataFrame(columns)


def to_csv(frame: pd.DataFrame) -> str:
    return _map_text(frame, _guard).to_csv(index=False, lineterminator="\n")


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys((*TEXT_COLUMNS, *text_columns), str),
        keep_default_na=False,
        **_EXACT_FLOATS,
    )
    return _map_text(frame, _unguard)
