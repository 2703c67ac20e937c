"""A unit whose whole text the tokenizer drops counts as having no text, in a run and for a saved model."""

import pandas as pd
import pytest

import harness
from support import make_tables

INVISIBLE = {"003": "\u200b\u200b", "007": "\u00ad \x07"}


@pytest.fixture
def table():
    """Everyone's messages and outcomes. Two people wrote nothing that shows, and one wrote no ASCII."""
    table = pd.merge(*make_tables())
    table["message"] = table["user_id"].map(INVISIBLE | {"009": "грустно"}).fillna(table["message"])
    return table


@pytest.mark.parametrize(
    "method",
    [{"outcome": "score"}, {"outcome": "risk", "head": "finetune", "options": {"finetune.epochs": 1}}],
    ids=["ridge", "finetune"],
)
def test_a_run_gives_what_it_would_if_those_people_had_written_nothing(table, models, method):
    blanked = table.assign(message=table["message"].mask(table["user_id"].isin(INVISIBLE), ""))
    dropped, blank = (harness.run(messages=one, encoder=models("bert"), **method) for one in (table, blanked))
    assert dropped.record.flow == blank.record.flow
    assert (dropped.record.flow["without_text"], dropped.record.flow["analysed"]) == (2, 58)
    pd.testing.assert_frame_equal(dropped.predictions, blank.predictions)


def test_a_tokenizer_that_reads_every_byte_leaves_nobody_out(table, models):
    assert harness.run(messages=table, outcome="score", encoder=models("roberta")).record.flow["analysed"] == 60


def test_a_stored_run_of_several_outcomes_takes_an_analysis(table, models):
    table.to_csv("m.csv", index=False)
    harness.run(messages="m.csv", outcome=["score", "age"], encoder=models("bert"), out="runs")
    assert len(harness.analyse("runs/score", "learning-curve").predictions) == 58


def test_a_saved_model_gives_them_no_score_and_is_not_tested_on_them(table, models):
    others = pd.merge(*make_tables(seed=1))
    harness.run(messages=others, outcome="score", encoder=models("bert"), save_model="model")
    model = harness.load_model("model", encoder=models("bert"))
    scores = model.predict(table).set_index("id")
    assert scores["predicted"].isna()[lambda lacking: lacking].index.tolist() == list(INVISIBLE)
    assert scores["reason"]["003"] == "without text"
    assert model.validate(table, outcome="score").record.flow["without_text"] == 2


def test_visible_text_without_ascii_is_not_tokenised_again_once_it_is_stored(table, models, monkeypatch):
    arguments = {"messages": table[~table["user_id"].isin(INVISIBLE)], "outcome": "score", "encoder": models("bert")}
    harness.run(**arguments)
    monkeypatch.delattr("harness.features.backends.LocalEncoding._tally")
    assert harness.run(**arguments).record.encoded == 0
