"""The built tables: a README, CSV and LaTeX for each board, and a README over them all."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..api.findings import Table
from ..output.markup import latex, markdown, markdown_grid, markdown_text
from ..results.record import NOTICE
from ..results.spreadsheet import to_csv
from .standings import REPORTED, REPORTED_NOTE, TEST_COLUMNS, Papers, Standings, overview

BUILT = "<!-- Built by `bench leaderboard build`. Edits here are lost. -->"
CSV = "board.csv"


def board_documents(standings: Standings, papers: Papers, root: Path) -> dict[Path, str]:
    table, folder = standings.table(), root / standings.board.folder
    facts = "\n".join(f"- **{name}:** {markdown_text(value)}" for name, value in standings.facts().items())
    parts = [f"# {markdown_text(table.title)}", f"> {NOTICE}", facts, markdown_grid(table, ["command"])]
    parts += [markdown_text(table.note), *_reported(papers.get(standings.board.task, []))]
    return {
        folder / "README.md": _page(parts),
        folder / CSV: to_csv(board_frame(standings)),
        folder / "board.tex": latex(standings.table(without=["command"])),
    }


def board_frame(standings: Standings) -> pd.DataFrame:
    """Rounded, so that the last bits of another machine's arithmetic do not change the file."""
    rows = [
        {
            "rank": row.rank,
            **row.entry.method.model_dump(include={"encoder", "revision", "parameters", "layers"}),
            "head": row.head,
            **{
                f"{name}_{part}".removesuffix("_value"): value and float(f"{value:.6g}")
                for name, score in row.entry.metrics.items()
                for part, value in score.figures().items()
            },
            **dict(zip(TEST_COLUMNS, (row.verdict, row.p and float(f"{row.p:.3g}")), strict=True)),
            "command": row.entry.command,
        }
        for row in standings.rows
    ]
    return pd.DataFrame(rows, dtype=object)


def overview_document(boards: Sequence[Standings], papers: Papers, root: Path) -> dict[Path, str]:
    links = "\n".join(f"- [{markdown_text(board.table().title)}]({board.board.folder}/README.md)" for board in boards)
    table = overview(boards)
    parts = [
        "# Leaderboards",
        f"> {NOTICE}",
        links,
        f"## {table.title}",
        markdown_grid(table),
        markdown_text(table.note),
    ]
    return {root / "README.md": _page([*parts, *_reported([table for own in papers.values() for table in own])])}


def _reported(tables: Sequence[Table]) -> list[str]:
    return [f"## {REPORTED}", REPORTED_NOTE, *map(markdown, tables)] if tables else []


def _page(parts: Sequence[str]) -> str:
    return "\n\n".join(part.strip() for part in [BUILT, *parts]) + "\n"
