"""What a record may keep of a run's arguments."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python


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
    if isinstance(value, str) and "," in value and not os.path.lexists(value):
        return ",".join(without_paths(part.strip()) for part in value.split(","))
    if isinstance(value, str) and len(Path(value).parts) > 1:
        parts = Path(value).parts
        if Path(value).is_absolute() or parts[0] == "~" or os.path.lexists(parts[0]):
            return Path(value).name
    return to_jsonable_python(value)
