import sys
import textwrap
from pathlib import Path

import pytest

import harness
from support import bench, bench_json, refusal, shell

HEAD = """
import harness, numpy

class Model(harness.Model):
    def predict(self, units):
        return units.words * 1.0

class Head(harness.Head):
    def fit(self, training):
        return Model()

@harness.hookimpl
def register_heads():
    yield harness.Plugin("{name}", "Counts words", Head)
"""
SAMPLE = ("run", "--task", "ddep", "--data", "sample")


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(package, source):
        info = tmp_path / "site" / f"{package}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[personbench]\n{package} = {package}\n")
        (info.parent / f"{package}.py").write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(info.parent)
        monkeypatch.delitem(sys.modules, package, raising=False)

    return install


@pytest.mark.parametrize("command", ["--help", "list"])
def test_help_and_list_import_nothing_heavy(command):
    script = f"""
import sys
from harness.cli import main
main([{command!r}], standalone_mode=False)
heavy = {{"torch", "transformers", "sklearn", "statsmodels", "pandas", "numpy"}}
print("loaded:", *sorted(heavy & set(sys.modules)))"""
    assert shell(sys.executable, "-c", script).stdout.splitlines()[-1] == "loaded:"


def test_every_public_name_exists():
    assert [name for name in harness.__all__ if not hasattr(harness, name)] == []


def test_a_strangers_plugin_is_listed_and_runs(install):
    install("stranger", HEAD.format(name="words"))
    (listed,) = [entry for entry in bench_json("list") if (entry["kind"], entry["name"]) == ("head", "words")]
    assert (listed["kind"], listed["package"], listed["version"]) == ("head", "stranger", "1.2")
    assert "alphas=10,100" in bench("list", "head").stdout
    record = bench_json(*SAMPLE, "--head", "words")
    assert (record["encoder"], record["layers"], record["head"]) == (None, None, "words")


def test_a_plugin_with_a_built_in_name_is_an_error_until_one_is_switched_off(install, monkeypatch):
    Path("age.toml").write_text('title = "Ours"\n[corpora.sample]\nloader = "harness_tasks.corpora.sample:load"\n')
    install(
        "stranger",
        """
        import harness
        class Screening(harness.Analysis):
            def analyse(self, run):
                return harness.Findings(notes=["theirs"])
        @harness.hookimpl
        def register_analyses():
            yield harness.Plugin("screening", "", Screening)
        @harness.hookimpl
        def register_tasks():
            return ["age.toml"]
        """,
    )
    with pytest.raises(harness.UserError, match=r"Both (stranger and personbench|personbench and stranger) provide"):
        harness.run("age", outcome="score", head="mean")
    monkeypatch.setenv("BENCH_DISABLE_PLUGINS", "personbench:age,personbench:screening")
    record = harness.run("age", outcome="score", head="mean", analyses=["screening"]).record
    assert (record.task_title, record.notes[-1]) == ("Ours", "theirs")


@pytest.mark.parametrize(
    "source", ["import absent_library", "import harness\n@harness.hookimpl\ndef register_hats(): pass"]
)
def test_a_broken_plugin_is_a_warning_that_names_it(install, source):
    install("broken", source)
    result = bench("list")
    assert "broken" in result.stderr
    assert "ridge" in result.stdout


def test_a_clash_names_both_packages_and_one_can_be_switched_off(install, monkeypatch):
    install("rival", HEAD.format(name="mean"))
    message = refusal(*SAMPLE, "--head", "mean")
    assert "rival" in message
    assert "personbench" in message
    for switched_off in ("rival", "rival:mean"):
        monkeypatch.setenv("BENCH_DISABLE_PLUGINS", switched_off)
        assert bench_json(*SAMPLE, "--head", "mean")["metrics"]["r"]["value"] is None


def test_a_plugin_file_needs_no_package():
    Path("mine.py").write_text(HEAD.format(name="words"))
    assert bench_json(*SAMPLE, "--plugin", "mine.py", "--head", "words")["head"] == "words"
    assert "absent.py" in refusal(*SAMPLE, "--plugin", "absent.py")


def test_an_unmet_need_names_who_would_meet_it(tiny):
    Path("mine.py").write_text(HEAD.format(name="words").replace("Head)\n", "Head, needs=['encoder', 'layers'])\n"))
    message = refusal(*SAMPLE, "--plugin", "mine.py", "--head", "words", "--encoder", tiny, "--layers", "greedy")
    assert "greedy needs 'scorer'" in message
    assert "ridge" in message
