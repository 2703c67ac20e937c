from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import bootstrap, mannwhitneyu
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.proportion import proportion_confint

import harness
from harness_plugins.analyses.roc import roc
from support import live_run, refusal, table_rows


@pytest.mark.parametrize(("threshold", "split"), [(None, "part"), (5.2, None)])
def test_it_is_scikit_learns(tables, tiny, threshold, split):
    options = {"screening.cutoff": tables[1]["score"].sort_values().iloc[35], "screening.threshold": threshold}
    result = harness.run(
        messages=pd.merge(*tables),
        outcome="score",
        encoder=tiny,
        split_column=split,
        analyses=["screening"],
        options=options,
    )
    frame, cutoff = result.predictions, options["screening.cutoff"]
    cases, flagged = frame["observed"] >= cutoff, frame["predicted"] >= (threshold or cutoff)
    expected = {
        "auc": roc_auc_score(cases, frame["predicted"]),
        "sensitivity": recall_score(cases, flagged),
        "specificity": recall_score(~cases, ~flagged),
        "ppv": precision_score(cases, flagged),
        "npv": precision_score(~cases, ~flagged),
        "prevalence": cases.mean(),
    }
    assert {name: result.metrics[name].value for name in expected} == pytest.approx(expected, abs=1e-12)
    effective_cases, sensitivity = cases.sum() / (1 if split else 2), result.metrics["sensitivity"]
    wilson = proportion_confint(sensitivity.value * effective_cases, effective_cases, method="wilson")
    assert (sensitivity.low, sensitivity.high) == pytest.approx(wilson)
    assert [figure.name for figure in result.record.figures] == ["roc"]
    (methods,) = [plugin.methods for plugin in result.record.plugins if plugin.name == "screening"]
    assert f"a score of at least {cutoff:g}, and a prediction of at least {threshold or cutoff:g} was" in methods


def test_auc_with_ties_and_its_interval():
    random = np.random.default_rng(0)
    cases = random.random(1500) < 0.3
    scores, frame = np.round(cases + random.normal(size=1500), 2), pd.DataFrame({"author": range(1500), "fold": 0})
    found = roc(frame, cases, scores, "").metrics["auc"]
    assert found.value == pytest.approx(roc_auc_score(cases, scores), abs=1e-12)

    def auc(cases, scores):
        """Return scikit-learn's AUC, in a fraction of its time."""
        return mannwhitneyu(scores[cases == 1], scores[cases == 0]).statistic / (cases.sum() * (1 - cases).sum())

    plain = bootstrap(
        (cases.astype(int), scores), auc, paired=True, n_resamples=400, method="percentile", random_state=0
    )
    assert (found.low, found.high) == pytest.approx(tuple(plain.confidence_interval), abs=0.006)
    folds = np.arange(1500) % 5
    assert roc(frame.assign(fold=folds), cases, folds / 7, "").metrics["auc"].value == 0.5


def test_a_share_of_posts_is_as_sure_as_their_authors():
    hits = np.arange(40) % 4 == 0
    people, posts = (harness.Inference(np.repeat(np.arange(40), n), np.zeros(40 * n)) for n in (1, 9))
    assert posts.share(np.repeat(hits, 9)) == pytest.approx(people.share(hits), abs=0.003)
    assert posts.share(np.ones(360, bool)) == pytest.approx(people.share(np.ones(40, bool)))


def test_a_cut_off_that_cannot_work_is_refused_before_any_model_loads(files, tiny):
    run = ["run", *files, "--encoder", tiny, "--analysis", "screening"]
    assert "screening.cutoff=10" in refusal(*run, "--outcome", "score")
    assert "at most" in refusal(*run, "--outcome", "score", "--set", "screening.cutoff=99")
    assert "two classes" in refusal(*run, "--outcome", "risk")
    assert not list(Path().rglob("*.safetensors"))


def test_two_classes_get_auc_screening_calibration_and_controls(tables, tiny):
    given = {
        "messages": pd.merge(*tables).replace("some", "None"),
        "outcome": "risk",
        "encoder": tiny,
        "controls": ["age"],
    }
    given |= {"split_column": "part", "options": {"logistic.alphas": "10"}}
    result = harness.run(**given, analyses=["screening", "calibration"])
    frame = result.predictions
    cases = frame["observed"] == "high"
    assert result.metrics["auc"].value == pytest.approx(roc_auc_score(cases, frame["p_high"]))
    assert result.metrics["sensitivity"].value == pytest.approx(recall_score(cases, frame["predicted"] == "high"))
    assert result.metrics["calibration_slope"].value == pytest.approx(np.polyfit(frame["p_high"], cases, 1)[0])
    scores = {row["model"]: row["macro-F1"] for row in table_rows(result.record, "controls")}
    assert result.metrics["gain"].value == pytest.approx(scores["both"] - scores["controls alone"])
    assert "auc" in result.record.contributions["classification-metrics"].metrics
    assert "auc" not in result.record.contributions["screening"].metrics
    (methods,) = [plugin.methods for plugin in result.record.plugins if plugin.name == "screening"]
    assert "the second class, and a prediction of at least 0.5 was flagged" in methods

    run = live_run(**given)
    (fit,), age = run.fits, run.units.covariate("age").to_numpy()[:, None]
    age = StandardScaler().fit(age[fit.fold.train]).transform(age)
    alone = LogisticRegression(class_weight="balanced", tol=1e-8).fit(age[fit.fold.train], fit.training.y)
    np.testing.assert_allclose(fit.from_controls, alone.predict_proba(age[fit.fold.test]), atol=1e-6)


def test_a_control_that_decides_the_class_is_used_and_no_test_label_is(tables):
    table = pd.merge(*tables).assign(group=lambda frame: frame["risk"])
    given = {"outcome": "risk", "head": "mean", "controls": ["group"], "split_column": "part"}
    result = harness.run(messages=table, **given)
    assert result.metrics["macro_f1"].value == 1
    swapped = table.assign(
        risk=table["risk"].where(
            table["part"] == "train", table["risk"].map({"None": "some", "some": "high", "high": "None"})
        )
    )
    assert harness.run(messages=swapped, **given).predictions["p_high"].equals(result.predictions["p_high"])
