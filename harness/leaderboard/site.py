"""Writes the static site: a front page with the suites, a page for each board, and every table to download."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..api.findings import Table
from ..base.names import slug
from ..output.pages import Picture, render
from ..output.references import bibtex, in_full
from ..planning.registry import Registry
from .documents import CSV, LATEX, PAIRS, REPORTED_NOTE, REPORTED_TITLE
from .glossary import glossary_of
from .plots import interval_plot, size_plot
from .table import RankedTable, grouped

SITE = Path("site")
FRONT_PAGE, DOWNLOADS = SITE / "index.html", SITE / "downloads"
FRONT_TITLE = "Which encoder reads people best?"
DOWNLOAD_LABELS = {CSV: "CSV", LATEX: "LaTeX", PAIRS: "every pair's difference, as CSV"}
SIZE_NOTE = (
    "Each point is a row, with its 95% interval and its rank. Rows of one size stand side by side, and methods with "
    "no encoder are left out."
)
INTERVAL_NOTE = "Each row's score, with its 95% interval."
CONSTANT_NOTE = "A row that scores exactly 0 is left out."


def site_files(
    suites: Sequence[RankedTable],
    boards: Sequence[RankedTable],
    reported: Sequence[Table],
    documents: Mapping[Path, str],
    registry: Registry,
) -> dict[Path, str]:
    """Return the contents of the site's files, by their paths relative to the leaderboards' folder.

    `reported` holds the papers' results for all tasks. `documents` holds the tables' built files, which are copied
    into the site so that it stands alone.
    """
    files = {}

    def section(table: RankedTable) -> dict[str, Any]:
        """Add a table's downloads to the site, and return all that the template shows with the table."""
        offered = {
            label: ("_".join(path.parts), documents[path])
            for name, label in DOWNLOAD_LABELS.items()
            if (path := Path(table.folder, name)) in documents
        }
        if table.citations:
            offered["the corpus's citation, as BibTeX"] = f"{table.folder}.bib", bibtex(table.citations)
        files.update({DOWNLOADS / name: content for name, content in offered.values()})
        filled = [
            column for column in table.layouts.site if any(column.cell(row).value is not None for row in table.rows)
        ]
        return {
            "table": table,
            "slug": slug(table.name),
            "columns": filled,
            "glossary": glossary_of(table.rows, filled, registry),
            "links": {column.heading: column.link for column in filled if column.link},
            "pictures": _pictures(table),
            "downloads": {label: f"{DOWNLOADS.name}/{name}" for label, (name, _) in offered.items()},
            "references": {in_full(work): work.url for work in table.citations},
        }

    page = partial(render, reported_title=REPORTED_TITLE, reported_note=REPORTED_NOTE)
    files[FRONT_PAGE] = page(
        "overview",
        title=FRONT_TITLE,
        subtitle="personbench: predicting something about a person from their texts",
        suites=list(map(section, suites)),
        groups=grouped(boards),
        reported=reported,
    )
    for board in boards:
        files[SITE / f"{board.folder}.html"] = page(
            "board", title=board.name, subtitle=board.subject, section=section(board)
        )
    return files


def _pictures(table: RankedTable) -> list[Picture]:
    """Plot a table's scores with their intervals, and against the encoders' sizes if any is known."""
    axis = f"{table.score_name} ({table.rows[0].score.better} is better)"
    # A constant prediction's overall r is 0 by definition, and would squeeze every other row into a corner.
    measured = [row for row in table.rows if (row.score.value, row.score.low) != (0, None)] or table.rows
    note = INTERVAL_NOTE + (f" {CONSTANT_NOTE}" if len(measured) < len(table.rows) else "")
    pictures = [Picture.of("Scores and their intervals", note, partial(interval_plot, measured, axis))]
    if sized := [row for row in table.rows if row.method.parameters]:
        pictures.append(Picture.of("Score against size", SIZE_NOTE, partial(size_plot, sized, axis)))
    return pictures
