"""Reading a user's table of features. All the tables are synthetic."""

import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from harness import Context, CorpusCard, UserError
from harness.corpus.dataset import split_reading
from harness.corpus.feature_tables import FeatureTableOptions, opening, read_feature_table, table_name, wide
from harness.corpus.reading import SharedCorpus, read_corpus
from support import make_tables

MESSAGES, OUTCOMES = make_tables(40)
NUMBERS = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
FEATURES = pd.DataFrame(NUMBERS.astype(float), columns=["a", "b", "c"]).assign(user_id=OUTCOMES["user_id"])
FEATURES = FEATURES[["user_id", "a", "b", "c"]]
POSTS = np.random.default_rng(1).normal(size=len(MESSAGES)).astype(np.float32)


def corpus(**fields):
    card = CorpusCard(**{"messages": MESSAGES, "outcomes": OUTCOMES, "outcome": "score"} | fields)
    return read_corpus(card, (), Context(), needs_texts=False)


@pytest.fixture(scope="module")
def people():
    return corpus()


def read(source, reading, context=None, model=None, **options):
    options = FeatureTableOptions.parse(options, "features")
    return read_feature_table(source, "mine", options, reading, context or Context(), columns=model)


def refused(source, reading, **options):
    with pytest.raises(UserError) as error:
        read(source, reading, **options)
    assert len(str(error.value).splitlines()) <= 2
    return str(error.value)


def csv(frame, **options):
    frame.to_csv("mine.csv", **{"index": False} | options)
    return "mine.csv"


def write_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as database:
        frame.to_sql("features", database, index=False)


WRITERS = {
    "a.csv": lambda frame, path: frame.to_csv(path, index=False),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "german.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="utf-16"),
    "a.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, double_precision=15),
    "a.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "a.parquet": lambda frame, path: duckdb.from_df(frame).write_parquet(path),
    "a.db": write_sqlite,
    "a.sav": pyreadstat.write_sav,
    "a.dta": pyreadstat.write_dta,
}


@pytest.mark.parametrize("path", WRITERS)
@pytest.mark.parametrize("is_long", [False, True])
def test_every_format_gives_the_same_numbers(path, is_long, people, monkeypatch):
    monkeypatch.setattr(wide, "CELLS_AT_ONCE", 30)
    frame = FEATURES[3:].assign(note="some words")
    if is_long:
        frame = FEATURES[3:].melt("user_id", var_name="feat", value_name="group_norm").assign(value=7)
        frame = frame.rename(columns={"user_id": "group_id"}).rename_axis("id").reset_index()
    WRITERS[path](frame.sample(frac=1, random_state=0), path)
    table = read(path, people)
    assert (table.columns, table.is_long, table.values.dtype) == (("a", "b", "c"), is_long, np.float32)
    assert table.has_row.tolist() == [False] * 3 + [True] * 37
    assert np.array_equal(table.values, NUMBERS * table.has_row[:, None])
    assert table.checksum == read(FEATURES[3:], people).checksum != read(FEATURES[2:], people).checksum


def test_names():
    sources = ["data/liwc.csv.gz", Path("v1.2.parquet"), "lab.db::topics", FEATURES]
    assert list(map(table_name, sources)) == ["liwc", "v1.2", "lab_topics", "dataframe"]


@pytest.mark.parametrize("path", ["a.parquet", "a.jsonl", None])
def test_a_cell_may_hold_a_vector(path, people):
    frame = FEATURES[["user_id"]].assign(vector=NUMBERS.tolist() if path else list(NUMBERS))
    if path:
        WRITERS[path](frame, path)
    table = read(path or frame, people)
    assert table.columns == ("vector[0]", "vector[1]", "vector[2]")
    assert np.array_equal(table.values, NUMBERS)
    assert np.array_equal(read(path or frame, people, model=table.columns).values, NUMBERS)
    frame.at[4, "vector"] = [1.0]
    assert "row 6, column 'vector': it is not a list of 3 numbers" in refused(frame, people)


def test_objects_are_read_by_their_parts_and_truth_values_are_numbers(people):
    frame = FEATURES[["user_id"]].assign(liwc=FEATURES[["a", "b"]].to_dict("records"), high=FEATURES["c"] > 0)
    WRITERS["a.jsonl"](frame, "a.jsonl")
    table = read("a.jsonl", people)
    assert table.columns == ("liwc.a", "liwc.b", "high")
    assert np.array_equal(table.values[:, 2], NUMBERS[:, 2] > 0)
    assert np.array_equal(read(csv(frame), people).values[:, 0], NUMBERS[:, 2] > 0)


