"""What a record may keep of a run's arguments."""

import os
import re
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

# As in st:./model, but not in an address or after a drive's letter.
SCHEME = re.compile(r"[a-z]{2,}:(?!//)")


def without_paths(value: Any) -> Any:
    """A path keeps its last part only: the rest may name a person or a project."""
    if isinstance(value, pd.DataFrame):
        return "DataFrame"
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [without_paths(item) for item in value]
    if isinstance(value, Path):
        return value.resolve().name
    if isinstance(value, str) and "::" in value:
        file, _, table = value.partition("::")
        return f"{without_paths(file)}::{table}"
    if isinstance(value, str) and "," in value and not os.path.lexists(os.path.expanduser(value)):  # noqa: PTH111
        parts = [part.strip() for part in value.split(",")]
        return value if without_paths(parts) == parts else ",".join(without_paths(parts))
    if isinstance(value, str) and (scheme := SCHEME.match(value)) and not os.path.lexists(value):
        return scheme[0] + without_paths(value[scheme.end() :])
    if isinstance(value, str) and len(Path(value).parts) > 1:
        first = Path(value).parts[0]
        if Path(value).is_absolute() or first == "~" or os.path.lexists(first):
            return Path(value).name
    return to_jsonable_python(value)
