"""Methods whose names look alike get files of their own, and an entry that exists keeps its name."""

import shutil
from pathlib import Path

import pytest

import harness
from core.leaderboard.boards import BOARD
from support import bench, refusal

LONG = "a-model-whose-name-goes-on-for-more-than-sixty-characters-in-all"


def run_under(name, model):
    """Run a copy of a local model under this name, and return the run's folder."""
    shutil.copytree(model, name)
    return harness.run("mood", encoder=name, out=f"run of {name}").folder


def file_names():
    return sorted(path.name for path in BOARD.glob("entries/*"))


@pytest.mark.parametrize("names", [(f"{LONG}-v1", f"{LONG}-v2"), ("модель", "模型"), ("my_model", "My-model")])
def test_two_methods_whose_names_give_one_slug_are_both_kept(runs, models, names):
    first, second = run_under(names[0], models("roberta")), run_under(names[1], models("bert"))
    bench("leaderboard", "add", first)
    bench("leaderboard", "add", "--replace", second)
    added = file_names()
    assert len({name.casefold() for name in added}) == 2
    assert "already holds this method" in refusal("leaderboard", "add", second)
    bench("leaderboard", "add", "--replace", second, first)
    assert file_names() == added
    bench("leaderboard", "build")
    bench("leaderboard", "check")


def test_an_entry_that_a_release_filed_under_a_cut_name_keeps_it(runs, models):
    run = run_under(LONG, models("roberta"))
    bench("leaderboard", "add", run)
    (new,) = BOARD.glob("entries/*")
    old = new.rename(new.with_name(f"{LONG[:60]}_second-to-last_ridge.json"))
    bench("leaderboard", "add", "--replace", run)
    assert file_names() == [old.name]
    bench("leaderboard", "build")
    bench("leaderboard", "check")
    shutil.copy(old, new)
    assert f"is a duplicate of {Path(old)}" in bench("leaderboard", "check", status=1).output
