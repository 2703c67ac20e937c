"""Task cards: what is predicted, and a table for each corpus that it can be predicted on."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from ..errors import UserError
from ..findings import Table
from ..options import Options
from ..versions import check_version

CARD_VERSION = 1
MAX_FOLDS = 100

Kind = Literal["regression", "classification"]
Access = Literal["open", "restricted", "private", "synthetic"]


class CorpusCard(Options):
    """One `[corpora.NAME]` table. Flags and `--set corpus.FIELD=value` override its fields."""

    loader: str | None = None
    options: dict[str, Any] = Field(default_factory=dict)
    access: Access = "private"
    how_to_get: str = ""
    folder: Path | None = None

    outcome: str = ""
    kind: Kind | None = None
    classes: tuple[str, ...] = ()
    ordered: bool | None = None
    unit: Literal["person", "post"] = "person"
    min_words: int = Field(0, ge=0)
    only_source: str | None = None

    reliability: float | None = Field(None, gt=0, le=1)
    language_reliability: float = Field(1, gt=0, le=1)
    reliability_source: str = ""

    split_seed: int = 0
    split_order: Literal["hash", "id"] = "hash"
    outer_folds: int = Field(5, ge=2, le=MAX_FOLDS)
    inner_folds: int = Field(10, ge=2, le=MAX_FOLDS)
    test_size: int | None = Field(None, ge=1)

    messages: Any = None
    outcomes: Any = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    id_column: str | None = None
    outcomes_id_column: str | None = None
    text_columns: tuple[str, ...] = ()
    split_column: str | None = None
    fold_column: str | None = None
    source_column: str | None = None
    keep: dict[str, str] = Field(default_factory=dict)
    repeats: Literal["refuse", "first", "mean"] = "refuse"
    items: tuple[str, ...] = ()
    reversed_items: tuple[str, ...] = ()
    item_range: tuple[float, float] = (1, 5)


class TaskCard(Options):
    schema_version: int = CARD_VERSION
    name: str
    version: int = 1
    title: str = ""
    kind: Kind | None = None
    head: str | None = None
    corpora: dict[str, dict[str, Any]] = Field(min_length=1)
    """The first is the default."""
    folder_corpus: str | None = None
    """The corpus whose layout `--data DIR` has. By default, the first."""
    reported: list[Table] = Field(default_factory=list)
    """Published figures that cannot be recomputed. Leaderboards show them apart."""


def read_card(path: Path) -> TaskCard:
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the task card {path}: {error}.") from error
    check_version(fields.get("schema_version", CARD_VERSION), CARD_VERSION, path)
    card = TaskCard.parse({"name": path.stem, **fields}, f"The task card {path}")
    if card.folder_corpus not in (None, *card.corpora):
        raise UserError(f"{path} has no [corpora.{card.folder_corpus}], which its folder_corpus names.")
    return card
