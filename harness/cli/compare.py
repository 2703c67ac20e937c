"""`bench compare`."""

import json
from pathlib import Path
from typing import Any

import click

from . import flags


@click.command()
@click.argument("runs", nargs=-1, required=True, type=Path, metavar="RUN RUN...")
@click.option("--analysis", "analyses", multiple=True, metavar="NAME", help="Another test than the default.")
@flags.settings
@flags.plugin_files
@flags.as_json
def compare(runs: tuple[Path, ...], as_json: bool, **arguments: Any) -> None:
    """Test each run, or each suite, against the first, on the same people."""
    from ..commands.analyse import compare
    from ..results.suite_record import SuiteRecord, load_any
    from . import terminal

    results = [load_any(folder) for folder in runs]
    findings = compare(results, **arguments)
    first = results[0].record
    title, subtitle = (first.name, first.title) if isinstance(first, SuiteRecord) else (first.title, first.subtitle)
    if as_json:
        tables = {
            table.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows] for table in findings.tables
        }
        click.echo(json.dumps({"title": title, **tables, "notes": list(findings.notes)}, indent=1))
        return
    terminal.print_heading(title, subtitle)
    terminal.print_tables(findings.tables)
    if findings.notes:
        terminal.print_notes(findings.notes)
