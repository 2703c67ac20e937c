"""A saved model's folder: a record as JSON, and its arrays as safetensors. It is made to be shared."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..api.context import log
from ..api.corpora import Access, Kind
from ..api.findings import Metric
from ..base.errors import UserError, WrongResult, first_line
from ..base.files import cannot_write, write_private
from ..base.names import digest
from ..base.stored import Stored, Versioned

MODEL, WEIGHTS, CARD = "model.json", "weights.safetensors", "README.md"
MODEL_FILES = (WEIGHTS, CARD, MODEL)
COVERAGE = 0.9


class SavedPlugin(Stored):
    name: str
    """Of its card."""
    given: str
    """As the user named it: a hub id, say, or a folder's last part."""
    is_folder: bool
    package: str
    version: str
    options: dict[str, Any]
    files: dict[str, list[str]]
    """The SHA-256 of each file that an option names."""


class Scale(Stored):
    lowest: float
    highest: float
    mean: float
    sd: float


class TrainedOn(Stored):
    corpus: str | None
    """Not of a private one, whose name is its file's."""
    access: Access
    credit: str
    licence: str
    people: int
    units: int
    median_words: float
    texts_hash: str
    """One, of all the texts together."""


class ModelRecord(Versioned):
    # In version 1, a metric had no meaning, which may be left out.
    migrations = (dict,)
    schema_version: int = 2
    outcome: str
    title: str
    kind: Kind
    unit: str
    min_words: int
    scale: Scale | None
    classes: dict[str, int]
    """In their order, with the units of each."""
    ordered: bool
    baseline: float
    trained_on: TrainedOn
    encoder: SavedPlugin | None
    revision: str | None
    fingerprint: dict[str, str]
    """A hash of each part of the encoder's."""
    strategy: str | None
    layers: list[int]
    head: SavedPlugin
    controls: list[str]
    seed: int
    summary: dict[str, Any]
    evaluation: str
    metrics: dict[str, Metric]
    margins: tuple[float, float] | None
    """Added to a predicted score, they bound its prediction interval."""
    versions: dict[str, str]
    values: dict[str, Any] = Field(default_factory=dict)
    """All of the state that is no array."""
    weights_sha256: str = ""
    checksum: str = ""

    @property
    def method(self) -> str:
        layers = f"layers {'+'.join(map(str, self.layers))}" if self.strategy else None
        controls = f"controls {'+'.join(self.controls)}" if self.controls else None
        return ", ".join(filter(None, [self.encoder.given if self.encoder else None, layers, self.head.name, controls]))

    @classmethod
    def check_unchanged(cls, fields: Any, path: Path) -> None:
        known = isinstance(fields, dict) and fields.get("schema_version") in range(1, len(cls.migrations) + 2)
        if known and fields.get("checksum") != _checksum(fields):
            raise UserError(f"{path} has been changed since it was saved: its checksum fails. Get a whole copy.")


def _checksum(fields: Mapping[str, Any]) -> str:
    return digest({name: own for name, own in fields.items() if name != "checksum"})


@dataclass(frozen=True)
class StoredModel:
    record: ModelRecord
    weights: bytes

    @classmethod
    def of(cls, record: ModelRecord, parts: Mapping[str, Any], head: str) -> Self:
        """`parts` holds what each part's `save` gave. `head` is who is blamed for what cannot be stored."""
        if not all(isinstance(own, Mapping) for own in parts.values()):
            raise WrongResult(f"{head}'s save() must give a dict of arrays and JSON values.")
        state = {f"{part}/{name}": value for part, own in parts.items() for name, value in own.items()}
        arrays = {name: np.array(own, order="C") for name, own in state.items() if isinstance(own, np.ndarray)}
        try:
            others = {name: own for name, own in state.items() if name not in arrays}
            values = json.loads(json.dumps(others, default=np.generic.item, allow_nan=False))
            weights = save(arrays)
        except (TypeError, ValueError, SafetensorError) as error:
            raise WrongResult(
                f"{head}'s save() gave what is neither an array of numbers nor JSON: {first_line(error)}."
            ) from None
        record = record.model_copy(update={"values": values, "weights_sha256": hashlib.sha256(weights).hexdigest()})
        return cls(record.model_copy(update={"checksum": _checksum(json.loads(record.as_json()))}), weights)

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / MODEL).is_file():
            raise UserError(
                f"{folder} is not a saved model: it has no {MODEL}. `bench run --save-model DIR` makes one."
            )
        record = ModelRecord.read(folder / MODEL)
        try:
            weights = (folder / WEIGHTS).read_bytes()
        except OSError as error:
            raise UserError(f"Cannot read {folder / WEIGHTS}: {error.strerror}.") from error
        if hashlib.sha256(weights).hexdigest() != record.weights_sha256:
            raise UserError(
                f"{folder / WEIGHTS} is cut short or has been changed: its SHA-256 differs. Get a whole copy."
            )
        return cls(record, weights)

    def part(self, name: str) -> dict[str, Any]:
        state: dict[str, Any] = self.record.values | load(self.weights)
        return {key.removeprefix(f"{name}/"): own for key, own in state.items() if key.startswith(f"{name}/")}

    def write(self, folder: Path, card: str) -> None:
        """The record lands last. Another model moves aside, and not into the folder that will be shared."""
        if any((folder / name).exists() for name in MODEL_FILES) and not self._is_in(folder, card):
            whole = folder.resolve()
            aside = next(path for n in count(1) if not (path := whole.with_name(f"{whole.name}.earlier-{n}")).exists())
            try:
                whole.rename(aside)
            except OSError as error:
                raise cannot_write(folder, error) from error
            log.warning("%s held another model, which is now in %s.", folder, folder.with_name(aside.name))
        for name, content in zip(
            MODEL_FILES, (self.weights, card.encode(), self.record.as_json().encode()), strict=True
        ):
            write_private(folder / name, content)

    def _is_in(self, folder: Path, card: str) -> bool:
        files = {CARD: card.encode(), WEIGHTS: self.weights}
        return all((folder / name).is_file() and (folder / name).read_bytes() == own for name, own in files.items())
