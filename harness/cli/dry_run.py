"""Prints the facts about a corpus that `bench run --dry-run` found."""

import json
from typing import Any

import click

from ..corpus.flow import describe_flow
from ..output.cells import describe_tally
from ..results.record import title_of
from . import terminal


def print_dry_run(summary: dict[str, Any], as_json: bool, *, several: bool) -> None:
    """Print what `harness.run(dry_run=True)` returned. For `several` outcomes, that is a summary for each."""
    if as_json:
        click.echo(json.dumps(summary, indent=1))
        return
    for facts in summary.values() if several else [summary]:
        _print_facts(facts)


def _print_facts(facts: dict[str, Any]) -> None:
    unit, outcome = facts["unit"], facts["outcome"]
    if facts["kind"] == "classification":
        values = ", ".join(f"{name} ({count:,})" for name, count in outcome.items())
    else:
        values = f"a score, {_range(outcome)}"
    # The encoder names its own counts, so they are known only by being whole numbers.
    text_counts = {name: value for name, value in facts.items() if type(value) is int and name != "min_words"}
    terminal.print_heading(title_of(facts["task"], facts["corpus"], facts["synthetic"]), "dry run: the checks passed")
    terminal.print_facts(
        {
            "corpus": describe_flow(facts["flow"], unit, facts["min_words"]),
            **{f"{role} column": name for role, name in facts["columns"].items()},
            "outcome": f"{facts['outcome_name']}: {values}",
            "text": describe_tally(text_counts),
            **{f"{name} a {unit}": _range(spread) for name, spread in facts["per_unit"].items()},
        }
    )


def _range(spread: dict[str, float]) -> str:
    return f"{spread['min']:,.7g} to {spread['max']:,.7g}, median {spread['median']:,.7g}"
