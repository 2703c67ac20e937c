"""Holds a run's findings about each unit, and reads a large file of them only when it is asked for."""

from collections import UserDict
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .spreadsheet import read_csv

LARGE_BYTES = 20_000_000


class PerUnit(UserDict[str, Any]):
    """A mapping from names to frames, in which a frame may be held as the path of its file until it is first used.

    Attributes:
        data: Each frame, or the path of one that has not been read.
    """

    def __init__(self, frames: Mapping[str, pd.DataFrame | Path]) -> None:
        """Copy a mapping. If it is a `PerUnit`, the files that it has not read stay unread."""
        self.data = dict(frames.data if isinstance(frames, PerUnit) else frames)

    @classmethod
    def read(cls, paths: Iterable[Path]) -> "PerUnit":
        """Read the small ones of these CSV files now, and keep the paths of the large ones."""
        return cls({path.stem: path if path.stat().st_size > LARGE_BYTES else read_csv(path) for path in paths})

    def replacing(self, names: Collection[str], frames: Mapping[str, pd.DataFrame]) -> "PerUnit":
        """Return a copy without the frames in `names`, and with `frames` added."""
        return PerUnit({**{name: held for name, held in self.data.items() if name not in names}, **frames})

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], Path):
            self.data[name] = read_csv(self.data[name])
        return self.data[name]
