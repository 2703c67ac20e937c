"""The result record: the stored, versioned account of a run. It holds no text, no id and no path."""

from typing import Any

from pydantic import ConfigDict, Field

from ..api.citations import Citation
from ..api.corpora import Access, Kind
from ..api.findings import Figure, Metric, Table, Trial
from ..base.stored import Stored, Versioned
from .record_migrations import from_version_1, from_version_2

NOTICE = "For research only. These models must not be used to label anyone's health."


def title_of(task: str, corpus: str, synthetic: bool) -> str:
    return f"{task}/{corpus}" + (" (synthetic)" if synthetic else "")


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
    found_id_column: str | None = None
    """Where the user named none."""
    citations: list[Citation] = Field(default_factory=list)
    inner_folds: int | None = None


class EncoderFacts(Stored):
    store_key: str
    depth: int
    width: int
    description: dict[str, Any]
    tally: dict[str, int] = Field(default_factory=dict)
    """The encoder's counts over the corpus. Features from release 0.1 have none."""
    unknown_share: float | None = None


def unknown_share(tally: dict[str, int]) -> float | None:
    return tally["unknown_tokens"] / tally["tokens"] if tally.get("tokens") and "unknown_tokens" in tally else None


class PluginFacts(Stored):
    kind: str
    name: str
    package: str
    version: str
    options: dict[str, Any]
    citations: list[Citation] = Field(default_factory=list)
    label: str = ""
    """The name that its card gives for running text, if any."""
    methods: str = ""
    """Its card's sentences for a methods paragraph, with these options."""


class SavedModelFacts(Stored):
    checksum: str
    outcome: str
    people: int
    other_scale: bool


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


class Contribution(Stored):
    """What one analysis gave, by name, so that running it again replaces just that."""

    metrics: list[str] = Field(default_factory=list)
    tables: list[str] = Field(default_factory=list)
    figures: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    per_unit: list[str] = Field(default_factory=list)
    answer: str = ""


class Record(Versioned):
    migrations = (from_version_1, from_version_2)
    schema_version: int = 3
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
    metrics: dict[str, Metric] = Field(default_factory=dict)
    fits: list[FitRecord]
    tables: list[Table] = Field(default_factory=list)
    figures: list[Figure] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    search: list[Trial] = Field(default_factory=list)
    warnings: list[str]
    contributions: dict[str, Contribution | None] = Field(default_factory=dict)
    """For each finished analysis. Version 1 did not keep them."""
    corpus_facts: CorpusFacts
    encoder_facts: EncoderFacts | None
    saved_model: SavedModelFacts | None = None
    """Of an external validation."""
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
    def unfinished(self) -> list[str]:
        """Analyses that failed, or were stopped."""
        return [own.name for own in self.plugins if own.kind == "analysis" and own.name not in self.contributions]

    @property
    def first_metric(self) -> Metric | None:
        """Return the metric that comes first, which is the one that a leaderboard ranks by."""
        return next(iter(self.metrics.values()), None)

    @property
    def released_metrics(self) -> list[str]:
        """Those still from version 1, whose r is pooled and whose intervals ignore shared training sets."""
        since = {name for own in self.contributions.values() if own for name in own.metrics}
        return [name for name in self.metrics if name not in since]

    @property
    def title(self) -> str:
        return title_of(self.task, self.corpus, self.corpus_facts.synthetic)

    @property
    def subtitle(self) -> str:
        """A task's title is of its own outcome, and would misname any other."""
        named = self.task_title and "corpus.outcome" in self.arguments["options"]
        return f"Outcome: {self.corpus_facts.outcome}" if named else self.task_title

    @property
    def method(self) -> str:
        controls = f"controls {'+'.join(self.controls)}" if self.controls else None
        saved = f"saved model {self.saved_model.checksum[:8]}" if self.saved_model else None
        return ", ".join(filter(None, [self.encoder, self.layers, self.head, controls, saved]))
