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
    """Test each run against the first, on the same people."""
    from ..api.context import Context
    from ..engine.compare import checked_comparison, labelled
    from ..engine.request import Request
    from ..results.folder import Result
    from . import terminal

    results = [Result.load(folder) for folder in runs]
    findings = checked_comparison(labelled(results), Request.of(**arguments), Context())
    if as_json:
        tables = {
            table.name: [dict(zip(table.columns, row, strict=True)) for row in table.rows] for table in findings.tables
        }
        click.echo(json.dumps({"title": results[0].record.title, **tables, "notes": list(findings.notes)}, indent=1))
        return
    terminal.print_heading(results[0].record.title, results[0].record.task_title)
    terminal.print_tables(findings.tables)
    if findings.notes:
        terminal.print_notes(findings.notes)
