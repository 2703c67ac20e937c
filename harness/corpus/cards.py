"""Task cards: what is predicted, and a table for each corpus that it can be predicted on."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import Field

from ..api.corpora import Kind
from ..api.findings import Table
from ..api.options import Options
from ..base.errors import UserError
from ..base.stored import migrated
from .text_files import TextFile

CHOICES = ("kind", "access", "unit", "repeats", "split_order", "item_score", "quoting")


class TaskCard(Options):
    schema_version: int = 1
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


def card_fields(path: Path, what: str = "task card") -> dict[str, Any]:
    """The names of fields may be in any case, and so may a choice among words. Those of corpora are as written."""
    try:
        fields = _lowered(tomllib.loads(TextFile(path, None).read()))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the {what} {path}: {error}.") from error
    if isinstance(corpora := fields.get("corpora"), dict):
        fields["corpora"] = {name: _lowered(own) if isinstance(own, dict) else own for name, own in corpora.items()}
    return fields


def _lowered(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name.lower(): own.lower() if name.lower() in CHOICES and isinstance(own, str) else own
        for name, own in fields.items()
    }


def read_card(path: Path) -> TaskCard:
    fields = card_fields(path)
    fields = migrated({"schema_version": 1, "name": path.stem, **fields}, (), path)
    card = TaskCard.parse(fields, f"The task card {path}")
    if card.folder_corpus not in (None, *card.corpora):
        raise UserError(f"{path} has no [corpora.{card.folder_corpus}], which its folder_corpus names.")
    return card
