"""What a loader is given, and what it returns. A field's `Flag` makes it an argument of `bench` and `harness.run`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, field_validator

from .citations import Citation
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
    same_people_as: str | None = None
    about_texts: str = ""
    about_outcome: str = ""

    messages: Annotated[
        Any, Flag("--messages", "FILE", "Your own texts: CSV, JSON, xlsx, SPSS, Stata, R and more, or a folder.")
    ] = None
    outcomes: Annotated[Any, Flag("--outcomes", "FILE", "Your scores or classes, unless --messages holds them.")] = None
    outcome: Annotated[
        str, Flag("--outcome", "COLUMN", "The column to predict. `bench run` takes several.", for_loaders_too=True)
    ] = ""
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
    separator: Annotated[
        str | None, Flag("--separator", "CHARACTER", "Between their cells, or `tab`.  [default: the header's]")
    ] = None
    quoting: Annotated[
        Literal["on", "off"] | None, Flag("--quoting", None, "off: every quote is part of its text.")
    ] = None
    missing: Annotated[
        tuple[str, ...], Flag("--missing", "CODE", "A value that means no answer, such as -99. Repeats.")
    ] = ()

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
    exact_ids: bool = False
    keep: dict[str, str] = Field(default_factory=dict)
    repeats: Literal["refuse", "first", "mean"] = "refuse"
    items: tuple[str, ...] = ()
    reversed_items: tuple[str, ...] = ()
    item_range: tuple[float, float] = (1, 5)
    item_score: Literal["mean", "sum"] = "mean"

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = {"tab": "\t", "\\t": "\t"}.get((given or "").lower(), given)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise ValueError("It must be one character, or tab")
        return separator

    @field_validator("missing", mode="before")
    @classmethod
    def _codes_as_text(cls, given: Any) -> Any:
        codes = given if isinstance(given, list | tuple) else [given]
        return [part.strip() for code in codes for part in str(code).split(",")]

    @field_validator("keep", mode="before")
    @classmethod
    def _kept_as_text(cls, given: Any) -> Any:
        return {name: str(own) for name, own in given.items()} if isinstance(given, dict) else given


FLAGS = {name: own for name, info in CorpusCard.model_fields.items() for own in info.metadata if isinstance(own, Flag)}


def takes_several(name: str) -> bool:
    return isinstance(CorpusCard.model_fields[name].default, tuple)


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
    citations: Sequence[Citation] = ()
    cronbach_alpha: float | None = None
    classes: tuple[str, ...] = ()
    """Lowest first, where the data itself orders them. The card's come before these."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """Which were read as `id` and as `text`, for the user to see."""
    warnings: Sequence[str] = ()
    """For the record, so without a text, an id or a folder."""
