"""Builds the tables and the site from the entries, and checks that they agree with one another."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..base.errors import UserError
from ..multirun.suite_runs import installed_suites
from ..planning.registry import Registry
from .audit import EntryValidator
from .documents import CSV, OVERALL, board_documents, overview_document, ranking_documents
from .entry import Entry
from .folder import audited, path_of, publish, read_boards, sound_boards
from .ranking import Ranking, published_ranking
from .recompute import BoardScorers, Unavailable
from .site import DOWNLOADS, SITE, site_files
from .standings import Standings, reported


class BoardBuilder:
    """Ranks boards, with the corpus of each that is open and current."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.auditor, self._referees = EntryValidator(self.registry), BoardScorers(self.registry)

    def standings(self, entries: Sequence[Entry]) -> Standings:
        board = entries[0].board
        archived = self.auditor.outdated(board)
        referee = None if archived or board.access != "open" else self._referees.of(board)
        return Standings.of(entries, referee, archived=archived)

    def rankings(self, boards: dict[str, list[Entry]]) -> list[Ranking]:
        suites = installed_suites(self.registry)
        found = [published_ranking(suite, boards, self._referees.of, self.registry) for suite in suites]
        return [ranking for ranking in found if ranking.places]


def _require_entries(found: object, root: Path) -> None:
    if not found:
        raise UserError(f"{root} holds no entries. Add some with `bench leaderboard add RUN`, or pass --dir.")


def current_standings(root: Path, registry: Registry) -> tuple[list[Standings], list[Ranking]]:
    """For a look: a board whose corpus cannot be had is shown without its tests, and its suite not at all."""
    boards, found, judge = [], sound_boards(root), BoardBuilder(registry)
    for entries in found.values():
        try:
            boards.append(judge.standings(entries))
        except Unavailable:
            boards.append(Standings.of(entries, None))
    _require_entries(boards, root)
    return boards, judge.rankings({own.board.folder: found[own.board.folder] for own in boards if own.referee})


def build(root: Path, registry: Registry) -> list[Path]:
    judge = BoardBuilder(registry)
    found = sound_boards(root, judge.auditor)
    boards = list(map(judge.standings, found.values()))
    _require_entries(boards, root)
    papers, rankings = reported(judge.registry), judge.rankings(found)
    files = overview_document(rankings, boards, papers, root)
    for ranking in rankings:
        files |= ranking_documents(ranking, root)
    for standings in boards:
        files |= board_documents(standings, papers, root)
    files |= site_files(rankings, boards, papers, files, root, judge.registry)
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
    others = [*root.glob(f"{OVERALL}/*/*.*"), *root.glob(f"{SITE}/{DOWNLOADS}/*.*")]
    return {path for own in (*names, others) for path in own if path.exists()}


@dataclass
class CheckReport:
    problems: list[str]
    unverified: list[str] = field(default_factory=list)
    recomputed: int = 0


def check(root: Path, registry: Registry) -> CheckReport:
    boards, problems = read_boards(root)
    _require_entries(boards or problems, root)
    judge, everything = BoardBuilder(registry), []
    papers = reported(judge.registry)
    verdict = CheckReport(problems + audited(boards, root, judge.auditor))
    expected: dict[Path, str] = {}
    for entries in boards.values():
        try:
            standings = judge.standings(entries)
            _recompute(entries, standings, root, verdict)
        except UserError as error:
            verdict.problems.append(str(error))
        else:
            expected |= board_documents(standings, papers, root)
            everything.append(standings)
    stale = [path for path in sorted(root.glob(f"*/{CSV}")) if path.parent.name not in boards]
    if len(everything) == len(boards):  # Otherwise a board has been named above.
        rankings = judge.rankings(boards)
        expected |= overview_document(rankings, everything, papers, root)
        for ranking in rankings:
            expected |= ranking_documents(ranking, root)
        stale += [path for path in sorted(root.glob(f"{OVERALL}/*/*.*")) if path not in expected]
    stale += [path for path, content in expected.items() if _text(path) != content]
    verdict.problems += [f"{path} is out of date. Run `bench leaderboard build`." for path in stale]
    return verdict


def _recompute(entries: list[Entry], standings: Standings, root: Path, verdict: CheckReport) -> None:
    for entry in entries:
        path = path_of(entry, root)
        if standings.referee:
            verdict.problems += [f"{path}: {fault}." for fault in standings.referee.faults(entry)]
            verdict.recomputed += 1
        elif entry.self_reported:
            verdict.unverified.append(f"{path} is self-reported: it has no predictions.")
        else:
            verdict.unverified.append(f"{path} is of an older version of its task.")


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""
