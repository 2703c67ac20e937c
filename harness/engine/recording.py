"""Makes a run's record from its plan and its fits."""

import platform
import sys
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from ..api.context import keep_warnings
from ..api.methods import Model
from ..api.options import public_values
from ..api.runs import Fit
from ..base.addresses import public_addresses, public_text
from ..base.names import PACKAGE, joined_names
from ..base.plugin_errors import plugin_errors
from ..corpus.feature_tables import FeatureTable
from ..corpus.predictions import PREDICTIONS, OutsidePredictions
from ..corpus.tables.opening import locate
from ..features.encoding import Features
from ..planning.configured import ConfiguredPlugin
from ..planning.plan import Plan, ScoringPlan
from ..planning.privacy import shareable
from ..planning.request import CORPUS
from ..results.model import ModelRecord
from ..results.record import (
    CorpusFacts,
    Counts,
    DesignFacts,
    EncoderFacts,
    FeatureSetFacts,
    FitRecord,
    OutsideFacts,
    PluginFacts,
    Record,
    SavedModelFacts,
    TableFacts,
    unknown_share,
)
from .signatures import outside_signature, signature, version

# A record holds the versions of those of these packages that the run imported. The keys are their modules' names.
LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
    "transformers": "transformers",
}
# These are the notes of a run on a corpus that is only a test set, for each kind of outcome.
OWN_BASELINE = {
    "regression": "There are no training labels here, so the baseline predicts the test labels' own mean, which no "
    "system could have known.",
    "classification": "There are no training labels here, so the baseline predicts the test labels' own commonest "
    "class.",
}


def layers_name(plan: Plan, features: Mapping[str, Features]) -> str | None:
    """Name the run's layer strategy. Encoders of a single vector have none, unless the user asked for one."""
    if plan.saved:
        return plan.saved.record.strategy
    has_layers = any(of_set.manifest.layers > 1 for of_set in features.values())
    if plan.strategy is None or not (has_layers or plan.request.layers):
        return None
    return plan.strategy.name


def split_counts(plan: ScoringPlan) -> Counts:
    """Count the units that are trained on, validated on and tested in any fold."""
    folds = plan.dataset.folds
    return Counts(
        **{
            part: len(np.unique(np.concatenate([getattr(fold, part) for fold in folds])))
            for part in Counts.model_fields
        }
    )


def make_record(
    plan: Plan,
    features: Mapping[str, Features],
    fits: Sequence[Fit],
    tallies: Mapping[str, dict[str, int]],
    seconds: float,
) -> Record:
    """Make a run's record as it stands before any analysis. `tallies` holds each encoder's counts of the texts."""
    with plugin_errors(plan.head.entry.title):
        fit_records = [_fit_record(fit) for fit in fits]
    for of_set in features.values():
        keep_warnings(plan.runtime.context, of_set.warnings(stored=plan.pooled))
    encoder_facts = {name: _encoder_facts(of_set, tallies[name]) for name, of_set in features.items()}
    return Record(
        **_shared_fields(plan, seconds),
        corpus_facts=_corpus_facts(plan, None if plan.saved else int(plan.dataset.folds[0].inner.max()) + 1),
        encoder=joined_names(plugin.name for plugin in plan.encoders.values()),
        layers=layers_name(plan, features),
        head=plan.head.entry.name,
        fits=fit_records,
        encoder_facts=next(iter(encoder_facts.values())) if len(encoder_facts) == 1 else None,
        feature_sets=[
            FeatureSetFacts(
                name=name,
                layers=[list(fit.training.feature_sets[name]) for fit in fits],
                encoder=encoder_facts.get(name),
                table=_table_facts(plan.tables[name]) if name in plan.tables else None,
            )
            for name in plan.feature_sets
        ],
        saved_model=_saved_model_facts(plan.saved.record, plan.request.other_scale) if plan.saved else None,
        signature=signature(plan, features),
        device=next((of_set.backend.device for of_set in features.values()), "cpu"),
        encoded=sum(of_set.encoded for of_set in features.values()),
    )


def outside_record(plan: ScoringPlan, name: str, predictions: OutsidePredictions, seconds: float) -> Record:
    """Make the record, as it stands before any analysis, of a run whose predictions the system `name` made."""
    folds = plan.dataset.folds
    return Record(
        **_shared_fields(plan, seconds),
        corpus_facts=_corpus_facts(plan, None),
        outside=OutsideFacts(name=name, has_probabilities=predictions.probabilities is not None),
        encoder=None,
        layers=None,
        head=name,
        fits=[FitRecord(train=len(fold.train), test=len(fold.test), layers=None, trace=[]) for fold in folds],
        notes=[] if len(folds[0].train) else [OWN_BASELINE[plan.dataset.kind]],
        encoder_facts=None,
        feature_sets=[],
        signature=outside_signature(plan, name, predictions),
        device="cpu",
        encoded=0,
    )


def _shared_fields(plan: ScoringPlan, seconds: float) -> dict[str, Any]:
    """Return the fields of a record that do not depend on how the predictions were made."""
    return {
        "task": plan.task.name,
        "task_version": plan.task.version,
        "task_title": plan.task.title,
        "corpus": plan.corpus,
        "controls": list(plan.request.controls),
        "seed": plan.request.seed,
        "counts": split_counts(plan),
        "flow": plan.dataset.flow,
        "warnings": list(plan.runtime.context.warnings),
        "plugins": [plugin_facts(plugin) for plugin in plan.plugins],
        "arguments": _recorded_arguments(plan),
        "seconds": round(seconds, 2),
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            PACKAGE: version(PACKAGE),
            "python": platform.python_version(),
            **{name: version(name) for module, name in LIBRARIES.items() if module in sys.modules},
        },
    }


