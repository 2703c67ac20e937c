"""Which rows and columns of a user's tables a run reads, and what the flow says of the others."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness import UserError
from harness.corpus.tables.columnar import UnreadableColumn
from harness.corpus.tables.table import SourceTable
from support import bench, bench_json, dataset_of, refusal

MEAN = ("--outcome", "score", "--head", "mean")
BY_GENDER = {"analyses": ["subgroups"], "options": {"subgroups.by": "gender"}}


@pytest.fixture
def table(tables):
    return tables[0].merge(tables[1])


@pytest.fixture(params=["one table", "two tables"])
def layout(request):
    """A function that turns a table with a row for each message into the corpus arguments of a run."""

    def arguments(table):
        if request.param == "one table":
            return {"messages": table, "outcome": "score"}
        texts = ["message_id", "message", "speaker"]
        outcomes = table.drop(columns=texts, errors="ignore").drop_duplicates()
        return {"messages": table.filter(["user_id", *texts]), "outcomes": outcomes, "outcome": "score"}

    return arguments


@pytest.fixture
def passes(monkeypatch):
    """The columns that each pass over a table asks for. A column whose name starts with "bad" cannot be read."""
    asked, rows = [], SourceTable.rows

    def watched(table, columns, **more):
        asked.append(list(columns))
        for name in columns:
            if name.startswith("bad") or table.spelling(name) == "Message ID":
                raise UnreadableColumn(f"The column {name!r} cannot be read.")
        return rows(table, columns, **more)

    monkeypatch.setattr(SourceTable, "rows", watched)
    return asked


def record_of(**arguments):
    return harness.run(**{"head": "mean"} | arguments).record


def dry_run(table, *flags):
    table.to_csv("a.csv", index=False)
    return bench_json("run", "--messages", "a.csv", *MEAN, *flags, "--dry-run")


def test_only_the_columns_that_are_asked_for_are_read_and_controls_with_the_outcome(table, layout, passes):
    given = layout(table.assign(bad=1))
    record_of(**given, controls=["AGE"])
    assert [columns for columns in passes if "age" in columns] == [columns for columns in passes if "score" in columns]
    assert not {"gender", "risk", "bad"} & {name for columns in passes for name in columns}
    assert any(found.name == "subgroups" for found in record_of(**given, **BY_GENDER).tables)
    for asking in ({"controls": ["bad"]}, {"analyses": ["subgroups"], "options": {"subgroups.by": "bad"}}):
        with pytest.raises(UserError, match="'bad' cannot be read"):
            record_of(**given, **asking)


def test_a_covariate_that_is_read_later_is_that_of_the_kept_rows(table, layout):
    waves = pd.concat([table.assign(wave=1, gender="x"), table.assign(wave=2)])
    found = record_of(**layout(waves), analyses=["subgroups"], options=BY_GENDER["options"] | {"corpus.keep": "wave=2"})
    assert found.tables == record_of(**layout(table), **BY_GENDER).tables


def test_post_ids_that_cannot_be_used_stop_only_a_run_on_posts(table, passes):
    repeated = pd.concat([table, table[["message_id"]]], axis=1)
    for odd in (table.rename(columns={"message_id": "Message ID"}), repeated):
        assert "copies of messages were not looked for" in record_of(messages=odd, outcome="score").warnings[0]
        with pytest.raises(UserError, match="message_id"):
            record_of(messages=odd, outcome="score", unit="post")


def test_the_search_for_the_person_passes_over_unreadable_columns_and_stops_reading_useless_ones(table, passes):
    rows = table.rename(columns={"message_id": "id", "user_id": "who"}).assign(bad1=1, bad2=2)
    with pytest.raises(UserError, match="--id-column who"):
        record_of(messages=rows, outcome="score")
    assert "who" in passes[-1]
    assert "gender" not in passes[-1]


def test_a_repeated_or_varying_column_is_refused_as_such_only_if_it_is_asked_for(table):
    odd = pd.concat([table.assign(hour=table.index), table[["age"]]], axis=1)
    assert dry_run(odd)["flow"]["analysed"] == 60
    for name, cause in (("age", "several columns called 'age'"), ("hour", "differs between the rows of one person")):
        for flags in (["--controls", name], ["--analysis", "subgroups", "--set", f"subgroups.by={name}"]):
            assert cause in refusal("run", "--messages", "a.csv", *MEAN, *flags)


def test_the_signature_follows_the_covariates_that_are_read(table):
    def signature(table, **more):
        table.to_csv("a.csv", index=False)
        return record_of(messages="a.csv", outcome="score", **more).signature

    Path("late.py").write_text(
        "import harness\n"
        "class Late(harness.Analysis):\n"
        "    def analyse(self, run):\n"
        "        return harness.Findings(notes=[run.units.covariate('gender')[0]])\n"
        "@harness.hookimpl\n"
        "def register_analyses():\n"
        "    return [harness.Plugin('late', 'Asks for a covariate without a check.', Late)]\n"
    )
    changed = table.assign(gender=table["gender"].map({"f": "m", "m": "f"}))
    assert signature(table) == signature(changed)
    for more in (BY_GENDER, {"controls": ["gender"]}, {"analyses": ["late"], "plugins": ["late.py"]}):
        assert signature(table, **more) == signature(table, **more) != signature(changed, **more)


@pytest.mark.parametrize("levels", [["low", "middle", "high"], ["3", "2", "1"], ["1", "2", "3+"]])
def test_ordered_levels_are_ordered_classes(table, layout, levels):
    codes = table["user_id"].astype(int) % 3
    given = layout(table.assign(score=pd.Categorical.from_codes(codes, [*levels, "unused"], ordered=True)))
    found = harness.run(**given, head="mean")
    declared = harness.run(
        **layout(table.assign(score=np.array(levels)[codes])),
        head="mean",
        options={"corpus.classes": levels, "corpus.kind": "classification"},
    )
    assert found.record.corpus_facts.classes == levels
    assert found.record.metrics == declared.record.metrics
    assert record_of(**given, options={"corpus.classes": levels[::-1]}).corpus_facts.classes == levels[::-1]


@pytest.mark.parametrize("unit", ["person", "post"])
def test_copies_of_a_row_count_once(table, layout, unit):
    clean = record_of(**layout(table), unit=unit)
    found = record_of(**layout(pd.concat([table, table[:3], table[:1]])), unit=unit)
    assert (found.corpus_facts.hash, found.warnings) == (clean.corpus_facts.hash, [])
    assert found.flow == clean.flow | {"rows:copied_message": 4}


def test_a_copy_does_not_weigh_in_a_mean_of_answers(table):
    diary = table.assign(score=table["score"] + table.index % 4)
    clean, found = (
        harness.run(messages=rows, outcome="score", head="mean", options={"corpus.repeats": "mean"}).predictions
        for rows in (diary, pd.concat([diary, diary[::4]]))
    )
    assert found["observed"].tolist() == clean["observed"].tolist()


@pytest.mark.parametrize(
    "rounded",
    ["9.01E+17", "9.01E+017", "9.01000000000e+17", "9,01E+17", "9.01E17", "9e+17", "-1.00123E+12", "1.23457e+06"],
)
def test_a_rounded_id_is_refused_in_any_spelling(table, rounded):
    table.assign(user_id=table["user_id"].replace("007", rounded)).to_csv("a.csv", index=False)
    assert f"row 30: the id {rounded} was rounded" in refusal("run", "--messages", "a.csv", *MEAN)


def test_a_rounded_id_of_a_post_is_refused_if_posts_are_predicted(table):
    table.assign(message_id="9.01E+17").to_csv("a.csv", index=False)
    assert "was rounded" in refusal("run", "--messages", "a.csv", *MEAN, "--unit", "post")


def test_ids_that_only_look_like_exponents_are_read(table):
    real = ["12e4", "5e17", "3e401234", "00e1", "1e+05", "1.2345e+04", "4e-2", "a1.5e3"]
    ids = table["user_id"].replace({f"{number:03}": name for number, name in enumerate(real)})
    assert dry_run(table.assign(user_id=ids))["flow"]["analysed"] == 60


def test_a_platforms_placeholder_is_no_writing(table):
    gone = table.assign(message=["[deleted]", "[removed]", " [Deleted]"] * 3 + list(table["message"][9:]))
    found = dry_run(gone)
    assert (found["flow"]["without_text"], found["words"]) == (2, dry_run(table[9:])["words"])
    assert dry_run(table.assign(message="[deleted] " + table["message"]))["flow"]["analysed"] == 60


@pytest.mark.parametrize("unit", ["person", "post"])
def test_keep_messages_chooses_texts(table, layout, unit):
    questions = table[::2].assign(speaker="interviewer", message="And then?", message_id=table.index[::2] + 1000)
    turns = pd.concat([questions, table.assign(speaker="Patient")])
    found = harness.run(**layout(turns), head="mean", unit=unit, options={"corpus.keep_messages": "speaker=patient"})
    clean = record_of(**layout(table), unit=unit)
    assert found.record.corpus_facts.hash == clean.corpus_facts.hash
    assert found.record.flow == clean.flow | {"rows:not_in_keep_messages": 120}


def test_an_outcome_on_a_row_whose_text_is_not_kept_still_counts(tables):
    rows = pd.concat([tables[0].assign(form="diary"), tables[1].assign(form="scale", message="See the diary.")])
    assert dry_run(rows, "--set", "corpus.keep_messages=form=diary")["words"] == dry_run(pd.concat(tables))["words"]


@pytest.mark.parametrize(
    "written",
    [
        "wave=2,site=A",
        "wave = 2, site = 'A'",
        '{ wave = "2", site = "A" }',
        '{"wave": 2, "site": "A"}',
        "{'wave': 2, 'site': 'A'}",
    ],
)
def test_filters_on_the_command_line(table, written):
    waves = pd.concat([table.assign(wave=1, score=0, message="earlier"), table.assign(wave=2)]).assign(site="A")
    flags = ("--set", f"corpus.keep={written}", "--set", f"corpus.keep_messages={written}")
    found, clean = dry_run(waves, *flags), dry_run(table)
    assert (found["outcome"], found["words"]) == (clean["outcome"], clean["words"])
    assert found["flow"] == clean["flow"] | {"rows:not_in_keep": 240, "rows:not_in_keep_messages": 240}


def test_the_rows_passed_over_are_shown_apart_from_the_people(table):
    above = pd.DataFrame([["A question?"] * 8, ['{"ImportId":"QID1"}'] * 8], columns=table.columns)
    pd.concat([above, table, table[:1]]).to_csv("a.csv", index=False)
    shown = " ".join(bench("run", "--messages", "a.csv", *MEAN, "--out", "run").stdout.split())
    assert "60 analysed; passed over: 2 further header rows, 1 copy of a message" in shown


@pytest.mark.parametrize("field", ["keep", "keep_messages"])
def test_a_filter_that_cannot_be_right_is_refused(table, field):
    table.to_csv("a.csv", index=False)
    for written, cause in {
        "gender": "COLUMN=VALUE",
        "{gender=f}": "COLUMN=VALUE",
        "gender=f,gender=m": "one value",
        '{"gender": ["f", "m"]}': "one value",
        "sex=f": "no column 'sex'",
        "gender=female": "No row of a.csv has gender 'female'",
    }.items():
        assert cause in refusal("run", "--messages", "a.csv", *MEAN, "--set", f"corpus.{field}={written}")
    sample = ("run", "--task", "ddep", "--data", "sample", "--head", "mean")
    assert "is for your own tables" in refusal(*sample, "--set", f"corpus.{field}=gender=f")


def test_an_entry_holds_no_value_of_a_filter(table):
    table.assign(site="StMarys").to_csv("a.csv", index=False)
    filters = ("--set", "corpus.keep=site=StMarys", "--set", 'corpus.keep-messages={ site = "StMarys" }')
    bench("run", "--messages", "a.csv", *MEAN, *filters, "--out", "run")
    bench("leaderboard", "add", "run", "--board", "mine")
    (entry,) = Path("leaderboards").rglob("entries/*.json")
    assert "StMarys" not in entry.read_text()
    assert json.loads(entry.read_text())["command"].count("=site=VALUE") == 2


def with_lengths(table):
    """The table, in which one person writes far more than the others, with each person's number of words."""
    table = table.assign(message=table["message"].mask(table.index == 0, "so tired " * 400))
    return table.assign(length=table["message"].str.split().str.len().groupby(table["user_id"]).transform("sum"))


