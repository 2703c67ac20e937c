"""Writes the static site: a front page with the suites, a page for each board, and every table to download."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from ..api.findings import Table
from ..base.names import slug
from ..output.pages import Picture, render
from ..output.references import bibtex, in_full
from ..planning.registry import Registry
from .columns import COST
from .documents import CSV, LATEX, PAIRS, REPORTED_NOTE, REPORTED_TITLE
from .glossary import glossary_of, terms_in_names
from .headline import headline_of
from .plots import UNBEATEN, cost_plot, interval_plot
from .site_filters import kind_choices, size_choices
from .site_pairs import embedded_pairs
from .site_settings import SiteSettings
from .table import RankedTable, Standing, TableColumn, TableRow, grouped

SITE = Path("site")
FRONT_PAGE, DOWNLOADS = SITE / "index.html", SITE / "downloads"
SUBTITLE = "personbench: predicting something about a person from their texts"
DOWNLOAD_LABELS = {CSV: "CSV", LATEX: "LaTeX", PAIRS: "every pair's difference, as CSV"}
# A sign beside the name repeats a row's tint, for those who cannot see the tint or the column of standings.
STANDING_SIGNS = {Standing.BEST: "\u2605", Standing.TIED: "\u2248"}
MAX_PLOTTED_ROWS = 25
INTERVAL_NOTE = "Each row's score, with its 95% interval."
CONSTANT_NOTE = "A row that scores exactly 0 is left out."
MANY_ROWS_NOTE = f"Of rows that share an encoder only the best is drawn, and no more than {MAX_PLOTTED_ROWS} in all."
COST_NOTE = (
    "Each point is an encoder's best row, and a label starts with its rank. Higher up is better, and further left "
    "is cheaper. The line joins the methods that nothing of the same or a lower cost beats. That goes by the score "
    "alone, so compare two rows to see whether their gap is noise. A baseline runs no model, and stands at 0."
)


@dataclass(frozen=True, kw_only=True)
class SiteColumn:
    """A column as the site heads it."""

    column: TableColumn
    corpus: str = ""
    """The corpus of the task that the column shows, in a suite's table."""
    figure: str = ""
    """The name that the task's board has for the figure in this column."""


def site_files(
    suites: Sequence[RankedTable],
    boards: Sequence[RankedTable],
    reported: Sequence[Table],
    documents: Mapping[Path, str],
    registry: Registry,
    settings: SiteSettings,
) -> dict[Path, str]:
    """Return the contents of the site's files, by their paths relative to the leaderboards' folder.

    `reported` holds the papers' results for all tasks. `documents` holds the tables' built files, which are copied
    into the site so that it stands alone.
    """
    files = {}

    def section(table: RankedTable) -> dict[str, Any]:
        """Add a table's downloads to the site, and return all that the template shows with the table."""
        offered = _downloads(table, documents)
        files.update({DOWNLOADS / name: content for name, content in offered.values()})
        links = {label: f"{DOWNLOADS.name}/{name}" for label, (name, _) in offered.items()}
        return _section(table, registry) | {"downloads": links}

    page = partial(render, settings=settings, reported_title=REPORTED_TITLE, reported_note=REPORTED_NOTE)
    # Only a web address is shown, since a link to another kind of URL could run a script.
    repository = settings.repository if settings.repository.startswith(("https://", "http://")) else ""
    files[FRONT_PAGE] = page(
        "overview",
        title=settings.title,
        subtitle="" if settings.is_own else SUBTITLE,
        introduction=_paragraphs(settings.introduction),
        how_to_submit=_paragraphs(settings.how_to_submit),
        repository=repository,
        clone=f"git clone {shlex.quote(repository)}",
        suites=list(map(section, suites)),
        groups=grouped(boards),
        headline_of=headline_of,
        reported=reported,
    )
    for board in boards:
        files[SITE / f"{board.folder}.html"] = page(
            "board", title=board.name, subtitle=board.subject, section=section(board)
        )
    return files


