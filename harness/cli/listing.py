"""`bench list`."""

import json
import textwrap
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from ..api.options import secret_fields
from ..planning.registry import HOOKS, Registry, RegistryEntry
from . import flags

HEADINGS = {"strategy": "layer strategies", "analysis": "analyses", "study": "studies"}
WIDTH = 110


@click.command("list")
@click.argument("kind", required=False, type=click.Choice(list(HOOKS)))
@flags.plugin_files
@flags.as_json
def list_plugins(kind: str | None, plugins: tuple[Path, ...], as_json: bool) -> None:
    """Show the installed plugins and their options."""
    registry = Registry(plugins)
    entries = [entry for wanted in ([kind] if kind else HOOKS) for entry in registry.of_kind(wanted)]
    if as_json:
        click.echo(json.dumps([_as_json(entry) for entry in entries], indent=1, default=str))
    else:
        _print_entries(entries)
    # Looking up a name that two plugins share raises the error that names both.
    for (clashing_kind, name), count in Counter((entry.kind, entry.name) for entry in entries).items():
        if count > 1:
            registry.find(clashing_kind, name)


def _option_defaults(entry: RegistryEntry) -> dict[str, Any]:
    """Return the default of each option that users may set. A secret shows its environment variable instead."""
    secrets = {name: f"${entry.variable(name)}" for name in secret_fields(entry.card.options)}
    return {
        name: secrets.get(name)
        or ("(required)" if field.is_required() else field.get_default(call_default_factory=True))
        for name, field in entry.card.options.model_fields.items()
        if name not in entry.card.preset
    }


def _as_json(entry: RegistryEntry) -> dict[str, Any]:
    return {
        "kind": entry.kind,
        "name": entry.name,
        "summary": entry.card.summary,
        "package": entry.package,
        "version": entry.version,
        "options": _option_defaults(entry),
    }


def _as_typed(value: Any) -> str:
    """Write an option's value as a user would type it after --set."""
    if isinstance(value, tuple):
        return ",".join(map(_as_typed, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else str(value)


def _print_entries(entries: list[RegistryEntry]) -> None:
    """Print the plugins under a heading for each kind and package, each with its options below it."""
    from . import terminal

    column = max((len(entry.name) for entry in entries), default=0) + 4
    for (kind, package, version), group in groupby(entries, lambda entry: (entry.kind, entry.package, entry.version)):
        terminal.print_heading(HEADINGS.get(kind, f"{kind}s").capitalize(), f"{package} {version}")
        for entry in group:
            terminal.print_line(
                f"  {entry.name}".ljust(column) + entry.card.summary + (" (default)" if entry.card.default else "")
            )
            options = "  ".join(f"{name}={_as_typed(value)}" for name, value in _option_defaults(entry).items())
            for line in textwrap.wrap(options, WIDTH - column):
                terminal.print_line(" " * column + line, "dim")
        terminal.out.print()
