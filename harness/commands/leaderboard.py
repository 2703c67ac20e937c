"""One function for each form of `bench leaderboard`. `harness.add_to_leaderboard` is the public one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..api.findings import Table
from ..leaderboard.adding import add_entries
from ..leaderboard.building import BoardBuilder, CheckReport
from ..leaderboard.folder import ROOT
from ..leaderboard.site import FRONT_PAGE
from ..leaderboard.verify import Verification, verify
from ..planning.request import Request
from ..results.folder import Result
from ..results.suite_record import SuiteResult, load_any
from .start import public, start


def show_leaderboards(folder: str | Path = ROOT) -> list[Table]:
    """Return the main columns of each board in `folder`, and then of each suite's overall table."""
    with start(Request()) as runtime:
        return [
            table.as_text(table.layouts.terminal) for table in BoardBuilder(Path(folder), runtime.registry).tables()
        ]


@public
def add_to_leaderboard(
    *runs: Result | SuiteResult | str | Path,
    folder: str | Path = ROOT,
    replace: bool = False,
    trained_on: Sequence[str] = (),
    board: str | None = None,
) -> list[Path]:
    """Write a leaderboard entry for each run, and for each run of a suite. All are added, or none.

    A suite's run whose predictions are already published is passed over.

    Args:
        *runs: Results of runs or suites, or their folders.
        folder: The leaderboards' folder.
        replace: Whether to replace an entry of the same method.
        trained_on: The corpora that the encoder was trained on, which the boards then show.
        board: The public name of a private or restricted corpus, whose board is then "OUTCOME/NAME" or "TASK/NAME".
            It is needed unless a task card names the corpus, because a file's name is never published.

    Returns:
        The paths of the entries that were written.

    Raises:
        UserError: A run has no named board, does not belong on its board, or would not pass `bench leaderboard check`.
    """
    corpora = [trained_on] if isinstance(trained_on, str) else trained_on
    results = [load_any(run) for run in runs]
    with start(Request()) as runtime:
        builder = BoardBuilder(Path(folder), runtime.registry)
        return add_entries(results, builder, replace=replace, trained_on=corpora, board=board)


def check_leaderboards(folder: str | Path = ROOT) -> CheckReport:
    """Validate every entry in `folder`, recompute its scores, and see that the built tables are current."""
    with start(Request()) as runtime:
        return BoardBuilder(Path(folder), runtime.registry).check()


def verify_entry(entry: str | Path, **arguments: Any) -> Verification:
    """Run the method of the entry at this path again, and compare the results with the entry's.

    `arguments` give what an entry cannot hold. They are `encoder`, `plugins`, `options` and `device`, as for `run`.
    """
    request = Request.of(**arguments)
    with start(request) as runtime:
        return verify(Path(entry), request, runtime)


def build_leaderboards(folder: str | Path = ROOT) -> tuple[list[Path], Path]:
    """Write the tables and the site in `folder`. Return the paths of all files, and that of the site's front page."""
    with start(Request()) as runtime:
        return BoardBuilder(Path(folder), runtime.registry).build(), Path(folder) / FRONT_PAGE
