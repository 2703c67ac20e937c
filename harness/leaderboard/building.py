"""Builds the tables and the site from the entries, and checks the entries and the built files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..api.context import log
from ..api.findings import Table
from ..base.errors import UserError
from ..base.names import PACKAGE
from ..base.staging import clear_leftovers
from ..corpus.suite_cards import SuiteCard
from ..multirun.suite_runs import find_suite
from ..planning.registry import Registry
from .audit import EntryValidator
from .built_files import built_documents, built_site, refuse_foreign_folder
from .describing import with_category, with_developed_rows_marked
from .documents import README, overview_document, table_documents
from .entry import Board, Entry
from .folder import Boards, path_of, publish, read_boards, read_valid_boards, refuse_problems
from .installed import installed_boards, merged
from .ranking import rank_published
from .recompute import BoardScorer, CorpusUnavailable
from .site import site_files
from .site_settings import read_settings
from .standings import rank_board
from .table import YOURS, RankedTable, Standing


@dataclass
class CheckReport:
    """What `bench leaderboard check` found."""

    problems: list[str]
    unverified: list[str] = field(default_factory=list)
    """A sentence on each entry that cannot be recomputed. That alone is not a problem."""
    recomputed: int = 0


class BoardBuilder:
    """Ranks the entries under `root`, and builds or checks the files that show them. It loads each corpus once."""

    def __init__(self, root: Path, registry: Registry, repository: str = "") -> None:
        self.root, self.registry, self.settings = root, registry, read_settings(root, repository)
        self.validator = EntryValidator(registry)
        # A site of the user's own shows nothing of the suites and the papers that come with personbench.
        shown = [entry for entry in registry.entries if not (self.settings.is_own and entry.package == PACKAGE)]
        self.suites = [find_suite(entry.name, registry) for entry in shown if entry.kind == "suite"]
        self._reported = {
            entry.name: self.validator.tasks[entry.name].reported for entry in shown if entry.kind == "task"
        }
        self._scorers: dict[str, BoardScorer] = {}

    def scorer(self, board: Board) -> BoardScorer:
        """Return the scorer of an open board."""
        if board.folder not in self._scorers:
            self._scorers[board.folder] = BoardScorer(board, self.registry)
        return self._scorers[board.folder]

    def boards_for_readers(self) -> Boards:
        """Return the folder's entries among the installed ones, or alone if the folder is a site of the user's own."""
        boards = merged(self._installed, self._own)
        self._require_entries(bool(boards))
        return boards

    def tables(self) -> list[RankedTable]:
        """Rank each board and then each suite, for a reader. The user's own rows among installed ones are marked.

        A board whose corpus cannot be loaded is ranked without its tests, and its suites are left out.
        """
        tables, tested = [], {}
        for name, entries in self.boards_for_readers().items():
            try:
                tables.append(self.rank_board(entries))
                tested[name] = entries
            except CorpusUnavailable as error:
                log.warning("%s", error)
                tables.append(self.rank_board(entries, Standing.NO_CORPUS))
        return [self._with_own_rows_marked(table) for table in (*tables, *self._rank_suites(tested))]

    @cached_property
    def _own(self) -> Boards:
        return read_valid_boards(self.root)

    @cached_property
    def _installed(self) -> Boards:
        return {} if self.settings.is_own else installed_boards()

    def _with_own_rows_marked(self, table: RankedTable) -> RankedTable:
        """Put "yours" before each row that is not an installed one, in a table that has installed rows."""
        folders = [task.board for task in table.tasks] or [table.folder]
        yours = {
            entry.method.identity
            for folder in folders
            for entry in self._own.get(folder, ())
            if folder in self._installed and entry not in self._installed[folder]
        }
        rows = [replace(row, name=YOURS + row.name) if row.method.identity in yours else row for row in table.rows]
        return replace(table, rows=rows)

    def build(self) -> list[Path]:
        """Write every table's files and the site, delete those of tables that are gone, and return the new paths."""
        clear_leftovers(self.root)
        boards = read_valid_boards(self.root)
        self._require_entries(bool(boards))
        refuse_foreign_folder(self.root)
        refuse_problems(self.validator.problems(boards, self.root))
        tables, suites = list(map(self.rank_board, boards.values())), self._rank_suites(boards)
        documents = self._documents(suites, tables)
        documents |= site_files(suites, tables, self._all_reported, documents, self.registry, self.settings)
        files = {self.root / path: content for path, content in documents.items()}
        publish(files, self.root, superseded=[*built_documents(self.root), *built_site(self.root)])
        if any(len(entries) < len(self._installed.get(name, ())) for name, entries in boards.items()):
            log.warning(
                "These tables rank only the entries in %s, which lacks some published ones. `bench leaderboard` ranks "
                "yours among them all.",
                self.root,
            )
        return list(files)

    def check(self) -> CheckReport:
        """Validate each entry, recompute its scores, and compare the built tables with what `build` would write."""
        boards, problems = read_boards(self.root)
        self._require_entries(bool(boards or problems))
        report, tables = CheckReport(problems + self.validator.problems(boards, self.root)), []
        for entries in boards.values():
            try:
                table = self.rank_board(entries)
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

    def rank_board(self, entries: Sequence[Entry], untested: Standing | None = None) -> RankedTable:
        """Rank the entries of one board. With `untested`, they are not tested, and get that standing."""
        board, described = entries[0].board, [with_category(entry, self.registry) for entry in entries]
        table = rank_board(described, untested or self._judge(board), self._reported.get(board.task, ()))
        return with_developed_rows_marked(table, [board.corpus] if board.access == "open" else [], self.registry)

    def rank_suite(self, suite: SuiteCard, boards: Boards) -> RankedTable | None:
        """Rank the methods that have every task of a suite, if there are any."""
        described = {name: [with_category(entry, self.registry) for entry in boards[name]] for name in boards}
        return rank_published(suite, described, self.scorer, self.registry)

    def _rank_suites(self, boards: Boards) -> list[RankedTable]:
        return [table for suite in self.suites if (table := self.rank_suite(suite, boards))]

    @property
    def _all_reported(self) -> list[Table]:
        return [table for tables in self._reported.values() for table in tables]

    def _documents(self, suites: Sequence[RankedTable], boards: Sequence[RankedTable]) -> dict[Path, str]:
        """Return the contents of all files that are committed beside the entries, by their paths under `root`."""
        documents = {path: content for table in (*suites, *boards) for path, content in table_documents(table).items()}
        return {Path(README): overview_document(suites, boards, self._all_reported, self.settings)} | documents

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
