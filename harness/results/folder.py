"""A finished run, and its folder. All that is per person lies in files apart from the record."""

import json
import logging
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..api.context import Context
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
FEATURE_KEYS = "feature_keys"
RUN_FILES = (PER_UNIT, PREDICTIONS, SPLITS, REQUEST, RECORD)


@dataclass(frozen=True, kw_only=True)
class Result(Displayed):
    record: Record
    predictions: pd.DataFrame
    per_unit: Mapping[str, pd.DataFrame]
    folder: Path | None = None
    further_splits: Sequence[pd.DataFrame] = ()
    """With `splits=N`, the predictions of each split after the first."""
    _request: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    @property
    def metrics(self) -> Mapping[str, Metric]:
        return self.record.metrics

    def join(self, frame: pd.DataFrame, on: str | None = None) -> pd.DataFrame:
        """A copy of `frame` with the predictions beside its rows. `on` is its column of ids, if not the run's."""
        return joined(frame, on, self.predictions, self.record)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder).parent if Path(folder).name == RECORD else Path(folder)
        if not (folder / RECORD).is_file():
            raise UserError(f"{folder} is not a run's folder: it has no {RECORD}.")
        record = Record.read(folder / RECORD)
        try:
            predictions = _read_predictions(folder / PREDICTIONS, record)
            stacked = _read_predictions(folder / SPLITS, record).groupby("split") if (folder / SPLITS).exists() else ()
            further = [frame.drop(columns="split").reset_index(drop=True) for _, frame in stacked]
            per_unit = PerUnit.read(folder / PER_UNIT)
        except (OSError, ValueError, KeyError) as error:
            raise UserError(f"Cannot read the run in {folder}: {first_line(error)}.") from error
        if len(predictions) != record.counts.test:
            raise UserError(f"{folder / PREDICTIONS} has {len(predictions)} rows, not {record.counts.test}.")
        return cls(record=record, predictions=predictions, per_unit=per_unit, folder=folder, further_splits=further)


def _read_predictions(path: Path, record: Record) -> pd.DataFrame:
    classes, values = record.corpus_facts.classes, ("observed", "predicted", "baseline")
    numbers = ["fold", *([f"p_{name}" for name in classes] or values)]
    with suppress(ValueError):
        frame = read_csv(path, values if classes else ())
        if {"id", "author", *values, *numbers} <= set(frame) and all(map(is_numeric_dtype, frame[numbers].dtypes)):
            return frame
    raise UserError(f"{path} is not as its run wrote it: a spreadsheet may have saved it again. Run it again.")


def request_of(result: Result) -> Mapping[str, Any]:
    """The `request` with its paths, which the record must not hold, and the `directory` that they start from."""
    if result._request is not None:
        return result._request
    try:
        stored = json.loads(((result.folder or Path()) / REQUEST).read_bytes())
        return {"directory": str(stored["directory"]), "request": dict(stored["request"])}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(f"Cannot find the run's corpus without its {REQUEST}: {first_line(error)}.") from error


def stored_signature(folder: Path) -> str | None:
    try:
        return str(json.loads((folder / RECORD).read_bytes())["signature"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def save(result: Result, folder: Path) -> Result:
    """Everything is written before anything is replaced, and the record lands last."""
    try:
        staging = Path(tempfile.mkdtemp(prefix=".writing-", dir=private_folder(folder)))
    except OSError as error:
        raise cannot_write(folder, error) from error
    try:
        for name, frame in result.per_unit.items():
            write_private(staging / PER_UNIT / f"{name}.csv", to_csv(frame))
        write_private(staging / PREDICTIONS, to_csv(result.predictions))
        if result.further_splits:
            numbered = [frame.assign(split=number) for number, frame in enumerate(result.further_splits, 1)]
            write_private(staging / SPLITS, to_csv(pd.concat(numbered)))
        write_private(staging / REQUEST, json.dumps(request_of(result), indent=1))
        write_private(staging / RECORD, result.record.as_json())
        present = [name for name in reversed(RUN_FILES) if (folder / name).exists()]
        if present:
            same = stored_signature(folder) == result.record.signature
            aside = private_folder(staging / "same" if same else _next_earlier(folder))
            for name in present:
                (folder / name).rename(aside / name)
        for name in RUN_FILES:
            if (staging / name).exists():
                (staging / name).rename(folder / name)
    except OSError as error:
        raise cannot_write(folder, error) from error
    finally:
        shutil.rmtree(staging)
    return replace(result, folder=folder)


def amend(before: Result, after: Result, context: Context) -> None:
    """Store what an analysis changed. The record lands once all that it names is there."""
    if after.folder is None:
        return
    earlier = PerUnit(before.per_unit).held
    changed = [name for name, own in PerUnit(after.per_unit).held.items() if own is not earlier.get(name)]
    with context.progress("Saving", len(changed)):
        for name in changed:
            write_private(after.folder / PER_UNIT / f"{name}.csv", csv_chunks(after.per_unit[name]))
            context.advance()
    write_private(after.folder / RECORD, after.record.as_json())
    for name in before.per_unit.keys() - after.per_unit.keys():
        (after.folder / PER_UNIT / f"{name}.csv").unlink(missing_ok=True)


def _next_earlier(folder: Path) -> Path:
    aside = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
    logging.getLogger("harness").warning("%s held another run, which is now in %s.", folder, aside)
    return aside
