"""What an earlier release stored still opens, whole. The fixtures are synthetic, and are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.features.store import Manifest
from harness.leaderboard.entry import Entry
from harness.results.record import Record
from harness.results.study import StudyRecord
from support import ROOT, assert_holds, bench, refusal

# The releases kept to the default grid, as a run now does only if it is given.
PAPERS_GRID = {"ridge.alphas": "10,100,1e3,1e4,1e5,1e6"}


@pytest.fixture(autouse=True)
def version_1():
    shutil.copytree(ROOT / "tests/fixtures/v1", ".", dirs_exist_ok=True)


def stored(path):
    return json.loads(Path(path).read_text())


def test_a_run():
    result = harness.Result.load("run")
    now, before = result.record.model_dump(mode="json"), stored("run/record.json")
    assert now["metrics"]["r_pooled"]["value"] == before["metrics"]["r"]["value"]
    for name in ("r", "r_dis"):
        assert now["metrics"][name]["label"] == before["metrics"][name].pop("label") + " (pooled)"
        assert now["metrics"][name]["method"] == "pooled over the folds; " + before["metrics"][name].pop("method")
    assert_holds(now, before)
    assert result.record.unfinished == []
    errors = (result.predictions["predicted"] - result.predictions["observed"]) ** 2
    assert errors.mean() == pytest.approx(result.metrics["mse"].value)
    bench("report", "run", "--show-text")
    assert "Calibration" in Path("run/report.html").read_text()
    assert "too narrow" in Path("run/report.html").read_text()


def test_a_card_and_a_store():
    bench("export", "run", "--features", "features.csv", "--layers", "1")
    first = pd.read_csv("features.csv").iloc[0]
    np.testing.assert_allclose(first[["layer1_0", "layer1_1"]].astype(float), [len("synthetic note 0") ** 0.5, 1])
    result = harness.run("card.toml", encoder="lengths", plugins=["lengths.py"], layers="greedy", options=PAPERS_GRID)
    assert result.record.encoded == 0
    assert_holds(result.record.corpus_facts.model_dump(), stored("run/record.json")["corpus_facts"])
    assert result.metrics["mse"].value == pytest.approx(stored("run/record.json")["metrics"]["mse"]["value"])


@pytest.mark.parametrize(("path", "model"), [("study/study.json", StudyRecord), ("entry.json", Entry)])
def test_a_study_and_an_entry(path, model):
    assert_holds(model.read(Path(path)).model_dump(mode="json"), stored(path))


def test_a_released_run_takes_new_analyses_and_keeps_what_it_had():
    before = stored("run/record.json")
    assert "Fitting ridge again" in bench("analyse", "run", "--analysis", "layer-search").stderr
    bench("analyse", "run", "--analysis", "calibration")
    record = harness.Result.load("run").record
    assert [figure.name for figure in record.figures] == ["layer_errors", "calibration"]
    assert [table.name for table in record.tables] == ["layer_choices", "layer_search"]
    assert_holds(record.metrics["mse"].model_dump(), before["metrics"]["mse"])
    assert record.released_metrics == ["mse", "r", "r_dis", "r_pooled"]
    assert not any("stored predictions" in warning for warning in record.warnings)


def test_a_released_run_gets_todays_metrics_from_its_predictions():
    names = ["regression-metrics", "disattenuated-r", "calibration"]
    again = harness.run(
        "card.toml", encoder="lengths", plugins=["lengths.py"], layers="greedy", analyses=names, options=PAPERS_GRID
    )
    record = harness.analyse("run", names).record
    assert (record.metrics["r"].value, record.metrics["mse"].high) == pytest.approx(
        (again.metrics["r"].value, again.metrics["mse"].high)
    )
    assert record.released_metrics == []


def test_a_released_runs_entry_says_which_formulas_made_it():
    record = stored("run/record.json")
    record["corpus_facts"] |= {"access": "private", "synthetic": False}
    Path("run/record.json").write_text(json.dumps(record))
    bench("leaderboard", "add", "run")
    bench("leaderboard", "build")
    (row,) = pd.read_csv(next(Path("leaderboards").glob("*/board.csv"))).to_dict("records")
    assert row["mse"] == pytest.approx(record["metrics"]["mse"]["value"], rel=1e-5)
    assert np.isnan([row["mse_low"], row["r"]]).all()


@pytest.mark.parametrize(
    ("path", "model"), [("run/record.json", Record), ("entry.json", Entry), ("study.json", StudyRecord)]
)
def test_version_2(path, model):
    path = ROOT / "tests/fixtures/v2" / path
    assert_holds(model.read(path).model_dump(mode="json"), stored(path))
    assert len(harness.Result.load(ROOT / "tests/fixtures/v2/run").further_splits) == 1


@pytest.mark.parametrize("model", [Record, StudyRecord, Entry, Manifest])
def test_each_version_has_its_migration(model):
    assert model.model_fields["schema_version"].default == len(model.migrations) + 1


@pytest.mark.parametrize(
    ("change", "said"),
    [({"schema_version": 99}, "Upgrade"), ({"counts": 3}, "damaged at counts"), ({"plugins": 3}, "no whole file")],
)
def test_a_newer_or_damaged_record_is_refused(change, said):
    Path("run/record.json").write_text(json.dumps(stored("run/record.json") | change))
    assert said in refusal("report", "run")
