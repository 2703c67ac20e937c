"""Tests that a saved model's id and text columns are the defaults for the tables that it scores."""

from pathlib import Path

import pandas as pd
import pytest

import harness
from support import bench, make_tables, refusal

METHOD = {"outcome": "score", "head": "open-ridge", "options": {"open-ridge.topics": 0}}


def survey(seed):
    """A row for each person, with two answers, and two columns that have the usual names and are not those."""
    messages, outcomes = make_tables(seed=seed)
    texts = messages.groupby("user_id")["message"].agg(Q1="first", Q2="last").reset_index(names="user_id")
    table = texts.merge(outcomes[["user_id", "score"]])
    return table.assign(pid=f"s{seed}-" + table["user_id"], author="clinic", message="thanks").drop(columns="user_id")


def test_they_are_defaults_that_a_flag_overrides():
    harness.run(messages=survey(0), id_column="pid", text_columns=["Q1", "Q2"], **METHOD, save_model="model")
    card = Path("model/README.md").read_text()
    assert "**Id column:** pid" in card
    assert "**Text columns:** Q1, Q2" in card
    model, new = harness.load_model("model"), survey(1)
    expected = model.predict(new, id_column="pid", text_columns=["Q1", "Q2"])
    new.to_csv("new.csv", index=False)
    bench("predict", "model", "--messages", "new.csv", "--out", "scores.csv")
    scores = pd.read_csv("scores.csv")
    assert scores["id"].tolist() == new["pid"].tolist()
    assert scores["predicted"].tolist() == pytest.approx(expected["predicted"].tolist())
    validation = model.validate("new.csv", outcome="score", out="run")
    assert validation.predictions["predicted"].tolist() == pytest.approx(expected["predicted"].tolist())
    bench("analyse", "run", "--analysis", "calibration")

    assert model.predict(new, id_column="author")["id"].tolist() == ["clinic"]
    assert model.predict(new, text_columns=["message"])["predicted"].nunique() == 1
    usual = pd.DataFrame({"user_id": ["a", "a"], "text": new.loc[0, ["Q1", "Q2"]]})
    assert model.predict(usual)["predicted"][0] == pytest.approx(expected["predicted"][0])
    assert any("only 'message' is read" in text for text in model.predict(new.drop(columns="Q2")).attrs["warnings"])
    new.drop(columns=["Q2", "message"]).to_csv("short.csv", index=False)
    assert "has no column 'Q2'" in refusal("predict", "model", "--messages", "short.csv")

    Path("texts").mkdir()
    Path("texts/ann.txt").write_text("sad and tired")
    assert model.predict("texts")["id"].tolist() == ["ann"]
    assert len(model.predict(task="ddep", data="sample"))


def test_rows_are_people_again_only_in_a_table_without_an_id_column():
    rows = survey(0)[["Q1", "score"]]
    harness.run(messages=rows, id_column="#", text_columns=["Q1"], **METHOD, save_model="model")
    assert "each row was a person" in Path("model/README.md").read_text()
    model = harness.load_model("model")
    by_row, by_id = model.predict(rows[:4]), model.predict(rows[:4].assign(user_id=list("aabb")))
    assert (len(by_row), by_id["id"].tolist()) == (4, ["a", "b"])
    assert any("Each row is taken for a person" in text for text in by_row.attrs["warnings"])
    assert any("pass --id-column '#'" in text for text in by_id.attrs["warnings"])


def test_a_guessed_id_column_does_not_displace_a_better_one():
    table = survey(0)[["pid", "Q1", "score"]].set_axis(["id", "text", "score"], axis=1)
    harness.run(messages=table, outcome="score", head="mean", save_model="model")
    assert harness.load_model("model").predict(table[:2].assign(user_id="ann"))["id"].tolist() == ["ann"]
