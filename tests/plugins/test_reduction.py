"""The reduced form of the linear heads, on synthetic features."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.linear_model import Ridge as PlainRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from harness import Context, Training
from harness_plugins.heads import logistic, reduction
from harness_plugins.heads.logistic import Logistic
from harness_plugins.heads.options import LogisticOptions, RidgeOptions
from harness_plugins.heads.reduction import Components
from harness_plugins.heads.ridge.head import Ridge

ALPHA = 30.0


class Rows(SimpleNamespace):
    """Stands in for `Units`, with the features `x` and the `authors`."""

    def __len__(self):
        return len(self.x)

    def features(self, layers):
        return self.x[:, None]


def reduced_model(x, y, authors=None):
    """Fit and reduce ridge to scores, or logistic regression to integer classes."""
    classes = tuple(map(str, np.unique(y))) if y.dtype == int else ()
    head_type, options = (Logistic, LogisticOptions) if classes else (Ridge, RidgeOptions)
    head = head_type(options(alphas=(ALPHA,)), Context("cpu"))
    units = Rows(x=x, authors=np.arange(len(y)) if authors is None else authors)
    training = Training(units=units, y=y, folds=np.arange(len(y)) % 2, classes=classes, layers=(0,))
    return head.reduce(training, head.fit(training))


def sample(people, features, classes=0):
    random = np.random.default_rng(0)
    x = random.normal(size=(people, 6)) @ random.normal(size=(6, features)) + random.normal(size=(people, features))
    y = x[:, 0] + random.normal(size=people)
    return x, np.argsort(np.argsort(y)) * classes // people if classes else y


@pytest.mark.parametrize(("features", "components"), [(200, 12), (40, 12), (8, 8)])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_it_is_scikit_learns_fit_on_one_component_for_ten_people(features, components, classes, monkeypatch):
    x, y = sample(125, features, classes)
    last = LogisticRegression(C=1 / ALPHA, class_weight="balanced", tol=1e-10) if classes else PlainRidge(ALPHA)
    oracle = make_pipeline(StandardScaler(), PCA(components, svd_solver="full"), last).fit(x, y)
    expected = oracle.predict_proba(x) if classes else oracle.predict(x)
    rounding_error = (reduced_model(x, y).predict(Rows(x=x)) - expected).std() / y.std()
    assert 1e-3 < rounding_error < 0.03
    for module in (reduction, logistic):
        monkeypatch.setattr(module, "rounded", lambda sums, sd: sums)
    np.testing.assert_allclose(reduced_model(x, y).predict(Rows(x=x)), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize("distances", [(1000, 0), (40, 40), (40, 25)], ids=["alone", "twins", "one hides the other"])
def test_the_labels_of_unusual_people_do_not_reach_the_slopes(classes, distances):
    x, y = sample(100, 150, classes)
    x[:2] += np.outer(distances, np.random.default_rng(1).normal(size=150))
    unusual, other = np.flatnonzero(distances), y.copy()
    other[unusual] = 1 - y[unusual] if classes else y[unusual] + 50
    assert reduced_model(x, y).slopes.any()
    np.testing.assert_array_equal(reduced_model(x, other).slopes, reduced_model(x, y).slopes)


def test_people_are_counted_and_not_their_posts():
    x, y = sample(400, 150)
    authors = np.arange(400) // 10
    components = Components.of(x, authors, y)
    assert (len(components), components.hidden.any()) == (4, False)
    # None of this person's posts stands out alone, but together they have a component to themselves.
    x[authors == 7] += 12 * np.random.default_rng(1).normal(size=150)
    assert set(authors[Components.of(x, authors, y).hidden]) == {7}


def test_a_rare_class_or_score_leaves_fewer_components():
    x, _ = sample(200, 150)
    people = np.arange(200)
    assert len(Components.of(x, people, np.where(people < 8, 2, people % 2), classes=3)) == 4
    assert len(Components.of(x, people, np.where(people < 12, people + 1.5, 0))) == 6


@pytest.mark.parametrize("classes", [0, 2])
def test_too_few_people_or_constant_features_give_a_constant(classes):
    for x, y in (sample(8, 20, classes), (np.full((40, 5), 0.1), sample(40, 5, classes)[1])):
        np.testing.assert_allclose(reduced_model(x, y).predict(Rows(x=x)), 0.5 if classes else y.mean())


@pytest.mark.parametrize("exact_up_to", [6000, 10])
def test_sparse_features_have_the_components_of_dense_ones(exact_up_to, monkeypatch):
    monkeypatch.setattr(reduction, "EXACT_UP_TO", exact_up_to)
    x, y = sample(60, 300)
    x = np.maximum(x, 0)
    slopes, intercept = Components.of(matrix := sparse.csr_matrix(x), np.arange(60), y).ridge(matrix, y[:, None], ALPHA)
    expected = make_pipeline(PCA(6, svd_solver="full"), PlainRidge(ALPHA)).fit(x, y).predict(x)
    assert (x @ slopes[:, 0] + intercept - expected).std() < 0.03 * y.std()
