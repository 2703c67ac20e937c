"""Features are made again when a plugin's own code changes, and only then."""

import sys
from pathlib import Path

import pytest

from support import bench

SUBCLASS = """
import harness
from harness_plugins.encoders import TransformerEncoder

class Mine(TransformerEncoder):
    def encode(self, units):
        import my_helper
        return super().encode([[my_helper.clean(text) for text in unit] for unit in units])

@harness.hookimpl
def register_encoders():
    yield Mine.card("mine", {model!r})
"""
PACKAGE = {
    "__init__.py": "import harness\n@harness.hookimpl\ndef register_encoders():\n"
    "    yield harness.Plugin('mine', '', 'my_package.encoder:Mine')\n",
    "encoder.py": "from .base import Base\nclass Mine(Base):\n    pass\n",
    "base.py": "import harness, their_library\nfrom .text import sizes\n"
    "class Base(harness.MessageEncoder):\n"
    "    def embed(self, texts):\n        return [[sizes.of(text)] for text in texts]\n",
    "text/__init__.py": "",
    "text/sizes.py": "of = len\n",
    "unused.py": "",
}


@pytest.fixture
def run(files, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(*more, fresh=True):
        for name in [name for name in sys.modules if fresh and name.startswith(("my_", "their_"))]:
            del sys.modules[name]
        done = bench("run", *files, "--outcome", "score", "--encoder", "mine", *more, "--json")
        return '"encoded": 60' in done.stdout, done.stderr

    return run


def edit(path):
    Path(path).write_text(Path(path).read_text() + "# edited\n")


def test_a_transformer_subclass_and_its_helper(run, tiny, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(SUBCLASS.format(model=tiny))
    Path("my_helper.py").write_text("clean = str.lower\n")
    Path("notes.py").touch()
    assert run("--plugin", "mine.py")[0]
    edit("notes.py")
    assert not run("--plugin", "mine.py")[0]
    for name in ("mine.py", "my_helper.py"):
        edit(name)
        encoded, said = run("--plugin", "mine.py")
        assert encoded
        assert f"since this has changed: code {name}." in said


@pytest.mark.parametrize("statement", ["import my_helper", "my_helper = __import__('my_helper')"])
def test_a_helper_in_another_folder_of_the_path_counts_too(run, tiny, tmp_path, monkeypatch, statement):
    for folder in ("plugin", "lab"):
        (tmp_path / folder).mkdir()
    monkeypatch.syspath_prepend(tmp_path / "lab")
    Path("plugin/mine.py").write_text(SUBCLASS.format(model=tiny).replace("import my_helper", statement))
    Path("lab/my_helper.py").write_text("clean = str.lower\n")
    assert [run("--plugin", "plugin/mine.py")[0] for _ in range(2)] == [True, False]
    edit("lab/my_helper.py")
    assert run("--plugin", "plugin/mine.py")[0]


def test_a_helper_that_was_edited_after_its_import_poisons_nothing(run, tiny, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(SUBCLASS.format(model=tiny))
    Path("my_helper.py").write_text("clean = str.lower\n")
    run("--plugin", "mine.py")
    Path("my_helper.py").write_text("clean = str.upper\n")
    run("--plugin", "mine.py", fresh=False)
    assert run("--plugin", "mine.py")[0]


def test_an_installed_package_covers_what_it_imports_of_its_own(run, tmp_path, monkeypatch):
    site = tmp_path / "site"
    info = {"METADATA": "Name: mine\nVersion: 1\n", "entry_points.txt": "[personbench]\nmine = my_package\n"}
    for folder, contents in (("my_package", PACKAGE), ("mine-1.dist-info", info), ("", {"their_library.py": ""})):
        for name, content in contents.items():
            (site / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (site / folder / name).write_text(content)
    monkeypatch.syspath_prepend(site)
    assert run()[0]
    for name, counts in {
        "their_library.py": False,
        "my_package/unused.py": False,
        "my_package/base.py": True,
        "my_package/text/sizes.py": True,
    }.items():
        edit(site / name)
        assert run()[0] == counts, name
