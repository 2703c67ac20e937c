"""A small, seeded part of `benchmarks.coverage`. Its bounds are wider by the noise of so few data sets."""

import numpy as np
import pytest

import harness
from benchmarks import simulated
from benchmarks.coverage import real_run
from benchmarks.simulated import AucCell, Cell, auc_rates, cross_validate, estimates, rates


@pytest.fixture(autouse=True)
def smaller_sample_for_the_truth(monkeypatch):
    monkeypatch.setattr(simulated, "FRESH_UNITS", 20_000)


@pytest.mark.parametrize(
    "cell",
    [Cell(100, "none", False, False, 6), Cell(100, "strong", True, False, 6), Cell(100, "weak", True, True, 6)],
    ids=["people", "posts", "classes"],
)
def test_intervals_cover_and_equal_methods_are_seldom_called_different(cell):
    found = rates(cell, 100)
    assert min(found[name] for name in found.keys() & {"MSE", "r", "slope", "r_between", "r_within", "macro-F1"}) >= 0.9
    assert max(found["pairs"], found["boards"]) <= 0.06 < found["plain pairs"]
    if cell.signal == "none":
        assert abs(found["mean r"]) < 0.03


@pytest.mark.parametrize(
    "cell", [AucCell("none", posts=False, classes=False), AucCell("very strong", posts=True, classes=True)], ids=str
)
def test_the_auc_of_ten_cases_is_unbiased_and_its_interval_covers(cell):
    found = auc_rates(cell, 40)
    assert min(found["covered"], found["covered on one split"]) >= 0.9
    assert found["mean AUC"] == pytest.approx(found["true AUC"], abs=0.04)


def test_a_worse_method_is_found():
    found = rates(Cell(500, "strong", False, False, 2), 20)
    assert min(found["power"], found["board power"]) >= 0.9


@pytest.mark.parametrize("posts", [False, True])
def test_the_simulation_computes_what_a_run_does(posts):
    cell = Cell(100, "weak", posts, False)
    sample = cell.sample(np.random.default_rng(0), 100, 2)
    folds, predicted, _ = cross_validate(cell, sample)
    found, _, test = estimates(cell, sample, folds, predicted)
    runs = {
        at: real_run(cell, sample, at, analyses=["calibration"], options={"ridge.alphas": [cell.alpha]})
        for at in (0, 1)
    }
    for name, expected in found.items():
        metric = runs[0].metrics[{"MSE": "mse", "slope": "calibration_slope"}.get(name, name)]
        assert (metric.value, metric.low, metric.high) == pytest.approx(tuple(expected), rel=1e-4)
    expected = test(harness.Inference(sample.authors, folds), 1, 0)
    assert harness.compare(runs).differences["1"].p == pytest.approx(expected.p, rel=1e-4)
