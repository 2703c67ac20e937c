"""Predictions are saved before any analysis, and no analysis can harm them or another's findings."""

import json
import re
from pathlib import Path

import pytest

import harness
from support import bench

FAULTY = Path(__file__).with_name("faulty.py")


@pytest.fixture
def command(files):
    return ("run", *files, "--outcome", "score", "--plugin", FAULTY, "--encoder", "logged", "--out", "run")


@pytest.fixture
def run(tables):
    given = {"messages": tables[0], "outcomes": tables[1], "outcome": "score", "encoder": "logged"}
    return lambda *analyses, **more: harness.run(**given, plugins=[FAULTY], analyses=analyses, **more)


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("raises", 1, r"failed: ValueError: cannot reshape .* \(.*faulty.py:\d+\)$"),
        ("refuses", 2, "failed: The corpus has no covariate 'height'"),
        ("nothing", 2, "returned NoneType, not Findings"),
        ("bare-number", 2, "gave wrong metrics: .* Metric"),
        ("second-mse", 2, "and the analysis regression-metrics both give a metric called 'mse'"),
        ("second-r-pooled", 2, "and the analysis regression-metrics both give a metric called 'r_pooled'"),
    ],
)
def test_a_failed_analysis_is_one_line_and_the_rest_stays(command, run, name, status, said):
    done = bench(*command, "--analysis", name, "--analysis", "calibration", "--json", status=status)
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith("warning")]
    assert re.match(f"error: The analysis {name} {said}", line)
    result = harness.Result.load("run")
    assert result.metrics == run("calibration").metrics
    assert result.record.unfinished == [name]
    assert json.loads(done.stdout) == result.record.model_dump(mode="json")
    bench("report", "run")
    assert f"did not finish: {name}" in Path("run/report.html").read_text()


def test_python_gets_the_exception_itself_with_all_that_finished(run):
    with pytest.raises(ValueError, match="The analysis raises failed") as raised:
        run("raises", "calibration")
    assert "calibration_slope" in raised.value.result.metrics


def test_predictions_and_a_boards_metrics_are_on_disk_first(run):
    Path("witness").touch()
    metrics = run(out="run").metrics
    assert (metrics["rows_on_disk"].value, metrics["mse_on_disk"].value) == (60, metrics["mse"].value)


def test_an_interrupted_analysis_is_finished_later(command):
    bench(*command, "--analysis", "interrupted", status=130)
    before = harness.Result.load("run")
    assert before.metrics["mse"].value > 0
    Path("go-on").touch()
    bench("analyse", "run")
    after = harness.Result.load("run").record
    assert (after.metrics["went_on"].value, after.unfinished, after.signature) == (1, [], before.record.signature)


def test_an_analysis_works_on_a_copy(run):
    clean, attacked = run("calibration", "learning-curve"), run("vandal", "calibration", "learning-curve", out="run")
    assert harness.Result.load("run").predictions["predicted"].tolist() == clean.predictions["predicted"].tolist()
    assert (attacked.metrics, attacked.record.tables) == (clean.metrics, clean.record.tables)


def test_a_metrics_name_is_free_until_another_analysis_of_the_run_gives_it(run):
    assert run("second-gain").metrics["gain"].value == 0.1
    with pytest.raises(harness.UserError, match="and the analysis controls both give a metric called 'gain'"):
        run("second-gain", controls=["age"])


def test_a_plugin_may_stand_in_for_a_built_in_that_is_switched_off(run, monkeypatch):
    monkeypatch.setenv("BENCH_DISABLE_PLUGINS", "regression-metrics")
    assert run("second-mse").metrics["mse"].value == 0.1


def test_a_study_does_not_reuse_a_run_whose_analysis_failed(files):
    Path("study.py").write_text("""
import harness
class Study(harness.Study):
    def conduct(self, run, compare, encoders):
        return harness.Findings(notes=list(run(head="mean", analyses=["interrupted"]).metrics))
@harness.hookimpl
def register_studies():
    yield harness.Plugin("mine", "", Study)
""")
    command = ("study", "mine", *files, "--outcome", "score", "--plugin", FAULTY, "--plugin", "study.py")
    bench(*command, status=130)
    Path("go-on").touch()
    assert "went_on" in bench(*command).stdout
