"""Saves a finished run in a folder, and loads it again. Whatever is about individuals is kept out of the record.

A unit is whatever gets one prediction: a person, or a post, whose `author` is then a person. A run's signature is a
hash of everything that decides its result, so two runs with one signature are the same run.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..api.context import Context, log
from ..api.findings import Metric
from ..base.display import Displayed
from ..base.errors import UserError, first_line
from ..base.files import cannot_write, private_folder, write_private
from .joining import joined
from .per_unit import PerUnit
from .record import Record
from .spreadsheet import csv_chunks, read_csv, to_csv

RECORD = "record.json"
PREDICTIONS = "predictions.csv"
SPLITS = "splits.csv"
REQUEST = "request.json"
PER_UNIT = "per_unit"
# The frame of `per_unit` that holds each unit's key in the feature store.
FEATURE_KEYS = "feature_keys"
RUN_FILES = (PER_UNIT, PREDICTIONS, SPLITS, REQUEST, RECORD)


@dataclass(frozen=True, kw_only=True)
class Result(Displayed):
    """A finished run of one method on one outcome. In a notebook, it is shown as a report.

    Attributes:
        record: All that can be shared about the run: its method, its counts, its findings and its warnings.
        predictions: A row for each tested unit, with its `id`, `author` and `fold`, what was `observed` and
            `predicted`, the `baseline` prediction, and for each class a probability `p_<class>`.
        per_unit: The analyses' findings about each unit, as frames by name.
        folder: The folder that the run is saved in, or None if it is not saved.
        further_splits: If the run was repeated on several random splits, the predictions of each after the first.

    Example:
        >>> result = harness.run("ddep", data="sample", head="mean", out="first-run")
        >>> harness.Result.load("first-run").metrics["mse"] == result.metrics["mse"]
        True
    """

    record: Record
    predictions: pd.DataFrame
    per_unit: Mapping[str, pd.DataFrame]
    folder: Path | None = None
    further_splits: Sequence[pd.DataFrame] = ()
    _request: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    @property
    def metrics(self) -> Mapping[str, Metric]:
        """The run's metrics by name, such as "mse" and "r", each with its confidence interval."""
        return self.record.metrics

    def join(self, frame: pd.DataFrame, on: str | None = None) -> pd.DataFrame:
        """Put the predictions beside the rows of your table.

        Args:
            frame: A table with a column or an index of ids, which may be text, integers or floats.
            on: The name of that column, if it is not the one that the run used.

        Returns:
            A copy of `frame` with the column `predicted`, and each class's probability. These are empty in the rows
            of units that were not tested. If `frame` has such columns, the new ones end in the outcome's name.

        Raises:
            UserError: The table has no column of ids, or none of the ids that were tested.
        """
        return joined(frame, on, self.predictions, self.record)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Load a saved run.

        Args:
            folder: The run's folder, or the path of its record.json.

        Returns:
            The run, in the current format even if an earlier release saved it.

        Raises:
            UserError: The folder holds no run, a damaged one, or one from a later release.
        """
        folder = Path(folder).parent if Path(folder).name == RECORD else Path(folder)
        if not (folder / RECORD).is_file():
            raise UserError(f"{folder} is not a run's folder: it has no {RECORD}.")
        record = Record.read(folder / RECORD)
        try:
            predictions = _read_predictions(folder / PREDICTIONS, record)
            by_split = _read_predictions(folder / SPLITS, record).groupby("split") if (folder / SPLITS).exists() else ()
            further = [frame.drop(columns="split").reset_index(drop=True) for _, frame in by_split]
            per_unit = PerUnit.read(folder / PER_UNIT)
        except (OSError, ValueError, KeyError) as error:
            raise UserError(f"Cannot read the run in {folder}: {first_line(error)}.") from error
        if len(predictions) != record.counts.test:
            raise UserError(f"{folder / PREDICTIONS} has {len(predictions)} rows, not {record.counts.test}.")
        return cls(record=record, predictions=predictions, per_unit=per_unit, folder=folder, further_splits=further)


def _read_predictions(path: Path, record: Record) -> pd.DataFrame:
    """Read a file of predictions, and check that it still has its columns and that its numbers are numbers."""
    classes, outcomes = record.corpus_facts.classes, ("observed", "predicted", "baseline")
    # With classes, the outcomes' columns hold names, which are read as text, and the probabilities are the numbers.
    numbers = ["fold", *([f"p_{name}" for name in classes] or outcomes)]
    with suppress(ValueError):
        frame = read_csv(path, outcomes if classes else ())
        if {"id", "author", *outcomes, *numbers} <= set(frame) and all(map(is_numeric_dtype, frame[numbers].dtypes)):
            return frame
    raise UserError(f"{path} is not as its run wrote it: a spreadsheet may have saved it. Repeat the run.")


def request_of(result: Result) -> Mapping[str, Any]:
    """Return the run's arguments as "request", and as "directory" the folder that their paths are relative to.

    They are kept in a separate file, because the record must not hold private paths.
    """
    if result._request is not None:
        return result._request
    try:
        stored = json.loads(((result.folder or Path()) / REQUEST).read_bytes())
        return {"directory": str(stored["directory"]), "request": dict(stored["request"])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"Cannot find the run's corpus without its {REQUEST}: {first_line(error)}.") from error


def stored_signature(folder: Path) -> str | None:
    """Return the signature of the run in a folder, or None if the folder has no readable record."""
    try:
        return str(json.loads((folder / RECORD).read_bytes())["signature"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def save(result: Result, folder: Path) -> Result:
    """Write a run's files into `folder`, and return the result with that folder.

    All files are written to a temporary folder before any is replaced, and the record is moved in last. So a folder
    that has a record holds a complete run. A different run that was there is kept in a subfolder `earlier-N`.
    """
    try:
        with TemporaryDirectory(prefix=".writing-", dir=private_folder(folder)) as temporary:
            staging = Path(temporary)
            for name, frame in result.per_unit.items():
                write_private(staging / PER_UNIT / f"{name}.csv", to_csv(frame))
            write_private(staging / PREDICTIONS, to_csv(result.predictions))
            if result.further_splits:
                numbered = [frame.assign(split=number) for number, frame in enumerate(result.further_splits, 1)]
                write_private(staging / SPLITS, to_csv(pd.concat(numbered)))
            write_private(staging / REQUEST, json.dumps(request_of(result), indent=1))
            write_private(staging / RECORD, result.record.as_json())
            if old_files := _run_files_in(folder):
                # An earlier copy of the same run is deleted along with the temporary folder.
                same_run = stored_signature(folder) == result.record.signature
                aside = private_folder(staging / "replaced" if same_run else _folder_for_earlier_run(folder))
                # The old record leaves first, so that it never stands beside new files.
                for path in reversed(old_files):
                    path.rename(aside / path.name)
            for path in _run_files_in(staging):
                path.rename(folder / path.name)
    except OSError as error:
        raise cannot_write(folder, error) from error
    return replace(result, folder=folder)


def amend(before: Result, after: Result, context: Context) -> None:
    """Update a saved run's folder with what an analysis changed. An unsaved run is left alone.

    New frames are written first and old ones are deleted last, so that the record never names a missing file.
    """
    if after.folder is None:
        return
    # `data` leaves large files unread. An analysis replaces the frames that it changes, so they differ in identity.
    earlier = PerUnit(before.per_unit).data
    changed = [name for name, frame in PerUnit(after.per_unit).data.items() if frame is not earlier.get(name)]
    with context.progress("Saving", len(changed)):
        for name in changed:
            write_private(after.folder / PER_UNIT / f"{name}.csv", csv_chunks(after.per_unit[name]))
            context.advance()
    write_private(after.folder / RECORD, after.record.as_json())
    for name in before.per_unit.keys() - after.per_unit.keys():
        (after.folder / PER_UNIT / f"{name}.csv").unlink(missing_ok=True)


def _run_files_in(folder: Path) -> list[Path]:
    """List the files of a run that are in a folder, with the record last."""
    return [folder / name for name in RUN_FILES if (folder / name).exists()]


def _folder_for_earlier_run(folder: Path) -> Path:
    """Choose the first unused name `earlier-N` in a folder, and tell the user that its run moves there."""
    aside = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    log.warning("%s held another run, which is now in %s.", folder, aside)
    return aside
