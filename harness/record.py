"""The result record: the stored, versioned account of a run. It holds no text, no id and no path."""

from typing import Any

from pydantic import ConfigDict

from .corpus.cards import Access, Kind
from .findings import Figure, Metric, Stored, Table, Trial

NOTICE = "For research only. These models must not be used to label anyone's health."


class CorpusFacts(Stored):
    hash: str
    split_hash: str
    access: Access
    synthetic: bool
    outcome: str
    kind: Kind
    unit: str
    classes: list[str]
    min_words: int
    credit: str
    licence: str


class EncoderFacts(Stored):
    store_key: str
    depth: int
    width: int
    description: dict[str, Any]


class PluginFacts(Stored):
    kind: str
    name: str
    package: str
    version: str
    options: dict[str, Any]


class Counts(Stored):
    """Units in that part of any fold. Under cross-validation, everyone trains and everyone is tested."""

    train: int
    validation: int
    test: int


class FitRecord(Stored):
    """The model's summary, such as ridge's `alpha`, stands beside these fields."""

    model_config = ConfigDict(extra="allow")

    train: int
    test: int
    layers: list[int] | None
    trace: list[Trial]


class Record(Stored):
    schema_version: int = 1
    task: str
    task_version: int
    task_title: str
    corpus: str
    encoder: str | None
    layers: str | None
    head: str
    controls: list[str]
    seed: int
    counts: Counts
    flow: dict[str, int]
    metrics: dict[str, Metric]
    fits: list[FitRecord]
    tables: list[Table]
    figures: list[Figure]
    notes: list[str]
    warnings: list[str]
    corpus_facts: CorpusFacts
    encoder_facts: EncoderFacts | None
    plugins: list[PluginFacts]
    arguments: dict[str, Any]
    """The run's arguments, with each path cut to its last part."""
    signature: str
    """A hash of all that decides the result."""
    device: str
    encoded: int
    """Units that this run had to encode; the store had the rest."""
    seconds: float
    created: str
    versions: dict[str, str]

    @property
    def title(self) -> str:
        return f"{self.task}/{self.corpus}" + (" (synthetic)" if self.corpus_facts.synthetic else "")

    @property
    def method(self) -> str:
        controls = f"controls {'+'.join(self.controls)}" if self.controls else None
        return ", ".join(filter(None, [self.encoder, self.layers, self.head, controls]))
