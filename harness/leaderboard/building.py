"""Builds the tables and the site from the entries, and checks that they agree with one another."""

import base64
import io
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..base.errors import UserError
from ..engine.registry import Registry
from ..engine.suite import installed_suites
from ..output.pages import render
from .documents import CSV, OVERALL, board_documents, overview_document, ranking_documents
from .entry import Board, Entry
from .folder import path_of, publish, read_boards, sound_boards
from .plots import interval_plot, size_plot
from .ranking import Ranking, published_ranking
from .recompute import Referee, Unavailable
from .standings import BEST, REPORTED, REPORTED_NOTE, TEST_COLUMNS, Standings, reported

SITE = "site"


class Referees:
    """Each board's corpus is read once."""

    def __init__(self) -> None:
        self._known: dict[str, Referee] = {}

    def of(self, board: Board) -> Referee:
        if board.folder not in self._known:
            self._known[board.folder] = Referee(board)
        return self._known[board.folder]

    def __call__(self, entries: list[Entry]) -> Referee | None:
        return None if entries[0].self_reported else self.of(entries[0].board)

    def rankings(self, boards: dict[str, list[Entry]]) -> list[Ranking]:
        registry = Registry()
        found = [published_ranking(suite, boards, self.of, registry) for suite in installed_suites(registry)]
        return [ranking for ranking in found if ranking.places]


def _require_entries(found: object, root: Path) -> None:
    if not found:
        raise UserError(f"{root} holds no entries. Add some with `bench leaderboard add RUN`, or pass --dir.")


def current_standings(root: Path) -> tuple[list[Standings], list[Ranking]]:
    """For a look: a board whose corpus cannot be had is shown without its tests, and its suite not at all."""
    boards, found, referees = [], sound_boards(root), Referees()
    for entries in found.values():
        try:
            boards.append(Standings.of(entries, referees(entries)))
        except Unavailable:
            boards.append(Standings.of(entries, None))
    _require_entries(boards, root)
    tested = [own.board.folder for own in boards if own.rows[0].verdict == BEST]
    return boards, referees.rankings({name: found[name] for name in tested})


def build(root: Path) -> list[Path]:
    found, referees = sound_boards(root), Referees()
    boards = [Standings.of(entries, referees(entries)) for entries in found.values()]
    _require_entries(boards, root)
    papers, rankings = reported(), referees.rankings(found)
    files = overview_document(rankings, boards, papers, root)
    for ranking in rankings:
        files |= ranking_documents(ranking, root)
    apart = {"reported_title": REPORTED, "reported_note": REPORTED_NOTE}
    files[root / SITE / "index.html"] = render(
        "overview",
        title="Leaderboards",
        subtitle="Predicting something about a person from their texts",
        boards=boards,
        tables=[ranking.table(["command"]) for ranking in rankings],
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
            plots={
                title: f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
                for title, svg in plots.items()
                if svg
            },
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
    return {path for own in names for path in own if path.exists()} | set(root.glob(f"{OVERALL}/*/*.*"))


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
    referees = Referees()
    for entries in boards.values():
        try:
            standings = _recomputed(entries, referees(entries), root, verdict)
            expected |= board_documents(standings, papers, root)
        except UserError as error:
            (verdict.unverified if isinstance(error, Unavailable) else problems).append(str(error))
            standings, table = Standings.of(entries, None), root / entries[0].board.folder / CSV
            if not _holds_what_is_stated(_text(table), board_documents(standings, papers, root)[table]):
                stale.append(table)
        everything.append(standings)
    with suppress(UserError):  # Its board has been named above.
        rankings = referees.rankings(boards)
        expected |= overview_document(rankings, everything, papers, root)
        for ranking in rankings:
            expected |= ranking_documents(ranking, root)
        stale += [path for path in sorted(root.glob(f"{OVERALL}/*/*.*")) if path not in expected]
    stale += [path for path, content in expected.items() if _text(path) != content]
    stale += [path for path in sorted(root.glob(f"*/{CSV}")) if path.parent.name not in boards]
    problems += [f"{path} is out of date. Run `bench leaderboard build`." for path in stale]
    return verdict


def _recomputed(entries: list[Entry], referee: Referee | None, root: Path, verdict: Verdict) -> Standings:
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
