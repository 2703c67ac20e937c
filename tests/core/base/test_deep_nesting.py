"""Tests that a card or a stored file that is nested very deep is refused in one line."""

from pathlib import Path

import pytest

from support import bench, refusal

DEEP = "[" * 5000 + "]" * 5000
TOO_DEEP = "it is nested more than 200 deep"
RUN = "run --task ddep --data sample --head mean --out run --save-model model"


def assert_refused(command):
    message = refusal(*command.split())
    assert TOO_DEEP in message
    assert len(message.strip().splitlines()) == 1


# TOML's parser reads dotted keys without recursion, so the second card would fail only later.
@pytest.mark.parametrize("card", [f"x = {DEEP}", f"[corpora.a.options{'.a' * 5000}]"], ids=["arrays", "keys"])
@pytest.mark.parametrize("command", ["run --head mean --task", "words --task", "suite --head mean"])
def test_a_card(card, command):
    Path("card.toml").write_text(card)
    assert_refused(f"{command} card.toml")


def test_a_run_and_its_model():
    bench(*RUN.split())
    commands = {
        "run/request.json": ["analyse run --analysis calibration"],
        "run/record.json": ["report run", "compare run run", "export run --predictions p.csv", "leaderboard add run"],
        "model/model.json": ["predict model --task ddep --data sample"],
    }
    for file, readers in commands.items():
        Path(file).write_text(DEEP)
        for command in readers:
            assert_refused(command)
    # A new run looks into its folders for an earlier one.
    bench(*RUN.split())


def test_an_entry():
    entry = Path("leaderboards/board/entries/deep.json")
    entry.parent.mkdir(parents=True)
    entry.write_text(DEEP)
    assert_refused(f"leaderboard verify {entry}")
    assert TOO_DEEP in refusal("leaderboard", "build")
    assert TOO_DEEP in " ".join(bench("leaderboard", "check", status=1).output.split())
