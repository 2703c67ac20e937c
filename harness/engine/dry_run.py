"""What a job has understood of its corpus, with nothing encoded."""

from typing import Any

import numpy as np

from ..base.plugin_errors import plugin_errors
from ..corpus.dataset import Dataset
from ..results.record import unknown_share
from .job import Job
from .recording import counts


def dry_run_summary(job: Job) -> dict[str, Any]:
    plan, dataset, tally = job.plan, job.plan.dataset, job.tally(stored=False)
    if job.features and "tokens" not in tally:
        with plugin_errors(job.features.backend.title):
            tally["tokens"] = sum(map(job.units.encoder.count_tokens, job.units.texts()))
    return {
        "task": plan.task.name,
        "corpus": plan.corpus,
        "synthetic": dataset.card.access == "synthetic",
        "unit": dataset.card.unit,
        "min_words": dataset.card.min_words,
        "flow": dataset.flow,
        "counts": counts(plan).model_dump(),
        "words": int(job.units.words.sum()),
        "tokens": None,
        **tally,
        "unknown_share": unknown_share(tally),
        "per_unit": {
            "messages": _spread(dataset.texts.messages[dataset.spool_rows]),
            "words": _spread(job.units.words),
        },
        "columns": dict(dataset.corpus.columns),
        "outcome_name": dataset.card.outcome,
        "kind": dataset.kind,
        "outcome": _outcome(dataset),
    }


def _outcome(dataset: Dataset) -> dict[str, Any]:
    if dataset.classes:
        return {name: int((dataset.y == code).sum()) for code, name in enumerate(dataset.classes)}
    return _spread(dataset.y)


def _spread(values: Any) -> dict[str, float]:
    return {"min": float(values.min()), "median": float(np.median(values)), "max": float(values.max())}
