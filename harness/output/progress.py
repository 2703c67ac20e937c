"""Progress for calls from Python: shown in a notebook, and nowhere else."""

import html
import logging
import sys
import time
from datetime import timedelta
from typing import Any

from ..api.context import Context, Progress, log

EVERY_SECONDS = 0.25


def pace(bar: Progress, seconds: float) -> str:
    rate = f"{bar.tokens / seconds:,.0f} tokens/s, " if bar.tokens else ""
    left = timedelta(seconds=round(max(bar.total - bar.done, 0) * seconds / bar.done)) if bar.done else None
    return "" if left is None else f"{rate}{left} left"


class _NotebookBars:
    """One output holds all the open bars, and empties when the last of them closes."""

    def __init__(self, display: Any) -> None:
        self._display, self._shown_at = display, 0.0
        self._handle: Any = None
        self._started: dict[Progress, float] = {}

    def __call__(self, bar: Progress) -> None:
        now, outermost = time.monotonic(), not self._started
        self._started.setdefault(bar, now)
        if bar.closed:
            del self._started[bar]
        if self._started and not outermost and now - self._shown_at < EVERY_SECONDS:
            return
        lines = "".join(
            f'<div><progress value="{own.done:.0f}" max="{max(own.total, 1):.0f}"></progress> '
            f"{html.escape(own.label)} <small>{pace(own, max(now - started, 1e-6))}</small></div>"
            for own, started in self._started.items()
        )
        self._shown_at = now
        if self._handle is None:
            self._handle = self._display({"text/html": lines}, raw=True, display_id=True)
        else:
            self._handle.update({"text/html": lines}, raw=True)


def python_context(device: str) -> Context:
    ipython = sys.modules.get("IPython")
    if not hasattr(ipython and ipython.get_ipython(), "kernel"):
        return Context(device)
    if not log.hasHandlers():
        # Such as what a suite will cost, which Python would hide below warnings.
        log.addHandler(logging.StreamHandler())
        log.setLevel(logging.INFO)
    return Context(device, _NotebookBars(sys.modules["IPython.display"].display))
