"""Each package that `bench plugin new` writes passes its test, and the command that is shown gives the right result."""

import json
import os
import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import pytest
from scipy.stats import binomtest

import harness
from harness.cli.plugin import KINDS
from support import BENCH, bench, bench_json, refusal, shell

SAMPLE = ("--task", "ddep", "--data", "sample")


def install_with_pip(folder):
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", "site")
    shell(sys.executable, "-m", "pip", "install", *options, f"./{folder}")
    return Path("site").resolve()


def install_in_place(folder):
    """Write the metadata that an editable install would make from the package's pyproject.toml."""
    project = tomllib.loads(Path(folder, "pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["personbench"].items()
    metadata = Path(folder, f"{module}-{project['version']}.dist-info")
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    (metadata / "entry_points.txt").write_text(f"[personbench]\n{name} = {module}\n")
    return Path(folder).resolve()


def result_of(command):
    bench(*command, "--out", "out")
    return harness.Result.load("out")


def errors_of(result):
    return (result.predictions["predicted"] - result.predictions["observed"]).abs()


def check_task(command, tiny):
    result = result_of(command)
    assert (result.record.task, sorted(result.predictions["observed"])) == ("my-task", list(range(40)))
    assert result.metrics["mse"].value == pytest.approx((errors_of(result) ** 2).mean())


def check_suite(command, tiny):
    record = bench_json(*command)
    assert (record["suite"], list(record["tasks"]), record["overall"]["value"]) == ("my-suite", ["ddep", "valence"], 0)


def check_encoder(command, tiny):
    record = result_of(command).record
    assert (record.encoder, record.encoder_facts.width) == (command[-1], 256)
    assert record.metrics["r"].value > 0.5


def check_strategy(command, tiny):
    record = result_of([*command, "--set", "my-strategy.lowest=3"]).record
    assert {tuple(fit.layers) for fit in record.fits} <= {(3,), (4,)}
    assert (record.layers, record.metrics["r"].low > 0) == ("my-strategy", True)


def check_head(command, tiny):
    result = result_of([*command, "--set", "my-head.neighbours=1"])
    assert set(result.predictions["predicted"]) <= set(result.predictions["observed"])
    assert (result.record.head, result.metrics["r"].low > 0) == ("my-head", True)


def check_analysis(command, tiny):
    result = result_of(command)
    assert 0 < result.metrics["close"].value == pytest.approx((errors_of(result) <= 1).mean())


def check_comparison(command, tiny):
    mean = harness.run("ddep", data="sample", head="mean", out="a")
    ridge = harness.run("ddep", data="sample", encoder=tiny, out="b")
    wins = int((errors_of(ridge) < errors_of(mean)).sum())
    (row,) = bench_json(*command)["sign_test"]
    assert row["p"] == row["Holm p"] == pytest.approx(binomtest(wins, len(ridge.predictions)).pvalue)


def check_study(command, tiny):
    (table,) = bench_json(*command)["tables"]
    (row,) = [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]
    mse = harness.run("ddep", data="sample", encoder=tiny).metrics["mse"]
    assert row["difference"] == pytest.approx(mse.value - mse.baseline)


CHECKS = {
    "task": check_task,
    "suite": check_suite,
    "encoder": check_encoder,
    "message-encoder": check_encoder,
    "strategy": check_strategy,
    "head": check_head,
    "analysis": check_analysis,
    "comparison": check_comparison,
    "study": check_study,
}


def test_a_name_that_cannot_be_had_is_refused():
    bench("plugin", "new", "word-hash")
    assert "already exists" in refusal("plugin", "new", "word-hash")
    assert "cannot name" in refusal("plugin", "new", "9 lives")
    assert "exists already" in refusal("plugin", "new", "ridge", "--kind", "head")


@pytest.mark.slow
def test_a_scaffolded_encoder_passes_its_test_installs_and_runs():
    bench("plugin", "new", "word-hash")
    assert re.search("= 1 passed in", shell(sys.executable, "-m", "pytest", cwd="word-hash").stdout)
    environment = {**os.environ, "PYTHONPATH": str(install_with_pip("word-hash"))}
    assert "personbench-word-hash 0.1.0" in shell(BENCH, "list", env=environment).stdout
    record = json.loads(shell(BENCH, "run", *SAMPLE, "--encoder", "word-hash", "--json", env=environment).stdout)
    assert record["metrics"]["r"]["value"] > 0.5


@pytest.mark.filterwarnings("error:my-")
@pytest.mark.parametrize("install", [install_in_place, pytest.param(install_with_pip, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_passes_its_test_and_runs_the_command_that_is_shown(kind, install, tiny, monkeypatch):
    name = f"my-{kind}"
    shown = bench("plugin", "new", name, "--kind", kind).stdout.splitlines()[-1]
    monkeypatch.syspath_prepend(install(name))
    for module in [module for module in sys.modules if module.startswith("personbench_my_")]:
        del sys.modules[module]
    runpy.run_path(f"{name}/tests/test_conformance.py")[f"test_the_{kind.rpartition('-')[2]}_conforms"]()
    program, *command = shlex.split(shown.replace("distilroberta-base", tiny).replace("RUN RUN", "a b"))
    assert program == "bench"
    CHECKS[kind](command, tiny)
