"""Builds the tables and the site from the entries, and checks the entries and the built files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..base.errors import UserError
from ..base.staging import clear_leftovers
from ..multirun.suite_runs import installed_suites
from ..planning.registry import Registry
from .audit import EntryValidator
from .built_files import built_documents, built_site, refuse_foreign_folder
from .documents import README, overview_document, table_documents
from .entry import Board, Entry
from .folder import Boards, path_of, publish, read_boards, read_valid_boards, refuse_problems
from .ranking import rank_published
from .recompute import BoardScorer, CorpusUnavailable
from .site import site_files
from .standings import rank_board
from .table import RankedTable, Standing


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
        self._reported = [table for card in self.validator.tasks.values() for table in card.reported]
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
        boards = read_valid_boards(self.root)
        self._require_entries(bool(boards))
        tables, tested = [], {}
        for name, entries in boards.items():
            try:
                tables.append(self._rank_board(entries))
                tested[name] = entries
            except CorpusUnavailable:
                tables.append(rank_board(entries, Standing.NO_CORPUS))
        return [*tables, *self._rank_suites(tested)]

    def build(self) -> list[Path]:
        """Write every table's files and the site, delete those of tables that are gone, and return the new paths."""
        clear_leftovers(self.root)
        boards = read_valid_boards(self.root)
        self._require_entries(bool(boards))
        refuse_foreign_folder(self.root)
        refuse_problems(self.validator.problems(boards, self.root))
        tables, suites = list(map(self._rank_board, boards.values())), self._rank_suites(boards)
        documents = self._documents(suites, tables)
        documents |= site_files(suites, tables, self._reported, documents, self.registry)
        files = {self.root / path: content for path, content in documents.items()}
        publish(files, self.root, superseded=[*built_documents(self.root), *built_site(self.root)])
        return list(files)

    def check(self) -> CheckReport:
        """Validate each entry, recompute its scores, and compare the built tables with what `build` would write."""
        boards, problems = read_boards(self.root)
        self._require_entries(bool(boards or problems))
        report, tables = CheckReport(problems + self.validator.problems(boards, self.root)), []
        for entries in boards.values():
            try:
                table = self._rank_board(entries)
                self._recompute(entries, report)
                tables.append(table)
            except UserError as error:
                report.problems.append(str(error))
        built = built_documents(self.root)
        if len(tables) == len(boards):
            documents = self._documents(self._rank_suites(boards), tables)
            stale = [path for path in built if path.relative_to(self.root) not in documents]
        else:
            # A board could not be ranked, which has been reported. So the files that span the boards cannot be judged.
            documents = {path: content for table in tables for path, content in table_documents(table).items()}
            stale = [path for path in built if path.parent.parent == self.root and path.parent.name not in boards]
        stale += [self.root / path for path, content in documents.items() if not _holds(self.root / path, content)]
        report.problems += [f"{path} is out of date. Run `bench leaderboard build`." for path in stale]
        return report

    def _require_entries(self, found: bool) -> None:
        if not found:
            raise UserError(f"{self.root} holds no entries. Add some with `bench leaderboard add RUN`, or pass --dir.")

    def _judge(self, board: Board) -> BoardScorer | Standing:
        """Return a board's scorer, or the standing that says why its entries cannot be recomputed."""
        if board.access != "open":
            return Standing.SELF_REPORTED
        return Standing.ARCHIVED if self.validator.is_archived(board) else self.scorer(board)

    def _rank_board(self, entries: Sequence[Entry]) -> RankedTable:
        card = self.validator.tasks.get(entries[0].board.task)
        return rank_board(entries, self._judge(entries[0].board), card.reported if card else ())

    def _rank_suites(self, boards: Boards) -> list[RankedTable]:
        """Rank each installed suite for which some method has every task."""
        suites = installed_suites(self.registry)
        return [table for suite in suites if (table := rank_published(suite, boards, self.scorer, self.registry))]

    def _documents(self, suites: Sequence[RankedTable], boards: Sequence[RankedTable]) -> dict[Path, str]:
        """Return the contents of all files that are committed beside the entries, by their paths under `root`."""
        documents = {path: content for table in (*suites, *boards) for path, content in table_documents(table).items()}
        return {Path(README): overview_document(suites, boards, self._reported)} | documents

    def _recompute(self, entries: Sequence[Entry], report: CheckReport) -> None:
        """Add to `report` the faults in each entry's scores, or the reason why they cannot be recomputed."""
        for entry in entries:
            path, judge = path_of(entry, self.root), self._judge(entry.board)
            if isinstance(judge, BoardScorer):
                report.problems += [f"{path}: {fault}." for fault in judge.faults(entry)]
                report.recomputed += 1
            elif judge is Standing.SELF_REPORTED:
                report.unverified.append(f"{path} is self-reported: it has no predictions.")
            else:
                report.unverified.append(f"{path} is of an older version of its task.")


def _holds(path: Path, content: str) -> bool:
    return path.exists() and path.read_text(encoding="utf-8", errors="replace") == content
