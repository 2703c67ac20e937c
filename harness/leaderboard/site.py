"""The static site: a front page, a page for each board, and every table to download."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..output.pages import Picture, render
from ..output.references import bibtex, in_full
from ..planning.registry import Registry
from .documents import OVERALL
from .grids import PAIRING, Grid, board_grid, ranking_grid
from .plots import interval_plot, size_plot
from .ranking import Ranking
from .standings import REPORTED, REPORTED_NOTE, Papers, Standings, grouped

SITE, DOWNLOADS = "site", "downloads"
FORMATS = {"board.csv": "CSV", "board.tex": "LaTeX", "pairs.csv": "every pair's difference, as CSV"}
SIZE_NOTE = (
    "Each point is a row, with its 95% interval and its rank. Rows of one size stand side by side, and methods with "
    "no encoder are left out."
)
INTERVAL_NOTE = "Each row's score, with its 95% interval."
CONSTANT_NOTE = "A row that scores exactly 0 is left out."


def site_files(
    rankings: Sequence[Ranking],
    boards: Sequence[Standings],
    papers: Papers,
    built: Mapping[Path, str],
    root: Path,
    registry: Registry,
) -> dict[Path, str]:
    """`built` has the tables, which are copied in so that the site stands alone."""
    files = {}
    shared = {"reported_title": REPORTED, "reported_note": REPORTED_NOTE, "pairing": PAIRING}

    def offered(name: str, content: str) -> str:
        files[root / SITE / DOWNLOADS / name] = content
        return f"{DOWNLOADS}/{name}"

    def downloads(folder: Path) -> dict[str, str]:
        prefix = "_".join(folder.relative_to(root).parts)
        found = {name: words for name, words in FORMATS.items() if folder / name in built}
        return {words: offered(f"{prefix}_{name}", built[folder / name]) for name, words in found.items()}

    suites: list[dict[str, Any]] = []
    for ranking in rankings:
        grid, links = ranking_grid(ranking, registry), downloads(root / OVERALL / ranking.folder)
        suites.append({"ranking": ranking, "table": grid, "downloads": links, "pictures": _pictures(grid)})
    files[root / SITE / "index.html"] = render(
        "overview",
        title="Which encoder reads people best?",
        subtitle="personbench: predicting something about a person from their texts",
        suites=suites,
        groups=grouped(boards),
        reported=[table for own in papers.values() for table in own],
        **shared,
    )
    for standings in boards:
        board, grid = standings.board, board_grid(standings, registry)
        citations = standings.referee.dataset.corpus.citations if standings.referee else ()
        links = downloads(root / board.folder)
        if citations:
            links["the corpus's citation, as BibTeX"] = offered(f"{board.folder}.bib", bibtex(citations))
        files[root / SITE / f"{board.folder}.html"] = render(
            "board",
            title=board.name,
            subtitle=board.title,
            standings=standings,
            table=grid,
            downloads=links,
            citations={
                in_full(own): own.url if own.url.startswith(("https://", "http://")) else "" for own in citations
            },
            pictures=_pictures(grid),
            reported=papers.get(board.task, []),
            **shared,
        )
    return files


def _pictures(grid: Grid) -> list[Picture]:
    # A constant's overall r is 0 by definition, and would squeeze every other row into a corner.
    measured = [dot for dot in grid.dots if not dot.low == dot.high == 0] or grid.dots
    note = INTERVAL_NOTE + (f" {CONSTANT_NOTE}" if len(measured) < len(grid.dots) else "")
    pictures = [Picture.of("Scores and their intervals", note, partial(interval_plot, measured, grid.axis))]
    if sized := [dot for dot in grid.dots if dot.parameters]:
        pictures.append(Picture.of("Score against size", SIZE_NOTE, partial(size_plot, sized, grid.axis)))
    return pictures
