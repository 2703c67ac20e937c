"""Writes the files that are committed beside the entries: a README, CSV and LaTeX for each table, and an overview."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..api.findings import Cell, Table
from ..output.latex import single_latex_table
from ..output.markup import csv, markdown, markdown_grid, markdown_text
from ..results.record import NOTICE
from .columns import COMMAND, METHOD, P_DIGITS, rounded
from .headline import headline_of
from .site_settings import SiteSettings
from .table import PLANNED_NOTE, Pairs, RankedTable, grouped

README, CSV, LATEX, PAIRS = "README.md", "board.csv", "board.tex", "pairs.csv"
BUILT_NOTICE = "<!-- Built by `bench leaderboard build`. Edits here are lost. -->"
OVERVIEW_TITLE = "Leaderboards"
REPORTED_TITLE = "Reported, on restricted data"
REPORTED_NOTE = "These are the papers' own figures, from other corpora. They cannot be ranked with any board."
DETECTABLE = "smallest difference detectable with 80% power"
PAIRS_NOTE = (
    'has the score of "method" less that of "against", with its 95% interval from "low" to "high". '
    f"{PLANNED_NOTE} The last column is the smallest true difference that the test would find 80% of the time, before "
    "that correction."
)


def table_documents(table: RankedTable) -> dict[Path, str]:
    """Write a ranked table's files. Return their contents by their paths, relative to the leaderboards' folder."""
    paragraphs = [
        "\n".join(f"- **{name}:** {markdown_text(value)}" for name, value in table.facts.items()),
        markdown_text(str(headline_of(table))),
        markdown_grid(table.as_text(table.layouts.markdown), code=[COMMAND.heading]),
        markdown_text(table.tasks_note),
        markdown_text(table.note),
        f"[The file of every pair of rows]({PAIRS}) {PAIRS_NOTE}" if table.pairs else "",
        markdown(table.unranked) if table.unranked else "",
        *_reported_section(table.reported),
    ]
    files = {
        README: _readme(table.title, paragraphs),
        CSV: _rows_as_csv(table),
        LATEX: _rows_as_latex(table),
    }
    if table.pairs:
        files[PAIRS] = _pairs_as_csv(table.pairs)
    return {Path(table.folder, name): content for name, content in files.items()}


def overview_document(
    suites: Sequence[RankedTable], boards: Sequence[RankedTable], reported: Sequence[Table], settings: SiteSettings
) -> str:
    """Write the README that shows each suite's overall table, links to each board, and lists the papers' results."""
    paragraphs = _section(settings.title, settings.introduction) if settings.is_own else []
    for table in suites:
        grid = markdown_grid(table.as_text([column for column in table.layouts.markdown if column is not COMMAND]))
        paragraphs += [f"## {_link_to(table)}", markdown_text(str(headline_of(table))), grid]
        paragraphs.append(markdown_text(table.tasks_note))
    # The suites' tables are all explained alike, so the longest note, which explains every mark, serves for all.
    paragraphs.append(markdown_text(max((table.note for table in suites), key=len, default="")))
    for heading, group in grouped(boards).items():
        paragraphs += [f"## {heading}", "\n".join(f"- {_link_to(table)}" for table in group)]
    paragraphs += _section("How to submit", settings.how_to_submit) if settings.how_to_submit else []
    return _readme(OVERVIEW_TITLE, [*paragraphs, *_reported_section(reported)])


def _section(heading: str, text: str) -> list[str]:
    """Return a heading and the paragraphs of a user's plain text, as Markdown."""
    return [f"## {markdown_text(heading)}", *map(markdown_text, re.split(r"\n\s*\n", text))]


def _rows_as_latex(table: RankedTable) -> str:
    """Write a table's main columns as one LaTeX table."""
    text = table.as_text(table.layouts.latex)
    return single_latex_table(text.model_copy(update={"note": f"{text.note} {table.tasks_note}"}), METHOD.heading)


def _rows_as_csv(table: RankedTable) -> str:
    """Write a table's rows as CSV, where a cell may have several fields, such as a score and its interval's ends."""
    records: list[dict[str, Cell]] = [{} for _ in table.rows]
    for column in table.layouts.csv:
        for record, cell in zip(records, map(column.cell, table.rows), strict=True):
            record.update(cell.csv or {column.heading: cell.value})
    return _csv(list(records[0]), [list(record.values()) for record in records])


def _pairs_as_csv(pairs: Pairs) -> str:
    """Write the paired test of every two rows as CSV."""
    rows: list[list[Cell]] = [
        [
            *labels,
            *(rounded(value) for value in (gap.value, gap.low, gap.high)),
            *(rounded(value, P_DIGITS) for value in (gap.p, gap.holm_p, gap.detectable)),
        ]
        for labels, gap in pairs.items()
    ]
    return _csv(["method", "against", "difference", "low", "high", "p", "Holm p", DETECTABLE], rows)


def _csv(headings: Sequence[str], rows: list[list[Cell]]) -> str:
    return csv(Table(name="", title="", columns=dict.fromkeys(headings, ""), rows=rows))


def _link_to(table: RankedTable) -> str:
    return f"[{markdown_text(table.title)}]({table.folder}/{README})"


def _reported_section(tables: Sequence[Table]) -> list[str]:
    """Return the paragraphs that show the papers' own results, or none if there are no such results."""
    return [f"## {REPORTED_TITLE}", REPORTED_NOTE, *map(markdown, tables)] if tables else []


def _readme(title: str, paragraphs: Sequence[str]) -> str:
    """Join paragraphs of Markdown under a title and the notices that every README has. Empty ones are left out."""
    parts = [BUILT_NOTICE, f"# {markdown_text(title)}", f"> {NOTICE}", *paragraphs]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"
