"""JSON, Parquet, SQLite, workbooks and DataFrames: nested parts, unused parts, repeated names and sizes."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest

import harness
from harness.corpus.tables import json_tables, parquet
from support import bench_json, dataset_of, refusal

RUN = ("run", "--outcome", "score", "--head", "mean", "--dry-run", "--messages")
PEOPLE = [{"user_id": f"p{at:02}", "message": f"so tired on day {at}", "score": at % 9} for at in range(40)]
SELECT_PEOPLE = "SELECT 'p' || i AS user_id, 'so tired' AS message, i % 9 AS score"


def analysed(*arguments):
    return bench_json(*RUN, *arguments)["flow"]["analysed"]


def write_lines(objects):
    Path("a.jsonl").write_text("\n".join(map(json.dumps, objects)))


def write_parquet(more_columns):
    duckdb.sql(f"{SELECT_PEOPLE}, {more_columns} FROM range(40) t(i)").write_parquet(
        "a.parquet", compression="uncompressed"
    )


def write_database(script):
    with closing(sqlite3.connect("a.db")) as database:
        pd.DataFrame(PEOPLE).to_sql("people", database, index=False)
        database.executescript(script)


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_dotted_name_reaches_into_objects(name):
    write_lines(
        {"id": at, "text": f"tired {at}", "user": {"id": at // 2, "form": {"phq": at // 2 % 9}}, "score": at // 2 % 7}
        for at in range(80)
    )
    duckdb.sql("SELECT * FROM read_json('a.jsonl')").write_parquet("a.parquet")
    dataset = dataset_of(messages=name, id_column="user.id", outcome="user.form.phq")
    assert dict(zip(dataset.table["id"], dataset.y, strict=True)) == {str(at): at % 9 for at in range(40)}
    assert bench_json(*RUN, name)["columns"]["id"] == "user.id"
    assert "Name one of its parts: user.id, user.form" in refusal(*RUN, name, "--id-column", "user")


@pytest.mark.parametrize("indent", [None, 1])
def test_an_array_inside_one_object_is_a_table(indent):
    Path("a.json").write_text(json.dumps({"name": "chat", "bots": [{"id": 1}], "messages": PEOPLE}, indent=indent))
    assert analysed("a.json") == analysed("a.json::messages") == 40
    Path("a.json").write_text(json.dumps({"old": {"rows": PEOPLE[:30]}, "messages": PEOPLE}, indent=indent))
    assert "a.json::old.rows, a.json::messages" in refusal(*RUN, "a.json")
    assert analysed("a.json::old.rows") == 30


def test_the_pieces_of_a_formatted_text_are_one_message_but_a_list_of_turns_is_refused():
    bold = {"type": "bold", "text": "tired"}
    write_lines([PEOPLE[0] | {"message": ["so ", bold, " today"]}, *PEOPLE[1:]])
    assert dataset_of(messages="a.jsonl", outcome="score").texts[0] == ["so tired today"]
    write_lines([PEOPLE[0] | {"message": [{"type": "bot", "text": "How are you?"}, bold]}, *PEOPLE[1:]])
    assert "row 2, column 'message', holds an object" in refusal(*RUN, "a.jsonl")


def test_each_json_key_is_normalised_only_once_or_so(monkeypatch):
    calls = []
    monkeypatch.setattr(json_tables, "column_key", lambda name: calls.append(name) or name)
    write_lines(person | {f"k{at}x{key}": 1 for key in range(20)} for at, person in enumerate(PEOPLE))
    assert analysed("a.jsonl") == 40
    assert len(calls) < 5 * 800


def test_a_repeated_name_is_refused_only_if_it_is_asked_for():
    write_lines(person | {"age": 30, "twin": 40} for person in PEOPLE)
    Path("a.jsonl").write_text(Path("a.jsonl").read_text().replace("twin", "age"))
    write_parquet("i AS age, i AS agf")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes().replace(b"agf", b"age"))
    write_database("CREATE VIEW joined AS SELECT *, 1 AS age, 2 AS age FROM people")
    for name in ("a.jsonl", "a.parquet", "a.db::joined"):
        assert analysed(name) == 40
        assert "called 'age'. Rename all but one" in refusal(*RUN, name, "--text-column", "age")


def test_a_column_that_cannot_be_read_matters_only_if_it_is_asked_for():
    write_parquet("'\\xff\\xfe'::BLOB AS photo, 'private' AS note, DATE '20000-01-01' AS day, now() AS sent")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes().replace(b"private", b"privat\xff"))
    write_database(
        "ALTER TABLE people ADD photo DEFAULT x'fffe'; ALTER TABLE people ADD note;"
        "UPDATE people SET note = CAST(x'70726976ff' AS TEXT); CREATE VIEW broken AS SELECT * FROM absent"
    )
    for name in ("a.parquet", "a.db"):
        assert analysed(name) == analysed(name, "--id-column", "#") == 40
        for column in ("photo", "note"):
            said = refusal(*RUN, name, "--text-column", column)
            assert (f"column '{column}'" in said, "not UTF-8" in said, "priv" in said) == (True, True, False)
    assert len(harness.read_table("a.parquet", ["user_id"]).frame(["day", "sent"])) == 40
    assert dataset_of(messages=pd.DataFrame(PEOPLE).assign(photo=b"\xff"), outcome="score").flow["analysed"] == 40


def test_rows_are_numbered_alike_whichever_columns_are_read():
    rows = [dict.fromkeys(PEOPLE[0]), PEOPLE[0] | {"message": None}, PEOPLE[1] | {"score": None}, *PEOPLE[2:]]
    frame = pd.DataFrame([*rows[:9], {"user_id": "only an id"}, *rows[9:]])
    frame.to_csv("a.csv", index=False)
    frame.to_json("a.json", orient="records")
    duckdb.sql("SELECT * FROM read_json('a.json')").write_parquet("a.parquet")
    expected = dataset_of(messages="a.csv", outcome="score", id_column="#")
    for source in (frame, "a.json", "a.parquet"):
        found = dataset_of(messages=source, outcome="score", id_column="#")
        assert (found.flow, found.corpus_hash()) == (expected.flow, expected.corpus_hash())
        assert found.table["id"].tolist() == expected.table["id"].tolist()


def test_a_data_frame_may_have_a_title_and_ordered_classes():
    rows = [[None] * 3, list(PEOPLE[0]), *(list(person.values()) for person in PEOPLE)]
    assert dataset_of(messages=pd.DataFrame(rows, columns=["Wave 1", "b", "c"]), outcome="score").flow["analysed"] == 40
    levels = ["low", "middle", "high", "extreme"]
    frame = pd.DataFrame(PEOPLE).assign(band=pd.Categorical(levels * 10, levels, ordered=True))
    dataset = dataset_of(messages=frame, outcome="band")
    assert (dataset.classes, dataset.ordered) == (tuple(levels), True)


@pytest.mark.parametrize("sheet", ["Sheet", "notes"])
def test_a_stray_cell_far_out_in_a_workbook_costs_nothing(sheet):
    book = openpyxl.Workbook()
    book.create_sheet("notes")["A1"] = "notes"
    for row in [["Wave 1"], [], list(PEOPLE[0]), *(list(person.values()) for person in PEOPLE)]:
        book["Sheet"].append(row)
    # A grid out to this cell would have 330 million cells.
    book[sheet]["XFD20000"] = "\u00a0"
    book.save("a.xlsx")
    found, expected = (dataset_of(messages=source, outcome="score") for source in ("a.xlsx", pd.DataFrame(PEOPLE)))
    assert found.corpus_hash() == expected.corpus_hash()


def test_parquet_past_its_limit_is_not_called_damaged(monkeypatch):
    write_parquet("repeat(md5(i::VARCHAR), 30000) AS essay")
    monkeypatch.setattr(parquet, "MAX_MEMORY", "20MB")
    assert analysed("a.parquet") == 40
    assert "over 20MB, which is the limit. Save it as CSV" in refusal(*RUN, "a.parquet", "--text-column", "essay")
