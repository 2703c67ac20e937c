"""Repeats a computation in a new Python process, where `hash()` and the order of sets are different."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..base.plugin_errors import in_one_line
from .verdicts import Inconclusive, largest_difference, require_same

# This variable is set in the new process. Without it, a module that runs its checks when it is imported would
# start processes without end.
NESTED = "BENCH_IN_CHECK"


def require_same_in_new_process(here: Any, compute: Callable[[], Any], what: str) -> None:
    """Fail unless `compute` gives `here` in a new process. `what` names the values in a message.

    If it does not, it is called in a second new process. Where those two agree, the difference lies in this process,
    for example in a mock, and the check is inconclusive.
    """
    seeds = [seed for seed in ("1", "2", "3") if seed != os.environ.get("PYTHONHASHSEED")]
    there = _in_new_process(compute, seeds[0])
    if not largest_difference(here, there):
        return
    require_same(there, _in_new_process(compute, seeds[1]), f"{what} differ in each process, as with Python's hash()")
    raise Inconclusive(f"{what} are alike in new processes and differ in this one, as with a mock")


def _in_new_process(compute: Callable[[], Any], seed: str) -> Any:
    """Pickle `compute`, call it in a new process that has this hash seed, and return its result."""
    if NESTED in os.environ:
        raise Inconclusive("this is a check's own process")
    try:
        call = pickle.dumps(compute)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise Inconclusive(f"a new process cannot import the plugin ({in_one_line(error)})") from error
    environment = {**os.environ, NESTED: "1", "PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with tempfile.TemporaryDirectory() as folder:
        # The result comes back in a file, because the plugin may print to the standard output.
        answer = Path(folder, "answer")
        command = [sys.executable, "-c", f"from {__name__} import serve; serve()", str(answer)]
        done = subprocess.run(command, input=call, env=environment, capture_output=True, check=False)
        if not answer.exists():
            cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Inconclusive(f"the plugin does not run in a new process ({cause[:200]})")
        return pickle.loads(answer.read_bytes())


def serve() -> None:
    """Call the function that is pickled on the standard input, and pickle its result to the file that is named."""
    answer = pickle.loads(sys.stdin.buffer.read())()
    Path(sys.argv[1]).write_bytes(pickle.dumps(answer))
