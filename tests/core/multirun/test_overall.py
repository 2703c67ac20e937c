"""The overall score, against a plain bootstrap, and a small, seeded part of `benchmarks.overall`."""

import zlib

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, pearsonr, t
from statsmodels.stats.multitest import multipletests

from benchmarks.overall import rates
from harness import UserError
from harness.multirun import overall as scoring

QUALITIES = (0.9, 0.8, 0.1)


def make_task(name, people, authors, seed, folds=4):
    random = np.random.default_rng(seed)
    y = random.normal(size=authors.max() + 1)[authors] + random.normal(size=len(authors))
    units = pd.DataFrame({"author": authors, "fold": authors % folds, "observed": y})
    predicted = [quality * y + random.normal(size=len(y)) for quality in QUALITIES]
    return scoring.TaskPredictions(name, people, units, [*predicted, 0.1 + units["fold"] / 7])


@pytest.fixture
def tasks():
    posts = np.repeat(np.arange(60), np.arange(60) % 7 + 1)
    return [
        make_task("a", "one", np.arange(80), 0),
        make_task("b", "one", np.arange(10, 90), 1),
        make_task("c", "two", posts, 2),
    ]


def plain_scores(task):
    """Of the methods that vary."""
    people = task.units.join(pd.DataFrame(np.transpose(task.predicted[:3]))).groupby("author").mean()
    folds = [people.to_numpy()[people["fold"] == fold] for fold in range(4)]
    return np.mean([np.corrcoef(fold[:, 1:].T)[0, 1:] for fold in folds], axis=0)


def test_each_corpus_counts_once_and_a_constant_as_zero(tasks):
    a, b, c = map(plain_scores, tasks)
    overall = scoring.OverallScores(tasks)
    assert overall.scores[:3] == pytest.approx(((a + b) / 2 + c) / 2, abs=1e-12)
    assert overall.by_task(1)["c"].value == pytest.approx(c[1])
    constant = overall.metric(3)
    assert (constant.value, constant.low, constant.high) == (0, None, None)
    assert scoring.OverallScores(tasks[::-1]).metric(0).low == pytest.approx(overall.metric(0).low)


def test_intervals_tests_and_ranks_are_those_of_a_plain_bootstrap(tasks):
    resampled = 0
    for task, weight, everyone in zip(tasks, (1 / 4, 1 / 4, 1 / 2), (90, 90, 60), strict=True):
        random, people, value = (
            np.random.default_rng(zlib.crc32(task.people.encode())),
            task.units["author"].nunique(),
            plain_scores(task),
        )
        means = task.units.join(pd.DataFrame(np.transpose(task.predicted[:3]))).groupby("author").mean()
        rows = means.reindex(range(everyone)).to_numpy()
        draws = (rows[random.integers(everyone, size=everyone)] for _ in range(2000))
        found = [
            np.mean([np.corrcoef(drawn[drawn[:, 0] == k, 1:].T)[0, 1:] for k in range(4)], axis=0) for drawn in draws
        ]
        widening = 2**0.5 * t.ppf(0.975, people - 1) / norm.ppf(0.975) * (people / (people - 1)) ** 0.5
        resampled = resampled + weight * (value + widening * (np.array(found) - value))
    overall, resampled = scoring.OverallScores(tasks), np.column_stack([resampled, np.zeros(2000)])
    assert [overall.metric(0).low, overall.metric(0).high] == pytest.approx(np.percentile(resampled[:, 0], [2.5, 97.5]))
    p_values = [
        2 * norm.sf(abs(overall.scores[a] - overall.scores[b]) / (resampled[:, a] - resampled[:, b]).std(ddof=1))
        for a, b in overall.pairs
    ]
    assert [test.holm_p for test in overall.pairs.values()] == pytest.approx(multipletests(p_values, method="holm")[1])
    assert [overall.ranks(method) for method in range(4)] == [(1, 2), (1, 2), (3, 4), (3, 4)]


def test_a_single_test_set_has_pearsons_r_and_no_correction():
    task = make_task("a", "one", np.arange(400), 0, folds=1)
    expected, found = pearsonr(task.units["observed"], task.predicted[0]), scoring.OverallScores([task]).metric(0)
    assert found.value == pytest.approx(expected.statistic)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval(), abs=0.01)


def test_folds_without_an_r_are_refused():
    with pytest.raises(UserError, match="too few people"):
        scoring.OverallScores([make_task("a", "one", np.arange(12), 0)])


def test_the_interval_covers_and_equal_methods_are_seldom_called_worse():
    found = rates([(120, 2, False), (80, 1, True)], "weak", 200, methods=4)
    assert found["covered"] >= 0.9
    assert found["tables"] <= 0.06
