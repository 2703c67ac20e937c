"""Writes the files that are committed beside the entries: a README, CSV and LaTeX for each table, and an overview.

Each function returns the files' contents by their paths, which are relative to the leaderboards' folder.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ..api.findings import Cell, Difference, Table
from ..output.latex import latex
from ..output.markup import markdown, markdown_grid, markdown_text
from ..results.record import NOTICE
from ..results.spreadsheet import to_csv
from .columns import COMMAND, P_DIGITS, rounded
from .ranking import Ranking
from .standings import Standings, grouped
from .table import RankedTable

README, CSV, LATEX, PAIRS = "README.md", "board.csv", "board.tex", "pairs.csv"
BUILT_NOTICE = "<!-- Built by `bench leaderboard build`. Edits here are lost. -->"
REPORTED_TITLE = "Reported, on restricted data"
REPORTED_NOTE = "These are the papers' own figures, from other corpora. They cannot be ranked with any board."

ReportedTables = Mapping[str, Sequence[Table]]
"""The results that papers report for each task, by the task's name."""


def board_documents(standings: Standings, reported: ReportedTables) -> dict[Path, str]:
    """Write a board's files. Its README describes the corpus, and ends with the papers' results for its task."""
    facts = "\n".join(f"- **{name}:** {markdown_text(value)}" for name, value in standings.facts().items())
    return _table_documents(standings.table, [facts], _reported_section(reported.get(standings.board.task, [])))


def ranking_documents(ranking: Ranking) -> dict[Path, str]:
    """Write the files of a suite's overall table. Its README ends with the methods that lack a task."""
    pairs = f"[Every pair of rows]({PAIRS}) has its difference and interval."
    return _table_documents(ranking.table, [], [pairs, markdown(ranking.incomplete) if ranking.incomplete.rows else ""])


def overview_document(
    rankings: Sequence[Ranking], boards: Sequence[Standings], reported: ReportedTables
) -> dict[Path, str]:
    """Write the README that shows each suite's overall table, and links to each board."""
    parts = []
    for ranking in rankings:
        table = ranking.table
        grid = markdown_grid(table.as_text([column for column in table.layouts.markdown if column is not COMMAND]))
        parts += [f"## {_link_to(table)}", markdown_text(ranking.headline()), grid]
    # The suites' tables are all explained alike, so the longest note, which explains every mark, serves for all.
    parts.append(markdown_text(max((ranking.table.note for ranking in rankings), key=len, default="")))
    for heading, group in grouped(boards).items():
        parts += [f"## {heading}", "\n".join(f"- {_link_to(standings.table)}" for standings in group)]
    parts += _reported_section([table for tables in reported.values() for table in tables])
    return {Path(README): _readme("Leaderboards", parts)}


def _table_documents(table: RankedTable, above: Sequence[str], below: Sequence[str]) -> dict[Path, str]:
    """Write a ranked table in each format. The README has the paragraphs `above` and `below` around it."""
    grid = markdown_grid(table.as_text(table.layouts.markdown), code=[COMMAND.heading])
    files = {
        README: _readme(table.title, [*above, grid, markdown_text(table.note), *below]),
        CSV: _rows_as_csv(table),
        LATEX: latex(table.as_text(table.layouts.latex)),
    }
    if table.pairs is not None:
        files[PAIRS] = _pairs_as_csv(table.pairs)
    return {Path(table.folder, name): content for name, content in files.items()}


def _rows_as_csv(table: RankedTable) -> str:
    records = []
    for row in table.rows:
        record: dict[str, Cell] = {}
        for column in table.layouts.csv:
            cell = column.cell(row)
            record |= cell.csv or {column.heading: cell.value}
        records.append(record)
    return to_csv(pd.DataFrame(records, dtype=object))


def _pairs_as_csv(pairs: Mapping[tuple[str, str], Difference]) -> str:
    rows = [
        [
            *labels,
            *(rounded(value) for value in (gap.value, gap.low, gap.high)),
            *(rounded(value, P_DIGITS) for value in (gap.p, gap.holm_p, gap.detectable)),
        ]
        for labels, gap in pairs.items()
    ]
    headings = ["method", "against", "difference", "low", "high", "p", "Holm p", "detectable"]
    return to_csv(pd.DataFrame(rows, columns=headings))


def _link_to(table: RankedTable) -> str:
    return f"[{markdown_text(table.title)}]({table.folder}/{README})"


def _reported_section(tables: Sequence[Table]) -> list[str]:
    return [f"## {REPORTED_TITLE}", REPORTED_NOTE, *map(markdown, tables)] if tables else []


def _readme(title: str, paragraphs: Sequence[str]) -> str:
    """Join paragraphs of Markdown under a title and the notices that every README has. Empty ones are left out."""
    parts = [BUILT_NOTICE, f"# {markdown_text(title)}", f"> {NOTICE}", *paragraphs]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"
