"""A finished run is reused just as long as the code and the files behind it stay the same."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest

import harness
from harness.code_hashes import run_code

HEAD = """
import harness
import my_helper
class Fitted(harness.Model):
    def predict(self, units):
        return [my_helper.SIGN * " ".join(texts).count("tired") for texts in units.texts()]
class Count(harness.Head):
    def fit(self, training):
        return Fitted()
"""
HOOK = """
import harness
@harness.hookimpl
def register_heads():
    yield harness.Plugin("count", "", {factory}, needs=["regression"])
"""
OTHER_KINDS = """
import harness
import my_helper
class Options(harness.Options):
    tables: dict[str, str] = {}
class Last(harness.Strategy):
    def choose(self, depth, scorer):
        return harness.Selection((depth,))
class Sign(harness.Analysis):
    def analyse(self, run):
        return harness.Findings(notes=[str(my_helper.SIGN)])
class Lengths(harness.MessageEncoder):
    def fingerprint(self):
        return {}
    def embed(self, texts):
        return [[len(text)] for text in texts]
def load(card):
    import pandas as pd
    units = pd.DataFrame({"id": [f"{n:02}" for n in range(40)], "outcome": range(40)})
    return harness.Corpus(units, lambda: ((f"{n:02}", "again " * (n + 1)) for n in range(40)))
"""
OTHER_HOOKS = """
import harness
@harness.hookimpl
def register_strategies():
    yield harness.Plugin("my-last", "", "my_package.kinds:Last")
@harness.hookimpl
def register_encoders():
    yield harness.Plugin("lengths", "", "my_package.kinds:Lengths")
@harness.hookimpl
def register_analyses():
    from .kinds import Options
    yield harness.Plugin("sign", "", "my_package.kinds:Sign", options=Options)
"""


def write(contents):
    for name, content in contents.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)


def restart():
    """Forget the user's modules, as a new process would."""
    for name in [name for name in sys.modules if name.startswith("my_")]:
        del sys.modules[name]


@pytest.fixture(autouse=True)
def users_folders(files, tmp_path, monkeypatch):
    write(
        {
            "a.toml": '[corpora.a]\nmessages = "messages.csv"\noutcomes = "outcomes.csv"\noutcome = "score"\n',
            "s.toml": 'title = "S"\ntasks = ["./a.toml"]\n',
            "elsewhere/lib/my_helper.py": "SIGN = 1\n",
            "site/notes.py": "",
            "project/notes.py": "",
        }
    )
    for folder in ("elsewhere/lib", "site", "project"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    yield
    restart()


def install(folder, source):
    """Install my_package from `folder`. Unless that is `site`, the installation is an editable one."""
    write(
        {
            "site/mine-1.dist-info/METADATA": "Name: mine\nVersion: 1\n",
            "site/mine-1.dist-info/entry_points.txt": "[personbench]\nmine = my_package\n",
            **{f"{folder}/my_package/{name}": content for name, content in source.items()},
        }
    )


def suite(plugins, **more):
    """Return the suite's r, and whether its run was reused."""
    arguments = {"head": "count", "plugins": plugins, "out": "suite"} | more
    reused = harness.suite("s.toml", **arguments, dry_run=True)["finished_runs"] == 1
    return harness.suite("s.toml", **arguments).record.overall.value, reused


def in_a_cell():
    names = {"__name__": "__main__"}
    exec(compile(HEAD + HOOK.format(factory="Count"), "<cell>", "exec"), names)
    return [names["register_heads"]]


@pytest.mark.parametrize("where", ["file", "cell", "site", "project"])
def test_a_heads_helper_decides_reuse_wherever_the_head_is(where):
    helper = "site/my_package/signs.py" if where == "site" else "elsewhere/lib/my_helper.py"
    if where in ("site", "project"):
        head = HEAD.replace("import my_helper", "from . import signs as my_helper") if where == "site" else HEAD
        hook = HOOK.format(factory="'my_package.head:Count'")
        install(where, {"__init__.py": hook, "head.py": head, "signs.py": "SIGN = 1\n"})
    write({"plugins/head.py": HEAD + HOOK.format(factory="Count")})

    def run():
        restart()
        return suite({"file": lambda: ["plugins/head.py"], "cell": in_a_cell}.get(where, list)())

    r, _ = run()
    write({"site/notes.py": "# edited", "project/notes.py": "# edited"})
    assert run() == (r, True)
    write({helper: "SIGN = -1\n"})
    assert run() == (pytest.approx(-r), False)


def test_a_helpers_variable_that_a_cell_sets_counts():
    r, _ = suite(in_a_cell())
    sys.modules["my_helper"].SIGN = -1
    assert suite(in_a_cell()) == (pytest.approx(-r), False)


def test_a_helper_that_was_edited_between_its_import_and_the_first_run_poisons_nothing(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write({"head.py": HEAD + HOOK.format(factory="Count")})
    __import__("my_helper")
    write({"elsewhere/lib/my_helper.py": "SIGN = -1\n"})
    r, _ = suite(["head.py"])
    restart()
    assert suite(["head.py"]) == (pytest.approx(-r), False)


def test_a_plugin_file_that_is_edited_at_once_runs_as_it_is_written(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    results = []
    for sign in ("+1", "-1"):
        write({"head.py": HEAD.replace("my_helper.SIGN", sign) + HOOK.format(factory="Count")})
        os.utime("head.py", (1e9, 1e9))
        results.append(suite(["head.py"])[0])
    assert np.sign(results).tolist() == [1, -1]


@pytest.mark.parametrize(
    "method",
    [
        {"head": "mean", "analyses": ["sign"]},
        {"encoder": "lengths"},
        {"encoder": "logged", "layers": "my-last"},
        {"head": "mean", "task": "loaded.toml"},
    ],
)
def test_every_kind_of_plugin_counts(method):
    install("project", {"__init__.py": OTHER_HOOKS, "kinds.py": OTHER_KINDS})
    write({"loaded.toml": '[corpora.toy]\nloader = "my_package.kinds:load"\n'})

    def signature():
        restart()
        plugins = [Path(__file__).parent.parent / "engine/faulty.py"]
        return harness.run(**{"task": "a.toml"} | method, plugins=plugins).record.signature

    first = signature()
    assert signature() == first
    write({"elsewhere/lib/my_helper.py": "SIGN = -1\n"})
    assert signature() != first


def test_a_file_that_an_option_names_counts_by_its_contents():
    install("project", {"__init__.py": OTHER_HOOKS, "kinds.py": OTHER_KINDS})
    signatures = []
    for content in ("a", "a", "b"):
        write({"table.csv": content})
        result = harness.run("a.toml", head="mean", analyses=["sign"], options={"sign.tables": {"x": "table.csv"}})
        signatures.append(result.record.signature)
    assert signatures[0] == signatures[1] != signatures[2]


def test_a_run_of_other_built_ins_is_not_reused_although_the_version_is_the_same(monkeypatch):
    monkeypatch.setattr(run_code, "PERSONBENCH_PACKAGES", {"my_package"})
    monkeypatch.setattr("harness.engine.signatures.personbench_hash", run_code.personbench_hash.__wrapped__)
    reused = []
    for source in ("GRID = 1", "GRID = 1", "GRID = 2"):
        write({"project/my_package/__init__.py": "", "project/my_package/heads/ridge.py": source})
        reused.append(suite([], head="mean")[1])
    assert reused == [False, True, False]
