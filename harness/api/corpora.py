"""What a loader is given, and what it returns. A field's `Flag` makes it an argument of `bench` and `harness.run`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from .options import Options

if TYPE_CHECKING:
    import pandas as pd

MAX_FOLDS = 100

Kind = Literal["regression", "classification"]
Access = Literal["open", "restricted", "private", "synthetic"]


@dataclass(frozen=True)
class Flag:
    name: str
    metavar: str | None
    help: str
    for_loaders_too: bool = False
    """Otherwise it is for a user's own tables alone."""


class CorpusCard(Options):
    """One `[corpora.NAME]` table. Flags and `--set corpus.FIELD=value` override its fields."""

    loader: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    access: Access = "private"
    how_to_get: str = ""
    folder: Path | None = None

    messages: Annotated[
        Any, Flag("--messages", "FILE", "Your own texts: CSV, TSV, JSON Lines, Parquet, xlsx or SQLite.")
    ] = None
    outcomes: Annotated[Any, Flag("--outcomes", "FILE", "Your scores or classes, unless --messages holds them.")] = None
    outcome: Annotated[str, Flag("--outcome", "COLUMN", "The column to predict.", for_loaders_too=True)] = ""
    id_column: Annotated[
        str | None, Flag("--id-column", "COLUMN", "Who wrote it; '#' makes each row a person.  [default: user_id]")
    ] = None
    text_columns: Annotated[tuple[str, ...], Flag("--text-column", "COLUMN", "Repeats.  [default: message]")] = ()
    split_column: Annotated[
        str | None, Flag("--split-column", "COLUMN", "train, test and perhaps validation, or outer fold numbers.")
    ] = None
    fold_column: Annotated[str | None, Flag("--fold-column", "COLUMN", "The inner folds of the training people.")] = (
        None
    )
    source_column: Annotated[
        str | None, Flag("--source-column", "COLUMN", "Who gave each label, such as expert or crowd.")
    ] = None
    min_words: Annotated[
        int, Flag("--min-words", "N", "Leave out those who wrote fewer words.", for_loaders_too=True)
    ] = Field(0, ge=0)
    unit: Annotated[
        Literal["person", "post"], Flag("--unit", None, "What is predicted.  [default: person]", for_loaders_too=True)
    ] = "person"
    encoding: Annotated[
        str | None,
        Flag("--encoding", "NAME", "Of your text files, if it is not found correctly.", for_loaders_too=True),
    ] = None
    decimal: Annotated[
        Literal[".", ","] | None, Flag("--decimal", None, "Their decimal mark, where it is ambiguous.")
    ] = None

    kind: Kind | None = None
    classes: tuple[str, ...] = ()
    ordered: bool | None = None
    only_source: str | None = None

    reliability: float | None = Field(None, gt=0, le=1)
    language_reliability: float = Field(1, gt=0, le=1)
    reliability_source: str = ""

    split_seed: int = 0
    split_order: Literal["hash", "id"] = "hash"
    outer_folds: int = Field(5, ge=2, le=MAX_FOLDS)
    inner_folds: int = Field(10, ge=2, le=MAX_FOLDS)
    test_size: int | None = Field(None, ge=1)

    outcomes_id_column: str | None = None
    keep: dict[str, str] = Field(default_factory=dict)
    repeats: Literal["refuse", "first", "mean"] = "refuse"
    items: tuple[str, ...] = ()
    reversed_items: tuple[str, ...] = ()
    item_range: tuple[float, float] = (1, 5)


FLAGS = {
    name: own for name, field in CorpusCard.model_fields.items() for own in field.metadata if isinstance(own, Flag)
}


def takes_several(field: str) -> bool:
    return isinstance(CorpusCard.model_fields[field].default, tuple)


@dataclass(frozen=True)
class Corpus:
    units: pd.DataFrame
    """A row a unit: `id` (text) and `outcome` (floats, or text for classes; missing is allowed).

    Optionally `author`, `source`, `split` and `fold`, all text.
    """
    messages: Callable[[], Iterable[tuple[str, str]]]
    """Streams `(unit id, text)` in any order. It can be called again."""
    _: KW_ONLY
    covariates: pd.DataFrame | None = None
    """Row for row with `units`."""
    credit: str = ""
    licence: str = ""
    cronbach_alpha: float | None = None
