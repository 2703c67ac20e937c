"""Notes on an exception which plugin raised it.

A caller in Python gets the exception itself, with the note. `bench` prints the note alone, as one line.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from traceback import walk_tb

from .errors import UserError, first_line
from .secrets import mask_secrets

# A traceback's frames in these packages never belong to a plugin.
NOT_PLUGIN_PACKAGES = {"harness", "pluggy", *sys.stdlib_module_names}


class PluginFailureNote(str):
    """The note that `plugin_errors` adds to an exception. Its type tells it apart from any other note."""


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
    """Mask the secrets in any exception from the block, and add a note that `plugin` failed.

    A `UserError` needs no note. Where one plugin calls another, the note names the innermost.
    """
    try:
        yield
    except Exception as error:
        error.args = tuple(mask_secrets(part) if isinstance(part, str) else part for part in error.args)
        if not isinstance(error, UserError) and plugin_failure_line(error) is None:
            error.add_note(PluginFailureNote(f"{plugin} failed: {describe_exception(error)}"))
        raise


def plugin_failure_line(error: BaseException) -> str | None:
    """Return the note that `plugin_errors` added to an exception, if there is one."""
    return next((note for note in getattr(error, "__notes__", ()) if isinstance(note, PluginFailureNote)), None)


def in_one_line(error: BaseException) -> str:
    """Report any exception in one line, which names the plugin that failed if that is known."""
    return plugin_failure_line(error) or (
        first_line(error) if isinstance(error, UserError) else describe_exception(error)
    )


def describe_exception(error: BaseException) -> str:
    """State an exception's class and message, and the file and line where the plugin's code last ran.

    The plugin is taken to be the first package in the traceback that is neither the harness nor Python's. Later
    packages are libraries that the plugin called, whose lines would not help its author.
    """
    last_place_by_package = {
        package: f" ({frame.f_code.co_filename}:{line})"
        for frame, line in walk_tb(error.__traceback__)
        if (package := frame.f_globals.get("__name__", "").partition(".")[0]) not in NOT_PLUGIN_PACKAGES
    }
    place = next(iter(last_place_by_package.values()), "")
    # For an exception without a message, `first_line` gives the class's name, which should appear only once.
    return ": ".join(dict.fromkeys([type(error).__name__, mask_secrets(first_line(error))])) + place
