"""A validation leaves out the people whom the model was trained on. All the data are synthetic."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from support import bench, make_tables, refusal

MEAN = {"outcome": "score", "head": "mean"}
REPOST = "everyone should read this long and moving story about a dog that walked all the way home"


def cohort(seed, people=30, messages=4, words=10, prefix=""):
    """Return people whose texts and scores are noise. Every cohort is numbered from 0."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"user_id": [f"{prefix}{person}" for person in range(people)]})
    table = table.assign(score=random.normal(size=people)).loc[table.index.repeat(messages)]
    texts = [" ".join(f"w{word}" for word in random.integers(300, size=words)) for _ in range(len(table))]
    return table.assign(message=texts).reset_index(drop=True)


def renamed(table):
    return table.assign(user_id="again" + table["user_id"])


def saved(training, **method):
    harness.run(messages=training, save_model="model", **MEAN | method)
    return harness.load_model("model")


def ids_tested(model, *tables, **arguments):
    return set(model.validate(pd.concat(tables), outcome="score", **arguments).predictions["author"])


def test_training_people_are_left_out_and_counted():
    training, new = cohort(0), cohort(1, prefix="new")
    model = saved(training, head="open-ridge", options={"open-ridge.topics": 0, "open-ridge.save": "exact"})
    pd.concat([renamed(training[:80]).sample(frac=1, random_state=0), new]).to_csv("mixed.csv", index=False)
    shutil.copytree("model", "copy")
    shown = bench("predict", "copy", "--messages", "mixed.csv", "--outcome", "score", "--out", "tested")
    assert "20 among the model's training people, 30 analysed" in " ".join(shown.stdout.split())
    result, alone = harness.Result.load("tested"), model.validate(new, outcome="score")
    assert (result.record.flow["in_training"], result.record.warnings) == (20, [])
    assert result.metrics["r"].value == pytest.approx(alone.metrics["r"].value)
    assert result.predictions["id"].tolist() == alone.predictions["id"].tolist()
    training[:80].to_csv("part.csv", index=False)
    assert "20 among the model's training" in refusal("predict", "copy", "--messages", "part.csv", "--outcome", "score")


CHANGES = {
    "joined": lambda table: table.groupby(["user_id", "score"], as_index=False)["message"].agg("\n".join),
    "respelt": lambda table: table.assign(message=table["message"].str.upper().str.replace(" ", "  ")),
    "cut": lambda table: table.drop_duplicates("user_id"),
    "added to": lambda table: pd.concat([table, table.assign(message=cohort(2)["message"])]),
    "overlapping": lambda table: pd.concat([table[::2], table.assign(message=cohort(2)["message"])]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_training_person_is_recognised_after_a_change_of_form(change):
    training, new = cohort(0), cohort(1, prefix="new")
    assert ids_tested(saved(training), renamed(CHANGES[change](training)), new) == set(new["user_id"])


@pytest.mark.parametrize(("trained_unit", "tested_unit"), [("post", "post"), ("person", "post"), ("post", "person")])
def test_all_the_posts_of_a_training_person_are_left_out(trained_unit, tested_unit):
    everything, new = cohort(0), cohort(1, prefix="new")
    model = saved(everything[::2], unit=trained_unit)
    assert ids_tested(model, renamed(everything), new, unit=tested_unit) == set(new["user_id"])


def test_a_single_training_post_is_left_out_and_the_posts_beside_it_stay():
    training, new = cohort(0), cohort(1)
    new.loc[0, "message"] = training.loc[0, "message"]
    flow = saved(training, unit="post").validate(new, outcome="score").record.flow
    assert (flow["in_training"], flow["analysed"]) == (1, 119)


def test_strangers_who_share_ids_short_answers_a_prompt_or_a_repost_are_tested():
    training, new = cohort(0), cohort(1)
    for table in (training, new):
        table.loc[table.index % 4 == 3, "message"] = "Tell us in your own words how you have felt. " * 9
        table.loc[table["user_id"].isin(["0", "1", "2"]), "message"] = "fine"
        table.loc[table["user_id"] == "3", "message"] = "not too bad"
    training.loc[40, "message"] = new.loc[[40, 44], "message"] = REPOST
    assert ids_tested(saved(training), new) == set(new["user_id"])


def test_training_people_with_short_texts_are_recognised():
    training, new = cohort(0, messages=1, words=3), cohort(1, messages=1, words=3, prefix="new")
    training.loc[:2, "message"] = "fine"
    model = saved(training)
    assert ids_tested(model, renamed(training[10:]), new) == set(new["user_id"])
    new.loc[:2, "message"] = "fine"
    assert ids_tested(model, training[:5], new) == set(new["user_id"])
    training = cohort(0, messages=1).assign(message=["fine", "good", "bad"] * 10)
    with pytest.raises(harness.UserError, match="30 among the model's training people"):
        ids_tested(saved(training), renamed(training))


def test_the_keys_are_private_and_outlast_a_purge_of_features():
    training = cohort(0)
    saved(training)
    training.to_csv("training.csv", index=False)
    pd.concat([training[:40], cohort(1, prefix="new")]).to_csv("mixed.csv", index=False)
    (keys,) = Path("store/training-keys").iterdir()
    assert (keys.stat().st_mode & 0o777, keys.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    validate = ["predict", "model", "--outcome", "score", "--messages"]
    for command in ("size", "purge"):
        assert "1 saved model" in bench("cache", command).stdout
    assert "30 among the model's training people" in refusal(*validate, "training.csv")
    keys.write_bytes(keys.read_bytes()[:-8])
    assert "Save the model again" in refusal(*validate, "mixed.csv")

    bench("cache", "purge", "training-keys")
    assert "saved model" not in bench("cache").stdout
    assert "the corpus that the model was trained on" in refusal(*validate, "training.csv")
    assert "could not be left out" in bench(*validate, "mixed.csv").stderr


@pytest.mark.parametrize("split", [{"split_column": "part"}, {"options": {"corpus.test_size": 15}}])
def test_a_corpus_with_a_test_set_gives_the_model_of_its_training_people(split):
    table = pd.merge(*make_tables())
    run = harness.run(messages=table, save_model="model", **MEAN, **split)
    model, held_out = harness.load_model("model"), set(run.predictions["id"])
    training_scores = table["score"][~table["user_id"].isin(held_out)]
    assert model.predict(table)["predicted"].tolist() == pytest.approx([training_scores.mean()] * 60)
    assert (model.record.trained_on.people, model.record.scale.highest) == (45, training_scores.max())
    result = model.validate(table, outcome="score")
    assert (set(result.predictions["id"]), result.record.flow["in_training"]) == (held_out, 45)
    assert result.metrics["mse"].value == pytest.approx(run.metrics["mse"].value)
    assert "none of the test people" in Path("model/README.md").read_text()


def test_a_class_that_is_rare_among_the_training_people_alone_is_refused():
    messages, outcomes = make_tables()
    table = pd.merge(messages, outcomes.assign(risk=np.where(outcomes.index < 6, "rare", "common")))
    with pytest.raises(harness.UserError, match="'rare' has under 5 people"):
        saved(table, outcome="risk", split_column="part")


def test_a_stored_validation_takes_an_analysis_after_its_keys_are_deleted():
    pd.concat([cohort(0)[:40], cohort(1, prefix="new")]).to_csv("mixed.csv", index=False)
    saved(cohort(0)).validate("mixed.csv", outcome="score", out="tested")
    bench("cache", "purge", "training-keys")
    assert len(harness.analyse("tested", "calibration").predictions) == 30
