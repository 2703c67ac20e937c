"""Names for files, columns and contents."""

import hashlib
import json
import re
from typing import Any

PACKAGE = "personbench"


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.+]+", "-", name).strip("-.")[:60] or "x"


def column_key(name: str) -> str:
    """`User ID`, ` user_id` and `userid` are one column."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
