"""A penalty on the low edge of the default grid is followed further down. scikit-learn is the oracle."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import harness
from harness import Context, Training
from harness_plugins.heads import logistic, options
from harness_plugins.heads.open_ridge import solvers
from harness_plugins.heads.penalty import best_penalty
from harness_plugins.heads.ridge import head, search
from support import Arrays, make_tables

FOLDS = np.arange(80) % 4


def followed_down(loss_at, grid):
    """Apply the rule in its plainest form. Return the alpha, and whether the loss was still falling."""
    alpha = min(grid, key=loss_at)
    while alpha <= min(grid) and loss_at(alpha / 10) < 0.999 * loss_at(alpha):
        alpha /= 10
        if np.isclose(alpha, min(grid) / 1000):
            return alpha, True
    return alpha, False


def collinear(noise):
    """Return features whose outcome lies in a direction of little variance, which a large penalty hides."""
    random = np.random.default_rng(0)
    common, signal, error = random.normal(size=(3, 80))
    return np.column_stack([common + 0.25 * signal, common, random.normal(size=80)]), signal + noise * error


def held_out(estimator, x, y, method="predict"):
    return cross_val_predict(make_pipeline(StandardScaler(), estimator), x, y, cv=PredefinedSplit(FOLDS), method=method)


@pytest.mark.parametrize(
    ("below", "alpha", "may_improve_lower"),
    [([0.9995], 10, False), ([0.9, 0.95], 1, False), ([0.9, 0.8, 0.7995], 0.1, False), ([0.9, 0.8, 0.7], 0.01, True)],
)
def test_each_decade_must_lower_the_loss_by_a_thousandth(below, alpha, may_improve_lower):
    losses = iter(below)
    found = best_penalty((100, 10), np.array([[2.0], [1.0]]), lambda alpha: np.array([next(losses)]))
    assert (found.alpha, found.may_improve_lower) == (alpha, may_improve_lower)
    assert not list(losses)


@pytest.mark.parametrize(("noise", "is_still_falling"), [(0, True), (1.5, False)])
def test_ridge_goes_below_its_grid_in_the_fit_and_in_a_search(noise, is_still_falling):
    x, y = collinear(noise)
    alpha, still_falling = followed_down(
        lambda alpha: np.mean((held_out(Ridge(alpha), x, y) - y) ** 2), options.RidgeOptions().alphas
    )
    assert alpha < 10
    assert still_falling == is_still_falling
    context, training = Context("cpu"), Training(units=Arrays([x]), y=y, folds=FOLDS, layers=(0,))
    ridge = head.Ridge(options.RidgeOptions(), context)
    assert ridge.fit(training).alpha == pytest.approx(alpha)
    assert len(context.warnings) == still_falling
    np.testing.assert_allclose(ridge.scorer(training)([[0]])[0], (held_out(Ridge(alpha), x, y) - y) ** 2, atol=1e-5)
    assert ridge.fit(training).alpha == pytest.approx(alpha)


def test_the_default_grid_is_kept_to_if_the_user_gives_it_and_that_is_another_method():
    # The scores have almost no noise, so the best penalty lies below the grid.
    random = np.random.default_rng(0)
    features = pd.DataFrame(random.normal(size=(60, 3))).add_prefix("x").rename_axis("user_id")
    scores = features.sum(axis=1) + random.normal(0, 0.1, 60)
    corpus = {"features": features.reset_index(), "outcomes": scores.reset_index(name="score"), "outcome": "score"}
    default, given = (
        harness.run(**corpus, options=chosen).record for chosen in ({}, {"ridge.alphas": options.RidgeOptions().alphas})
    )
    assert min(fit.alpha for fit in default.fits) < 10 == min(fit.alpha for fit in given.fits)
    assert default.signature != given.signature


def test_ridge_stays_where_a_lower_penalty_cannot_be_solved(monkeypatch):
    predict = search.DualSolver.predict

    def imprecise_below_one(solver, shared, candidates, alphas):
        if min(alphas) < 1:
            raise search.Imprecise
        return predict(solver, shared, candidates, alphas)

    monkeypatch.setattr(search.DualSolver, "predict", imprecise_below_one)
    x, y = collinear(0)
    training = Training(units=Arrays([x]), y=y, folds=FOLDS, layers=(0,))
    assert head.Ridge(options.RidgeOptions(), Context("cpu")).fit(training).alpha == 1


def test_logistic_goes_below_its_grid_but_not_below_a_users():
    x, scores = collinear(0.7)
    y = (scores > 0.3).astype(int)

    def loss_at(alpha):
        probabilities = held_out(
            LogisticRegression(C=1 / alpha, class_weight="balanced", tol=1e-8), x, y, "predict_proba"
        )
        return log_loss(y, probabilities, sample_weight=compute_sample_weight("balanced", y))

    alpha, _ = followed_down(loss_at, options.LogisticOptions().alphas)
    assert alpha < 1
    training = Training(units=Arrays([x]), y=y, folds=FOLDS, layers=(0,), classes=("no", "yes"))
    assert logistic.Logistic(options.LogisticOptions(), Context("cpu")).fit(training).alpha == pytest.approx(alpha)
    assert logistic.Logistic(options.LogisticOptions(alphas=(1, 10)), Context("cpu")).fit(training).alpha == 1


@pytest.mark.parametrize(("gain", "alpha", "warnings"), [(0.0005, 0.01, 0), (0.01, 1e-5, 1)])
def test_open_ridge_warns_only_while_the_loss_still_falls(gain, alpha, warnings, monkeypatch):
    def errors_that_fall_by_gain_each_decade(solver, trials, alphas):
        errors = (1 - gain) ** (-np.log10(alphas) / 2)
        return solver._problem.targets + np.tile(errors[:, None, None], (len(trials), 1, 1, 1))

    monkeypatch.setattr(solvers.KernelSolver, "held_out", errors_that_fall_by_gain_each_decade)
    messages, outcomes = make_tables()
    record = harness.run(
        messages=messages, outcomes=outcomes, outcome="score", head="open-ridge", options={"open-ridge.topics": 0}
    ).record
    assert [fit.alpha for fit in record.fits] == pytest.approx([alpha] * 5)
    assert sum("(alpha)" in warning for warning in record.warnings) == warnings
