"""Writes the static site: a front page with the suites, a page for each board, and every table to download."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ..output.pages import Picture, render
from ..output.references import bibtex, in_full
from ..planning.registry import Registry
from .documents import CSV, LATEX, PAIRS, REPORTED_NOTE, REPORTED_TITLE, ReportedTables
from .glossary import glossary_of
from .plots import interval_plot, size_plot
from .ranking import Ranking
from .row_commands import bench_command
from .standings import Standings, grouped
from .table import RankedTable, TableColumn

SITE = Path("site")
FRONT_PAGE, DOWNLOADS = SITE / "index.html", SITE / "downloads"
DOWNLOAD_LABELS = {CSV: "CSV", LATEX: "LaTeX", PAIRS: "every pair's difference, as CSV"}
SIZE_NOTE = (
    "Each point is a row, with its 95% interval and its rank. Rows of one size stand side by side, and methods with "
    "no encoder are left out."
)
INTERVAL_NOTE = "Each row's score, with its 95% interval."
CONSTANT_NOTE = "A row that scores exactly 0 is left out."


class TableSection(NamedTuple):
    """A ranked table, and all that the site shows with it."""

    table: RankedTable
    columns: list[TableColumn]
    glossary: dict[str, str]
    links: dict[str, str]
    """The page that each of the glossary's terms links to, if it has one."""
    pictures: list[Picture]
    downloads: dict[str, str]
    """The address of each download, by the words of its link."""


class SiteBuilder:
    """Collects the site's files in `files`, by their paths relative to the leaderboards' folder."""

    def __init__(self, documents: Mapping[Path, str], reported: ReportedTables, registry: Registry) -> None:
        """`documents` holds the tables' built files. The site gets copies of them, so that it stands alone."""
        self._documents, self._reported, self._registry = documents, reported, registry
        self.files: dict[Path, str] = {}

    def add_front_page(self, rankings: Sequence[Ranking], boards: Sequence[Standings]) -> None:
        """Add the page with each suite's overall table, the links to the boards, and the steps to submit."""
        self.files[FRONT_PAGE] = _render(
            "overview",
            title="Which encoder reads people best?",
            subtitle="personbench: predicting something about a person from their texts",
            suites=[(ranking, self._section(ranking.table)) for ranking in rankings],
            groups=grouped(boards),
            example=_example_command(rankings),
            reported=[table for tables in self._reported.values() for table in tables],
        )

    def add_board_page(self, standings: Standings) -> None:
        """Add a board's page, with its corpus's citations."""
        board, section = standings.board, self._section(standings.table)
        citations = standings.scorer.dataset.corpus.citations if standings.scorer else ()
        if citations:
            address = self._add_download(f"{board.folder}.bib", bibtex(citations))
            section.downloads["the corpus's citation, as BibTeX"] = address
        self.files[SITE / f"{board.folder}.html"] = _render(
            "board",
            title=board.name,
            subtitle=board.title,
            standings=standings,
            section=section,
            # Only a web address becomes a link, since another kind of URL could run a script.
            citations={
                in_full(work): work.url if work.url.startswith(("https://", "http://")) else "" for work in citations
            },
            reported=self._reported.get(board.task, []),
        )

    def _section(self, table: RankedTable) -> TableSection:
        """Prepare a table for a page, and add its downloads. A column that is blank in every row is left out."""
        columns = [
            column for column in table.layouts.site if any(column.cell(row).value is not None for row in table.rows)
        ]
        downloads = {
            label: self._add_download("_".join(path.parts), self._documents[path])
            for name, label in DOWNLOAD_LABELS.items()
            if (path := Path(table.folder, name)) in self._documents
        }
        links = {column.heading: column.link for column in columns if column.link}
        glossary = glossary_of(table.rows, columns, self._registry)
        return TableSection(table, columns, glossary, links, _pictures(table), downloads)

    def _add_download(self, name: str, content: str) -> str:
        """Add a file to download, and return its address relative to the pages."""
        self.files[DOWNLOADS / name] = content
        return f"{DOWNLOADS.name}/{name}"


_render = partial(render, reported_title=REPORTED_TITLE, reported_note=REPORTED_NOTE)


def _example_command(rankings: Sequence[Ranking]) -> str:
    """Return a command for a visitor to try: the first suite, with the smallest encoder of its table."""
    methods = [row.method for ranking in rankings[:1] for row in ranking.table.rows]
    available = [method for method in methods if method.parameters and not method.from_folder and not method.plugins]
    encoder = min(available, key=lambda method: method.parameters or 0).encoder if available else "MODEL"
    suite = rankings[0].table.name if rankings else "SUITE"
    return bench_command(["suite", suite], [("--encoder", encoder), ("--out", "runs/mine")])


def _pictures(table: RankedTable) -> list[Picture]:
    """Plot a table's scores with their intervals, and against the encoders' sizes if any is known."""
    axis = f"{table.score_name} ({table.rows[0].score.better} is better)"
    # A constant prediction's overall r is 0 by definition, and would squeeze every other row into a corner.
    measured = [row for row in table.rows if not row.score.low == row.score.high == 0] or table.rows
    note = INTERVAL_NOTE + (f" {CONSTANT_NOTE}" if len(measured) < len(table.rows) else "")
    pictures = [Picture.of("Scores and their intervals", note, partial(interval_plot, measured, axis))]
    if sized := [row for row in table.rows if row.method.parameters]:
        pictures.append(Picture.of("Score against size", SIZE_NOTE, partial(size_plot, sized, axis)))
    return pictures
