"""Warnings about the files that a corpus is read from. The readers have no context to give them to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ..api.context import log

_collected: ContextVar[list[str] | None] = ContextVar("file_warnings", default=None)


def warn_of_file(name: object, rest: str) -> None:
    """Show a warning that is a file's name followed by `rest`. A record gets it without the name, which is private."""
    log.warning("%s%s", name, rest)
    if (collected := _collected.get()) is not None:
        collected.append(f"An input{rest}")


@contextmanager
def collecting_file_warnings(collected: list[str]) -> Iterator[None]:
    """Add to a list the record's form of each warning that `warn_of_file` is given within this block."""
    token = _collected.set(collected)
    try:
        yield
    finally:
        _collected.reset(token)
