"""Writes down what a plan and its fits came to."""

import os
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

from .encoding import Features
from .findings import Findings
from .fitting import Fit
from .plan import Part, Plan
from .record import CorpusFacts, Counts, EncoderFacts, FitRecord, PluginFacts, Record
from .store import digest

LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "torch": "torch",
    "transformers": "transformers",
}


def signature(plan: Plan, features: Features | None) -> str:
    dataset = plan.dataset
    parts = [(part.entry.name, part.entry.version, _with_contents(part.options.model_dump())) for part in plan.parts]
    unit_facts = pd.concat([dataset.table.drop(columns="spool_row"), dataset.covariates], axis=1).to_csv()
    return digest(
        [
            version("personbench"),
            plan.task.name,
            plan.task.version,
            dataset.card.model_dump(mode="json", exclude={"messages", "outcomes", "folder"}),
            dataset.corpus_hash(),
            unit_facts,
            [[rows.tolist() for rows in (fold.train, fold.test, fold.inner)] for fold in dataset.folds],
            features.shelf.key if features else None,
            to_jsonable_python(parts),
            _with_contents(plan.request.plugins),
            plan.request.controls,
            plan.request.seed,
        ]
    )


def _with_contents(value: Any) -> Any:
    """An option that names a file stands for what the file holds."""
    if isinstance(value, dict):
        return {key: _with_contents(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_with_contents(item) for item in value]
    return digest(value.read_bytes().hex()) if isinstance(value, Path) and value.is_file() else value


def without_paths(value: Any) -> Any:
    """A path keeps its last part only: the rest may name a person or a project."""
    if isinstance(value, pd.DataFrame):
        return "DataFrame"
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [without_paths(item) for item in value]
    if isinstance(value, Path):
        return value.resolve().name
    if isinstance(value, str) and "," in value and not os.path.lexists(value):
        return ",".join(without_paths(part.strip()) for part in value.split(","))
    if isinstance(value, str) and len(Path(value).parts) > 1:
        parts = Path(value).parts
        if Path(value).is_absolute() or parts[0] == "~" or os.path.lexists(parts[0]):
            return Path(value).name
    return to_jsonable_python(value)


def display_name(part: Part) -> str:
    return str(without_paths(part.entry.claimed or part.entry.name))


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
    findings: Findings,
    *,
    warnings: list[str],
    device: str,
    seconds: float,
) -> Record:
    dataset, card = plan.dataset, plan.dataset.card
    return Record(
        task=plan.task.name,
        task_version=plan.task.version,
        task_title=plan.task.title,
        corpus=plan.corpus,
        encoder=display_name(plan.encoder) if plan.encoder else None,
        layers=display_name(plan.strategy) if plan.strategy else None,
        head=plan.head.entry.name,
        controls=list(plan.request.controls),
        seed=plan.request.seed,
        counts=counts(plan),
        flow=dataset.flow,
        metrics=dict(findings.metrics),
        fits=[_fit_record(fit) for fit in fits],
        tables=list(findings.tables),
        figures=list(findings.figures),
        notes=list(findings.notes),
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
        ),
        encoder_facts=_encoder_facts(features) if features else None,
        plugins=[_plugin_facts(part) for part in plan.parts],
        arguments=without_paths(dict(plan.request)),
        signature=signature(plan, features),
        device=device,
        encoded=features.encoded if features else 0,
        seconds=round(seconds, 2),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={
            "personbench": version("personbench"),
            "python": platform.python_version(),
            **{name: version(name) for module, name in LIBRARIES.items() if module in sys.modules},
        },
    )


def _fit_record(fit: Fit) -> FitRecord:
    return FitRecord.model_validate(
        {
            **to_jsonable_python(fit.model.summary(), fallback=lambda value: value.tolist()),
            "train": len(fit.fold.train),
            "test": len(fit.fold.test),
            "layers": fit.selection.layers if fit.selection else None,
            "trace": fit.selection.trace if fit.selection else [],
        }
    )


def _encoder_facts(features: Features) -> EncoderFacts:
    manifest = features.manifest
    return EncoderFacts(
        store_key=features.shelf.key, depth=manifest.layers - 1, width=manifest.width, description=manifest.description
    )


def _plugin_facts(part: Part) -> PluginFacts:
    entry, options = part.entry, without_paths(part.options.model_dump())
    return PluginFacts(kind=entry.kind, name=entry.name, package=entry.package, version=entry.version, options=options)
