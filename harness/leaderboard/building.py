"""Builds the tables and the site from the entries, and checks that they agree with one another."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..base.errors import UserError
from ..output.pages import render, svg_source
from .documents import CSV, board_documents, overview_document
from .entry import Entry
from .folder import path_of, publish, read_boards, sound_boards
from .plots import interval_plot, size_plot
from .recompute import Referee, Unavailable
from .standings import REPORTED, REPORTED_NOTE, TEST_COLUMNS, Standings, overview, reported

SITE = "site"


def _referee(entries: list[Entry]) -> Referee | None:
    return None if entries[0].self_reported else Referee(entries[0].board)


def _require_entries(found: object, root: Path) -> None:
    if not found:
        raise UserError(f"{root} holds no entries. Add some with `bench leaderboard add RUN`, or pass --dir.")


def current_standings(root: Path) -> list[Standings]:
    """For a look: a board whose corpus cannot be had is shown without its tests."""
    boards = []
    for entries in sound_boards(root).values():
        try:
            boards.append(Standings.of(entries, _referee(entries)))
        except Unavailable:
            boards.append(Standings.of(entries, None))
    _require_entries(boards, root)
    return boards


def build(root: Path) -> list[Path]:
    boards = [Standings.of(entries, _referee(entries)) for entries in sound_boards(root).values()]
    _require_entries(boards, root)
    papers = reported()
    files = overview_document(boards, papers, root)
    apart = {"reported_title": REPORTED, "reported_note": REPORTED_NOTE}
    files[root / SITE / "index.html"] = render(
        "overview",
        title="Leaderboards",
        subtitle="Predicting something about a person from their texts",
        boards=boards,
        table=overview(boards),
        reported=[table for own in papers.values() for table in own],
        **apart,
    )
    for standings in boards:
        board = standings.board
        plots = {
            "Scores and their intervals": interval_plot(standings),
            "Score against model size": size_plot(standings),
        }
        files |= board_documents(standings, papers, root)
        files[root / SITE / f"{board.folder}.html"] = render(
            "board",
            title=board.name,
            subtitle=board.title,
            standings=standings,
            plots={title: svg_source(svg) for title, svg in plots.items() if svg},
            reported=papers.get(board.task, []),
            **apart,
        )
    publish(files)
    for stale in _built_files(root) - set(files):
        stale.unlink()
    return list(files)


def _built_files(root: Path) -> set[Path]:
    """Those that carry a board's name, and would outlive it."""
    boards = [path.parent for path in root.glob(f"*/{CSV}")]
    names = [
        (board / "README.md", board / CSV, board / "board.tex", root / SITE / f"{board.name}.html") for board in boards
    ]
    return {path for own in names for path in own if path.exists()}


@dataclass
class Verdict:
    problems: list[str]
    unverified: list[str] = field(default_factory=list)
    recomputed: int = 0


def check(root: Path) -> Verdict:
    boards, problems = read_boards(root)
    _require_entries(boards or problems, root)
    verdict, papers, everything, stale = Verdict(problems), reported(), [], []
    expected: dict[Path, str] = {}
    for entries in boards.values():
        try:
            standings = _recomputed(entries, root, verdict)
            expected |= board_documents(standings, papers, root)
        except UserError as error:
            (verdict.unverified if isinstance(error, Unavailable) else problems).append(str(error))
            standings, table = Standings.of(entries, None), root / entries[0].board.folder / CSV
            if not _holds_what_is_stated(_text(table), board_documents(standings, papers, root)[table]):
                stale.append(table)
        everything.append(standings)
    expected |= overview_document(everything, papers, root)
    stale += [path for path, content in expected.items() if _text(path) != content]
    stale += [path for path in sorted(root.glob(f"*/{CSV}")) if path.parent.name not in boards]
    problems += [f"{path} is out of date. Run `bench leaderboard build`." for path in stale]
    return verdict


def _recomputed(entries: list[Entry], root: Path, verdict: Verdict) -> Standings:
    referee = _referee(entries)
    for entry in entries:
        if referee is None:
            verdict.unverified.append(f"{path_of(entry, root)} is self-reported: it has no predictions.")
        else:
            verdict.problems += [f"{path_of(entry, root)}: {fault}." for fault in referee.disagreements(entry)]
            verdict.recomputed += 1
    return Standings.of(entries, referee)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""


def _holds_what_is_stated(built: str, stated: str) -> bool:
    """Without its corpus, a board has no tests, and blanks for what it would recompute."""
    try:
        ours, theirs = (
            pd.read_csv(io.StringIO(own), dtype=str).drop(columns=list(TEST_COLUMNS)) for own in (stated, built)
        )
        return bool(((ours == theirs) | ours.isna()).all(axis=None))
    except (ValueError, KeyError):
        return False