def test_ids_may_be_the_names_of_rows_or_of_files(people):
    unnamed = FEATURES.set_index("user_id").rename_axis(None)
    assert np.array_equal(read(unnamed, people).values, NUMBERS)
    assert np.array_equal(read(unnamed.assign(Filename=unnamed.index + ".txt"), people).values, NUMBERS)
    assert "--set mine.id_column=COLUMN" in refused(csv(unnamed, index=True), people)
    lettered = corpus(messages=None, outcomes=OUTCOMES.assign(user_id="p" + OUTCOMES["user_id"]))
    assert np.array_equal(read(csv(unnamed.rename(index="p{}".format), index=True), lettered).values, NUMBERS)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("", "it has no value"),
        ("NA", "it has no value"),
        ("nan", "it has no value"),
        ("oops", "'oops' is not a number"),
        ("1_0", "'1_0' is not a number"),
        ("inf", "'inf' is not a number"),
        ("1,5", "'1,5' "),
        ("1e39", "'1e39' is too large"),
        ("what somebody wrote here", "a text of 24 characters is not"),
    ],
)
def test_a_cell_that_is_no_number_is_refused_by_row_and_column(cell, words, people, monkeypatch):
    monkeypatch.setattr(wide, "CELLS_AT_ONCE", 30)
    frame = FEATURES.astype(object)
    frame.loc[33, "b"] = cell
    assert f"mine.csv, row 35, column 'b': {words}" in refused(csv(frame), people)
    assert f"row 35, column 'b': {words}" in refused(frame, people)
    assert read(frame, people, exclude="b").columns == ("a", "c")
    long = frame.melt("user_id", var_name="feat", value_name="group_norm")
    assert f"row 75, column 'group_norm': {words}" in refused(csv(long), people)


def test_the_row_of_someone_who_is_not_analysed_may_be_empty():
    reading = corpus(messages=MESSAGES[MESSAGES["user_id"] != "000"])
    frame = pd.concat([FEATURES[1:], pd.DataFrame({"user_id": ["000", "stranger"]})])
    table = read(csv(frame), reading)
    assert table.has_row.tolist() == [False] + [True] * 39
    assert np.isfinite(table.values).all()


def test_decimal_marks_and_missing_codes(people):
    frame = FEATURES[["user_id"]].assign(count=[f"{number},500" for number in range(1, 41)])
    assert "--decimal" in refused(frame, people)
    assert read(frame, corpus(decimal=",", outcome="age")).values[0, 0] == 1.5
    assert read(frame, corpus(decimal=".")).values[0, 0] == 1500
    # The features may come from another program than the outcomes do.
    assert np.array_equal(read(csv(FEATURES), corpus(decimal=",", outcome="age")).values, NUMBERS)
    coded = FEATURES.assign(b=[-99, *NUMBERS[1:, 1]])
    assert "row 2, column 'b': --missing says" in refused(coded, corpus(missing="-99"))
    assert read(coded, corpus(missing="score=-99")).values[0, 1] == -99


def test_ids_that_cannot_be_matched(people):
    ids = FEATURES["user_id"]
    assert "has the id '0' where the corpus has '000'" in refused(FEATURES.assign(user_id=range(40)), people)
    assert read(FEATURES.assign(user_id=["0", *ids[1:]]), corpus(exact_ids=True)).has_row.sum() == 39
    assert "rounded" in refused(FEATURES.assign(user_id=["1.23457E+17", *ids[1:]]), people)
    assert "row 2, has no id" in refused(FEATURES.assign(user_id=["", *ids[1:]]), people)
    assert "'001' in rows 2 and 3" in refused(FEATURES.assign(user_id=["001", *ids[1:]]), people)
    assert "no id in common" in refused(FEATURES.assign(user_id="x" + ids), people)
    assert "no rows" in refused(FEATURES[:0], people)
    renamed = FEATURES.rename(columns={"user_id": "who"})
    assert "mine.id_column" in refused(renamed, people)
    assert np.array_equal(read(renamed, people, id_column="who").values, NUMBERS)


def test_rows_as_people_are_matched_by_their_order_or_their_numbers():
    reading = corpus(messages=None, id_column="#")
    assert np.array_equal(read(FEATURES.drop(columns="user_id"), reading).values, NUMBERS)
    assert "has 39 rows and the corpus has 40" in refused(FEATURES[1:], reading)
    assert np.array_equal(read(FEATURES.assign(id=reading.table["id"])[::-1], reading).values, NUMBERS)
    assert np.array_equal(read(FEATURES.assign(n=range(1, 41))[::-1], reading, id_column="n").values, NUMBERS)
    assert "from 0" in refused(FEATURES.assign(n=range(40)), reading, id_column="n")
    assert "only with --id-column '#'" in refused(FEATURES, corpus(), id_column="#")


