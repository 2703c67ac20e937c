"""Writes CSV whose text a spreadsheet cannot run as a formula, and reads it back unchanged.

Text that could be taken for a formula is escaped with a leading apostrophe.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_json

# Text that starts with an apostrophe is escaped too, so that reading can always remove the first apostrophe.
_NEEDS_ESCAPE = re.compile(r"\s*[=+\-@]|['\t\r]")
# From pandas 3.1 this is the default, and the argument is deprecated.
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}
TEXT_COLUMNS = ("id", "author", "source", "class")
CELLS_PER_CHUNK = 500_000


def _escape(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_ESCAPE.match(cell) else cell


def _unescape(cell: Any) -> Any:
    return cell.removeprefix("'") if isinstance(cell, str) else cell


def _map_text(frame: pd.DataFrame, change: Callable[[Any], Any]) -> pd.DataFrame:
    """Apply `change` to each column's name, and to the cells of each column that is not numeric."""
    columns = {
        change(name): column if pd.api.types.is_numeric_dtype(column) else column.map(change)
        for name, column in frame.items()
    }
    return pd.DataFrame(columns)


def to_csv(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Return a frame as escaped CSV, without its index."""
    return _map_text(frame, _escape).to_csv(index=False, header=header, lineterminator="\n")


def csv_chunks(frame: pd.DataFrame) -> Iterator[bytes]:
    """Yield a frame as escaped CSV, in one piece or in several.

    Some frames, such as the influence of each training unit on each test unit, are a few columns of labels and then a
    large block of floats. Those floats are formatted by a JSON writer, which is as exact as pandas and ten times
    as fast.
    """
    label_columns = int((frame.dtypes != np.float64).sum())
    floats = frame.iloc[:, label_columns:]
    if not (frame.size > CELLS_PER_CHUNK and label_columns and (floats.dtypes == np.float64).all()):
        yield to_csv(frame).encode()
        return
    yield to_csv(frame[:0]).encode()
    step = max(CELLS_PER_CHUNK // frame.shape[1], 1)
    for rows in (slice(start, start + step) for start in range(0, len(frame), step)):
        numbers = floats.iloc[rows].to_numpy()
        labels = to_csv(frame.iloc[rows, :label_columns]).encode().split(b"\n")[1:-1]
        # pandas writes a chunk in which a label has a line break, or a number is one that JSON cannot express.
        if len(labels) == len(numbers) and numbers.size and np.isfinite(numbers).all():
            yield b"".join(
                b"%s,%s\n" % (label, to_json(row.tolist())[1:-1]) for label, row in zip(labels, numbers, strict=True)
            )
        else:
            yield to_csv(frame.iloc[rows], header=False).encode()


def read_csv(path: Path, text_columns: Sequence[str] = ()) -> pd.DataFrame:
    """Read a file that this module wrote. Ids and `text_columns` stay text, even where they look like numbers."""
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys((*TEXT_COLUMNS, *text_columns), str),
        keep_default_na=False,
        **_EXACT_FLOATS,
    )
    return _map_text(frame, _unescape)
