"""The limit on the size of files that are read into memory, such as workbooks and those of SPSS, Stata and R."""

from pathlib import Path

from ...base.errors import UserError

MAX_EXPANDED = 10**9


def refuse_too_large(path: Path, size: int) -> None:
    """Refuse a file whose uncompressed `size`, in bytes, is too much to read into memory."""
    if size > MAX_EXPANDED:
        raise UserError(f"{path} expands to over 1 GB, and its kind is read into memory. Save it as CSV or Parquet.")
