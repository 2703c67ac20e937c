import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_squared_error

import harness
from harness import Context
from harness_plugins.analyses.options import PairedTOptions
from harness_plugins.analyses.paired_t import PairedT
from harness_plugins.statistics import correlation, holm, paired_t


@pytest.mark.parametrize("seed", range(10))
def test_the_t_test_and_r_equal_scipy(seed):
    random = np.random.default_rng(seed)
    a = random.exponential(size=random.integers(5, 300))
    b = a + random.normal(0.1, size=len(a))
    ours, theirs = paired_t(a, b), stats.ttest_rel(a, b)
    assert (ours.t, ours.p, *ours.difference[1:]) == pytest.approx(
        (theirs.statistic, theirs.pvalue, *theirs.confidence_interval())
    )
    r = stats.pearsonr(a, b)
    assert correlation(a, b) == pytest.approx((r.statistic, *r.confidence_interval()))


def test_identical_errors_do_not_differ():
    assert paired_t(np.arange(5.0), np.arange(5.0)).p == 1


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize(("errors", "power"), [("squared", 2), ("absolute", 1)])
def test_the_comparison_is_on_each_persons_error(errors, power):
    observed, first, second = np.random.default_rng(0).normal(size=(3, 40))
    base = pd.DataFrame({"author": range(40), "fold": 0, "observed": observed})
    frames = {"first": base.assign(predicted=first), "second": base.assign(predicted=second)}
    (table,) = PairedT(PairedTOptions(errors=errors), Context()).compare(frames).tables
    row = dict(zip(table.columns, table.rows[0], strict=True))
    expected = stats.ttest_rel(abs(second - observed) ** power, abs(first - observed) ** power)
    assert (row["t"], row["p"]) == pytest.approx((expected.statistic, expected.pvalue))


def test_a_runs_metrics_equal_scipy_and_sklearn(tiny, tables):
    options = {"corpus.reliability": 0.77, "corpus.language_reliability": 0.7}
    result = harness.run(messages=tables[0], outcomes=tables[1], outcome="score", encoder=tiny, options=options)
    frame, metrics = result.predictions, result.metrics
    errors = (frame["observed"] - frame["predicted"]) ** 2
    assert metrics["mse"].value == pytest.approx(mean_squared_error(frame["observed"], frame["predicted"]))
    assert (metrics["mse"].low, metrics["mse"].high) == pytest.approx(
        stats.ttest_1samp(errors, 0).confidence_interval()
    )
    others = [frame["observed"][frame["fold"] != fold].mean() for fold in frame["fold"]]
    assert metrics["mse"].baseline == pytest.approx(mean_squared_error(frame["observed"], others))
    r = stats.pearsonr(frame["observed"], frame["predicted"])
    for name, scale in (("r", 1), ("r_dis", np.sqrt(0.77 * 0.7))):
        expected = np.array([r.statistic, *r.confidence_interval()]) / scale
        assert (metrics[name].value, metrics[name].low, metrics[name].high) == pytest.approx(expected)
    assert any("passes 1" in warning for warning in result.record.warnings)


def test_the_mean_has_no_r_and_no_reliability_means_no_r_dis(tables):
    metrics = harness.run(messages=tables[0], outcomes=tables[1], outcome="score", head="mean").metrics
    assert metrics["r"].value is None
    assert metrics["r_dis"].value is None
    assert metrics["mse"].value == pytest.approx(metrics["mse"].baseline)
