"""Writes down what a plan and its fits came to."""

import platform
import sys
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python

from ..api.methods import Model
from ..api.options import public_values
from ..api.runs import Fit
from ..base.names import PACKAGE, digest
from ..base.plugin_errors import plugin_errors
from ..corpus.tables.loader import locate
from ..features.encoding import Features
from ..planning.inline import InlinePlugin
from ..planning.plan import ConfiguredPlugin, Plan
from ..planning.privacy import without_paths
from ..planning.request import CORPUS
from ..results.record import (
    CorpusFacts,
    Counts,
    EncoderFacts,
    FitRecord,
    PluginFacts,
    Record,
    SavedModelFacts,
    unknown_share,
)

LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
    "transformers": "transformers",
}


def signature(plan: Plan, features: Features | None) -> str:
    dataset = plan.dataset
    parts = [(part.entry.name, part.entry.version, _with_contents(public_values(part.options))) for part in plan.parts]
    unit_facts = pd.concat([dataset.table.drop(columns="spool_row"), dataset.covariates], axis=1).to_csv()
    return digest(
        [
            version(PACKAGE),
            plan.task.name,
            plan.task.version,
            dataset.card.model_dump(mode="json", exclude={"messages", "outcomes", "folder"}),
            dataset.corpus_hash(),
            unit_facts,
            [[rows.tolist() for rows in (fold.train, fold.test, fold.inner)] for fold in dataset.folds],
            features.store.key if features else None,
            to_jsonable_python(parts),
            [own.code() if isinstance(own, InlinePlugin) else _with_contents(own) for own in plan.request.plugins],
            plan.request.controls,
            plan.request.seed,
            plan.request.splits,
            *([plan.saved.record.checksum, plan.request.other_scale] if plan.saved else []),
        ]
    )


def _with_contents(value: Any) -> Any:
    """An option that names a file stands for what the file holds."""
    if isinstance(value, dict):
        return {key: _with_contents(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_with_contents(item) for item in value]
    return digest(value.read_bytes().hex()) if isinstance(value, Path) and value.is_file() else value


def layers_name(plan: Plan, features: Features | None) -> str | None:
    """A single vector has no layers to speak of, unless the user does."""
    if plan.saved:
        return plan.saved.record.strategy
    if plan.strategy is None or features is None or (features.manifest.layers == 1 and not plan.request.layers):
        return None
    return plan.strategy.name


def counts(plan: Plan) -> Counts:
    folds = plan.dataset.folds
    return Counts(
        **{
            part: len(np.unique(np.concatenate([getattr(fold, part) for fold in folds])))
            for part in Counts.model_fields
        }
    )


def make_record(
    plan: Plan,
    features: Features | None,
    fits: Sequence[Fit],
    tally: dict[str, int],
    *,
    warnings: list[str],
    seconds: float,
) -> Record:
    """Before any analysis."""
    dataset, card = plan.dataset, plan.dataset.card
    with plugin_errors(plan.head.entry.title):
        fit_records = [_fit_record(fit) for fit in fits]
    return Record(
        task=plan.task.name,
        task_version=plan.task.version,
        task_title=plan.task.title,
        corpus=plan.corpus,
        encoder=plan.encoder.name if plan.encoder else None,
        layers=layers_name(plan, features),
        head=plan.head.entry.name,
        controls=list(plan.request.controls),
        seed=plan.request.seed,
        counts=counts(plan),
        flow=dataset.flow,
        fits=fit_records,
        warnings=warnings,
        corpus_facts=CorpusFacts(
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
            inner_folds=None if plan.saved else int(dataset.folds[0].inner.max()) + 1,
            found_id_column=None if card.id_column else dataset.corpus.columns.get("id"),
        ),
        encoder_facts=_encoder_facts(features, tally) if features else None,
        saved_model=_saved_model_facts(plan),
        plugins=[plugin_facts(part) for part in plan.parts],
        arguments=_recorded_arguments(plan),
        signature=signature(plan, features),
        device=features.backend.device if features else "cpu",
        encoded=features.encoded if features else 0,
        seconds=round(seconds, 2),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={
            PACKAGE: version(PACKAGE),
            "python": platform.python_version(),
            **{name: version(name) for module, name in LIBRARIES.items() if module in sys.modules},
        },
    )


def _recorded_arguments(plan: Plan) -> dict[str, Any]:
    """The corpus's folders are not named at all, and its files by their last part."""
    arguments, card = plan.arguments(), plan.dataset.card
    if arguments["data"] not in (None, plan.corpus):
        arguments["data"] = "DIR"
    for field in ("messages", "outcomes", "folder"):
        given = arguments["options"].get(f"{CORPUS}.{field}")
        if isinstance(given, str | Path):
            hidden = field == "folder" or locate(given, card).is_dir()
            file, mark, table = str(given).partition("::")
            arguments["options"][f"{CORPUS}.{field}"] = "DIR" if hidden else Path(file).name + mark + table
    return dict(without_paths(arguments))


def _saved_model_facts(plan: Plan) -> SavedModelFacts | None:
    if plan.saved is None:
        return None
    model = plan.saved.record
    return SavedModelFacts(
        checksum=model.checksum,
        outcome=model.outcome,
        people=model.trained_on.people,
        other_scale=plan.request.other_scale,
    )


def summary_of(model: Model) -> dict[str, Any]:
    return dict(to_jsonable_python(model.summary(), fallback=lambda value: value.tolist()))


def _fit_record(fit: Fit) -> FitRecord:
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
    manifest = features.manifest
    return EncoderFacts(
        store_key=features.store.key,
        depth=manifest.layers - 1,
        width=manifest.width,
        description=manifest.description,
        tally=tally,
        unknown_share=unknown_share(tally),
    )


def plugin_facts(part: ConfiguredPlugin) -> PluginFacts:
    entry, options = part.entry, without_paths(public_values(part.options))
    return PluginFacts(
        kind=entry.kind,
        name=entry.name,
        package=entry.package,
        version=entry.version,
        options=options,
        citations=list(entry.card.citations),
        label=entry.card.label,
        methods=entry.card.methods(part.options) if callable(entry.card.methods) else entry.card.methods,
    )
