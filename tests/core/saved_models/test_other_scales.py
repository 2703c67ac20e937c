"""A saved model is not applied to controls or outcomes on another scale. All the data are synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.results.model import StoredModel
from harness.saved_models.folder import write_model
from support import bench, refusal

PEOPLE = 200


def cohort(seed):
    """Return people with a questionnaire's sum from 0 to 27, a continuous score, and controls of several shapes."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user_id": range(PEOPLE),
            "message": [f"this is what person {person} of cohort {seed} wrote" for person in range(PEOPLE)],
            "total": np.clip(np.round(random.gamma(2, 4.5, PEOPLE)), 0, 27),
            "level": random.normal(5, 3, PEOPLE),
            "sex": random.choice(["f", "m"], PEOPLE),
            "age": np.round(random.uniform(18, 65, PEOPLE)),
            "income": np.round(30_000 * random.lognormal(sigma=0.8, size=PEOPLE)),
            "twin": (np.arange(PEOPLE) < 6) * 1,
        }
    )


def saved(table, outcome="total", **method):
    harness.run(messages=table, outcome=outcome, save_model="model", **{"head": "mean"} | method)
    return harness.load_model("model")


def as_release_0_2_saved_it(**absent):
    """Save the model again without these fields of its record."""
    stored = StoredModel.load(Path("model"))
    parts = {name: stored.part(name) for name in ("model", "usual", "controls")}
    write_model(StoredModel.of(stored.record.model_copy(update=absent), parts, ""), Path("model"), "")
    return harness.load_model("model")


@pytest.mark.parametrize("earlier", [False, True])
def test_only_people_with_a_far_control_get_no_score(earlier):
    model = saved(cohort(0), controls=["sex", "age", "income", "twin"])
    if earlier:
        model = as_release_0_2_saved_it(control_ranges={})
    assert model.predict(cohort(0))["predicted"].notna().all()
    new = cohort(1)
    new.loc[:5, "age"] = [1961, -99, 999, -1, 85, 12]
    new.loc[6:8, "income"] = [-99, 10**8, 0]
    scores = model.predict(new)
    assert scores["reason"][scores["predicted"].isna()].to_dict() == {
        **dict.fromkeys([0, 1, 2, 3], "with age far outside its training range"),
        **dict.fromkeys([6, 7], "with income far outside its training range"),
    }
    assert model.predict(new, real_values=[-1, 1961])["predicted"][:4].notna().tolist() == [False, False, False, True]
    result = model.validate(new, outcome="total")
    assert [result.record.flow[step] for step in ("far_control:age", "far_control:income", "analysed")] == [4, 2, 194]
    with pytest.raises(harness.UserError, match="--missing"):
        model.validate(cohort(1).assign(age=lambda table: table["age"].mask(table.index < 5, 99)), outcome="total")
    assert "Check its scale" in model.predict(new.assign(age=new["age"] / 100)[9:]).attrs["warnings"][0]


def test_a_long_tail_within_the_training_range_is_scored_and_no_value_is_saved():
    training = cohort(0)
    training["memory"] = 30.123 - training["age"] / 20
    training.loc[:2, "memory"] = [19.321, 19.9, 20.4]
    assert (training["memory"].mean() - 19.321) / training["memory"].std() > 5
    model = saved(training, controls=["memory"], real_values=[19.321, 19.9, 20.4])
    assert model.predict(training)["predicted"].notna().all()
    assert model.record.control_ranges["memory"].model_dump() == {
        "sds_below": 20,
        "sds_above": 5,
        "never_negative": True,
    }


@pytest.mark.parametrize("outcome", [[], ["--outcome", "total"]])
@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"age": lambda table: 2020 - table["age"]}, "200 with age far outside its training range"),
        ({"sex": "female"}, "200 in a category that the model has not seen"),
    ],
)
def test_the_command_fails_if_nobody_could_be_scored(columns, said, outcome):
    saved(cohort(0), controls=["age", "sex"])
    cohort(1).assign(**columns).to_csv("new.csv", index=False)
    assert said in refusal("predict", "model", "--messages", "new.csv", *outcome)
    assert not Path("runs").exists()


@pytest.mark.parametrize("outcome", ["total", "level"])
def test_another_scale_is_refused_and_another_cohort_is_not(outcome):
    model, new = saved(cohort(0), outcome), cohort(1)
    y = new[outcome]
    z = (y - y.mean()) / y.std()
    for other in (10 * y, 100 / 27 * y, y / 10, y + 100, z, 50 + 10 * z):
        with pytest.raises(harness.UserError, match="Pass --other-scale"):
            model.validate(new.assign(other=other), outcome="other")
    assert "mse" not in model.validate(new.assign(other=10 * y), outcome="other", other_scale=True).metrics
    for kept in (y <= 2, y <= 4, y.between(4, 6), y > y.quantile(0.9)):
        assert "mse" in model.validate(new[kept], outcome=outcome).metrics


def test_a_model_of_patients_can_be_tested_on_healthy_people_and_the_reverse():
    first, second = cohort(0), cohort(1)
    for training, new in ((first["total"] >= 10, second["total"] < 5), (first["total"] < 15, second["total"] >= 10)):
        assert "mse" in saved(first[training]).validate(second[new], outcome="total").metrics


@pytest.mark.parametrize("controls", [[], ["age"]])
def test_probabilities_are_for_the_real_shares_unless_an_earlier_release_saved_the_model(controls):
    training, new = (
        table.assign(risk=np.where(table["total"] > 16, "yes", "no"), message=table["message"] + " " + table["sex"])
        for table in (cohort(0), cohort(1))
    )
    options = {"open-ridge.topics": 0, "corpus.outer_folds": 2, "corpus.inner_folds": 3}
    model = saved(training, "risk", head="open-ridge", controls=controls, options=options)
    assert "as common as it was in training" in Path("model/README.md").read_text()
    scores, tested = model.predict(new), model.validate(new, outcome="risk")
    before = as_release_0_2_saved_it(class_shares=None).predict(new)
    share = (training["risk"] == "yes").mean()
    odds = before["p_yes"] / before["p_no"] * share / (1 - share)
    assert scores["p_yes"].tolist() == pytest.approx((odds / (1 + odds)).tolist())
    assert scores["p_yes"].mean() == pytest.approx(share, abs=0.03)
    assert scores["predicted"].tolist() == np.where(before["p_yes"] > 0.5, "yes", "no").tolist()
    assert "yes" in set(scores["predicted"])
    columns = ["predicted", "p_yes"]
    assert tested.predictions.set_index("id")[columns].to_dict() == scores.set_index("id")[columns].to_dict()
    assert not any("equally common" in warning for warning in scores.attrs["warnings"] + tested.record.warnings)
    new.to_csv("new.csv", index=False)
    for outcome in ([], ["--outcome", "risk"]):
        assert "equally common" in bench("predict", "model", "--messages", "new.csv", *outcome).stderr


def test_a_head_that_learns_the_real_shares_keeps_them_and_gives_no_warning():
    training = cohort(0).assign(risk=["yes", "no", "no", "no"] * 50)
    scores = saved(training, "risk").predict(cohort(1))
    assert (set(scores["p_yes"]), set(scores["predicted"]), scores.attrs["warnings"]) == ({0.25}, {"no"}, [])
