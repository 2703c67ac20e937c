"""The job runs outside the checkout, from a built wheel and from a git URL."""

import json
import os
import shutil
import sys
import venv
from pathlib import Path

import pytest

from support import ROOT, shell

SOURCES = {
    "harness": "harness",
    "plugins": "harness_plugins",
    "tasks": "harness_tasks",
    "leaderboards": "harness_boards",
}


@pytest.fixture
def source():
    for folder in SOURCES:
        shutil.copytree(ROOT / folder, f"source/{folder}", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    return Path("source").resolve()


def as_wheel(source):
    shell(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", source)
    return next(Path("dist").glob("*.whl"))


def as_git_url(source):
    git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for command in (["init"], ["add", "."], ["commit", "-m", "Add all"]):
        shell(*git, *command)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_is_whole_and_runs(package, source, tiny):
    shipped = [
        Path(SOURCES[top], path.relative_to(source / top))
        for top in SOURCES
        for path in (source / top).rglob("*.json" if top == "leaderboards" else "*.*")
    ]
    options = ("--no-deps", "--no-build-isolation", "--no-index", "--target", "installed")
    shell(sys.executable, "-m", "pip", "install", *options, package(source))
    assert [path for path in shipped if not Path("installed", path).exists()] == []
    shutil.rmtree(source)

    # A bare interpreter borrows the libraries by path, which leaves the editable install switched off.
    venv.create("bare")
    libraries = os.pathsep.join([str(Path("installed").resolve()), str(Path(pytest.__file__).parents[1])])
    command = ("run", "--task", "ddep", "--data", "sample", "--encoder", tiny, "--json")
    done = shell("bare/bin/python", "installed/bin/bench", *command, env={**os.environ, "PYTHONPATH": libraries})
    assert json.loads(done.stdout)["metrics"]["r"]["low"] > 0
