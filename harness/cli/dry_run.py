"""`bench run --dry-run`: what was understood of the corpus."""

import json
from typing import Any

import click
import numpy as np

from ..base.blame import blamed
from ..corpus.dataset import Dataset
from ..corpus.flow import describe_flow
from ..engine.job import Job
from ..engine.recording import counts
from ..output.cells import describe_tally
from ..results.record import title_of, unknown_share
from . import terminal


def print_dry_run(job: Job, as_json: bool) -> None:
    plan, dataset, card = job.plan, job.plan.dataset, job.plan.dataset.card
    synthetic, words, tally = card.access == "synthetic", int(job.units.words.sum()), job.tally(stored=False)
    if job.features:
        with blamed(job.features.backend.title):
            tally["tokens"] = sum(map(job.units.encoder.count_tokens, job.units.texts()))
    each = {"messages": _spread(dataset.texts.messages[dataset.spool_rows]), "words": _spread(job.units.words)}
    outcome = _outcome(dataset)
    if as_json:
        facts = {"task": plan.task.name, "corpus": plan.corpus, "synthetic": synthetic, "flow": dataset.flow}
        sizes = {"words": words, "tokens": None, **tally, "unknown_share": unknown_share(tally), "per_unit": each}
        understood = {"columns": dict(dataset.corpus.columns), "outcome": outcome}
        click.echo(json.dumps({**facts, "counts": counts(plan).model_dump(), **sizes, **understood}, indent=1))
        return
    classes = ", ".join(f"{name} ({count:,})" for name, count in outcome.items())
    terminal.print_heading(title_of(plan.task.name, plan.corpus, synthetic), "dry run: the checks passed")
    terminal.print_facts(
        {
            "corpus": describe_flow(dataset.flow, card.unit, card.min_words),
            **{f"{role} column": name for role, name in dataset.corpus.columns.items()},
            "outcome": f"{card.outcome}: " + (classes if dataset.classes else f"a score, {_range(outcome)}"),
            "text": describe_tally({"words": words, **tally}),
            **{f"{name} a {card.unit}": _range(own) for name, own in each.items()},
        }
    )


def _outcome(dataset: Dataset) -> dict[str, Any]:
    if dataset.classes:
        return {name: int((dataset.y == code).sum()) for code, name in enumerate(dataset.classes)}
    return _spread(dataset.y)


def _spread(values: Any) -> dict[str, float]:
    return {"min": float(values.min()), "median": float(np.median(values)), "max": float(values.max())}


def _range(spread: dict[str, float]) -> str:
    return f"{spread['min']:,.7g} to {spread['max']:,.7g}, median {spread['median']:,.7g}"
