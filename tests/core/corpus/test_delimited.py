"""Delimited text reads back cell for cell, or is refused by its line."""

import csv
import gzip
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness import UserError, read_table
from harness.corpus import text_files
from harness.corpus.tables import values

COLUMNS = ["user_id", "score", "message"]
PARTS = [*"ab1 ,;|\t\n\"'\\#é今", '""', "\r\n", "NA"]


def cells(name="a.csv", **options):
    return [row for _, row in read_table(name, COLUMNS, **options).rows(COLUMNS)]


def write(rows, separator=",", name="a.csv"):
    Path(name).write_text("".join(separator.join(row) + "\n" for row in [COLUMNS, *rows]))


def people(count):
    return [[f"p{at}", str(at % 9), "so tired today"] for at in range(count)]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize(
    ("dialect", "change"), [*((name, {}) for name in csv.list_dialects()), ("excel", {"delimiter": ";"})]
)
def test_whatever_the_csv_module_writes_reads_back_or_is_refused(dialect, change, quoting):
    random, read = np.random.default_rng(0), 0
    for _ in range(100):
        rows = [
            ["".join(random.choice(PARTS, random.integers(6))) for _ in COLUMNS] for _ in range(random.integers(1, 6))
        ]
        with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, dialect, quoting=quoting, **change).writerows([COLUMNS, *rows])
        expected = [[cell.replace("\r\n", "\n").strip() for cell in row] for row in rows]
        assert cells(quoting="on") == [row for row in expected if any(row)]
        with suppress(UserError):
            read += cells() == cells(quoting="on")
    assert read > 90


@pytest.mark.parametrize("row", [0, 2100, 2999])
def test_a_quote_that_is_never_closed_is_refused_wherever_it_is(row):
    rows = people(3000)
    rows[row][2] = '"so tired'
    write(rows)
    with pytest.raises(UserError, match=f"a.csv, line {row + 2}: .* never closed"):
        cells()
    assert cells(quoting="off") == rows


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_two_stray_quotes_do_not_quietly_swallow_the_rows_between(separator):
    rows = people(30)
    rows[10][2], rows[20][2] = '"so tired', 'he is 6"'
    write(rows, separator)
    with pytest.raises(UserError, match="lines 12 to 22"):
        cells()
    assert (cells(quoting="off"), len(cells(quoting="on"))) == (rows, 20)


def test_spaces_around_a_quoted_cell_are_no_fault():
    write([["p1", ' "3" ', ' "she said ""no"" , and ""never""" ']])
    assert cells() == [["p1", "3", 'she said "no" , and "never"']]


def test_a_quoted_letter_with_commas_is_no_warning(caplog):
    write([["p1", "3", '"Dear Sam, hello,\nI am, as ever, tired\n\nYours, truly, Jo"']])
    assert (len(cells()), caplog.text) == (1, "")


def test_the_header_tells_the_separator_and_a_flag_gives_any_other():
    rows = [[*row[:2], "well, I think; maybe, 0, yes"] for row in people(9)]
    write(rows, "\t")
    assert cells() == cells(separator="\t") == rows
    write(rows, "~")
    assert cells(separator="~") == rows
    with pytest.raises(UserError, match="no column"):
        cells()


def test_an_accent_far_into_a_file_still_tells_its_encoding_and_a_line_has_a_limit(monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK", 100)
    rows = [*people(500), ["last", "1", "café déjà vu €5"]]
    write(rows)
    Path("a.csv.gz").write_bytes(gzip.compress(Path("a.csv").read_text().encode("cp1252")))
    assert cells("a.csv.gz") == cells() == rows
    monkeypatch.setattr(text_files, "MAX_LINE", 23)
    with pytest.raises(UserError, match="is longer than"):
        cells()


def test_no_bytes_give_a_traceback_in_finding_the_header():
    random = np.random.default_rng(0)
    parts = [*(text.encode() for text in [*PARTS, *COLUMNS]), b"\0", b"\xff", b"\xff\xfe"]
    for at in range(600):
        start = b"user_id,score,message\n" if at % 2 else b""
        Path("a.csv").write_bytes(start + b"".join(parts[pick] for pick in random.integers(len(parts), size=at % 25)))
        with suppress(UserError):
            assert {len(row) for row in cells()} <= {3}


def test_no_cell_gives_a_traceback_as_a_number():
    random, parts = np.random.default_rng(0), [*"0123456789.,-+e '\u2212\u00a0٣²", "999", "e400", "NA"]
    for _ in range(2000):
        column = ["".join(random.choice(parts, random.integers(1, 6))).strip() for _ in range(2)]
        assert len(values.covariate(column, None)) == 2
        with suppress(UserError):
            assert not np.isinf(values.numbers(pd.Series(column), "a.csv", None)).any()
