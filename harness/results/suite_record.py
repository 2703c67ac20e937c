"""Defines the record and the result of a suite. Its folder holds the record, and a run's folder for each task."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..api.findings import Metric, Table
from ..base.display import Displayed
from ..base.errors import UserError
from ..base.names import digest
from ..base.outputs import EARLIER
from ..base.stored import Public, Stored, Versioned
from .contents import SUITE
from .folder import Result


class TaskScore(Stored):
    """One task's part in a suite's result.

    Attributes:
        corpus: The name of the task's corpus.
        people: The name of the corpus that it is counted under. Tasks on the same people share it.
        tested: The number of people who were tested.
        r: The correlation of predicted and observed scores.
        run: The name of the run's folder.
        predictions: A hash of the predictions. Unlike the run's signature, it stays the same when an analysis is added.
    """

    corpus: str
    people: str
    tested: int
    r: Metric
    run: str
    predictions: str


class SuiteRecord(Versioned):
    """The file suite.json. `standings` ranks the method among the entries that were published when it ran."""

    # Version 2 added only the optional `Metric.meaning`, so the migration just copies the fields.
    migrations = (dict,)
    schema_version: int = 2
    suite: str
    title: str
    synthetic: bool
    method: Public[str]
    overall: Metric
    tasks: dict[str, TaskScore]
    standings: Public[Table | None] = None
    warnings: Public[list[str]]

    @property
    def name(self) -> str:
        """The suite's name for a heading, which says if the data was synthetic."""
        return self.suite + (" (synthetic)" if self.synthetic else "")


@dataclass(frozen=True, kw_only=True)
class SuiteResult(Displayed):
    """The result of one method on every task of a suite. In a notebook, it is shown as a report.

    Attributes:
        record: What can be shared about it: the suite, the method, each task's r, and the warnings.
        results: Each task's run, by the task's name.
        folder: The folder that it is saved in, or None if it is not saved.
    """

    record: SuiteRecord
    results: Mapping[str, Result]
    folder: Path | None = None

    @property
    def overall(self) -> Metric:
        """The overall r across the suite's tasks, with its confidence interval."""
        return self.record.overall

    @property
    def standings(self) -> Table | None:
        """A ranking of this method among the entries that were published when it ran, or None if there is none."""
        return self.record.standings

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Load a saved suite with all its runs.

        Args:
            folder: The suite's folder.

        Returns:
            The suite's result.

        Raises:
            UserError: A file is missing or damaged, or one of the runs is no longer in the folder.
        """
        folder = Path(folder)
        record = SuiteRecord.read(folder / SUITE)
        results = {name: _load_run(folder, task) for name, task in record.tasks.items()}
        return cls(record=record, results=results, folder=folder)


def _load_run(suite_folder: Path, task: TaskScore) -> Result:
    """Load a task's run. If another run has taken its folder since, it is found in a subfolder `earlier-N`."""
    folder = suite_folder / Path(task.run).name
    # A suite's record moves to `earlier-N` without its runs' folders.
    if suite_folder.name.startswith(EARLIER) and not folder.exists():
        folder = suite_folder.parent / folder.name
    if predictions_hash(result := Result.load(folder)) == task.predictions:
        return result
    for earlier in sorted(folder.glob(f"{EARLIER}*")):
        with suppress(UserError):
            if predictions_hash(result := Result.load(earlier)) == task.predictions:
                return result
    raise UserError(f"{folder} now holds another run than its suite's. Run the suite again.")


def load_any(given: Result | SuiteResult | str | Path) -> Result | SuiteResult:
    """Load the run or the suite that a folder holds. A result that is already loaded is returned as it is."""
    if not isinstance(given, str | Path):
        return given
    return SuiteResult.load(given) if Path(given, SUITE).is_file() else Result.load(given)


def predictions_hash(result: Result) -> str:
    """Hash a run's predictions, so that a suite can tell whether the run in its folder has been replaced."""
    return digest(result.predictions["predicted"].tolist())
