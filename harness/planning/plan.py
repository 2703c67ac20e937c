"""Chooses a run's plugins, and refuses a combination that cannot work before any model loads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..api.context import Context
from ..api.options import Options, secret_fields
from ..base.errors import UserError, did_you_mean, list_names
from ..base.secrets import MASK
from ..corpus.cards import TaskCard
from ..corpus.covariates import check_controls
from ..corpus.dataset import Dataset, load_dataset
from ..corpus.reading import SharedCorpus
from ..results.model import StoredModel
from .privacy import without_paths
from .registry import Registry, RegistryEntry
from .request import CORPUS, Request, resolve_task
from .runtime import Runtime

KINDS = ("regression", "classification")
# For controls with classes, the inner folds are gathered into this many, since each takes a whole training.
STACKED_PARTS = 3
# The words that the core itself provides, and what to say when one is needed and absent.
MISSING_NEEDS = {
    "regression": "a numeric outcome, and this one is classes",
    "classification": "classes, and this outcome is a score",
    "encoder": "an encoder: pass --encoder, such as distilroberta-base",
    "layers": "a head that reads pooled layers",
    "sources": "labels from two or more sources: pass --source-column, and check that it holds more than one",
    "controls": "controls: pass --controls A,B",
    "training": "the training people, and a saved model comes without them",
    "same-scale": "an outcome on the model's own scale, and this run has --other-scale",
    "description": "no model: use `bench words`",
    "comparison": "several runs: use `bench compare`",
}


@dataclass(frozen=True)
class ConfiguredPlugin:
    entry: RegistryEntry
    options: Options

    @classmethod
    def of(cls, entry: RegistryEntry, request: Request) -> "ConfiguredPlugin":
        values = {name: value for owner in option_owners(entry) for name, value in request.options_of(owner).items()}
        return cls(entry, entry.configure(values))

    @property
    def name(self) -> str:
        """The one that the user gave, without its path."""
        return str(without_paths(self.entry.claimed or self.entry.name))

    def build(self, context: Context) -> Any:
        return self.entry.build(self.options, context)


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: Request
    runtime: Runtime
    task: TaskCard
    corpus: str
    dataset: Dataset
    head: ConfiguredPlugin
    encoder: ConfiguredPlugin | None
    strategy: ConfiguredPlugin | None
    analyses: list[ConfiguredPlugin]
    saved: StoredModel | None = None
    """Tested in place of models that are trained here."""

    @property
    def pooled(self) -> bool:
        return "layers" in self.head.entry.card.needs

    def arguments(self) -> dict[str, Any]:
        """The request's, with a mask in place of each secret. In a study, some are for the plugins of other runs."""
        secrets = {name for entry in self.runtime.registry.entries for name in secret_fields(entry.card.options)}
        plain = {
            (owner, name)
            for part in self.parts
            for owner in option_owners(part.entry)
            for name in type(part.options).model_fields.keys() - secret_fields(type(part.options))
        }
        options = {}
        for key, value in self.request.options.items():
            owner, _, name = key.rpartition(".")
            name = name.replace("-", "_")
            options[key] = MASK if name in secrets and owner != CORPUS and (owner, name) not in plain else value
        # So that a stored run can be planned again without the secrets that came from the environment.
        for part in self.parts:
            given = [name for name in secret_fields(type(part.options)) if getattr(part.options, name) is not None]
            options |= {f"{part.entry.name}.{name}": MASK for name in given}
        return self.request.arguments() | {"options": options}

    @property
    def parts(self) -> list[ConfiguredPlugin]:
        return [part for part in (self.encoder, self.strategy, self.head, *self.analyses) if part]


