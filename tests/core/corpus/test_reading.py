"""A file as people really save it gives the same corpus as a clean one, or a message that says what to mend."""

import gzip
import re
import sqlite3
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
from harness.corpus import texts
from harness.corpus.tables.values import numbers
from support import bench, bench_json, dataset_of, refusal

TRICKY = [
    'She said "no", twice;\nthen left',
    "# not a comment",
    "café, naïve €5",
    "None",
    "=1+1",
    "two  spaces\tand a tab",
]


@pytest.fixture
def table(tables):
    table = tables[0].merge(tables[1]).drop(columns="message_id")
    table.loc[: len(TRICKY) - 1, "message"] = TRICKY
    return table


def summary(messages, outcome="score", **arguments):
    dataset = dataset_of(messages=messages, outcome=outcome, **arguments)
    return dataset.table["id"].tolist(), dataset.corpus_hash(), dataset.flow


def text_file(name="a.csv", encoding="utf-8", before="", after="", change=lambda frame: frame, **options):
    def write(frame):
        content = (before + change(frame).to_csv(**{"index": False} | options) + after).encode(encoding)
        Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
        return name

    return write


def json_lines(frame):
    frame.to_json("a.jsonl.gz", orient="records", lines=True)
    return "a.jsonl.gz"


def parquet(frame):
    duckdb.from_df(frame).write_parquet("a.parquet")
    return "a.parquet"


def workbook(frame):
    with pd.ExcelWriter("a.xlsx") as book:
        pd.DataFrame({"about": ["Wave 1"]}).to_excel(book, sheet_name="notes")
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["B1"] = "A title"
        for row in book.sheets["data"].iter_rows():
            for cell in row:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    return "a.xlsx"


def database(frame, name="msgs"):
    with closing(sqlite3.connect("a.db")) as connection:
        frame.to_sql(name, connection, index=False)
    return "a.db"


def json_array(frame):
    frame.to_json("a.JSON", orient="records", indent=1)
    return "a.JSON"


def json_keys_in_two_cases(frame):
    lines = [part.to_json(orient="records", lines=True) for part in (frame[:9], frame[9:].rename(columns=str.upper))]
    Path("a.jsonl").write_text("\n".join(lines))
    return "a.jsonl"


def package(name, write):
    def save(frame):
        write(frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), object)), name)
        return name

    return save


SAVED = {
    "JSON": json_array,
    "JSON keys in two cases": json_keys_in_two_cases,
    "SPSS": package("a.sav", pyreadstat.write_sav),
    "Stata": package("a.dta", pyreadstat.write_dta),
    "rds": package("a.rds", lambda frame, name: rdata.write_rds(name, frame)),
    "RData": package("a.RData", lambda frame, name: rdata.write_rda(name, {"wave": frame, "notes": "none"})),
    "bars, under another name": text_file("a.dat", sep="|"),
    "semicolons and decimal commas": text_file(sep=";", decimal=","),
    "tabs": text_file("a.tsv", sep="\t"),
    "BOM and CRLF": text_file(encoding="utf-8-sig", lineterminator="\r\n"),
    "Windows-1252": text_file(encoding="cp1252"),
    "UTF-16": text_file("a.txt", encoding="utf-16", sep="\t"),
    "title": text_file(before="Wave 1 export\n\n"),
    "padded title": text_file(before="Wave 1,,,,,,\n,,,,,,\n"),
    "blank rows": text_file(after=",,,,,,\n\n,,,,,,\n"),
    "header case and spaces": text_file(change=lambda frame: frame.rename(columns=lambda name: f" {name.upper()} ")),
    "a line of spaces": text_file(after="   \n"),
    "padded cells": text_file(change=lambda frame: frame.map(" {} ".format)),
    "decomposed accents": text_file(change=lambda frame: frame.assign(message=frame["message"].str.normalize("NFD"))),
    "row names": text_file(index=True),
    "gzip": text_file("a.csv.gz"),
    "brackets in the name": text_file("wave [1] *.csv"),
    "JSON Lines": json_lines,
    "Parquet": parquet,
    "xlsx": workbook,
    "SQLite": database,
}


@pytest.mark.parametrize("how", SAVED)
def test_however_it_is_saved_it_reads_the_same(table, how):
    path = SAVED[how](table)
    assert summary(path) == summary(table)
    assert summary(path, "risk") == summary(table, "risk")


def test_ids_and_classes_stay_text(table):
    table.loc[6, "message"] = "tired \U0001f614"
    dataset = dataset_of(messages=text_file()(table), outcome="risk")
    assert dataset.table["id"][7] == "007"
    assert "None" in dataset.classes
    assert dataset.texts[0] + dataset.texts[1][:3] == [*TRICKY, "tired \U0001f614"]


def test_another_encoding_is_named_and_can_be_overridden(table):
    command = ("run", "--messages", text_file(encoding="cp1252")(table), "--outcome", "score", "--head", "mean")
    assert "1252" in bench(*command).stderr
    assert "--encoding" in refusal(*command, "--encoding", "utf-8")
    assert "no encoding called" in refusal(*command, "--encoding", "klingon")


