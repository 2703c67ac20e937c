"""`harness.add_to_leaderboard`, which is `bench leaderboard add`."""

from collections.abc import Sequence
from pathlib import Path

from ..leaderboard.adding import add_entries
from ..leaderboard.folder import ROOT
from ..planning.request import Request
from ..results.folder import Result
from ..results.suite_record import SuiteResult, load_any
from .start import public, start


@public
def add_to_leaderboard(
    *runs: Result | SuiteResult | str | Path,
    folder: str | Path = ROOT,
    replace: bool = False,
    trained_on: Sequence[str] = (),
) -> list[Path]:
    """Write a leaderboard entry for each run, and for each run of a suite. All are added, or none.

    A suite's run whose predictions are already published is passed over.

    Args:
        *runs: Results of runs or suites, or their folders.
        folder: The leaderboards' folder.
        replace: Whether to replace an entry of the same method.
        trained_on: The corpora that the encoder was trained on, which the boards then show.

    Returns:
        The paths of the entries that were written.

    Raises:
        UserError: A run does not belong on its board, or would not pass `bench leaderboard check`.
    """
    corpora = [trained_on] if isinstance(trained_on, str) else trained_on
    results = [load_any(run) for run in runs]
    with start(Request()) as runtime:
        return add_entries(results, Path(folder), runtime.registry, replace=replace, trained_on=corpora)
