"""Progress on standard error: live bars in a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich import progress as bars

from ..api.context import Progress
from ..output.cells import plain
from ..output.progress import pace
from .terminal import err

LOG_EVERY_SECONDS = 30


class _Display:
    def __init__(self, live: bars.Progress) -> None:
        self._live = live
        self._tasks: dict[Progress, tuple[bars.TaskID, float]] = {}
        self._logged = time.monotonic()

    def __call__(self, bar: Progress) -> None:
        now, label = time.monotonic(), plain(bar.label)
        if bar not in self._tasks:
            self._tasks[bar] = self._live.add_task(label, total=bar.total, pace=""), now
        task, started = self._tasks[bar]
        seconds = max(now - started, 1e-6)
        if bar.closed:
            self._live.remove_task(self._tasks.pop(bar)[0])
            if bar.tokens:
                err.print(
                    f"{label}: {bar.tokens:,} tokens, {bar.tokens / seconds:,.0f} tokens/s, {seconds:.0f} s",
                    style="dim",
                    soft_wrap=True,
                )
        elif bar.done:
            self._live.update(task, completed=bar.done, pace=pace(bar, seconds))
            if not err.is_terminal and now - self._logged > LOG_EVERY_SECONDS:
                self._logged = now
                err.print(f"{label}: {bar.done / bar.total:.0%}, {pace(bar, seconds)}", soft_wrap=True)


@contextmanager
def show_progress() -> Iterator[Callable[[Progress], None]]:
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(24),
        bars.TaskProgressColumn(),
        bars.TextColumn("{task.fields[pace]}"),
    )
    live = bars.Progress(*columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False)
    with live if err.is_terminal else nullcontext():
        yield _Display(live)
