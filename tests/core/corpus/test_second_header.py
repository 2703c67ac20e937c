"""A survey tool's second header row is passed over in every kind of table, and a real first person never is."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import harness
from support import bench, bench_json, dataset_of, refusal

QUESTION = "Please describe how you have felt this past week."
COLUMNS = ("--id-column", "who", "--text-column", "Q1")
RUN = ("run", *COLUMNS, "--outcome", "Q2", "--head", "mean", "--messages")


def survey(*first_rows, ids="p{}", columns=("who", "Q1", "Q2", "Q3")):
    people = [[ids.format(at), f"so tired on day {at}", str(at % 9), str(20 + at)] for at in range(40)]
    return pd.DataFrame([*first_rows, *people], columns=list(columns), dtype=object)


def saved(frame, kind):
    name = f"a.{kind}"
    if kind == "db":
        with closing(sqlite3.connect(name)) as database:
            frame.to_sql("survey", database, index=False)
    elif kind == "parquet":
        duckdb.from_df(frame).write_parquet(name)
    elif kind == "json":
        frame.to_json(name, orient="records")
    elif kind != "frame":
        (frame.to_csv if kind == "csv" else frame.to_excel)(name, index=False)
    return frame if kind == "frame" else name


@pytest.mark.parametrize("kind", ["csv", "xlsx", "json", "parquet", "db", "frame"])
@pytest.mark.parametrize(
    ("rows", "ids"),
    [
        ([["Response ID", QUESTION, "Score", "Age"]], "R_{}"),
        ([["", "Open-Ended Response", "Response", "1"]], "1140{}"),
        ([["Antwort-ID", QUESTION, "Summe der Punkte", "Alter"]], "R_{}"),
        ([["Participant number", QUESTION, "Total score", "Age"]], "{}"),
        ([["", "", "points", "years"]], "{}"),
        ([["Code 1", QUESTION, "Score", "Age"], ['{"ImportId":"QID1"}'] * 4], "p {}"),
    ],
)
def test_further_header_rows_are_passed_over(kind, rows, ids):
    source = saved(survey(*rows, ids=ids), kind)
    dataset = dataset_of(messages=source, id_column="who", text_columns=["Q1"], outcome="Q2")
    assert (dataset.flow["analysed"], dataset.y.sum()) == (40, sum(at % 9 for at in range(40)))
    assert harness.read_table(source, ["who", "Q1"]).header_rows_passed_over == len(rows)


def test_predict_does_not_score_the_questions():
    bench(*RUN, saved(survey(), "csv"), "--save-model", "model")
    export = saved(survey(["Your code", QUESTION, "Total score", "Age"]), "xlsx")
    bench("predict", "model", "--messages", export, *COLUMNS, "--out", "predicted.csv")
    assert len(pd.read_csv("predicted.csv")) == 40


def test_surveymonkey_names_some_columns_only_in_its_second_row():
    export = survey(["", "Open-Ended Response", "sleep", "mood"], ids="1140{}", columns=("who", "Q1", "Rate these", ""))
    facts = bench_json("run", *COLUMNS, "--outcome", "mood", "--head", "mean", "--messages", saved(export, "csv"))
    assert facts["flow"]["analysed"] == 40


@pytest.mark.parametrize("kind", ["csv", "json"])
@pytest.mark.parametrize(
    ("first", "ids"),
    [
        (["p99", "so tired", "refused", "30"], "p{}"),
        (["p99", QUESTION, "not answered", "prefer not to say"], "p{}"),
        (["pilot", "so tired", "refused", "unknown"], "{}"),
        (["John Smith", "so tired", "refused", "refused"], "p{}"),
        (["p99", "Response ID", "refused", "30"], "p{}"),
    ],
)
def test_a_first_person_with_a_bad_score_is_an_error(kind, first, ids):
    assert "row 2, column 'Q2'" in refusal(*RUN, saved(survey(first, ids=ids), kind))


@pytest.mark.parametrize("kind", ["csv", "json"])
@pytest.mark.parametrize(("first_id", "ids"), [("anna92", "{}"), ("Jane Doe", "{}"), ("Jane Doe", "p{}")])
def test_a_first_person_with_an_odd_id_and_remarks_for_numbers_is_kept(kind, first_id, ids):
    people = survey([first_id, "so tired", "not answered", "over 65"], ids=ids).assign(group=[*"ab" * 20, "a"])
    run = ("run", *COLUMNS, "--head", "mean", "--dry-run", "--outcome")
    for table in (people, people[["who", "Q1", "group"]]):
        assert bench_json(*run, "group", "--messages", saved(table, kind))["flow"]["analysed"] == 41
    source = saved(people[["who", "Q1", "Q2"]], kind)
    assert harness.read_table(source, ["who", "Q1"]).header_rows_passed_over == 0
    assert "row 2, column 'Q2'" in refusal(*RUN, source)


@pytest.mark.parametrize("over_scores", ["How sad are you?", "PHQ-9 total score"])
@pytest.mark.parametrize("over_ids", ["Participant", ""])
def test_wordings_over_the_numbers_are_enough(over_ids, over_scores):
    rows = "".join(f"p{person},tired on day {person},{person % 9}\n" for person in range(30))
    Path("a.csv").write_text(f"user_id,message,score\n{over_ids},Tell us about your day,{over_scores}\n{rows}")
    flow = bench_json("run", "--messages", "a.csv", "--outcome", "score", "--head", "mean")["flow"]
    assert (flow["read"], flow["rows:further_header"]) == (30, 1)