def _paragraphs(text: str) -> list[str]:
    """Split plain text at its blank lines."""
    return ["\n".join(lines) for has_text, lines in groupby(map(str.strip, text.splitlines()), bool) if has_text]


def _downloads(table: RankedTable, documents: Mapping[Path, str]) -> dict[str, tuple[str, str]]:
    """Return the name and the contents of each file that the site offers with a table, by the words of its link."""
    offered = {
        label: ("_".join(path.parts), documents[path])
        for name, label in DOWNLOAD_LABELS.items()
        if (path := Path(table.folder, name)) in documents
    }
    if table.citations:
        offered["the corpus's citation, as BibTeX"] = f"{table.folder}.bib", bibtex(table.citations)
    return offered


def _section(table: RankedTable, registry: Registry) -> dict[str, Any]:
    """Gather what the template shows of a table, apart from its downloads."""
    filled = [column for column in table.layouts.site if any(column.cell(row).value is not None for row in table.rows)]
    tasks = {f"{task.board}.html": task for task in table.tasks}
    columns = [
        SiteColumn(column=column, corpus=task.corpus, figure=task.figure)
        if (task := tasks.get(column.link))
        else SiteColumn(column=column)
        for column in filled
    ]
    headline = headline_of(table)
    named = [headline.best_encoder, headline.other_encoder, headline.best_method, headline.best_small]
    encoders = list(dict.fromkeys(row.encoder for row in table.rows))
    return {
        "table": table,
        "slug": slug(table.name),
        "headline": headline.sentences(),
        "headline_terms": terms_in_names([row for row in named if row], registry),
        "columns": columns,
        "corpus_spans": [(name, len(list(group))) for name, group in groupby(column.corpus for column in columns)],
        "encoder_numbers": [encoders.index(row.encoder) for row in table.rows],
        "filters": {"size": size_choices(table.rows), "kind": kind_choices(table.rows)},
        "signs": {row.standing: STANDING_SIGNS[row.standing] for row in table.rows if row.standing in STANDING_SIGNS},
        "cost_heading": COST.heading,
        "unbeaten": UNBEATEN,
        "pairs": embedded_pairs(table) if table.pairs else None,
        "glossary": glossary_of(table, filled, registry),
        "links": {column.heading: column.link for column in filled if column.link},
        "pictures": _pictures(table),
        "references": {in_full(work): work.url for work in table.citations},
    }


def _pictures(table: RankedTable) -> list[Picture]:
    """Plot a table's scores with their intervals, and against their costs if any model's is known."""
    axis = f"{table.score_name} ({table.rows[0].score.better} is better)"
    # A constant prediction's overall r is 0 by definition, and would squeeze every other row into a corner.
    measured = [row for row in table.rows if (row.score.value, row.score.low) != (0, None)] or list(table.rows)
    notes = [INTERVAL_NOTE, *[CONSTANT_NOTE] * (len(measured) < len(table.rows))]
    plotted = measured
    if len(measured) > MAX_PLOTTED_ROWS:
        plotted = [row for row in measured if row.label in table.best_of_each_encoder][:MAX_PLOTTED_ROWS]
        notes.append(MANY_ROWS_NOTE)
    pictures = [Picture.of("Scores and their intervals", " ".join(notes), partial(interval_plot, plotted, axis))]
    costed = [row for row in measured if _is_on_cost_plot(row, table)]
    if any(row.cost for row in costed):
        pictures.append(Picture.of("Score against cost", COST_NOTE, partial(cost_plot, costed, table.unbeaten, axis)))
    return pictures


def _is_on_cost_plot(row: TableRow, table: RankedTable) -> bool:
    """Tell whether a row is drawn. A baseline that another one beats is not, since it would squeeze the scale."""
    return row.label in table.unbeaten or (bool(row.cost) and row.label in table.best_of_each_encoder)
