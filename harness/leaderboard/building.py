"""Builds the tables and the site from the entries, and checks the entries and the built files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..base.errors import UserError
from ..multirun.suite_runs import installed_suites
from ..planning.registry import Registry
from .audit import EntryValidator
from .documents import CSV, LATEX, README, board_documents, overview_document, ranking_documents
from .entry import Board, Entry
from .folder import Boards, path_of, publish, read_boards, read_valid_boards, refuse_problems
from .ranking import OVERALL, Ranking, rank_published
from .recompute import BoardScorer, CorpusUnavailable
from .site import DOWNLOADS, SITE, SiteBuilder
from .standings import Standings, rank_board
from .table import RankedTable


@dataclass
class CheckReport:
    """What `bench leaderboard check` found."""

    problems: list[str]
    unverified: list[str] = field(default_factory=list)
    """A sentence on each entry that cannot be recomputed. That alone is not a problem."""
    recomputed: int = 0


class BoardBuilder:
    """Ranks the entries under `root`, and builds or checks the files that show them. It loads each corpus once."""

    def __init__(self, root: Path, registry: Registry) -> None:
        self.root, self.registry = root, registry
        self.validator = EntryValidator(registry)
        self._reported = {name: card.reported for name, card in self.validator.tasks.items()}
        self._scorers: dict[str, BoardScorer] = {}

    def scorer(self, board: Board) -> BoardScorer:
        """Return the scorer of an open board."""
        if board.folder not in self._scorers:
            self._scorers[board.folder] = BoardScorer(board, self.registry)
        return self._scorers[board.folder]

    def tables(self) -> list[RankedTable]:
        """Rank each board and then each suite, for a reader.

        A board whose corpus cannot be loaded is ranked without its tests, and its suites are left out.
        """
        boards, tables, tested = read_valid_boards(self.root), [], {}
        self._require_entries(bool(boards))
        for name, entries in boards.items():
            try:
                tables.append(self._standings(entries).table)
                tested[name] = entries
            except CorpusUnavailable:
                tables.append(rank_board(entries, None, self.registry, archived=False).table)
        return [*tables, *(ranking.table for ranking in self._rankings(tested))]

    def build(self) -> list[Path]:
        """Write every table's files and the site, delete those of tables that are gone, and return the new paths."""
        boards = read_valid_boards(self.root)
        self._require_entries(bool(boards))
        refuse_problems(self.validator.problems(boards, self.root))
        all_standings, rankings = list(map(self._standings, boards.values())), self._rankings(boards)
        documents = self._suite_documents(rankings, all_standings)
        for standings in all_standings:
            documents |= board_documents(standings, self._reported)
        site = SiteBuilder(documents, self._reported, self.registry)
        site.add_front_page(rankings, all_standings)
        for standings in all_standings:
            site.add_board_page(standings)
        files = {self.root / path: content for path, content in (documents | site.files).items()}
        publish(files)
        for stale in self._built_files() - set(files):
            stale.unlink()
        return list(files)

    def check(self) -> CheckReport:
        """Validate each entry, recompute its scores, and compare the built tables with what `build` would write."""
        boards, problems = read_boards(self.root)
        self._require_entries(bool(boards or problems))
        report = CheckReport(problems + self.validator.problems(boards, self.root))
        all_standings, documents = [], {}
        for entries in boards.values():
            try:
                standings = self._standings(entries)
                self._recompute(entries, standings.scorer, report)
            except UserError as error:
                report.problems.append(str(error))
            else:
                all_standings.append(standings)
                documents |= board_documents(standings, self._reported)
        stale = [path for path in sorted(self.root.glob(f"*/{CSV}")) if path.parent.name not in boards]
        # If a board could not be ranked, that has been reported, and the files that span the boards cannot be judged.
        if len(all_standings) == len(boards):
            documents |= self._suite_documents(self._rankings(boards), all_standings)
            stale += sorted(set(self.root.glob(f"{OVERALL}/*/*.*")) - {self.root / path for path in documents})
        stale += [self.root / path for path, content in documents.items() if not _holds(self.root / path, content)]
        report.problems += [f"{path} is out of date. Run `bench leaderboard build`." for path in stale]
        return report

    def _require_entries(self, found: bool) -> None:
        if not found:
            raise UserError(f"{self.root} holds no entries. Add some with `bench leaderboard add RUN`, or pass --dir.")

    def _standings(self, entries: Sequence[Entry]) -> Standings:
        """Rank a board. Its rows are tested if its corpus is open and its task's version is the installed one."""
        board = entries[0].board
        archived = self.validator.is_archived(board)
        scorer = None if archived or board.access != "open" else self.scorer(board)
        return rank_board(entries, scorer, self.registry, archived=archived)

    def _rankings(self, boards: Boards) -> list[Ranking]:
        """Rank each installed suite for which some method has every task."""
        suites = installed_suites(self.registry)
        return [ranking for suite in suites if (ranking := rank_published(suite, boards, self.scorer, self.registry))]

    def _suite_documents(self, rankings: Sequence[Ranking], all_standings: Sequence[Standings]) -> dict[Path, str]:
        """Write the files that depend on several boards: the overview, and each suite's."""
        documents = overview_document(rankings, all_standings, self._reported)
        for ranking in rankings:
            documents |= ranking_documents(ranking)
        return documents

    def _recompute(self, entries: Sequence[Entry], scorer: BoardScorer | None, report: CheckReport) -> None:
        """Add to `report` the faults in each entry's scores, or the reason why they cannot be recomputed."""
        for entry in entries:
            path = path_of(entry, self.root)
            if scorer:
                report.problems += [f"{path}: {fault}." for fault in scorer.faults(entry)]
                report.recomputed += 1
            elif entry.self_reported:
                report.unverified.append(f"{path} is self-reported: it has no predictions.")
            else:
                report.unverified.append(f"{path} is of an older version of its task.")

    def _built_files(self) -> set[Path]:
        """Find the built files that are named after a board or a suite, and so would outlive it."""
        paths = [*self.root.glob(f"{OVERALL}/*/*.*"), *(self.root / DOWNLOADS).glob("*.*")]
        for folder in (path.parent for path in self.root.glob(f"*/{CSV}")):
            paths += [folder / README, folder / CSV, folder / LATEX, self.root / SITE / f"{folder.name}.html"]
        return {path for path in paths if path.exists()}


def _holds(path: Path, content: str) -> bool:
    return path.exists() and path.read_text(encoding="utf-8", errors="replace") == content
