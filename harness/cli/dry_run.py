"""`bench run --dry-run`: what was understood of the corpus."""

import json
from collections.abc import Mapping
from typing import Any

import click

from ..corpus.dataset import Dataset
from ..corpus.flow import describe_flow
from ..engine.dry_run import dry_run_summary
from ..engine.job import Job
from ..output.cells import describe_tally
from ..results.record import title_of
from . import terminal


def print_dry_runs(jobs: Mapping[str, Job] | Job, as_json: bool) -> None:
    if as_json:
        facts = (
            dry_run_summary(jobs)
            if isinstance(jobs, Job)
            else {name: dry_run_summary(job) for name, job in jobs.items()}
        )
        click.echo(json.dumps(facts, indent=1))
        return
    for job in [jobs] if isinstance(jobs, Job) else jobs.values():
        _print(dry_run_summary(job), job.plan.dataset)


def _print(facts: dict[str, Any], dataset: Dataset) -> None:
    card, outcome = dataset.card, facts["outcome"]
    classes = ", ".join(f"{name} ({count:,})" for name, count in outcome.items())
    tally = {name: own for name, own in facts.items() if type(own) is int}
    terminal.print_heading(title_of(facts["task"], facts["corpus"], facts["synthetic"]), "dry run: the checks passed")
    terminal.print_facts(
        {
            "corpus": describe_flow(dataset.flow, card.unit, card.min_words),
            **{f"{role} column": name for role, name in facts["columns"].items()},
            "outcome": f"{card.outcome}: " + (classes if dataset.classes else f"a score, {_range(outcome)}"),
            "text": describe_tally(tally),
            **{f"{name} a {card.unit}": _range(own) for name, own in facts["per_unit"].items()},
        }
    )


def _range(spread: dict[str, float]) -> str:
    return f"{spread['min']:,.7g} to {spread['max']:,.7g}, median {spread['median']:,.7g}"
