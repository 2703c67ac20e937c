"""Removes the private parts of paths and addresses from a run's arguments, so that its record can be shared."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from ..base.addresses import public_addresses

# A prefix before a path, as in "prefix:./model". It matches neither "https://" nor a drive letter such as "c:".
SCHEME = re.compile(r"[a-z]{2,}:(?!//)")


def shareable(value: Any) -> Any:
    """Return a value as JSON, without the folders of its paths or the private parts of its addresses."""
    # The inner call keeps a password from being cut like a path. The outer one finds addresses that were not yet text.
    return public_addresses(without_paths(public_addresses(value)))


def without_paths(value: Any) -> Any:
    """Return a value as JSON, with each path in it cut to its last part, and each DataFrame replaced by a word.

    The folders in a path may name a person or a project. A hub id such as "owner/model" is not a path, and stays.
    """
    if isinstance(value, pd.DataFrame):
        return "DataFrame"
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [without_paths(item) for item in value]
    if isinstance(value, Path):
        return value.resolve().name
    if not isinstance(value, str):
        return to_jsonable_python(value)
    # "FILE::TABLE" names one table of a file.
    if "::" in value:
        file, _, table = value.partition("::")
        return f"{without_paths(file)}::{table}"
    # Commas separate several values, unless the whole text is the name of a file.
    if "," in value and not os.path.lexists(os.path.expanduser(value)):  # noqa: PTH111
        items = [item.strip() for item in value.split(",")]
        return value if without_paths(items) == items else ",".join(without_paths(items))
    if (scheme := SCHEME.match(value)) and not os.path.lexists(value):
        return scheme[0] + without_paths(value[scheme.end() :])
    path = Path(value)
    if len(path.parts) > 1 and (path.is_absolute() or path.parts[0] == "~" or os.path.lexists(path.parts[0])):
        return path.name
    return to_jsonable_python(value)
