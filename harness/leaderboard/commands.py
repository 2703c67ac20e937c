"""The command that makes a row again."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..api.corpora import FLAGS, takes_several
from ..planning.request import CORPUS

Flag = tuple[str, object]


def typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def setting(key: str, value: object) -> Flag:
    return "--set", f"{key}={typed(value)}"


def corpus_flags(task: str | None, data: str | None, overrides: Mapping[str, Any]) -> list[Flag]:
    flags: list[Flag] = [("--task", task), ("--data", data)]
    for name, value in overrides.items():
        if name in FLAGS:
            values = typed(value).split(",") if takes_several(name) else [typed(value)]
            flags += [(FLAGS[name].name, own) for own in values]
        else:
            flags.append(setting(f"{CORPUS}.{name}", value))
    return flags


def command(words: Sequence[str], flags: Iterable[Flag]) -> str:
    """A flag with nothing to say is left out."""
    return shlex.join(["bench", *words, *(part for flag, value in flags if value for part in (flag, typed(value)))])
