"""Class probabilities are for the training people's real shares, and the predicted class keeps the balanced rule."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import harness
from support import live_run, make_tables

FEW_FOLDS = {"corpus.outer_folds": 2, "corpus.inner_folds": 3}


@pytest.fixture
def corpus():
    """A corpus in which 15% of the people are cases, and the texts say a little about who they are."""
    messages, outcomes = make_tables(200)
    risk = outcomes["score"] + np.random.default_rng(0).normal(scale=6, size=200)
    outcomes["case"] = np.where(risk.rank() > 170, "yes", "no")
    return {"messages": messages, "outcomes": outcomes, "outcome": "case"}


@pytest.mark.parametrize(
    ("head", "options", "controls"),
    [
        ("logistic", {"logistic.alphas": "100"}, []),
        ("logistic", {"logistic.alphas": "100"}, ["age"]),
        ("open-ridge", {"open-ridge.topics": 0}, []),
        ("finetune", {"finetune.epochs": 1}, []),
        ("mean", {}, ["age"]),
    ],
)
def test_probabilities_average_to_the_share_of_cases(corpus, tiny, head, options, controls):
    encoder = tiny if head in ("logistic", "finetune") else None
    run = live_run(**corpus, head=head, encoder=encoder, controls=controls, options=FEW_FOLDS | options)
    frame = run.predictions
    assert frame["p_yes"].mean() == pytest.approx(0.15, abs=0.05)
    shares = pd.Series([run.y[fit.fold.train].mean() for fit in run.fits])
    assert ((frame["predicted"] == "yes") == (frame["p_yes"] > frame["fold"].map(shares))).all()
    for fit in run.fits:
        np.testing.assert_allclose(fit.predictor.predict(run.units.take(fit.fold.test)), fit.predictions)
        if controls:
            assert fit.from_controls[:, 1].mean() == pytest.approx(0.15, abs=0.05)


def test_the_classes_are_scikit_learns_and_the_odds_are_its_odds_times_the_training_odds(corpus, tiny):
    run = live_run(**corpus, encoder=tiny, options=FEW_FOLDS | {"logistic.alphas": "100"})
    for fit in run.fits:
        x, (train, test) = run.units.features(fit.training.layers)[:, 0].astype(float), (fit.fold.train, fit.fold.test)
        regression = LogisticRegression(C=0.01, class_weight="balanced", tol=1e-8)
        oracle = make_pipeline(StandardScaler(), regression).fit(x[train], run.y[train])
        assert fit.predicted_classes.tolist() == oracle.predict(x[test]).tolist()
        assert fit.predicted_classes.any()
        training_odds = run.y[train].sum() / (1 - run.y[train]).sum()
        odds = fit.predictions[:, 1] / fit.predictions[:, 0]
        np.testing.assert_allclose(odds, np.exp(oracle.decision_function(x[test])) * training_odds, rtol=1e-3)


def test_a_head_that_does_not_weigh_classes_keeps_its_probabilities_and_its_likeliest_class(corpus):
    frame = harness.run(**corpus, head="mean").predictions
    assert frame["p_yes"].to_numpy() == pytest.approx(0.15)
    assert set(frame["predicted"]) == {"no"}
