"""The built tables: a README, CSV and LaTeX for each board, and a README over them all."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..api.findings import Table
from ..output.latex import latex
from ..output.markup import markdown, markdown_grid, markdown_text
from ..results.record import NOTICE
from ..results.spreadsheet import to_csv
from .ranking import Ranking
from .standings import REPORTED, REPORTED_NOTE, TEST_COLUMNS, Papers, Standings, grouped

BUILT = "<!-- Built by `bench leaderboard build`. Edits here are lost. -->"
CSV = "board.csv"
OVERALL = "overall"
OVERALL_COLUMNS = {"overall_r": "value", "overall_r_low": "low", "overall_r_high": "high"}
PAIR_COLUMNS = ["method", "against", "difference", "low", "high", "p", "Holm p", "detectable"]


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
    rows = [
        {
            "rank": row.rank,
            "encoder": row.encoder,
            **row.entry.method.model_dump(include={"revision", "parameters", "layers"}),
            "head": row.head,
            **{
                f"{name}_{part}".removesuffix("_value"): _rounded(value)
                for name, score in row.entry.metrics.items()
                for part, value in score.figures().items()
            },
            **dict(zip(TEST_COLUMNS, (row.verdict, _rounded(row.p, 3)), strict=True)),
            "command": row.entry.command,
        }
        for row in standings.rows
    ]
    return pd.DataFrame(rows, dtype=object)


def ranking_documents(ranking: Ranking, root: Path) -> dict[Path, str]:
    folder, table = root / OVERALL / ranking.folder, ranking.table()
    parts = [
        f"# {markdown_text(table.title)}",
        f"> {NOTICE}",
        markdown_grid(table, ["command"]),
        markdown_text(table.note),
    ]
    parts += ["[Every pair of rows](pairs.csv) has its difference and interval."]
    parts += [markdown(ranking.lacking_table())] if ranking.lacking else []
    rows = [
        {
            "rank": place.rank,
            "method": place.label,
            **{name: _rounded(getattr(place.score, part)) for name, part in OVERALL_COLUMNS.items()},
            **dict(zip(("best_rank", "worst_rank"), place.ranks, strict=True)),
            **dict(zip(TEST_COLUMNS, (place.verdict, _rounded(place.p, 3)), strict=True)),
            **place.method.model_dump(include={"revision", "parameters"}),
            **{name: _rounded(own.value) for name, own in place.by_task.items()},
            "command": place.command,
        }
        for place in ranking.places
    ]
    pairs = [
        [
            *labels,
            *map(_rounded, (own.value, own.low, own.high)),
            *(_rounded(own, 3) for own in (own.p, own.holm_p, own.detectable)),
        ]
        for labels, own in ranking.pairs.items()
    ]
    return {
        folder / "README.md": _page(parts),
        folder / CSV: to_csv(pd.DataFrame(rows, dtype=object)),
        folder / "pairs.csv": to_csv(pd.DataFrame(pairs, columns=PAIR_COLUMNS)),
        folder / "board.tex": latex(ranking.table(["command"], by_task=False)),
    }


def _rounded(value: float | None, digits: int = 6) -> float | None:
    """So that the last bits of another machine's arithmetic do not change a file."""
    return value and float(f"{value:.{digits}g}")


def overview_document(
    rankings: Sequence[Ranking], boards: Sequence[Standings], papers: Papers, root: Path
) -> dict[Path, str]:
    parts = ["# Leaderboards", f"> {NOTICE}"]
    for ranking in rankings:
        table = ranking.table(["command"])
        parts += [
            f"## [{markdown_text(table.title)}]({OVERALL}/{ranking.folder}/README.md)",
            markdown_text(ranking.answer()),
            markdown_grid(table),
        ]
    parts += [markdown_text(rankings[0].table().note)] if rankings else []
    for title, own in grouped(boards).items():
        parts += [
            f"## {title}",
            "\n".join(f"- [{markdown_text(one.title)}]({one.board.folder}/README.md)" for one in own),
        ]
    return {root / "README.md": _page([*parts, *_reported([table for own in papers.values() for table in own])])}


def _reported(tables: Sequence[Table]) -> list[str]:
    return [f"## {REPORTED}", REPORTED_NOTE, *map(markdown, tables)] if tables else []


def _page(parts: Sequence[str]) -> str:
    return "\n\n".join(part.strip() for part in [BUILT, *parts]) + "\n"
