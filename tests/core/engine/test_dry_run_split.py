"""Tests that a dry run shows the split that it understood."""

import pytest

from support import bench, bench_json, make_tables

RUN = ("run", "--messages", "m.csv", "--outcomes", "o.csv", "--outcome", "score", "--head", "mean", "--dry-run")


@pytest.mark.parametrize(
    ("flags", "folds", "said"),
    [
        (["--split-column", "part"], [(40, 5, 15)], "from the column part: 40 training, 5 validation, 15 test"),
        (
            ["--split-column", "site"],
            [(35, 0, 25), (25, 0, 35)],
            "from the column site: 2 outer folds, each with 25 to 35 training, 25 to 35 test",
        ),
        ([], [(48, 0, 12)] * 5, "divided by person: 5 outer folds, each with 48 training, 12 test inner folds 10"),
        (
            ["--set", "corpus.test_size=20", "--fold-column", "site"],
            [(40, 0, 20)],
            "divided by person: 40 training, 20 test inner folds 2, from the column site",
        ),
    ],
)
def test_the_split_is_in_the_terminal_and_the_json(flags, folds, said):
    messages, outcomes = make_tables()
    messages.to_csv("m.csv", index=False)
    outcomes.assign(part=["Train"] * 40 + ["dev"] * 5 + ["test"] * 15, site=[1] * 25 + [2] * 35).to_csv("o.csv")
    assert said in " ".join(bench(*RUN, *flags).stdout.split())
    split = bench_json(*RUN, *flags)["split"]
    assert [(fold["train"], fold["validation"], fold["test"]) for fold in split["folds"]] == folds
    assert split["column"] == (flags[1] if "--split-column" in flags else None)
