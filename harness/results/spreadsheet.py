"""CSV that a spreadsheet cannot mistake for formulas, and that reads back unchanged."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

# The apostrophe is guarded too, which is what lets the guard be taken off again.
_FORMULA = re.compile(r"\s*[=+\-@]|['\t\r]")
# From pandas 3.1 this is the default, and the argument is deprecated.
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
TEXT_COLUMNS = ("id", "author", "source", "class")
LARGE = 500_000
"""Cells."""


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


def to_csv(frame: pd.DataFrame, *, header: bool = True) -> str:
    return _map_text(frame, _guard).to_csv(index=False, header=header, lineterminator="\n")


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """A large block of floats after the other columns, such as pairs' influence, is written as JSON writes numbers.

    That is as exact as pandas' way, and ten times as quick.
    """
    leading = int((frame.dtypes != np.float64).sum())
    block = frame.iloc[:, leading:]
    if not (frame.size > LARGE and leading and (block.dtypes == np.float64).all()):
        yield to_csv(frame).encode()
        return
    yield to_csv(frame[:0]).encode()
    step = max(LARGE // frame.shape[1], 1)
    for rows in (slice(start, start + step) for start in range(0, len(frame), step)):
        numbers, starts = block.iloc[rows].to_numpy(), to_csv(frame.iloc[rows, :leading]).encode().split(b"\n")[1:-1]
        if len(starts) == len(numbers) and numbers.size and np.isfinite(numbers).all():
            yield b"".join(
                b"%s,%s\n" % (own, to_json(row.tolist())[1:-1]) for own, row in zip(starts, numbers, strict=True)
            )
        else:
            yield to_csv(frame.iloc[rows], header=False).encode()


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys((*TEXT_COLUMNS, *text_columns), str),
        keep_default_na=False,
        **_EXACT_FLOATS,
    )
    return _map_text(frame, _unguard)
