"""Lays an exception at the door of the plugin that raised it. Python keeps the exception; `bench` shows one line."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from traceback import walk_tb

from .errors import UserError, first_line
from .secrets import mask_secrets

BYSTANDERS = {"harness", "pluggy", *sys.stdlib_module_names}


class PluginFailureNote(str):
    """An exception's note, told apart from any other by its type."""


@dataclass(frozen=True)
class AnalysisFailure:
    """An analysis's exception, and the line that reports it to the user."""

    line: str
    error: Exception


def analysis_failures(error: BaseException) -> list[AnalysisFailure]:
    """If `error` is the first of a finished run's failed analyses, return them all. Otherwise return none."""
    failures = vars(error).get("failures")
    return [item for item in failures if isinstance(item, AnalysisFailure)] if isinstance(failures, list) else []


@contextmanager
def plugin_errors(plugin: str) -> Iterator[None]:
    """Where plugins call one another, the innermost is blamed."""
    try:
        yield
    except Exception as error:
        error.args = tuple(mask_secrets(own) if isinstance(own, str) else own for own in error.args)
        if not isinstance(error, UserError) and plugin_failure_line(error) is None:
            error.add_note(PluginFailureNote(f"{plugin} failed: {describe_exception(error)}"))
        raise


def plugin_failure_line(error: BaseException) -> str | None:
    return next((note for note in getattr(error, "__notes__", ()) if isinstance(note, PluginFailureNote)), None)


def in_one_line(error: BaseException) -> str:
    return plugin_failure_line(error) or (
        first_line(error) if isinstance(error, UserError) else describe_exception(error)
    )


def describe_exception(error: BaseException) -> str:
    """With the last line of the plugin's own code that ran, not that of a library which it called."""
    places = [
        (package, f" ({frame.f_code.co_filename}:{line})")
        for frame, line in walk_tb(error.__traceback__)
        if (package := frame.f_globals.get("__name__", "").partition(".")[0]) not in BYSTANDERS
    ]
    place = dict(places)[places[0][0]] if places else ""
    return ": ".join(dict.fromkeys([type(error).__name__, mask_secrets(first_line(error))])) + place
