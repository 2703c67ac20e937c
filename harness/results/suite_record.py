"""The suite record, and a finished suite: a folder with that record and a run's folder for each task."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..api.findings import Metric, Table
from ..base.display import Displayed
from ..base.errors import UserError
from ..base.names import digest
from ..base.stored import Stored, Versioned
from .folder import Result

SUITE = "suite.json"


class TaskScore(Stored):
    corpus: str
    people: str
    """The corpus that it counts under."""
    tested: int
    r: Metric
    run: str
    """Its folder's name."""
    predictions: str
    """A hash of them. Unlike the run's signature, it outlasts a further analysis."""


class SuiteRecord(Versioned):
    # In version 1, a metric had no meaning, which may be left out.
    migrations = (dict,)
    schema_version: int = 2
    suite: str
    title: str
    synthetic: bool
    method: str
    overall: Metric
    tasks: dict[str, TaskScore]
    standings: Table | None = None
    """Among the entries that were published when it ran."""
    warnings: list[str]

    @property
    def name(self) -> str:
        return self.suite + (" (synthetic)" if self.synthetic else "")


@dataclass(frozen=True, kw_only=True)
class SuiteResult(Displayed):
    record: SuiteRecord
    results: Mapping[str, Result]
    """By task."""
    folder: Path | None = None

    @property
    def overall(self) -> Metric:
        return self.record.overall

    @property
    def standings(self) -> Table | None:
        return self.record.standings

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        record = SuiteRecord.read(folder / SUITE)
        results = {name: Result.load(folder / Path(task.run).name) for name, task in record.tasks.items()}
        for name, result in results.items():
            if predictions_hash(result) != record.tasks[name].predictions:
                raise UserError(f"{result.folder} now holds another run than its suite's. Run the suite again.")
        return cls(record=record, results=results, folder=folder)


def load_any(given: Result | SuiteResult | str | Path) -> Result | SuiteResult:
    """Load the run or the suite that a folder holds. A result that is already loaded is returned as it is."""
    if not isinstance(given, str | Path):
        return given
    return SuiteResult.load(given) if Path(given, SUITE).is_file() else Result.load(given)


def predictions_hash(result: Result) -> str:
    return digest(result.predictions["predicted"].tolist())