def test_the_ids_of_posts():
    reading, frame = corpus(unit="post"), MESSAGES.assign(x=POSTS)
    long = pd.DataFrame({"group_id": frame["message_id"], "feat": "x", "value": POSTS})
    for source in (frame, frame[["message_id", "x"]], reading.table[["id"]].assign(x=POSTS), long):
        assert np.array_equal(read(source[::-1], reading).values[:, 0], POSTS)
    assert "with each post once" in refused(frame[["user_id", "x"]], reading)
    for source in (FEATURES, FEATURES.melt("user_id", var_name="feat")):
        assert np.array_equal(read(source, reading).values, NUMBERS.repeat(4, axis=0))
    numbered = corpus(unit="post", messages=MESSAGES.drop(columns="message_id"))
    assert np.array_equal(read(frame, numbered).values[:, 0], POSTS)
    assert "'000' has 3 rows" in refused(frame[1:], numbered)
    exported = numbered.table[["id"]].assign(x=POSTS)
    assert "a row for each post" in refused(exported, corpus(unit="post", messages=None))


def test_numbers_that_could_be_those_of_posts_or_of_people():
    messages = MESSAGES.assign(user_id=MESSAGES["user_id"].astype(int))
    reading = corpus(unit="post", messages=messages, outcomes=OUTCOMES.assign(user_id=range(40)))
    long = pd.DataFrame({"group_id": range(160), "feat": "x", "value": POSTS})
    assert np.array_equal(read(long, reading).values[:, 0], POSTS)
    assert np.array_equal(read(long[:40], reading).values[:, 0], POSTS[:40].repeat(4))
    assert "posts or of their authors" in refused(long[:30], reading)


def test_a_long_table_equals_its_pivot(people):
    random = np.random.default_rng(2)
    words = ["NA", "null", "score", "Score", "a b", ",", '"', "1", "01"]
    pairs = pd.MultiIndex.from_product([OUTCOMES["user_id"][2:], words], names=["group_id", "feat"]).to_frame(False)
    long = pairs.sample(frac=0.5, random_state=0).assign(value=1, group_norm=lambda rows: random.random(len(rows)))
    marker = pd.DataFrame({"group_id": OUTCOMES["user_id"][1:], "feat": "_intercept", "value": 1, "group_norm": 1.0})
    table = read(csv(pd.concat([long, marker])), people)
    expected = long.pivot(index="group_id", columns="feat", values="group_norm").reindex(OUTCOMES["user_id"]).fillna(0)
    assert table.columns == tuple(sorted(words))
    assert np.array_equal(table.values, expected[sorted(words)].to_numpy(np.float32))
    assert table.has_row.tolist() == [False] + [True] * 39
    assert read(long, people, columns="*core", exclude="Score").columns == ("score",)
    saved = read(long, people, model=["unseen", "NA"])
    assert np.array_equal(saved.values, np.c_[np.zeros(40), expected["NA"]].astype(np.float32))
    assert "none of the features" in refused(long, people, model=["unseen"])
    assert "rows 2 and 3, give" in refused(pd.concat([long[:1], long]), people)


def test_options_choose_columns_and_a_model_chooses_its_own(people):
    assert read(FEATURES, people, columns="C,a").columns == ("a", "c")
    assert read(FEATURES, people, columns="a:c", exclude="b").columns == ("a", "c")
    assert "no column 'd'" in refused(FEATURES, people, columns="d")
    assert "no column of numbers" in refused(FEATURES[["user_id"]].assign(note="some words"), people)
    assert "several columns called 'a'" in refused(FEATURES.rename(columns={"b": "a"}), people)
    assert np.array_equal(read(FEATURES.assign(score=1), people, model=["c", "a"]).values, NUMBERS[:, [2, 0]])
    assert "lacks 1 of the columns" in refused(FEATURES, people, model=["a", "d"])


def test_the_outcome_is_refused_by_name_or_by_values(people):
    score = OUTCOMES["score"]
    assert "--set mine.exclude=Score" in refused(FEATURES.assign(Score=score), people)
    assert read(FEATURES.assign(score=NUMBERS[:, 0]), people, columns="*,score").columns[-1] == "score"
    for copy in (score, ((score.mean() - score) / score.std()).round(3)):
        frame = FEATURES.assign(total=copy)
        assert "'total' has the values of the outcome" in refused(frame, people, columns="total")
        assert "'total' has the values" in refused(frame.melt("user_id", var_name="feat"), people)
    classes = corpus(outcome="risk")
    for code in (OUTCOMES["risk"].map({"None": 5, "some": 1, "high": 2}), OUTCOMES["risk"] == "high"):
        assert "'code' has the values" in refused(FEATURES.assign(code=code), classes)
    assert read(FEATURES.assign(risk=OUTCOMES["risk"], good=score + NUMBERS[:, 0]), classes).columns[-1] == "good"