def test_dlatks_tables_in_one_database(tables):
    database(tables[0], "msgs"), database(tables[1], "outcomes")
    assert summary("a.db", outcomes="a.db") == summary(tables[0], outcomes=tables[1])
    database(tables[0][:100], "msgs_old")
    with pytest.raises(UserError, match=r"a.db::msgs, a.db::msgs_old"):
        summary("a.db", outcomes="a.db")
    assert summary("a.db::msgs", outcomes="a.db") == summary(tables[0], outcomes=tables[1])


def test_a_wide_table(tables):
    messages, outcomes = tables
    wide = outcomes.assign(**{f"answer {at}": messages["message"][at::4].to_numpy() for at in range(4)})
    columns = [f"answer {at}" for at in range(4)]
    assert summary(wide, text_columns=columns) == summary(messages, outcomes=outcomes)
    assert (
        summary(wide.drop(columns="user_id"), text_columns=columns, id_column="#")[1]
        == summary(wide, text_columns=columns)[1]
    )


@pytest.mark.parametrize(
    ("cells", "decimal", "expected"),
    [
        (["3,5", "4", "", "NA"], None, [3.5, 4, np.nan, np.nan]),
        (["1,234.5", "2"], None, [1234.5, 2]),
        (["1.234,5", "\u22122"], None, [1234.5, -2]),
        (["0,125", "1,250"], None, [0.125, 1.25]),
        (["1.250", "1e-3"], None, [1.25, 0.001]),
        (["1,250", "7"], ",", [1.25, 7]),
        (["1,250", "7"], ".", [1250, 7]),
    ],
)
def test_numbers(cells, decimal, expected):
    np.testing.assert_array_equal(numbers(pd.Series(cells), "a.csv", decimal), expected)


def with_cell(row, column, value):
    def change(frame):
        frame = frame.astype({column: object})
        frame.loc[row, column] = value
        return frame

    return change


@pytest.mark.parametrize(
    ("change", "flags", "said"),
    [
        (with_cell(5, "score", "high"), [], "outcomes.csv, row 7, column 'score': 'high' is not a number"),
        (with_cell(5, "score", "inf"), [], "'inf' is not a number"),
        (with_cell(5, "score", "3,5"), [], "row 7"),
        (lambda frame: frame.assign(score=["1,250", "7"] * 30), [], "--decimal"),
        (with_cell(5, "user_id", "004"), [], "row 7: '004' has score"),
        (with_cell(5, "user_id", ""), [], "row 7, has no id"),
        (with_cell(5, "user_id", "1.23457E+17"), [], "rounded by a spreadsheet"),
        (with_cell(7, "user_id", "7"), [], "'007' where outcomes.csv has '7'"),
        (lambda frame: frame.assign(score=3), [], "for everyone"),
        (lambda frame: frame[:9], [], "too few"),
        (lambda frame: frame, ["--min-words", "1000"], "60 under 1,000 words"),
        (lambda frame: pd.concat([frame, frame[:1].assign(part="train")]), ["--split-column", "part"], "both sides"),
        (with_cell(5, "part", "holdout"), ["--split-column", "part"], "holdout"),
        (with_cell(5, "part", ""), ["--split-column", "part"], "'005' has no value"),
        (lambda frame: frame.rename(columns={"score": "scores"}), [], "Did you mean 'scores'"),
        (
            lambda frame: frame.rename(columns={"score": "Total of all items"}),
            [],
            "It has: user_id, Total of all items",
        ),
        (lambda frame: frame.rename(columns={"age": "score"}), [], "several columns"),
        (with_cell(5, "risk", "HIGH"), ["--outcome", "risk"], "differ only in case"),
        (lambda frame: frame, ["--set", "corpus.outer_folds=101"], "100"),
        (lambda frame: frame[:0], [], "Nobody is left"),
    ],
)
def test_bad_tables_are_refused_before_any_model_loads(files, tables, change, flags, said):
    change(tables[1]).to_csv("outcomes.csv", index=False)
    assert said in refusal("run", *files, "--outcome", "score", "--encoder", "./never-looked-for", *flags)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b""),
        ("a.xlsx", b"text"),
        ("a.parquet", b"text"),
        ("a.db", b"text" * 99),
        ("a.csv.gz", b"text"),
        ("a.jsonl", b"{"),
        ("a.json", b"[1]"),
        ("a.json", b"[" * 9999),
        ("a.csv.gz", gzip.compress(b"user_id,message,score\n" * 99)[:12] + b"\xff" * 99),
        *((name, b"text" * 99) for name in ("a.sav", "a.dta", "a.rds", "a.rda")),
    ],
)
def test_a_broken_file_is_named(name, content):
    Path(name).write_bytes(content)
    assert name in refusal("run", "--messages", name, "--outcome", "score", "--head", "mean")


