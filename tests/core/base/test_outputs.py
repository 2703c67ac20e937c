"""The module that writes outputs: all or none, whether a step fails or the command is killed."""

import errno
import json
import os
from itertools import count
from pathlib import Path

import pytest

from core.base.faults import forks, kill, sabotage, was_killed
from harness import UserError
from harness.base.files import write_private
from harness.base.outputs import prepare_folder, writing
from harness.base.staging import FILES, MOVES, PREFIX, clear_leftovers

FOLDER = Path("out")
BEFORE = {"generated": "old", "gone/stale": "old", "mine": "user's", "same": "same", "record": "old", "sub": "a file"}
AFTER = {
    "generated": "new",
    "mine": "new",
    "mine.earlier-1": "user's",
    "same": "same",
    "earlier-1/record": "old",
    "record": "new",
    "sub.earlier-1": "a file",
    "sub/deep/new": "new",
}


@pytest.fixture(autouse=True)
def earlier_files(temporary_folders):
    for name, text in BEFORE.items():
        (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (FOLDER / name).write_text(text)


def contents():
    return {path.relative_to(FOLDER).as_posix(): path.read_text() for path in FOLDER.rglob("*") if path.is_file()}


def change_in_every_way():
    with writing(FOLDER) as outputs:
        outputs.discard([FOLDER / "generated", FOLDER / "gone/stale"])
        outputs.keep_in(FOLDER / "earlier-1", [FOLDER / "record"], FOLDER, "The record was kept.")
        outputs.write(FOLDER / "same", "same")
        for name in ("generated", "mine", "sub/deep/new", "record"):
            outputs.write(FOLDER / name, "new")


def test_only_generated_files_are_replaced_and_each_move_is_told(caplog):
    change_in_every_way()
    assert contents() == AFTER
    assert not (FOLDER / "gone").exists()
    assert caplog.messages == [
        "The record was kept.",
        "out/mine was in the way, and is now out/mine.earlier-1.",
        "out/sub was in the way, and is now out/sub.earlier-1.",
    ]
    assert (FOLDER / "mine").stat().st_mode & 0o777 == 0o600
    with writing(FOLDER, public=True) as outputs:
        outputs.write(FOLDER / "mine", "newer")
    assert contents() == AFTER | {"mine": "newer", "mine.earlier-2": "new"}
    assert (FOLDER / "mine").stat().st_mode & 0o777 == 0o644


@pytest.mark.parametrize(
    ("error", "raised"), [(OSError(errno.ENOSPC, "No room"), UserError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_whichever_step_fails_nothing_changes(error, raised):
    def fail():
        raise error

    paths = set(FOLDER.rglob("*"))
    for step in count():
        with pytest.MonkeyPatch.context() as monkeypatch:
            sabotage(monkeypatch, [(os, "fsync"), (Path, "rename")], step, fail)
            try:
                change_in_every_way()
                break
            except raised:
                assert (contents(), set(FOLDER.rglob("*"))) == (BEFORE, paths)
    # There are five files and the list of moves to write, five files to move out, and four to move in.
    assert (step, contents()) == (15, AFTER)


@forks
def test_whenever_a_command_is_killed_the_next_one_restores_the_folder(monkeypatch):
    def work(step):
        sabotage(monkeypatch, [(os, "fsync"), (Path, "rename")], step, kill)
        change_in_every_way()

    paths = set(FOLDER.rglob("*"))
    for step in count():
        if not was_killed(lambda step=step: work(step)):
            break
        assert list(FOLDER.glob(f"{PREFIX}*"))
        prepare_folder(FOLDER)
        assert (contents(), set(FOLDER.rglob("*"))) == (BEFORE, paths)
    assert (step, contents()) == (15, AFTER)


@forks
def test_the_stores_leftovers_are_cleared_too(monkeypatch):
    def work():
        sabotage(monkeypatch, [(os, "fsync")], 0, kill)
        write_private(FOLDER / "shard", "half")

    assert was_killed(work)
    assert "half" in contents().values()
    write_private(FOLDER / "shard", "whole")
    assert contents() == BEFORE | {"shard": "whole"}


@forks
def test_a_running_command_is_not_harmed():
    with writing(FOLDER) as outputs:
        outputs.write(FOLDER / "slow", "new")
        assert not was_killed(lambda: prepare_folder(FOLDER))
        prepare_folder(FOLDER)
    assert contents() == BEFORE | {"slow": "new"}


def test_leftovers_that_came_with_a_folder_move_nothing_outside_it():
    Path("thesis").write_text("mine")
    (FOLDER / "link").symlink_to("..")
    for number, outside in enumerate(("../thesis", "link/thesis")):
        home = FOLDER / f"{PREFIX}{number}"
        (home / FILES).mkdir(parents=True)
        (home / MOVES).write_text(json.dumps([[f"{home.name}/{FILES}/0", outside]]))
    clear_leftovers(FOLDER)
    assert Path("thesis").read_text() == "mine"


def test_a_link_in_the_way_moves_aside_and_its_target_stays():
    (FOLDER / "link").symlink_to("mine")
    with writing(FOLDER) as outputs:
        outputs.write(FOLDER / "link", "new")
    assert contents() == BEFORE | {"link": "new", "link.earlier-1": "user's"}


def test_a_subfolder_may_be_on_another_file_system(monkeypatch):
    def rename(source, destination, real=Path.rename):
        if source.is_relative_to(FOLDER / "sub/deep") != destination.is_relative_to(FOLDER / "sub/deep"):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return real(source, destination)

    monkeypatch.setattr(Path, "rename", rename)
    change_in_every_way()
    assert contents() == AFTER


def test_a_folder_is_not_taken_for_a_file_nor_a_file_for_a_folder():
    with pytest.raises(UserError, match="out/gone, since that is a folder"), writing(FOLDER) as outputs:
        outputs.write(FOLDER / "gone", "new")
    with pytest.raises(UserError, match="out/mine, since that is a file"):
        prepare_folder(FOLDER / "mine")
    assert contents() == BEFORE
