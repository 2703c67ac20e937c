"""Files that R and haven wrote are read as R reads them. `tests/fixtures/r/write.R` made them, and R's own readings."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import harness
from harness.corpus.tables import r_tables, sizes
from support import bench, bench_json, refusal

FILES = Path(__file__).parents[2] / "fixtures" / "r"
READ_BY_R = pd.read_csv(FILES / "cells.csv.gz", dtype=object, keep_default_na=False)
MEAN = ("--head", "mean")
SURVEY = pd.DataFrame(
    {
        name: READ_BY_R.query("file == 'types.rds' and column == @name")["value"].tolist()
        for name in READ_BY_R["column"][:72:24]
    },
    dtype=object,
).astype({"score": float})
RUSSIAN = [f"сегодня я очень устал и мне грустно, номер {number}" for number in range(1, 25)]


def corpus(messages, *flags, outcome="score"):
    """Return the hash of the texts and outcomes that `bench run` read."""
    return bench_json("run", "--messages", messages, "--outcome", outcome, *MEAN, *flags)["corpus_facts"]["hash"]


def corpus_of(frame, *flags):
    frame.to_csv("plain.csv", index=False)
    return corpus("plain.csv", *flags)


def refused(messages, *flags):
    return " ".join(refusal("run", "--messages", messages, "--outcome", "score", *MEAN, *flags).split())


def as_python_writes(column, value):
    """Respell what R printed. It writes TRUE for True and 1e+05 for 100000, and a number's first 15 digits."""
    if value and column in ("real", "integer"):
        return str(float(value)).removesuffix(".0")
    return value.title() if column == "logical" else value.strip()


@pytest.mark.parametrize("name", READ_BY_R["file"].unique())
def test_every_cell_is_what_r_reads(name):
    cells = READ_BY_R[READ_BY_R["file"] == name]
    table = harness.read_table(FILES / name, ["user_id"])
    assert table.columns == list(cells["column"].unique())
    expected = {}
    for column, by_r in cells.groupby("column", sort=False):
        read = [cell for _, (_, cell) in table.rows(["user_id", column])]
        assert [getattr(cell, "label", "") for cell in read] == by_r["label"].tolist(), column
        if column == "scaled":
            assert list(map(float, read)) == pytest.approx(list(map(float, by_r["value"])), rel=1e-14)
        else:
            expected[column] = [as_python_writes(column, value) for value in by_r["value"]]
            assert read == expected[column], column
    all_as_texts = [flag for column in list(expected)[3:] for flag in ("--text-column", column)]
    assert corpus(FILES / name, *all_as_texts) == corpus_of(pd.DataFrame(expected), *all_as_texts)


@pytest.mark.parametrize("name", ["types.rds", "types.sav", "types.dta"])
@pytest.mark.parametrize(
    ("outcome", "classes", "without_outcome"),
    [("ordered", ["low", "middle", "high"], 0), ("labelled", ["no", "sí"], 8)],
)
def test_classes_keep_their_labels_and_their_order(name, outcome, classes, without_outcome):
    flags = ("--outcome", outcome, "--set", "corpus.kind=classification")
    record = bench_json("run", "--messages", FILES / name, *flags, *MEAN)
    (scores,) = [table["rows"] for table in record["tables"] if table["name"] == "class_scores"]
    assert ([row[0] for row in scores[:-1]], record["flow"]["without_outcome"]) == (classes, without_outcome)


def test_ids_of_64_bits_join_those_of_another_file():
    ids = {"id": [str(2**53 + number) for number in range(1, 25)], "score": SURVEY["score"]}
    pd.DataFrame(ids).to_csv("scores.csv", index=False)
    flags = ("--id-column", "id", "--outcomes", "scores.csv", "--outcome", "score")
    assert bench_json("run", "--messages", FILES / "long_ids.rds", *flags, *MEAN)["flow"]["analysed"] == 24


@pytest.mark.parametrize(
    "name", ["odd_columns.rds", "odd_columns.sav", "odd_columns.dta", "workspace.RData", "workspace.RData::survey"]
)
def test_columns_and_objects_that_the_run_does_not_use_do_not_matter(name):
    assert corpus(FILES / name) == corpus_of(SURVEY)