@pytest.mark.parametrize("copies", [1, 200])  # within the rows that the separator is found from, and past them
def test_an_unquoted_separator_never_cuts_a_message(table, copies):
    columns = pd.concat([table[["user_id", "score", "message"]]] * copies)
    with pytest.raises(UserError, match=rf"(row|[Ll]ine):? {len(columns) + 2}"):
        summary(text_file(after="059,3,so tired, and so cold\n")(columns.replace("\n", " ", regex=True)))


def test_a_stray_quote_is_named_as_the_cause():
    Path("a.tsv").write_text('user_id\tmessage\tscore\n1\t"Hello" she said\t3\n2\thello\t4\n')
    said = refusal("run", "--messages", "a.tsv", "--outcome", "score", "--head", "mean")
    assert re.search("a.tsv, line 2: a quote .*has it doubled.*--quoting off", said, re.S)


def test_limits(table, monkeypatch):
    with pytest.raises(UserError, match="the limit is 100"):
        summary(table.assign(user_id=range(240), risk=[f"class {row}" for row in range(240)]), "risk")
    monkeypatch.setattr(texts, "MAX_UNIT_BYTES", 99)
    with pytest.raises(UserError, match="the limit for one person"):
        summary(table)
    monkeypatch.setattr(texts, "MAX_MESSAGE_BYTES", 30)
    with pytest.raises(UserError, match="the limit is 30"):
        summary(table)


def test_everyone_is_accounted_for_in_a_dry_run_and_in_the_record(tables, files, tiny):
    messages, outcomes = tables
    messages = messages[messages["user_id"] != "000"].copy()
    messages.loc[messages["user_id"] == "001", "message"] = " "
    messages.loc[messages["user_id"] == "002", "message"] = "sad"
    messages.to_csv("messages.csv", index=False)
    with_cell(4, "score", "NA")(outcomes).drop(index=3).to_csv("outcomes.csv", index=False)
    command = ("run", *files, "--outcome", "score", "--min-words", "5", "--encoder", tiny)
    flow = {"read": 60, "without_text": 2, "without_outcome": 2, "under_minimum": 1, "analysed": 55}

    dry = bench_json(*command, "--dry-run")
    from transformers import AutoTokenizer

    kept = list(messages["message"][messages["user_id"] > "004"])
    assert dry["tokens"] == sum(
        map(len, AutoTokenizer.from_pretrained(tiny)(kept, add_special_tokens=False)["input_ids"])
    )
    assert dry["flow"] == flow
    assert f"{dry['tokens']:,} tokens" in bench(*command, "--dry-run").stdout
    assert not list(Path().rglob("*.safetensors"))
    assert not Path("runs").exists()
    assert bench_json(*command)["flow"] == flow
    assert "2 without text, 2 without outcome, 1 under 5 words, 55 analysed" in bench(*command).stdout


def test_identical_texts_on_both_sides_are_a_warning(table):
    def warnings():
        return harness.run(messages=table, outcome="score", split_column="part", head="mean").record.warnings

    assert warnings() == []
    table.loc[[0, 4], "message"] = "the very same long message was pasted by two people"
    assert "Identical texts" in warnings()[0]


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("cp1252", 3)])
def test_a_card_that_is_not_utf_8_is_refused_by_its_line(encoding, line):
    Path("a.toml").write_text('# Wave 1\n\ntitle = "Café"\n[corpora.wave]\n', encoding)
    assert refusal("run", "--task", "a.toml", "--head", "mean").endswith(
        f"a.toml: line {line} is not UTF-8. Save it as UTF-8."
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_card_in_any_case_and_with_windows_line_ends(files, encoding):
    card = '# Wave 1\n\nTitle = "Café déjà vu"\n[Corpora.Wave]\nMessages = "messages.csv"\nOUTCOMES = "outcomes.csv"\n'
    Path("a.TOML").write_text(
        card + 'Outcome = "SCORE"\nKind = "Regression"\nmissing = [-99]', encoding, newline="\r\n"
    )
    record = bench_json("run", "--task", "a.TOML", "--head", "mean")
    assert (record["task_title"], record["corpus"], record["flow"]["analysed"]) == ("Café déjà vu", "Wave", 60)


def test_a_card_in_the_users_own_folder(tables):
    Path("lab").mkdir()
    tables[0].to_csv("lab/posts.csv", index=False)
    tables[1].to_csv("lab/scores.csv", index=False)
    card = """title = "Mood"
[corpora.wave1]
messages = "posts.csv"
outcomes = "scores.csv"
outcome = "score"
split_column = "part"
"""
    Path("lab/mine.toml").write_text(card)
    record = bench_json("run", "--task", "./lab/mine.toml", "--head", "mean")
    assert (record["task"], record["corpus"], record["counts"]["test"]) == ("mine", "wave1", 15)
    Path("lab/mine.toml").write_text(card + "min_word = 3")
    assert "Did you mean 'min_words'" in refusal("run", "--task", "lab/mine.toml", "--head", "mean")
    Path("lab/mine.toml").write_text("schema_version = 2\n" + card)
    assert "Upgrade" in refusal("run", "--task", "lab/mine.toml", "--head", "mean")
