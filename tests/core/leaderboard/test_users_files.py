"""`bench leaderboard build` shares its folder with the user's own files."""

import shutil
from pathlib import Path

import pytest

from core.leaderboard.boards import BOARD, published
from support import bench, refusal

ROOT = Path("leaderboards")


def plant(name):
    (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
    (ROOT / name).write_text("mine")


@pytest.mark.parametrize("name", ["README.md", "site/index.html", "site/downloads/cv.txt"])
def test_a_foreign_readme_or_site_is_refused(runs, name):
    plant(name)
    bench("leaderboard", "add", "c")
    before = published()
    assert str(ROOT / Path(name).parts[0]) in refusal("leaderboard", "build")
    assert published() == before


def test_only_built_files_are_replaced_or_deleted(built):
    mine = ["site/downloads/cv.txt", "site/downloads/my.bib", "site/about.html", "overall/2024/scores.csv"]
    mine += ["overall/lab/notes.md", "games/board.csv", "games/README.md", "mood-open/pairs.csv"]
    for name in mine:
        plant(name)
    shutil.copy(ROOT / "site/mood-open.html", ROOT / "site/last-year.html")
    bench("leaderboard", "check")
    bench("run", "--task", "risk", "--head", "mean", "--out", "risk")
    bench("leaderboard", "add", "risk")
    shutil.rmtree(BOARD / "entries")
    assert "mood-open/board.csv is out of date" in bench("leaderboard", "check", status=1).stdout
    assert bench("leaderboard", "build").stderr == ""
    bench("leaderboard", "check")
    left = {path.relative_to(ROOT).as_posix() for path in published() if "risk-open" not in str(path)}
    assert left == {*mine, "site/last-year.html", "README.md", "site/index.html"}
    assert {(ROOT / name).read_text() for name in mine} == {"mine"}
