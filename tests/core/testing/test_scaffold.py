import json
import os
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from harness.cli.plugin import KINDS
from support import BENCH, bench, refusal, shell


def test_a_name_that_cannot_be_had_is_refused():
    bench("plugin", "new", "word-hash")
    assert "already exists" in refusal("plugin", "new", "word-hash")
    assert "cannot name" in refusal("plugin", "new", "9 lives")
    assert "exists already" in refusal("plugin", "new", "ridge", "--kind", "head")


def test_a_scaffolded_encoder_passes_its_test_installs_and_runs():
    bench("plugin", "new", "word-hash")
    assert re.search("= 1 passed in", shell(sys.executable, "-m", "pytest", cwd="word-hash").stdout)
    install("./word-hash")
    environment = {**os.environ, "PYTHONPATH": str(Path("site").resolve())}
    assert "personbench-word-hash 0.1.0" in shell(BENCH, "list", env=environment).stdout
    command = ("run", "--task", "ddep", "--data", "sample", "--encoder", "word-hash", "--json")
    assert json.loads(shell(BENCH, *command, env=environment).stdout)["metrics"]["r"]["value"] > 0.5


@pytest.mark.filterwarnings("error:my-")
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "encoder"])
def test_every_other_kind_passes_its_test_and_runs_the_command_that_is_shown(kind, tiny, monkeypatch):
    name = f"my-{kind}"
    command = bench("plugin", "new", name, "--kind", kind).stdout.splitlines()[-1]
    install(f"./{name}")
    monkeypatch.syspath_prepend(Path("site").resolve())
    runpy.run_path(f"{name}/tests/test_conformance.py")[f"test_the_{kind.rpartition('-')[2]}_conforms"]()
    for out, method in (("a", ["--head", "mean"]), ("b", ["--encoder", tiny])) if kind == "comparison" else ():
        bench("run", "--task", "ddep", "--data", "sample", *method, "--out", out)
    shown = bench(*shlex.split(command.replace("distilroberta-base", tiny).replace("RUN RUN", "a b"))[1:]).stdout
    assert re.search("MSE|Holm p|overall r", shown)


def install(folder):
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", "site")
    shell(sys.executable, "-m", "pip", "install", *options, folder)
