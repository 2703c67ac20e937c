"""Reads the files of the statistics packages SPSS, Stata and R. Each is read into memory whole."""

import bz2
import gzip
import lzma
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...base.errors import UserError
from .cells import with_labels

MAX_EXPANDED = 10**9
# The function that opens a compressed R file, by the file's first two bytes.
R_COMPRESSIONS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


def refuse_too_large(path: Path, size: int) -> None:
    """Refuse a file whose uncompressed `size`, in bytes, is too much to read into memory."""
    if size > MAX_EXPANDED:
        raise UserError(f"{path} expands to over 1 GB, and its kind is read whole. Save it as CSV or Parquet.")


def spss_or_stata(path: Path, encoding: str | None) -> dict[str, pd.DataFrame]:
    """Return the file's only table, under the name "". Values that the file declares missing become NaN."""
    import pyreadstat

    refuse_too_large(path, path.stat().st_size)
    read = pyreadstat.read_sav if path.suffix.lower() == ".sav" else pyreadstat.read_dta
    try:
        frame, metadata = read(str(path), encoding=encoding)
    except Exception as error:  # Older releases of pyreadstat do not export their exception classes.
        raise OSError(error) from error
    for column, labels in metadata.variable_value_labels.items():
        frame[column] = pd.Series(with_labels(frame[column], labels), dtype=object)
    return {"": frame}


def r_objects(path: Path, encoding: str | None) -> dict[str, pd.DataFrame]:
    """Return the data frames in an R file, by name. The only one in an .rds file has the name ""."""
    import rdata

    with path.open("rb") as file:
        decompress = R_COMPRESSIONS.get(file.read(2), open)
    with decompress(path, "rb") as file:
        # Seeking in a compressed file stops at its end, which measures it without holding it in memory.
        refuse_too_large(path, path.stat().st_size if decompress is open else file.seek(MAX_EXPANDED + 1))
    haven_classes = dict.fromkeys(("haven_labelled", "haven_labelled_spss"), _haven_column)
    settings: dict[str, Any] = {
        "constructor_dict": {**rdata.conversion.DEFAULT_CLASS_MAP, **haven_classes},
        "default_encoding": encoding or "utf-8",
    }
    try:
        # rdata warns of each class that it reads as the plain type beneath it, such as a tibble.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            single = path.suffix.lower() == ".rds"
            objects = {"": rdata.read_rds(path, **settings)} if single else rdata.read_rda(path, **settings)
    except Exception as error:  # rdata has no exception class to catch.
        raise OSError("it is no R data that can be read") from error
    frames = {str(name): value for name, value in objects.items() if isinstance(value, pd.DataFrame)}
    if not frames:
        raise UserError(f"{path} holds no data frame.")
    return frames


def _haven_column(values: Any, attributes: Mapping[str, Any]) -> Any:
    """Convert a column that R's haven imported from SPSS or Stata. Its attributes hold its labels and missing codes."""
    cells = pd.Series(np.ma.asarray(values).tolist(), dtype=object)
    missing = cells.isin(list(attributes.get("na_values", ())))
    if "na_range" in attributes:
        missing |= pd.to_numeric(cells).between(*attributes["na_range"])
    # R keeps the labels as a named vector: its values are the codes, and its names are their labels.
    codes = attributes.get("labels")
    labels = {} if codes is None else {code: label for label, code in codes.to_series().items()}
    return np.array(with_labels(cells.mask(missing, None), labels), object)


# The function that returns a file's tables by name, from its path and any encoding that was given, by its suffix.
PACKAGE_READERS: dict[str, Callable[[Path, str | None], dict[str, Any]]] = {
    **dict.fromkeys((".sav", ".dta"), spss_or_stata),
    **dict.fromkeys((".rds", ".rda", ".rdata"), r_objects),
}