def test_the_control_words_is_the_length_of_the_text_unless_a_column_has_that_name(table, layout):
    def predicted(table, control, **more):
        return harness.run(**layout(table), head="mean", controls=[control], **more).predictions["predicted"].tolist()

    table = with_lengths(table)
    by_hand = predicted(table, "length", real_values=[table["length"].max()])
    assert predicted(table, "words", missing=[table["length"].min()]) == by_hand
    assert predicted(table.rename(columns={"age": "Words"}), "words") == predicted(table, "age") != by_hand


def test_the_control_words_serves_a_built_in_task_and_a_description(table):
    run = bench_json("run", "--task", "ddep", "--data", "sample", "--head", "mean", "--controls", "words")
    assert run["corpus_facts"]["counts_words"]
    table = with_lengths(table)
    table.to_csv("a.csv", index=False)
    words = ("words", "--messages", "a.csv", "--outcome", "score", "--real-value", table["length"].max())
    assert bench_json(*words, "--controls", "words")["tables"] == bench_json(*words, "--controls", "length")["tables"]


def test_a_saved_model_counts_the_words_of_new_people(table):
    table.to_csv("a.csv", index=False)
    head = ("--head", "open-ridge", "--set", "open-ridge.topics=0")
    bench("run", "--messages", "a.csv", "--outcome", "score", *head, "--controls", "words", "--save-model", "model")
    new = with_lengths(table.assign(user_id="n" + table["user_id"], message=table["message"] + " again"))
    new.to_csv("b.csv", index=False)
    predicted = bench("predict", "model", "--messages", "b.csv", "--out", "scores.csv")
    assert "It is the number of words written" in " ".join(predicted.stderr.split())
    assert pd.read_csv("scores.csv")["predicted"].notna().tolist() == [False] + [True] * 59
    tested = bench_json("predict", "model", "--messages", "b.csv", "--outcome", "score")
    assert (tested["flow"]["analysed"], tested["corpus_facts"]["counts_words"]) == (59, True)