def test_a_match_by_chance_among_few_people_is_not_refused():
    outcomes = OUTCOMES[:10].assign(score=[0, 1] * 5)
    words = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (10, 400))).add_prefix("w").assign(same=[0, 1] * 5)
    table = read(words.assign(user_id=outcomes["user_id"]), corpus(messages=None, outcomes=outcomes))
    assert len(table.columns) == 401


def test_items_never_become_features():
    items = pd.DataFrame(np.random.default_rng(0).integers(1, 5, (40, 3)), columns=["q1", "q2", "q3"])
    outcomes, frame = OUTCOMES.assign(score=items.sum(axis=1)), FEATURES.join(items)
    assert "q1, q2, q3 add up to the outcome" in refused(frame, corpus(outcomes=outcomes))
    for reading in (corpus(outcomes=outcomes.join(items)), corpus(outcomes=OUTCOMES.join(items), items="q1,q2,q3")):
        assert read(frame, reading).columns == ("a", "b", "c")


def test_copied_columns_are_left_out_and_named():
    card = CorpusCard(messages=MESSAGES, outcomes=OUTCOMES.assign(female=1, other=POSTS[:40]), outcome="score")
    reading = read_corpus(card, (), Context(), shared=SharedCorpus(["score", "other"]))
    frame = FEATURES.assign(age=OUTCOMES["age"], other=POSTS[:40], female=POSTS[40:80], id=7, text="so tired", blank="")
    context = Context()
    assert read(csv(frame, index=True), reading, context).columns == ("a", "b", "c", "female")
    assert "left out: text, blank." in context.warnings[0]
    assert "left out: id, age, other." in context.warnings[1]
    assert "age" in read(frame, reading, columns="*,age").columns
    assert read(FEATURES.reset_index(names="X"), reading).columns == ("a", "b", "c")


def test_liwc_output(people):
    categories = {"WC": 20, "Analytic": NUMBERS[:, 0], "Emoji": NUMBERS[:, 1]}
    frame = FEATURES[["user_id"]].assign(wave2=NUMBERS[:, 2], message="so tired", Segment=1, **categories)
    assert read(csv(frame), people).columns == tuple(categories)
    # Here the input's header has been analysed as if it were a text.
    first_row = pd.DataFrame([["user_id", "wave2", "message", 1, 1, 0, 0]], columns=frame.columns)
    older = pd.concat([first_row, frame]).set_axis(["A", "B", "C", "Segment", *categories], axis=1)
    assert "mine.id_column" in refused(csv(older), people)
    assert np.array_equal(read(csv(older), people, id_column="A").values[:, 1:], NUMBERS[:, :2])


def test_one_table_may_hold_the_outcomes_and_the_features():
    frame = FEATURES.assign(score=OUTCOMES["score"], part=np.arange(40) % 5)
    reading = corpus(messages=None, outcomes=frame, split_column="part")
    assert read(frame, reading, columns="*", exclude="score").columns == ("a", "b", "c")


@pytest.mark.parametrize("role", ["outcomes", "messages"])
@pytest.mark.parametrize("form", [csv, pd.DataFrame.copy, lambda frame: frame.set_index("user_id")])
def test_another_score_in_the_corpus_table_is_no_feature_unless_it_is_named(role, form):
    frame = FEATURES.assign(score=OUTCOMES["score"], other_score=OUTCOMES["score"] + POSTS[:40], message="So tired.")
    reading = corpus(**{"messages": None, role: form(frame)})
    for options in ({}, {"exclude": "score"}):
        assert "--set mine.columns=FIRST:LAST" in refused(form(frame), reading, **options)
    assert read(form(frame), reading, columns="a:c").columns == ("a", "b", "c")


def test_the_limit(people, monkeypatch):
    monkeypatch.setattr(opening, "MAX_VALUES", 100)
    for source in (FEATURES, FEATURES.melt("user_id", var_name="feat")):
        assert "3 features for 40 rows, and the limit is 100" in refused(source, people)
        assert read(source, people, columns="a,b").columns == ("a", "b")


def test_a_corpus_without_texts():
    def dataset(outcomes=OUTCOMES, **fields):
        card = CorpusCard(outcomes=outcomes, outcome="score", **fields)
        return split_reading(read_corpus(card, ("age",), context, needs_texts=False), False, context)

    context = Context()
    without, with_texts = dataset(), dataset(messages=MESSAGES)
    without.warn_of_shared_texts(context)
    assert (without.flow["analysed"], without.copies, context.warnings) == (40, 0, [])
    assert without.split_hash() == with_texts.split_hash()
    assert "words" not in without.reading.covariates.columns
    assert without.corpus_hash() != dataset(OUTCOMES.assign(user_id="p" + OUTCOMES["user_id"])).corpus_hash()
    with pytest.raises(UserError, match="--min-words is about texts"):
        dataset(min_words=5)
    with pytest.raises(UserError, match="--outcomes FILE"):
        dataset(None)