def make_plan(request: Request, runtime: Runtime, source: SharedCorpus | None = None) -> Plan:
    registry, context = runtime.registry, runtime.context
    task, corpus, card = resolve_task(request, registry)
    named = {"head": request.head or task.head, "encoder": request.encoder, "strategy": request.layers}
    head, encoder, strategy = (registry.find(kind, name) if name else None for kind, name in named.items())
    asked = [registry.find("analysis", name) for name in dict.fromkeys(request.analyses)]

    if head and card.kind is None:
        card = card.model_copy(update={"kind": next((kind for kind in KINDS if kind in head.card.needs), None)})
    with_validation = bool(head and "validation" in head.card.needs)
    dataset = load_dataset(card, request.controls, with_validation, context, request.splits, source)
    words = {dataset.kind, "validation", "training", "same-scale"}
    if "source" in dataset.table and dataset.table["source"].nunique() > 1:
        words.add("sources")
    if request.controls:
        if dataset.classes and min(fold.inner.max() + 1 for fold in dataset.folds) < STACKED_PARTS:
            raise UserError(f"With classes, --controls needs at least {STACKED_PARTS} inner folds.")
        check_controls(dataset.units(), request.controls)
        words.add("controls")

    head = head or _default(registry, "head", words | {"encoder", "layers"}, "--head")
    if encoder and "encoder" not in head.card.needs:
        context.warn(f"The head {head.name} uses no encoder, so --encoder is not used.")
        encoder = None
    if encoder:
        words |= {"encoder", "layers", *encoder.card.provides}
    words |= set(head.card.provides)
    check_needs([head], words, registry)
    if "layers" in head.card.needs:
        strategy = strategy or _default(registry, "strategy", words, "--layers")
        words |= set(strategy.card.provides)
    elif strategy:
        raise UserError(f"The head {head.name} reads no pooled layers. Leave --layers out.")
    else:
        words.discard("layers")
    check_needs(filter(None, [encoder, strategy]), words, registry)
    return Plan(
        request=request,
        runtime=runtime,
        task=task,
        corpus=corpus,
        dataset=dataset,
        head=ConfiguredPlugin.of(head, request),
        encoder=ConfiguredPlugin.of(encoder, request) if encoder else None,
        strategy=ConfiguredPlugin.of(strategy, request) if strategy else None,
        analyses=analyses_for(asked, words, request, registry),
    )


def analyses_for(
    asked: list[RegistryEntry], words: set[str], request: Request, registry: Registry
) -> list[ConfiguredPlugin]:
    check_needs(asked, words, registry)
    automatic = default_entries(registry, "analysis", words)
    return [
        ConfiguredPlugin.of(entry, request)
        for entry in [*automatic, *(entry for entry in asked if entry not in automatic)]
    ]


def checked_plan(request: Request, runtime: Runtime) -> Plan:
    plan = make_plan(request, runtime)
    refuse_unused_options(request, (part.entry for part in plan.parts))
    return plan


def option_owners(entry: RegistryEntry) -> list[str]:
    """The names under which `--set` reaches a plugin. A later one wins."""
    return [*(["encoder"] if entry.kind == "encoder" else []), entry.name, *([entry.claimed] if entry.claimed else [])]


def refuse_unused_options(request: Request, entries: Iterable[RegistryEntry]) -> None:
    used = list(dict.fromkeys([CORPUS, *(owner for entry in entries for owner in option_owners(entry))]))
    for key in request.options:
        owner = key.rpartition(".")[0]
        if owner not in used:
            hint = did_you_mean(owner, used) or f" It has: {list_names(used)}."
            raise UserError(f"--set {key}: this run has no plugin called {owner!r}.{hint}")


def default_entries(registry: Registry, kind: str, words: set[str]) -> list[RegistryEntry]:
    return [
        registry.find(kind, entry.name)
        for entry in registry.of_kind(kind)
        if entry.card.default and words >= set(entry.card.needs)
    ]


def _default(registry: Registry, kind: str, words: set[str], flag: str) -> RegistryEntry:
    found = default_entries(registry, kind, words)
    if len(found) != 1:
        raise UserError(f"There is no single default {kind}. Pass {flag}: {list_names(registry.names(kind))}.")
    return found[0]


def check_needs(entries: Iterable[RegistryEntry], words: set[str], registry: Registry) -> None:
    for entry in entries:
        for word in entry.card.needs:
            if word not in words:
                givers = [other.name for other in registry.entries if word in other.card.provides]
                cause = f"{word!r}, which nothing in this run provides. These do: {list_names(givers) or 'none'}"
                raise UserError(f"{entry.title} needs {MISSING_NEEDS.get(word, cause)}.")