def test_a_saved_model_takes_words_as_it_did_in_training(table):
    table.to_csv("plain.csv", index=False)
    table.rename(columns={"age": "words"}).to_csv("column.csv", index=False)
    method = ("--outcome", "score", "--head", "open-ridge", "--set", "open-ridge.topics=0", "--controls", "words")
    for name in ("plain", "column"):
        bench("run", "--messages", f"{name}.csv", *method, "--save-model", name)
        bench("predict", "plain", "--messages", f"{name}.csv", "--out", f"{name}_scores.csv")
    assert Path("plain_scores.csv").read_text() == Path("column_scores.csv").read_text()
    assert "no covariate 'words'" in refusal("predict", "column", "--messages", "plain.csv")


def test_predictions_join_a_table_that_has_a_second_header_row():
    table = pd.DataFrame({"Q1": [f"answer {row}" for row in range(30)], "Q2": np.arange(30) % 7, "ResponseId": "R_1"})
    exported = pd.concat(
        [pd.DataFrame([{"Q1": "How are you?", "Q2": "Your score", "ResponseId": "Response ID"}]), table]
    )
    result = harness.run(messages=exported, id_column="#", text_columns=["Q1"], outcome="Q2", head="mean")
    predicted = result.predictions["predicted"].tolist()
    assert result.join(table)["predicted"].tolist() == predicted
    np.testing.assert_array_equal(result.join(exported)["predicted"], [np.nan, *predicted])


def test_predictions_join_by_a_nested_id_which_does_not_outrank_an_author():
    tweets = pd.DataFrame(
        {"id": row, "user": {"id": row // 2}, "message": "hello", "score": row // 2 % 7} for row in range(60)
    )
    tweets.to_json("tweets.jsonl", orient="records", lines=True)
    result = harness.run(messages="tweets.jsonl", outcome="score", head="mean")
    by_person = result.predictions.set_index("id")["predicted"]
    assert result.join(tweets)["predicted"].tolist() == [by_person[str(row // 2)] for row in range(60)]
    tweets.assign(author=tweets["id"]).to_json("tweets.jsonl", orient="records", lines=True)
    assert len(harness.run(messages="tweets.jsonl", outcome="score", head="mean").predictions) == 60


def test_two_equal_comments_in_one_thread_are_no_copies():
    rows = [(person, "thread", f"{person}.{turn}", "thanks", person % 7) for person in range(30) for turn in (1, 2)]
    table = pd.DataFrame(rows, columns=["user_id", "post_id", "comment_id", "message", "score"])
    assert dataset_of(messages=table, outcome="score").texts.messages.tolist() == [2] * 30