@pytest.mark.parametrize(
    ("name", "column", "cause"),
    [
        ("odd_columns.rds", "matrix", "it is a matrix"),
        ("odd_columns.rds", "packed", "it holds data frames"),
        ("odd_columns.rds", "frames", "it holds data frames"),
        ("odd_columns.rds", "complex", "neither real numbers nor text"),
        ("odd_columns.rds", "raw", "neither real numbers nor text"),
        (
            "odd_columns.rds",
            "bad_byte",
            "value 2 of 24 has bytes that are not utf-8. Correct it, or pass the right --encoding",
        ),
        ("odd_columns.rds", "no_levels", "do not fit its class"),
        ("odd_columns.rds", "twice", "several columns called"),
        *((f"odd_columns.{kind}", "far_date", "a date outside the years") for kind in ("rds", "sav", "dta")),
    ],
)
def test_a_needed_column_that_cannot_be_read_is_named_with_the_cause(name, column, cause):
    said = refused(FILES / name, "--text-column", column)
    assert repr(column) in said
    assert cause in said


def test_a_list_column_of_texts_is_several_messages():
    texts = SURVEY.assign(message=[["a first text", "a second text"], "only one"] * 12).explode("message")
    separate = ("--set", "corpus.copies=separate")
    assert corpus(FILES / "odd_columns.rds", "--text-column", "texts", *separate) == corpus_of(texts, *separate)


def write_with_bytes(name, frame, replacements, **options):
    """Write a .sav or a .dta, and replace some of its bytes with as many others."""
    (pyreadstat.write_sav if name.endswith(".sav") else pyreadstat.write_dta)(frame, name, **options)
    contents = Path(name).read_bytes()
    for old, new in replacements.items():
        assert old in contents
        assert len(old) == len(new)
        contents = contents.replace(old, new)
    Path(name).write_bytes(contents)


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_a_repeated_name_is_refused_only_when_it_is_asked_for(name):
    write_with_bytes(name, SURVEY.assign(note_a="x", note_b="y"), {b"note_b": b"note_a"})
    assert corpus(name) == corpus_of(SURVEY)
    assert "several columns called 'note_a'" in refused(name, "--text-column", "note_a")


@pytest.mark.parametrize("name", ["a.sav", "a.dta"])
def test_a_bad_byte_matters_only_in_a_needed_column_and_the_encoding_takes_pythons_names(name):
    labels = {"variable_value_labels": {"group": {1: "caf# label"}}, "column_labels": {"note": "caf# question"}}
    write_with_bytes(
        name, SURVEY.assign(note=[f"caf# {n}" for n in range(24)], group=1), {b"caf#": b"caf\xe9"}, **labels
    )
    assert corpus(name) == corpus_of(SURVEY)
    write_with_bytes(name, SURVEY.assign(message=[f"caf# {n}" for n in range(24)]), {b"caf#": b"caf\xe9"})
    assert "column 'message', cannot be read: its value 1 of 24" in refused(name)
    assert "--encoding" in refused(name)
    for encoding, word in (("latin-1", "café"), ("mac_roman", "cafÈ")):
        expected = SURVEY.assign(message=[f"{word} {n}" for n in range(24)])
        assert corpus(name, "--encoding", encoding) == corpus_of(expected)
    assert "no encoding called 'klingon'" in refused(name, "--encoding", "klingon")


@pytest.mark.parametrize("kind", ["rds", "str", "strL"])
def test_a_code_page_that_the_file_does_not_declare_is_detected_or_given(kind):
    name = FILES / "cp1251.rds"
    if kind != "rds":
        name, stored = Path("a.dta"), [text.encode("cp1251") for text in RUSSIAN]
        blanks = [f"{number:02}".ljust(len(text), "x") for number, text in enumerate(stored)]
        long_texts = ["message"] if kind == "strL" else []
        SURVEY.assign(message=blanks).to_stata(name, version=117, convert_strl=long_texts, write_index=False)
        for blank, text in zip(blanks, stored, strict=True):
            name.write_bytes(name.read_bytes().replace(blank.encode(), text))
    expected = corpus_of(SURVEY.assign(message=RUSSIAN))
    assert corpus(name, "--encoding", "windows-1251") == expected
    record = bench_json("run", "--messages", name, "--outcome", "score", *MEAN)
    assert record["corpus_facts"]["hash"] == expected
    assert any("1251" in warning for warning in record["warnings"])


