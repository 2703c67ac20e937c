"""Each formula against scipy, statsmodels, or leaving authors out by hand."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

from harness import Inference

SEEDS = range(5)


def people(seed, folds=1, count=None):
    random = np.random.default_rng(seed)
    y = random.exponential(size=count or random.integers(30, 300))
    authors = np.arange(len(y))
    return y, y + random.normal(0.1, size=len(y)), authors, authors % folds


def posts(seed, folds):
    random = np.random.default_rng(seed)
    authors = random.permutation(np.repeat(np.arange(40), random.integers(1, 9, 40)))
    y, noise = random.normal(size=(2, 40))[:, authors] + random.normal(size=(2, len(authors)))
    return y, 100 + y + noise, authors, authors % folds


def by_hand(statistic, authors, folds):
    """The value and the margin of its interval, from really leaving each author out."""
    left_out = np.array([statistic(authors != author) for author in np.unique(authors)])
    sizes = np.bincount(authors) ** 2.0
    error = np.sqrt((len(left_out) - 1) * left_out.var() * (2 if folds.any() else 1))
    return statistic(authors >= 0), stats.t.ppf(0.975, sizes.sum() ** 2 / (sizes**2).sum() - 1) * error


def fold_r(y, predicted, folds):
    return np.mean([stats.pearsonr(y[folds == fold], predicted[folds == fold]).statistic for fold in np.unique(folds)])


@pytest.mark.parametrize("seed", SEEDS)
def test_on_one_test_set_of_people_the_formulas_are_the_textbooks(seed):
    y, predicted, *who = people(seed)
    inference, t, r = Inference(*who), stats.ttest_rel(y, predicted), stats.pearsonr(y, predicted)
    ours = inference.test(y - predicted)
    assert (ours.statistic, ours.p, *ours.difference[1:]) == pytest.approx((*t, *t.confidence_interval()))
    assert inference.correlation(y, predicted) == pytest.approx((r.statistic, *r.confidence_interval()))
    line = sm.OLS(y, sm.add_constant(predicted)).fit()
    np.testing.assert_allclose(inference.line(y, predicted), np.column_stack([line.params, line.conf_int()]))
    power = TTestPower().power(ours.detectable / (y - predicted).std(ddof=1), len(y), 0.05)
    assert power == pytest.approx(0.8, abs=0.002)


@pytest.mark.parametrize("seed", SEEDS)
def test_under_cross_validation_variances_are_doubled_and_r_and_the_slope_are_the_folds_own(seed):
    y, predicted, authors, folds = people(seed, 5)
    inference, t = Inference(authors, folds), stats.ttest_rel(y, predicted)
    assert inference.test(y - predicted).p == pytest.approx(2 * stats.t.sf(abs(t.statistic) / 2**0.5, len(y) - 1))
    assert Inference(authors, folds, corrected=False).test(y - predicted).p == pytest.approx(t.pvalue)
    shifted, r = predicted + 3 * folds, fold_r(y, predicted, folds)
    margin = stats.norm.ppf(0.975) * np.sqrt(2 * np.mean(1 / (np.bincount(folds) - 3)) / 5)
    assert inference.correlation(y, shifted) == pytest.approx(np.tanh(np.arctanh(r) + np.array([0, -margin, margin])))
    line, slope = sm.OLS(y, np.column_stack([shifted, np.eye(5)[folds]])).fit(), inference.line(y, shifted)[1]
    assert (slope.value, slope.high - slope.low) == pytest.approx((line.params[0], 2**0.5 * np.ptp(line.conf_int()[0])))


@pytest.mark.parametrize("folds", [1, 4])
@pytest.mark.parametrize("seed", SEEDS)
def test_with_posts_each_author_is_left_out_in_turn(seed, folds):
    y, predicted, authors, folds = posts(seed, folds)
    inference = Inference(authors, folds)

    def slope(rows):
        return sm.OLS(y[rows], np.column_stack([predicted, np.eye(folds.max() + 1)[folds]])[rows]).fit().params[0]

    statistics = [
        lambda rows: y[rows].mean(),
        lambda rows: y[rows].mean() - slope(rows) * predicted[rows].mean(),
        slope,
    ]
    for ours, statistic in zip([inference.mean(y), *inference.line(y, predicted)], statistics, strict=True):
        value, margin = by_hand(statistic, authors, folds)
        assert ours == pytest.approx((value, value - margin, value + margin))
    r, margin = by_hand(lambda rows: fold_r(y[rows], predicted[rows], folds[rows]), authors, folds)
    expected = np.tanh(np.arctanh(r) + np.array([0, -margin, margin]) / (1 - r**2))
    assert inference.correlation(y, predicted) == pytest.approx(expected)


def test_copies_of_each_post_change_no_test():
    y, _, authors, folds = people(0, 5)
    once, often = (
        Inference(authors, folds).test(y),
        Inference(np.tile(authors, 4), np.tile(folds, 4)).test(np.tile(y, 4)),
    )
    assert often.difference == pytest.approx(once.difference)


def test_folds_without_an_r_of_their_own():
    y, predicted, authors, folds = people(0, 5, 60)

    def r(folds=folds, y=y, predicted=predicted):
        return Inference(authors, folds).correlation(y, predicted).value

    kept, rest = authors >= 3, folds > 0
    assert r(np.where(kept, folds, 9)) == pytest.approx(fold_r(y[kept], predicted[kept], folds[kept]))
    assert r(y=np.where(rest, y, 0.1)) == pytest.approx(fold_r(y[rest], predicted[rest], folds[rest]))
    assert r(predicted=np.where(rest, predicted, 0.1)) == pytest.approx(
        0.8 * fold_r(y[rest], predicted[rest], folds[rest])
    )
    assert np.isnan(
        [r(authors), r(authors % 20), r(np.where(authors < 20, 99, authors)), r(predicted=0.1 * folds)]
    ).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("authors", [[0], [0, 0, 0], [0, 1], [0, 0, 1, 1], [0, 1, 2]])
def test_too_few_authors_give_no_warning_and_one_gives_no_interval(authors):
    inference, y = Inference(authors, np.zeros(len(authors))), np.arange(len(authors)) + 1.0
    estimates = [inference.mean(y), inference.correlation(y, y**2), *inference.line(y, y**2)]
    assert estimates[0].value == y.mean()
    assert max(authors) > 0 or np.isnan([estimate.low for estimate in estimates]).all()


def test_identical_errors_do_not_differ():
    assert Inference(range(5), [0, 0, 1, 1, 1]).test(np.zeros(5)).p == 1


@pytest.mark.parametrize("folds", [1, 5])
def test_the_bootstrap_of_a_share_agrees_with_its_t_test_far_into_the_tail(folds):
    hits = (np.random.default_rng(0).random(1200) < 0.4).astype(int)
    inference = Inference(np.arange(1200), np.arange(1200) % folds)
    resampled = inference.resampled_counts(hits, 2)[:, 1] / 1200
    for null in (0.37, 0.28):
        ours, theirs = inference.resampled_test(hits.mean() - null, resampled - null), inference.test(hits - null)
        assert (*ours.difference, ours.detectable) == pytest.approx((*theirs.difference, theirs.detectable), abs=0.003)
        assert np.log(ours.p) == pytest.approx(np.log(theirs.p), rel=0.15)


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_a_share_of_independent_people_has_wilsons_interval(hits):
    expected = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert Inference(np.arange(40), np.zeros(40)).share(np.arange(40) < hits) == pytest.approx((hits / 40, *expected))


def test_under_cross_validation_a_share_has_the_interval_of_half_the_people():
    expected = stats.binomtest(5, 20).proportion_ci(method="wilson")
    assert Inference(np.arange(40), np.arange(40) % 5).share(np.arange(40) < 10) == pytest.approx((0.25, *expected))


def test_holm():
    p_values = np.random.default_rng(0).random(12) ** 4
    assert Inference.holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
    assert Inference.holm(p_values, 20) == pytest.approx(multipletests([*p_values, *[1] * 8], method="holm")[1][:12])
    assert Inference.holm([None, 0.01]) == [1, 0.02]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("posts_each", [1, 3])
def test_people_who_all_give_one_value_give_no_interval(posts_each):
    authors = np.repeat(np.arange(8), posts_each)
    inference, y = Inference(authors, 0 * authors), np.random.default_rng(0).normal(size=len(authors))
    same, resampled = inference.test(np.full(len(y), 0.1)), inference.resampled_test(0.1, np.full(2000, 0.1))
    assert same.p == resampled.p == pytest.approx(stats.binomtest(8, 8).pvalue)
    estimates = [
        same.difference,
        resampled.difference,
        inference.mean(0 * y),
        inference.correlation(y, 0.3 * y + 7),
        inference.correlation(y, -y),
        *inference.line(y, 0.3 * y),
    ]
    assert [estimate.value for estimate in estimates] == pytest.approx([0.1, 0.1, 0, 1, -1, 0, 1 / 0.3])
    assert np.isnan([estimate[1:] for estimate in estimates]).all()
    assert np.isnan([same.detectable, *inference.resampled_interval(0.1, np.full(2000, 0.1))]).all()


def test_the_aucs_jackknife_leaves_out_authors_who_have_cases_and_non_cases():
    """The cases' scores spread far more than the formula assumes, so the jackknife decides the interval."""
    random = np.random.default_rng(0)
    authors = np.repeat(np.arange(300), 3)
    folds, is_case = authors % 3, random.random(900) < 0.2
    scores = random.normal(size=900) * np.where(is_case, 9, 1)

    def auc(rows):
        groups = [(scores[kept & is_case], scores[kept & ~is_case]) for kept in (rows & (folds == f) for f in range(3))]
        return sum((a[:, None] > b).sum() for a, b in groups) / sum(len(a) * len(b) for a, b in groups)

    value, margin = by_hand(auc, authors, folds)
    found = Inference(authors, folds).auc(is_case, scores)
    assert found.value == pytest.approx(value)
    assert found.high - found.low == pytest.approx(2 * margin, rel=0.03)
