"""A warning about an input file is in the record, without the file's name."""

import pandas as pd

import harness


def test_each_outcomes_record_says_that_an_encoding_was_guessed(tables, caplog):
    table = pd.merge(*tables)
    table.assign(message=table["message"] + " déjà très fatigué").to_csv("private.csv", index=False, encoding="cp1252")
    summary = harness.run(messages="private.csv", outcome=["score", "age"], head="mean")
    assert "private.csv is read as" in caplog.text
    for record in (summary.record, summary["score"].record, summary["age"].record):
        assert any(warning.startswith("An input is read as") for warning in record.warnings)
