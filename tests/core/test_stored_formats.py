"""What an earlier release stored still opens, whole. The fixtures are synthetic, and are never regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.leaderboard.entry import Entry
from harness.studying import StudyRecord
from harness.versions import read_stored
from support import ROOT, bench, refusal


@pytest.fixture(autouse=True)
def version_1(own_folders):
    shutil.copytree(ROOT / "tests/fixtures/v1", ".", dirs_exist_ok=True)


def stored(path):
    return json.loads(Path(path).read_text())


def test_a_run():
    result = harness.Result.load("run")
    assert result.record.model_dump(mode="json") == stored("run/record.json")
    errors = (result.predictions["predicted"] - result.predictions["observed"]) ** 2
    assert errors.mean() == pytest.approx(result.metrics["mse"].value)
    bench("report", "run", "--show-text")
    assert "Calibration" in Path("run/report.html").read_text()


def test_a_card_and_a_store():
    bench("export", "run", "--features", "features.csv", "--layers", "1")
    first = pd.read_csv("features.csv").iloc[0]
    np.testing.assert_allclose(first[["layer1_0", "layer1_1"]].astype(float), [len("synthetic note 0") ** 0.5, 1])
    result = harness.run("card.toml", encoder="lengths", plugins=["lengths.py"], layers="greedy")
    assert result.record.encoded == 0
    assert result.record.corpus_facts.model_dump() == stored("run/record.json")["corpus_facts"]
    assert result.metrics["mse"].value == pytest.approx(stored("run/record.json")["metrics"]["mse"]["value"])


@pytest.mark.parametrize(("path", "model"), [("study/study.json", StudyRecord), ("entry.json", Entry)])
def test_a_study_and_an_entry(path, model):
    assert read_stored(Path(path), model).model_dump(mode="json") == stored(path)


@pytest.mark.parametrize(("change", "said"), [({"schema_version": 2}, "Upgrade"), ({"fits": 3}, "damaged at fits")])
def test_a_newer_or_damaged_record_is_refused(change, said):
    Path("run/record.json").write_text(json.dumps(stored("run/record.json") | change))
    assert said in refusal("report", "run")
