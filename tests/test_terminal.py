"""Commands finish where standard output cannot show every character, as when it is redirected on Windows."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

from harness.cli import main
from support import PINNED_CORPUS

OUTCOME = "humör-気分-😀"


def printed_bytes(encoding, *flags):
    pd.read_csv(PINNED_CORPUS).rename(columns={"score": OUTCOME}).to_csv("people.csv", index=False)
    arguments = ["run", "--messages", "people.csv", "--outcome", OUTCOME, "--head", "mean", *flags]
    finished = CliRunner(charset=encoding).invoke(main, arguments, catch_exceptions=False)
    assert finished.exit_code == 0
    return finished.stdout_bytes


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_character_that_cannot_be_shown_is_escaped(encoding):
    assert OUTCOME.encode(encoding, "backslashreplace") in printed_bytes(encoding)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_record_is_printed_as_utf8(encoding):
    record = json.loads(printed_bytes(encoding, "--json").decode("utf-8"))
    assert OUTCOME in json.dumps(record, ensure_ascii=False)
