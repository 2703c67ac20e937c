"""The files of statistics packages, each of which is read whole."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import UserError
from .cells import Labelled

MAX_EXPANDED = 10**9
R_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


def refuse_too_large(path: Path, size: int) -> None:
    if size > MAX_EXPANDED:
        raise UserError(f"{path} expands to over 1 GB, and its kind is read whole. Save it as CSV or Parquet.")


def spss_or_stata(path: Path, encoding: str | None) -> dict[str, pd.DataFrame]:
    """What the file declares missing comes as NaN."""
    import pyreadstat

    refuse_too_large(path, path.stat().st_size)
    read = pyreadstat.read_sav if path.suffix.lower() == ".sav" else pyreadstat.read_dta
    try:
        frame, facts = read(str(path), encoding=encoding)
    except Exception as error:  # its older releases do not export their errors
        raise OSError(error) from error
    for name, labels in facts.variable_value_labels.items():
        frame[name] = pd.Series(Labelled.each(frame[name], labels), dtype=object)
    return {"": frame}


def r_objects(path: Path, encoding: str | None) -> dict[str, pd.DataFrame]:
    import rdata

    with path.open("rb") as file:
        expand = R_COMPRESSIONS.get(file.read(2), open)
    with expand(path, "rb") as file:
        refuse_too_large(path, file.seek(MAX_EXPANDED + 1) if expand is not open else path.stat().st_size)
    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "haven_labelled": _haven, "haven_labelled_spss": _haven}
    single = path.suffix.lower() == ".rds"
    read = partial(
        rdata.read_rds if single else rdata.read_rda, constructor_dict=classes, default_encoding=encoding or "utf-8"
    )
    try:
        with warnings.catch_warnings():
            # Of each class that it reads as the plain thing beneath, such as a tibble.
            warnings.simplefilter("ignore", UserWarning)
            objects = {"": read(path)} if single else read(path)
    except Exception as error:  # it has no error of its own
        raise OSError("it is no R data that can be read") from error
    frames = {str(name): own for name, own in objects.items() if isinstance(own, pd.DataFrame)}
    if not frames:
        raise UserError(f"{path} holds no data frame.")
    return frames


def _haven(values: Any, attributes: Mapping[str, Any]) -> Any:
    """A column that R imported from SPSS or Stata keeps their labels and missing values as attributes."""
    cells = pd.Series(np.ma.asarray(values).tolist(), dtype=object)
    missing = cells.isin(list(attributes.get("na_values", ())))
    if "na_range" in attributes:
        missing |= pd.to_numeric(cells).between(*attributes["na_range"])
    labels = attributes.get("labels")
    names = (
        {} if labels is None else dict(zip(labels.values.tolist(), labels[labels.dims[0]].values.tolist(), strict=True))
    )
    return np.array(Labelled.each(cells.mask(missing, None), names), object)
