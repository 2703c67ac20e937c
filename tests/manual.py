"""Finds the examples on a page of the manual, and runs them."""

import os
import re
import shlex
import sys
from pathlib import Path

from support import bench, shell


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def run_commands(text):
    """Run a page's bash blocks, and return what they print. A block of plain `bench` commands runs in this process."""
    printed = ""
    for block in blocks(text, "bash"):
        lines = block.splitlines()
        if all(line.startswith("bench ") for line in lines):
            printed += "".join(bench(*shlex.split(line)[1:]).stdout for line in lines)
        else:
            printed += run_in_bash(block)
    return printed


def run_in_bash(script):
    # pip installs into this test's folder, and from nowhere else. Its flag for build isolation reads backwards.
    pip = {"PIP_TARGET": "site", "PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, **pip, "PATH": path, "PYTHONPATH": str(Path("site").resolve())}
    return shell("bash", "-ec", script, env=environment).stdout
