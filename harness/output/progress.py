"""Chooses where progress is shown, and shows it in a notebook. A plain Python program shows none."""

import html
import logging
import math
import sys
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from ..api.context import Progress, log

SECONDS_BETWEEN_UPDATES = 0.25

terminal_display: ContextVar[Callable[[Progress], None] | None] = ContextVar("terminal_display", default=None)
"""The command line sets this while one of its commands works."""


def is_wait(bar: Progress) -> bool:
    """Tell whether a bar stands for a wait of unknown length, which is given an infinite total."""
    return math.isinf(bar.total)


def pace(bar: Progress, seconds: float) -> str:
    """State the speed of the work that `bar` has counted for `seconds`, and the time that is left."""
    if not bar.done:
        return ""
    rate = f"{bar.tokens / seconds:,.0f} tokens/s, " if bar.tokens else ""
    seconds_left = max(bar.total - bar.done, 0) * seconds / bar.done
    return f"{rate}{timedelta(seconds=round(seconds_left))} left"


class _NotebookBars:
    """Shows all open progress bars in one output of a notebook, which empties when the last bar closes."""

    def __init__(self, display: Any) -> None:
        self._display, self._shown_at = display, 0.0
        self._handle: Any = None
        self._started: dict[Progress, float] = {}

    def __call__(self, bar: Progress) -> None:
        """Note that `bar` has opened, advanced or closed, and redraw the output unless it was just drawn."""
        now, outermost = time.monotonic(), not self._started
        self._started.setdefault(bar, now)
        if bar.closed:
            del self._started[bar]
        waiting = any(map(is_wait, self._started))
        # The first bar's opening, a wait and the last bar's closing are always shown.
        if self._started and not (outermost or waiting) and now - self._shown_at < SECONDS_BETWEEN_UPDATES:
            return
        lines = "".join(
            f'<div><progress value="{open_bar.done:.0f}" max="{max(open_bar.total, 1):.0f}"></progress> '
            f"{html.escape(open_bar.label)} "
            f"<small>{'' if waiting else pace(open_bar, max(now - started, 1e-6))}</small></div>"
            for open_bar, started in self._started.items()
        )
        self._shown_at = now
        if self._handle is None:
            self._handle = self._display({"text/html": lines}, raw=True, display_id=True)
        else:
            self._handle.update({"text/html": lines}, raw=True)


def progress_display() -> Callable[[Progress], None] | None:
    """Return the function that shows progress: the command line's if it has set one, or else a notebook's."""
    if display := terminal_display.get():
        return display
    ipython = sys.modules.get("IPython")
    if not hasattr(ipython and ipython.get_ipython(), "kernel"):
        return None
    if not log.hasHandlers():
        # Python hides messages below warnings, such as what a suite will cost, unless a handler shows them.
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
    return _NotebookBars(sys.modules["IPython.display"].display)
