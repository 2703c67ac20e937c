"""Exports as labs have them give the clean file's people, or a message that says what to mend."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata

import harness
from harness import UserError
from harness.corpus.tables import sizes
from support import bench, bench_json, dataset_of, refusal

MEAN = ("--outcome", "score", "--head", "mean")


@pytest.fixture
def table(tables):
    return tables[0].merge(tables[1])


def same(first, second):
    assert (first.table["id"].tolist(), first.corpus_hash()) == (second.table["id"].tolist(), second.corpus_hash())


def load(messages, outcome="score", **more):
    return dataset_of(messages=messages, outcome=outcome, **more)


def warnings_of(messages, **more):
    return " ".join(harness.run(messages=messages, **{"outcome": "score"} | more, head="mean").record.warnings)


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_a_labelled_number_is_a_score_a_class_or_a_category_and_declared_codes_are_missing(tables, name):
    outcomes = (
        tables[1][["user_id", "age"]]
        .astype({"user_id": object})
        .assign(band=np.arange(60) % 3 + 1.0, sex=np.arange(60) % 2)
    )
    labels = {"band": {1: "low", 2: "mid", 3: "high"}, "sex": {0: "man", 1: "woman"}, "age": {30: "thirty"}}
    if name == "a.sav":
        outcomes.loc[0, "band"] = -99
        pyreadstat.write_sav(outcomes, name, variable_value_labels=labels, missing_ranges={"band": [-99]})
    else:
        outcomes = outcomes.assign(band=["a", *outcomes["band"][1:]])
        pyreadstat.write_dta(outcomes, name, variable_value_labels=labels, missing_user_values={"band": ["a"]})
    scores = load(tables[0], "band", outcomes=name)
    assert (scores.flow["without_outcome"], scores.y[:3].tolist(), scores.classes) == (1, [2, 3, 1], ())
    assert (set(scores.units().covariate("sex")), scores.units().covariate("age").dtype) == ({"man", "woman"}, float)
    classes = load(tables[0], "band", outcomes=name, options={"corpus.kind": "classification"})
    assert (classes.classes, classes.ordered, classes.y[:3].tolist()) == (("low", "mid", "high"), True, [1, 2, 0])


def test_an_r_object_is_picked_by_name_and_a_huge_one_refused(tables, monkeypatch):
    messages, outcomes = (
        frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), object)) for frame in tables
    )
    rdata.write_rda("a.rda", {"old": messages[:80], "new": messages, "scores": outcomes})
    with pytest.raises(UserError, match=r"a.rda::old, a.rda::new"):
        load("a.rda", outcomes="a.rda")
    same(load("a.rda::new", outcomes="a.rda"), load(messages, outcomes=outcomes))
    monkeypatch.setattr(sizes, "MAX_EXPANDED", 2 * Path("a.rda").stat().st_size)
    with zipfile.ZipFile("a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet", " " * 10**6)
    for name in ("a.rda", "a.xlsx"):
        with pytest.raises(UserError, match="expands to over"):
            load(name)


def test_a_list_of_texts_is_several_messages_and_a_list_of_objects_is_refused(table):
    lists = table.groupby(["user_id", "score"], as_index=False)["message"].agg(list)
    lists.at[0, "message"] = []
    lists.to_json("a.jsonl", orient="records", lines=True)
    duckdb.sql("SELECT * FROM read_json('a.jsonl')").write_parquet("a.parquet")
    for source in (lists, "a.jsonl", "a.parquet"):
        same(load(source), load(table[4:]))
    Path("chat.jsonl").write_text(json.dumps({"user_id": "a", "score": 1, "message": [{"content": "private"}]}))
    assert "row 2, column 'message', holds an object" in refusal("run", "--messages", "chat.jsonl", *MEAN)


@pytest.mark.parametrize("subfolders", [False, True])
def test_a_folder_of_texts(tables, subfolders):
    messages = tables[0] if subfolders else tables[0].drop_duplicates("user_id")
    for number, person, text in messages.to_numpy():
        path = Path("Smith, Jane", f"{person}/{number:03}.txt" if subfolders else f"{person}.TXT")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text + "\r\n", "utf-16" if number == 4 else "utf-8-sig")
    Path("Smith, Jane/._000.txt").write_bytes(b"\0\5")
    given = {"outcomes": tables[1].rename(columns={"user_id": "subject"}), "id_column": "subject"}
    same(load("Smith, Jane", **given), load(messages, outcomes=tables[1]))
    assert "Smith" not in harness.run(messages="Smith, Jane", outcome="score", head="mean", **given).record.as_json()
    assert "--outcomes" in refusal("run", "--messages", "Smith, Jane", *MEAN)


def test_qualtrics_and_redcap(table, tables):
    above = pd.DataFrame([["A question?"] * 8, ['{"ImportId":"QID1"}'] * 8], columns=table.columns)
    pd.concat([above, table]).to_csv("q.csv", index=False)
    same(load("q.csv"), load(table))
    assert "passed over: 2 " in bench("run", "--messages", "q.csv", *MEAN, "--dry-run").stdout
    more, repeating = (
        {"controls": ["age", "gender"], "split_column": "part"},
        pd.concat(tables).sort_values("user_id", kind="stable"),
    )
    clean = load(table, **more)
    for found in (load(repeating, **more), load(tables[0], outcomes=repeating.drop(columns="message"), **more)):
        same(found, clean)
        assert found.split_hash() == clean.split_hash()
        for name in ("age", "gender", "risk"):
            pd.testing.assert_series_equal(found.units().covariate(name), clean.units().covariate(name))


@pytest.mark.parametrize(("name", "content"), [("a.docx", b"PK\3\4\0\0\0" * 99), ("a.xml", b"<a>so private</a>")])
def test_another_kind_of_file_is_named_with_those_that_are_read(name, content):
    Path(name).write_bytes(content)
    said = refusal("run", "--messages", name, *MEAN)
    assert f"is a {Path(name).suffix} file" in said
    assert "SPSS" in said
    assert "private" not in said


@pytest.mark.parametrize(
    ("header", "flags"),
    [
        (False, []),
        (True, ["--outcome", "message", "--set", "corpus.kind=regression"]),
        (True, ["--outcome", "message"]),
        (True, ["--split-column", "message"]),
        (True, ["--id-column", "message", "--split-column", "risk"]),
    ],
)
def test_no_error_quotes_a_text(table, header, flags):
    table.to_csv("a.csv", index=False, header=header)
    said = refusal("run", "--messages", "a.csv", *MEAN, *flags)
    assert not any(text[:12] in said for text in table["message"])


def test_a_head_for_scores_is_named_as_the_reason_why_classes_are_refused(table, tiny):
    table.to_csv("a.csv", index=False)
    said = refusal("run", "--messages", "a.csv", "--outcome", "risk", "--encoder", tiny, "--head", "ridge")
    assert "'risk' holds classes rather than numbers" in said
    assert "Leave --head out" in said


def test_marks_for_no_answer_are_neither_a_class_nor_writing(table):
    same(load(table.assign(score=table["score"].astype(object).mask(table.index < 160, "#NULL!"))), load(table[160:]))
    marked = load(table.assign(message=["NA", "NULL", "N/A", "\\N"] * 3 + list(table["message"][12:])))
    same(marked, load(table[12:]))
    assert marked.flow["without_text"] == 3


@pytest.mark.parametrize(("ours", "theirs"), [("1", "1.0"), ("p001", "P001"), ("7", "007")])
def test_two_spellings_of_an_id_in_one_file_are_refused_unless_they_are_meant(table, ours, theirs):
    table = table.assign(user_id=[ours] * 2 + [theirs] * 2 + list("x" + table["user_id"][4:]))
    for given in ({}, {"outcomes": table.drop_duplicates("score")[["user_id", "score"]]}):
        with pytest.raises(UserError, match=f"'{ours}' in row 2 and '{theirs}' in row 4"):
            load(table, **given)
    assert load(table, options={"corpus.exact_ids": True}).flow["analysed"] == 61


def test_a_repeated_message_id_with_another_text_is_a_warning(table):
    assert warnings_of(table) == ""
    assert "3 rows of The DataFrame repeat their person's message_id with another text, first row 242" in warnings_of(
        pd.concat([table, table[:3].assign(message="something else")])
    )
    assert warnings_of(table.assign(message_id=table.index % 4)) == ""


def test_categories_that_differ_in_case_are_one(table):
    mixed = table.assign(gender=table["gender"].mask(table.index % 9 == 0, table["gender"].str.upper()))
    assert load(mixed).units().covariate("gender").tolist() == load(table).units().covariate("gender").tolist()


@pytest.mark.parametrize("apart", [False, True])
def test_keep_takes_covariates_and_the_split_from_the_kept_rows(tables, apart):
    messages, later = tables[0], tables[1].assign(wave=2)
    waves = pd.concat([later.assign(wave=1, age=18, score=0, part="train"), later])
    given = {"messages": messages, "outcomes": waves} if apart else {"messages": waves.merge(messages)}
    found = load(**given, options={"corpus.keep": {"wave": 2}}, split_column="part")
    assert (found.y.tolist(), found.units().covariate("age").tolist()) == (
        later["score"].tolist(),
        later["age"].tolist(),
    )
    assert len(found.folds[0].test) == 15


def test_a_questionnaire(tables):
    answers = np.random.default_rng(0).integers(4, size=(60, 3))
    given = {"messages": tables[0], "outcomes": tables[1][["user_id"]].join(pd.DataFrame(answers, columns=list("abc")))}
    for undeclared in ({}, {"corpus.reversed_items": "c"}):
        with pytest.raises(UserError, match=r"(?s)run from 0 to 3.*corpus.item_range=LOW,HIGH"):
            dataset_of(**given, options={"corpus.items": "a,b,c"} | undeclared)
    said = warnings_of(**given, outcome=None, options={"corpus.items": "a,b,c", "corpus.item_range": "1,5"})
    assert f"{(answers == 0).any(axis=1).sum()} of 60 people have no score" in said
    options = {"items": "a,b,c", "reversed_items": "c", "item_range": "0,3", "item_score": "sum"}
    found = dataset_of(**given, options={f"corpus.{name}": value for name, value in options.items()})
    assert found.y.tolist() == (answers[:, 0] + answers[:, 1] + 3 - answers[:, 2]).tolist()


def test_items_within_the_usual_range_need_no_declared_one_unless_they_are_reversed(tables):
    answers = np.random.default_rng(0).integers(1, 5, size=(60, 3))
    tables[0].merge(tables[1][["user_id"]].join(pd.DataFrame(answers, columns=list("abc")))).to_csv("a.csv")
    Path("a.toml").write_text('schema_version = 1\n[corpora.a]\nmessages = "a.csv"\nitems = ["a", "b", "c"]')
    assert dataset_of("a.toml").y == pytest.approx(answers.mean(axis=1))
    run = ("run", "--task", "a.toml", "--head", "mean", "--set")
    assert "corpus.item_range" in refusal(*run, "corpus.reversed_items=c")
    assert "lowest answer, and then the highest" in refusal(*run, "corpus.item_range=4,1")
    assert "listed twice" in refusal(*run, "corpus.items=a,b,A")


@pytest.mark.parametrize("options", [{}, {"corpus.items": "mood,other"}])
def test_the_mean_of_repeated_answers_counts_every_row(tables, options):
    moods = np.random.default_rng(0).choice([1, 1, 1, 2, 5], 240)
    diary = tables[0].assign(mood=moods, other=moods, day=tables[0].index % 4)
    expected = diary.groupby("user_id")["mood"].mean().tolist()
    given = {"outcome": "mood", "options": {"corpus.repeats": "mean"} | options}
    assert dataset_of(messages=diary, **given).y.tolist() == expected
    assert dataset_of(messages=tables[0], outcomes=diary.drop(columns="message"), **given).y.tolist() == expected


@pytest.mark.parametrize("command", [["run"], ["words"], ["study", "layers"], ["predict", "model"]])
@pytest.mark.parametrize("flag", ["--messages", "--outcomes", "--id-column", "--split-column", "--task"])
def test_a_second_file_or_column_is_refused(command, flag):
    assert f"{flag} is given 2 times" in refusal(*command, flag, "a", flag, "b")


def test_a_second_file_or_outcome_is_refused_however_it_is_given(files):
    assert "--outcome is given 2 times" in refusal("study", "layers", *files, "--outcome=score", "--outcome=age")
    assert "are both given" in refusal("run", *files, *MEAN, "--set", "corpus.messages=more.csv")
    assert "Join the files" in refusal("run", *MEAN, "--set", "corpus.messages=a", "--set", "corpus.messages=b")
    with pytest.raises(UserError, match="Join your files"):
        load(["messages.csv", "more.csv"])


def test_a_repeated_flag_adds_up_or_is_a_warning(files):
    done = bench("run", *files, *MEAN, "--controls", "age", "--controls", "gender", "--seed", 1, "--seed", 2, "--json")
    assert (json.loads(done.stdout)["controls"], json.loads(done.stdout)["seed"]) == (["age", "gender"], 2)
    assert done.stderr.splitlines() == ["warning: --seed is given 2 times, and only the last counts."]


def test_a_dry_run_shows_what_was_understood_and_a_run_names_a_found_id(files, tables):
    facts, words = bench_json("run", *files, *MEAN, "--dry-run"), tables[0]["message"].str.split().str.len()
    assert facts["columns"] == {"id": "user_id", "text": "message"}
    assert facts["outcome"] == pytest.approx(tables[1]["score"].agg(["min", "median", "max"]).to_dict())
    assert (
        facts["per_unit"]["words"] == words.groupby(tables[0]["user_id"]).sum().agg(["min", "median", "max"]).to_dict()
    )
    shown = bench("run", *files, *MEAN, "--dry-run", "--outcome", "risk").stdout
    assert f"high ({(tables[1]['risk'] == 'high').sum()})" in shown
    assert "4 to 4, median 4" in shown
    assert "id column  user_id" in bench("run", *files, *MEAN).stdout
    assert "id column" not in bench("run", *files, *MEAN, "--id-column", "user_id").stdout


def test_text_without_spaces_is_counted_and_learned(table):
    signs = dict(zip(["sad", "low", "tired", "flat"], "悲低疲平", strict=True))
    joined = table.assign(
        message=["".join(signs.get(word, "今") for word in text.split()) for text in table["message"]]
    )
    assert load(joined).units().words.tolist() == load(table).units().words.tolist()
    result = harness.run(messages=joined, outcome="score", head="open-ridge", split_column="part", min_words=5)
    assert result.metrics["r"].value > 0.7


def test_nothing_is_written_over_a_runs_input(files, table):
    bench("run", *files, *MEAN, "--out", "run")
    table.to_csv("predictions.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*.csv")}
    for command in (
        ("export", "run", "--predictions", "run/../messages.csv"),
        ("export", "run", "--predictions", "run/predictions.csv"),
        ("report", "run", "--out", "outcomes.csv"),
        ("run", "--messages", "predictions.csv", *MEAN, "--out", "."),
    ):
        assert "would be lost" in refusal(*command)
    assert {path: path.read_bytes() for path in Path().rglob("*.csv")} == before


def test_no_folders_name_reaches_the_record(table, tmp_path):
    Path("Smith, Jane/ward").mkdir(parents=True)
    with closing(sqlite3.connect("Smith, Jane/ward/d.db")) as connection:
        table.to_sql("m", connection, index=False)
    Path("Smith, Jane/a.toml").write_text('[corpora.a]\nmessages = "ward/d.db"\noutcome = "score"')
    for given in (
        {"messages": f"{tmp_path}/Smith, Jane/ward/d.db::m", "outcome": "score"},
        {"task": "Smith, Jane/a.toml", "outcomes": "ward/d.db::m"},
        {"task": "Smith, Jane/a.toml", "data": "Smith, Jane"},
    ):
        record = harness.run(**given, head="mean").record.as_json()
        assert not any(name in record for name in ("Smith", "Jane", "ward"))


def test_a_store_that_cannot_be_written_and_predictions_that_were_saved_again(files, monkeypatch):
    bench("run", *files, *MEAN, "--out", "run")
    Path("run/predictions.csv").write_text(Path("run/predictions.csv").read_text().replace(",", ";"))
    assert "run/predictions.csv is not as its run wrote it" in refusal("report", "run")
    monkeypatch.setenv("BENCH_CACHE_DIR", "messages.csv/store")
    assert "set BENCH_CACHE_DIR" in refusal("run", *files, *MEAN)
