"""Exports a run's predictions or features as one flat table, for work in R or elsewhere."""

import errno
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import pandas as pd

from ..base.errors import UserError
from ..base.files import cache_folder
from ..base.outputs import writing_together
from ..features.store import EncoderStore
from .contents import FEATURE_KEYS
from .folder import Result
from .spreadsheet import csv_chunks

FORMATS = (".csv", ".parquet")


def features_frame(result: Result, layers: Sequence[int]) -> pd.DataFrame:
    """Read every analysed unit's features from the store, for `layers` or else for the layers that the run used.

    The frame has the column `id`, and then columns such as `layer11_0` and `layer11_1`.
    """
    facts = result.record.encoder_facts
    if facts is None or FEATURE_KEYS not in result.per_unit:
        raise UserError(f"The head {result.record.head} reads no pooled layers, so this run has no features.")
    layers = sorted(set(layers) or {layer for fit in result.record.fits for layer in fit.layers or []})
    if layers[0] < 0 or layers[-1] > facts.depth:
        raise UserError(f"{result.record.encoder} has layers 0 to {facts.depth}.")
    units, store = result.per_unit[FEATURE_KEYS], EncoderStore(facts.store_key)
    keys = [bytes.fromhex(key) for key in units["key"]]
    if not store.scan(keys) >= set(keys):
        raise UserError(f"The store at {cache_folder()} no longer holds this run's features. Run it again.")
    columns = [f"layer{layer}_{index}" for layer in layers for index in range(facts.width)]
    features = store.read(keys, layers, facts.width).reshape(len(keys), -1)
    return pd.concat([units[["id"]], pd.DataFrame(features, columns=columns)], axis=1)


def check_format(path: Path) -> None:
    """Raise a `UserError` unless `write_frames` can tell from this path which format to write."""
    if path.suffix.lower() not in FORMATS or path.is_dir():
        raise UserError(f"Cannot tell the format of {path}. End a file's name in .csv or .parquet.")


def write_frames(frames: Mapping[Path, pd.DataFrame]) -> None:
    """Write each frame as a private CSV or Parquet file. All are written, or none."""
    for path in frames:
        check_format(path)
    with writing_together([path.parent for path in frames]) as by_folder:
        for (path, frame), outputs in zip(frames.items(), by_folder, strict=True):
            if path.suffix.lower() == ".csv":
                outputs.write(path, csv_chunks(frame))
            else:
                with outputs.staged_path(path) as staged:
                    _write_parquet(frame, staged)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    """Write a Parquet file, and wait until the disk has it. Raise an `OSError` if that fails."""
    try:
        with duckdb.connect() as database:
            database.from_df(frame).write_parquet(str(path.absolute()))
    except duckdb.IOException as error:
        # DuckDB's message quotes the system's reason, in a layout that differs between its versions.
        quoted = [code for code in errno.errorcode if os.strerror(code) in str(error)]
        code = max(quoted, key=lambda code: len(os.strerror(code)), default=errno.EIO)
        raise OSError(code, os.strerror(code)) from error
    with path.open("rb+") as file:
        os.fsync(file.fileno())
