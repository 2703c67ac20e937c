"""Progress on standard error: live bars in a terminal, and in a log a line every few seconds."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich import progress as bars

from ..api.context import Progress
from ..output.cells import without_control_characters
from ..output.progress import is_wait, pace, terminal_display
from .terminal import err

LOG_EVERY_SECONDS = 10


class _ProgressDisplay:
    """Shows each open `Progress` as a task of rich's live display, or as part of a line in a log.

    A `Progress` calls this object whenever it opens, advances or closes. Its `done` counts the work so far. While
    the work waits, such as for a worker, no bar states the time that is left.
    """

    def __init__(self, live: bars.Progress) -> None:
        self._live = live
        # Each open bar has its task in the live display, and the time when it started.
        self._tasks: dict[Progress, tuple[bars.TaskID, float]] = {}

    def __call__(self, bar: Progress) -> None:
        now, label = time.monotonic(), without_control_characters(bar.label)
        if bar not in self._tasks:
            if is_wait(bar):
                for other_task, _ in self._tasks.values():
                    self._live.update(other_task, pace="")
            # A wait, or work of one step, has no percentage to show, so its bar pulses.
            new_task = self._live.add_task(label, total=None if is_wait(bar) or bar.total == 1 else bar.total, pace="")
            self._tasks[bar] = (new_task, now)
        task, started = self._tasks[bar]
        seconds = max(now - started, 1e-6)
        if bar.closed:
            self._live.remove_task(self._tasks.pop(bar)[0])
            if is_wait(bar):
                # The wait is left out of the other bars' time, or their estimates would be far too long.
                self._tasks = {other: (shown, began + seconds) for other, (shown, began) in self._tasks.items()}
            if bar.tokens:
                rate = f"{bar.tokens:,} tokens, {bar.tokens / seconds:,.0f} tokens/s, {seconds:.0f} s"
                err.print(f"{label}: {rate}", style="dim", soft_wrap=True)
        elif bar.done:
            self._live.update(task, completed=bar.done, pace=pace(bar, seconds))

    def log_until(self, finished: threading.Event) -> None:
        """Print the state of the open bars every few seconds, even while one long step reports nothing."""
        while not finished.wait(LOG_EVERY_SECONDS):
            if line := self._log_line():
                err.print(line, soft_wrap=True)

    def _log_line(self) -> str:
        """State how far each open bar is."""
        # The items are copied, because the main thread opens and closes bars meanwhile.
        open_bars = list(self._tasks.items())
        waiting = any(is_wait(bar) for bar, _ in open_bars)
        states = []
        for bar, (_, started) in open_bars:
            seconds = max(time.monotonic() - started, 1e-6)
            if bar.done and bar.total:
                state = f"{bar.done / bar.total:.0%}" + ("" if waiting else f", {pace(bar, seconds)}")
            else:
                state = f"{seconds:.0f} s so far"
            states.append(f"{without_control_characters(bar.label)}: {state}")
        return "; ".join(states)


@contextmanager
def show_progress() -> Iterator[None]:
    """Show the progress of whatever command is called within this block."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(24),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[pace]}"),
    )
    live = bars.Progress(*columns, console=err, transient=True, disable=not err.is_terminal, redirect_stdout=False)
    display, finished = _ProgressDisplay(live), threading.Event()
    with ExitStack() as stack:
        previous_display = terminal_display.set(display)
        stack.callback(terminal_display.reset, previous_display)
        if err.is_terminal:
            stack.enter_context(live)
        else:
            threading.Thread(target=display.log_until, args=(finished,), daemon=True).start()
            stack.callback(finished.set)
        yield
