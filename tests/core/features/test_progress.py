"""What the command line shows while a long step works or waits."""

import math
import time
from types import SimpleNamespace

from rich.progress import Progress

import harness
from harness.cli import progress
from harness.output.progress import progress_display


def test_one_long_step_shows_progress_in_a_log(monkeypatch, capsys):
    monkeypatch.setattr(progress, "LOG_EVERY_SECONDS", 0.01)
    with progress.show_progress(), harness.Context("cpu", progress_display()).progress("Thinking", 1):
        seen, deadline = "", time.monotonic() + 30
        while not seen and time.monotonic() < deadline:
            time.sleep(0.05)
            seen = capsys.readouterr().err
    assert seen.startswith("Thinking: ")


def test_no_finish_is_promised_during_a_wait_and_the_wait_does_not_slow_the_estimate(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    live = Progress(disable=True)
    display = progress._ProgressDisplay(live)
    context = harness.Context("cpu", display)
    with context.progress("Encoding", 4):
        clock.now = 10
        context.advance()
        assert live.tasks[0].fields["pace"] == "0:00:30 left"
        with context.progress("Waiting", math.inf):
            clock.now = 600
            assert display._log_line() == "Encoding: 25%; Waiting: 590 s so far"
            assert [task.fields["pace"] for task in live.tasks] == ["", ""]
        assert display._log_line() == "Encoding: 25%, 0:00:30 left"