def _corpus_facts(plan: ScoringPlan, inner_folds: int | None) -> CorpusFacts:
    """Describe the corpus. `inner_folds` is None if the run trains nothing."""
    dataset, card = plan.dataset, plan.dataset.card
    return CorpusFacts(
        hash=dataset.corpus_hash(),
        split_hash=dataset.split_hash(),
        access=card.access,
        synthetic=card.access == "synthetic",
        outcome=card.outcome,
        kind=dataset.kind,
        unit=card.unit,
        classes=list(dataset.classes),
        min_words=card.min_words,
        credit=dataset.corpus.credit,
        licence=dataset.corpus.licence,
        citations=list(dataset.corpus.citations),
        inner_folds=inner_folds,
        copies=dataset.copies,
        outcome_name=card.outcome_name,
        about_texts=card.about_texts,
        about_outcome=card.about_outcome,
        text_columns=dataset.corpus.columns.get("text", ""),
        score_range=None if dataset.classes else (dataset.y.min(), dataset.y.max()),
        ratings=dataset.rating_counts(),
        counts_words=any(map(dataset.reading.covariates.is_word_count, plan.request.controls)),
        found_id_column=None if card.id_column else dataset.corpus.columns.get("id"),
        design=DesignFacts(
            **card.model_dump(include=set(DesignFacts.model_fields) - {"reliability_source"}),
            reliability_source=card.reliability_source if card.reliability else "",
            filtered_by=list(card.keep | card.keep_messages),
            has_own_split="split" in dataset.reading.analysed,
        ),
    )


def _recorded_arguments(plan: ScoringPlan) -> dict[str, Any]:
    """Return the arguments for the record. A corpus's folder becomes "DIR", and a file keeps only its name."""
    arguments, card = plan.arguments(), plan.dataset.card
    if arguments["data"] not in (None, plan.corpus):
        arguments["data"] = "DIR"
    for field in ("messages", "outcomes", "folder"):
        given = arguments["options"].get(f"{CORPUS}.{field}")
        if isinstance(given, str | Path):
            is_folder = field == "folder" or locate(given, card).is_dir()
            arguments["options"][f"{CORPUS}.{field}"] = "DIR" if is_folder else _without_folders(given)
    if isinstance(table := arguments["options"].get(f"{PREDICTIONS}.table"), str | Path):
        arguments["options"][f"{PREDICTIONS}.table"] = _without_folders(table)
    if tables := arguments.get("features"):
        arguments["features"] = [
            _without_folders(table) if isinstance(table, str | Path) else table for table in tables
        ]
    return dict(shareable(arguments))


def _without_folders(table: str | Path) -> str:
    """Cut the path of a table to the name of its file. "FILE::TABLE" names one table of a file."""
    file, mark, name = str(table).partition("::")
    return Path(file).name + mark + name


def _saved_model_facts(model: ModelRecord, other_scale: bool) -> SavedModelFacts:
    """Describe the saved model that a run tests."""
    return SavedModelFacts(
        checksum=model.checksum, outcome=model.outcome, people=model.trained_on.people, other_scale=other_scale
    )


def summary_of(model: Model) -> dict[str, Any]:
    """Return what a trained model reports about itself, with any NumPy values converted to JSON."""
    return dict(public_addresses(to_jsonable_python(model.summary(), fallback=lambda value: value.tolist())))


def _fit_record(fit: Fit) -> FitRecord:
    """Record one fold: its sizes, its layers, and its model's summary."""
    return FitRecord.model_validate(
        {
            **summary_of(fit.model),
            "train": len(fit.fold.train),
            "test": len(fit.fold.test),
            "layers": fit.selection.layers if fit.selection else None,
            "trace": fit.selection.trace if fit.selection else [],
        }
    )


def _encoder_facts(features: Features, tally: dict[str, int]) -> EncoderFacts:
    """Describe the encoder from its manifest in the feature store, so that no model has to be loaded."""
    manifest = features.manifest
    return EncoderFacts(
        store_key=features.store.key,
        depth=manifest.layers - 1,
        width=manifest.width,
        description=manifest.description,
        tally=tally,
        unknown_share=unknown_share(tally),
    )


def _table_facts(table: FeatureTable) -> TableFacts:
    """Describe a table of features. Its columns are not named, since a name may be a word that someone wrote."""
    return TableFacts(columns=len(table.columns), checksum=table.checksum)


def plugin_facts(plugin: ConfiguredPlugin) -> PluginFacts:
    """Describe a plugin for a record, without its secrets or the private parts of its paths and addresses."""
    entry = plugin.entry
    methods = entry.card.methods(plugin.options) if callable(entry.card.methods) else entry.card.methods
    return PluginFacts(
        kind=entry.kind,
        name=entry.name,
        package=entry.package,
        version=entry.version,
        options=shareable(public_values(plugin.options)),
        citations=list(entry.card.citations),
        label=entry.card.label,
        category=entry.card.category if entry.kind == "head" else "",
        methods=public_text(methods),
    )
