"""Helps the loaders to download a published corpus, read it, and check the card that asks for it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from harness import CorpusCard, Options, UserError, download


def from_github(corpus: str, repository: str, commit: str, path: str, sha256: str) -> Path:
    """Return the local copy of a repository's file. The first call downloads it into the data folder `corpus`."""
    return download(corpus, f"https://raw.githubusercontent.com/{repository}/{commit}/{quote(path)}", sha256)


def read_r_frame(path: Path) -> pd.DataFrame:
    """Read an R data file that holds a single data frame."""
    import rdata  # It is slow to import, and most corpora do not need it.

    with warnings.catch_warnings():
        # rdata warns when it reads an unknown R class as a plain data frame, which is what is wanted here.
        warnings.simplefilter("ignore", UserWarning)
        (frame,) = rdata.read_rda(path, default_encoding="utf-8").values()
    return pd.DataFrame(frame).reset_index(drop=True)


def check_card(
    card: CorpusCard, outcomes: Sequence[str], options: type[Options] = Options, unit: str = "person"
) -> Any:
    """Refuse a card that asks for an outcome or a unit that the corpus lacks, and return its parsed `options`."""
    if card.outcome not in outcomes:
        raise UserError(f"This corpus has no outcome {card.outcome!r}. It has: {', '.join(outcomes)}.")
    if card.unit != unit:
        raise UserError(f"This corpus's unit is the {unit}. Leave --unit out.")
    return options.parse(card.options, "The corpus")


def row_ids(count: int) -> list[str]:
    """Return ids for rows that have none. They are padded with zeros, so that sorting them keeps the rows' order."""
    return [f"{row:04}" for row in range(count)]


def messages_in(ids: Sequence[str], frame: pd.DataFrame) -> Callable[[], Iterator[tuple[str, str]]]:
    """Return a function that yields `(id, text)` for each cell of `frame`, whose rows belong to `ids`.

    An empty cell is a question that was not answered, so it is skipped.
    """
    rows = frame.to_numpy(object, na_value="")
    return lambda: ((unit, text) for unit, row in zip(ids, rows, strict=True) for text in row if text.strip())
