"""What the loaders of published corpora share."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
import rdata

from harness import CorpusCard, Options, UserError, download


def from_github(corpus: str, repository: str, commit: str, path: str, sha256: str) -> Path:
    return download(corpus, f"https://raw.githubusercontent.com/{repository}/{commit}/{quote(path)}", sha256)


def read_r_frame(path: Path) -> pd.DataFrame:
    with warnings.catch_warnings():
        # About R classes that are read as plain data frames, which is what we want.
        warnings.simplefilter("ignore", UserWarning)
        (frame,) = rdata.read_rda(path, default_encoding="utf-8").values()
    return pd.DataFrame(frame).reset_index(drop=True)


def check_card(
    card: CorpusCard, outcomes: Sequence[str], options: type[Options] = Options, unit: str = "person"
) -> Any:
    """Refuse what this corpus cannot give, and return its loader's options."""
    if card.outcome not in outcomes:
        raise UserError(f"This corpus has no outcome {card.outcome!r}. It has: {', '.join(outcomes)}.")
    if card.unit != unit:
        raise UserError(f"This corpus's unit is the {unit}. Leave --unit out.")
    return options.parse(card.options, "The corpus")


def row_ids(count: int) -> list[str]:
    """Padded, so that sorting by id keeps the file's order."""
    return [f"{row:04}" for row in range(count)]


def messages_in(ids: Sequence[str], frame: pd.DataFrame) -> Callable[[], Iterator[tuple[str, str]]]:
    """Every cell of `frame` is a message of its row's unit. An empty one is a question that was not answered."""
    rows = frame.to_numpy(object, na_value="")
    return lambda: ((unit, text) for unit, row in zip(ids, rows, strict=True) for text in row if text.strip())
