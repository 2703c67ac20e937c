"""Ways to make a chosen step of a write fail, or to kill its process there."""

import os
import signal
from itertools import count

import pytest

# Python 3.12 warns of forking a process that has threads. These children only move files.
forks = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def sabotage(monkeypatch, functions, step, action):
    """Call `action` before the call number `step` of any of these functions of `os` or `Path`."""
    calls = count()

    def sabotaged(function):
        def call(*arguments):
            if next(calls) == step:
                action()
            return function(*arguments)

        return call

    for owner, name in functions:
        monkeypatch.setattr(owner, name, sabotaged(getattr(owner, name)))


def was_killed(work):
    """Do some work in a child process, and tell whether that was killed."""
    if (child := os.fork()) == 0:
        try:
            work()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def kill():
    os.kill(os.getpid(), signal.SIGKILL)