def test_an_old_stata_file_in_windows_1252_is_read_and_one_in_utf8_with_a_bad_byte_is_refused():
    french = SURVEY.assign(message=[f"un été très fatigué à Genève, numéro {n}, au café" for n in range(24)])
    french.to_stata("a.dta", version=114, write_index=False)
    assert corpus("a.dta") == corpus_of(french)
    Path("a.dta").write_bytes((FILES / "types_10.dta").read_bytes().replace(b"sad number 5", b"s\xe9d number 5"))
    assert "its value 5 of 24 has bytes that are not utf-8" in refused("a.dta")


def test_an_spss_text_that_is_cut_is_refused_and_a_real_column_named_like_its_piece_is_read():
    cut, whole = FILES / "long_text_cut.sav", FILES / "long_text_whole.sav"
    said = refused(cut, "--text-column", "Q23")
    assert "column 'Q23', cannot be read" in said
    assert "stray column, 'Q231'" in said
    assert corpus(cut, "--text-column", "Q2") == corpus_of(SURVEY.assign(message=SURVEY["message"] + " one" * 220))
    for name in (cut, whole):
        assert corpus(name, "--text-column", "Q231") == corpus_of(SURVEY)
    full_width = [f"number {number}{' two' * 60}" for number in range(1, 25)]
    assert corpus(whole, "--text-column", "Q23") == corpus_of(SURVEY.assign(message=full_width))


def test_zero_bytes_within_an_spss_text_do_not_end_it():
    write_with_bytes(
        "a.sav", SURVEY.assign(message=SURVEY["message"].str.replace("num", "n##um")), {b"n##um": b"n\0\0um"}
    )
    assert corpus("a.sav") == corpus_of(SURVEY)


def test_memory_follows_the_columns_that_are_used():
    answers = pd.DataFrame(np.ones((2400, 300))).add_prefix("item")
    long = pd.concat([SURVEY] * 100, ignore_index=True)
    peaks = []
    for frame in (long, long, long.join(answers)):
        pyreadstat.write_sav(frame, "a.sav", row_compress=True)
        tracemalloc.start()
        bench("run", "--messages", "a.sav", "--outcome", "score", *MEAN, "--dry-run")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < answers.memory_usage().sum() / 4


def test_an_r_file_is_parsed_once(monkeypatch):
    parsed, parse = [], r_tables.parse_r_file
    monkeypatch.setattr(r_tables, "parse_r_file", lambda path: parsed.append(path) or parse(path))
    corpus(FILES / "types.rds")
    assert len(parsed) == 1


def test_a_file_that_would_expand_past_the_limit_is_refused_before_its_rows_are_read(monkeypatch):
    # Each of these small numbers takes one byte in the file, and eight in memory.
    pyreadstat.write_sav(pd.DataFrame(1.0, range(5000), SURVEY.columns), "a.sav", row_compress=True)
    monkeypatch.setattr(sizes, "MAX_EXPANDED", 2 * Path("a.sav").stat().st_size)
    assert "expands to over 1 GB" in refused("a.sav")
    monkeypatch.setattr(sizes, "MAX_EXPANDED", (FILES / "types.zsav").stat().st_size + 1)
    assert "expands to over 1 GB" in refused(FILES / "types.zsav")


@pytest.mark.parametrize("name", ["types.rds", "types.RData", "types.sav", "types.zsav", "types.dta"])
def test_a_file_that_was_cut_short_is_called_damaged(name):
    contents = (FILES / name).read_bytes()
    Path(name).write_bytes(contents[: len(contents) * 9 // 10])
    assert "Check that it is whole" in refused(name)
