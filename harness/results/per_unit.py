"""Holds a run's findings about each unit, and reads a large file of them only when it is asked for."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from .spreadsheet import read_csv

LARGE_BYTES = 20_000_000


class PerUnit(Mapping[str, pd.DataFrame]):
    """A mapping from names to frames, in which a frame may be held as the path of its file until it is first used.

    Attributes:
        held: Each frame, or the path of one that has not been read.
    """

    def __init__(self, held: Mapping[str, pd.DataFrame | Path]) -> None:
        """Copy a mapping. If it is a `PerUnit`, the files that it has not read stay unread."""
        self.held: dict[str, pd.DataFrame | Path] = dict(held.held if isinstance(held, PerUnit) else held)

    @classmethod
    def read(cls, folder: Path) -> "PerUnit":
        """Read a folder's small CSV files now, and keep the paths of its large ones."""
        paths = sorted(folder.glob("*.csv"))
        return cls({path.stem: path if path.stat().st_size > LARGE_BYTES else read_csv(path) for path in paths})

    def replacing(self, names: Collection[str], frames: Mapping[str, pd.DataFrame]) -> "PerUnit":
        """Return a copy without the frames in `names`, and with `frames` added."""
        return PerUnit({**{name: held for name, held in self.held.items() if name not in names}, **frames})

    def __getitem__(self, name: str) -> pd.DataFrame:
        frame = self.held[name]
        if isinstance(frame, Path):
            frame = self.held[name] = read_csv(frame)
        return frame

    def __contains__(self, name: object) -> bool:
        # Mapping's default would read the file.
        return name in self.held

    def __iter__(self) -> Iterator[str]:
        return iter(self.held)

    def __len__(self) -> int:
        return len(self.held)
