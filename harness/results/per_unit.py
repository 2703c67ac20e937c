"""A run's frames for each unit. One that is large on disk is read only when it is asked for."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import pandas as pd

from .spreadsheet import read_csv

LARGE_BYTES = 20_000_000


class PerUnit(Mapping[str, pd.DataFrame]):
    def __init__(self, held: Mapping[str, pd.DataFrame | Path]) -> None:
        self.held: dict[str, pd.DataFrame | Path] = dict(held.held if isinstance(held, PerUnit) else held)

    @classmethod
    def read(cls, folder: Path) -> "PerUnit":
        paths = sorted(folder.glob("*.csv"))
        return cls({path.stem: path if path.stat().st_size > LARGE_BYTES else read_csv(path) for path in paths})

    def replacing(self, names: Collection[str], frames: Mapping[str, pd.DataFrame]) -> "PerUnit":
        return PerUnit({**{name: own for name, own in self.held.items() if name not in names}, **frames})

    def __getitem__(self, name: str) -> pd.DataFrame:
        own = self.held[name]
        frame = self.held[name] = read_csv(own) if isinstance(own, Path) else own
        return frame

    def __contains__(self, name: object) -> bool:
        return name in self.held

    def __iter__(self) -> Iterator[str]:
        return iter(self.held)

    def __len__(self) -> int:
        return len(self.held)
