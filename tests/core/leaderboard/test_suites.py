import json
import os
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.corpus.cards import read_card
from harness.corpus.suite_cards import read_suite
from harness.results.suite_record import SuiteResult
from harness_plugins.heads import blend
from support import BENCH, ROOT, assert_holds, bench, bench_json, install_cards, make_tables, refusal

COUNTED = ["--encoder", "counted", "--plugin", Path(__file__).with_name("counted.py")]
SUITE = 'tasks = ["mood", "years", "calm"]\nhead = "ridge"\n[options]\nridge.alphas = "fine"\n'


def card(corpus, outcome):
    return f'[corpora.{corpus}]\naccess = "open"\nmessages = "{corpus}.csv"\noutcome = "{outcome}"\n'


@pytest.fixture(autouse=True)
def texts(temporary_folders, monkeypatch):
    """Installs the suite `lab`: two tasks on one corpus, and one on another."""
    cards = {"mood": card("first", "score"), "years": card("first", "age"), "calm": card("second", "score")}
    install_cards(monkeypatch, cards | {"risk": card("first", "risk")}, {"lab": SUITE})
    written = []
    for seed, corpus in enumerate(["first", "second"]):
        messages, outcomes = make_tables(120, seed)
        messages["message"] += f" {corpus}" + messages["message_id"].map(str)
        messages.merge(outcomes).to_csv(f"site/{corpus}.csv", index=False)
        written += messages["message"].tolist()
    return written


def lines(name):
    return Path(name).read_text().splitlines()


def test_a_suite_states_its_cost_encodes_each_text_once_and_is_not_run_twice(texts):
    words = sum(len(text.split()) for text in texts)
    assert bench_json("suite", "lab", *COUNTED, "--dry-run")["words"] == words
    assert not Path("loads.log").exists()
    first = bench("suite", "lab", *COUNTED, "--json")
    assert f"3 of 3 tasks to fit, and 960 texts of {words:,} words" in first.stderr
    assert sorted(lines("texts.log")) == sorted(texts)
    again = bench("suite", "lab", *COUNTED, "--json")
    assert "0 of 3 tasks to fit, and nothing to encode" in again.stderr
    assert again.stdout == first.stdout
    result = harness.suite("lab", encoder="counted", plugins=COUNTED[-1:])
    assert lines("loads.log") == ["load"]
    r = {name: run.metrics["r"].value for name, run in result.results.items()}
    assert result.overall.value == pytest.approx((r["mood"] + r["years"]) / 4 + r["calm"] / 2)
    assert result.overall.model_dump() == json.loads(first.stdout)["overall"]
    alone = harness.run("calm", encoder="counted", plugins=COUNTED[-1:], options={"ridge.alphas": "fine"})
    assert alone.predictions.equals(result.results["calm"].predictions)


def test_a_killed_suite_resumes_with_the_same_scores(texts, monkeypatch):
    environment = {**os.environ, "PYTHONPATH": "site", "KILL_AFTER_BYTES": "25000"}
    assert subprocess.run([BENCH, "suite", "lab", *COUNTED], env=environment, check=False).returncode == -9
    assert 0 < bench_json("suite", "lab", *COUNTED, "--dry-run")["messages"] < len(texts)
    resumed = bench_json("suite", "lab", *COUNTED)
    (folder,) = Path("runs").iterdir()
    (folder / "years/record.json").unlink()
    assert "1 of 3 tasks to fit" in bench("suite", "lab", *COUNTED).stderr
    monkeypatch.setenv("BENCH_CACHE_DIR", "another")
    assert bench_json("suite", "lab", *COUNTED, "--out", "whole")["overall"] == resumed["overall"]


def test_from_a_run_to_a_rank(tiny):
    bench("suite", "lab", "--head", "mean", "--out", "mean")
    assert "No published method" in bench("suite", "lab", "--encoder", tiny, "--out", "tiny").stdout
    harness.run("mood", head="mean", out="alone")
    harness.run("mood", encoder=tiny, out="coarse")
    bench("leaderboard", "add", "alone", "coarse")
    kept = Path("leaderboards/mood-first/entries/mean.json").stat().st_ino
    assert bench("leaderboard", "add", "mean", "tiny").stdout.count("Wrote") == 5
    assert Path("leaderboards/mood-first/entries/mean.json").stat().st_ino == kept
    mine = harness.suite("lab", encoder="counted", plugins=COUNTED[-1:], out="mine")
    shown = {row[1]: row for row in mine.standings.rows}
    assert shown.keys() == {"this run: counted", f"{Path(tiny).name} (local folder), second-to-last", "mean"}
    assert shown["mean"][:5] == ["3", "mean", "0.000", "3", "worse than the best"]

    bench("leaderboard", "add", "mine")
    bench("leaderboard", "build")
    assert "Problems: 0." in bench("leaderboard", "check").stdout
    table = pd.read_csv("leaderboards/overall/lab/board.csv").set_index("method")
    assert table.loc["counted", ["overall_r", "overall_r_low"]].tolist() == pytest.approx(
        [mine.overall.value, mine.overall.low], rel=1e-5
    )
    assert table["overall_r"].is_monotonic_decreasing
    assert shlex.split(table.loc["mean", "command"]) == ["bench", "suite", "lab", "--head", "mean"]
    assert "ridge.alphas=default | years, calm |" in Path("leaderboards/overall/lab/README.md").read_text()
    assert "| overall r |" in Path("leaderboards/README.md").read_text()
    assert "could rank" in bench("leaderboard").stdout

    (difference,) = harness.compare({"mean": "mean", "mine": mine}).differences.values()
    pairs = pd.read_csv("leaderboards/overall/lab/pairs.csv").set_index(["method", "against"])
    assert pairs.loc[("mean", "counted"), "low"] == pytest.approx(-difference.high, rel=1e-5)
    assert "overall r" in bench("compare", "mean", "mine").stdout
    assert "only with other suites" in refusal("compare", "mean", "alone")
    Path("leaderboards/overall/lab/board.csv").write_text("edited")
    assert "overall/lab/board.csv is out of date" in bench("leaderboard", "check", status=1).stdout
    harness.run("mood", encoder=tiny, out="mean/mood")
    # The suite's own run has moved aside, and it is still the one that is published.
    bench("leaderboard", "add", "mean")
    assert Path("leaderboards/mood-first/entries/mean.json").stat().st_ino == kept
    shutil.rmtree("mean/mood/earlier-1")
    assert "another run" in refusal("leaderboard", "add", "mean")


def test_a_head_is_marked_on_the_corpora_that_it_was_developed_on_and_no_others(monkeypatch):
    monkeypatch.setattr(blend, "CARD", replace(blend.CARD, developed_on=["first"]))
    mark = "(recipe chosen on these data)"
    bench("suite", "lab", "--head", "mean", "--out", "mean")
    bench("leaderboard", "add", "mean")
    assert [mark in row[1] for row in harness.suite("lab", head="blend", out="blend").standings.rows] == [True, False]
    bench("leaderboard", "add", "blend")
    bench("leaderboard", "build")
    for folder, is_marked in {"overall/lab": True, "mood-first": True, "calm-second": False}.items():
        page = Path("leaderboards", folder, "README.md").read_text()
        rows = [line for line in page.splitlines() if line.startswith(("| 1 |", "| 2 |"))]
        assert [mark in row for row in rows] == [is_marked, False]
        assert ("Its rows on other corpora are the fair test." in page) == is_marked
        assert any(mark in line for line in page.splitlines() if "best method" in line) == is_marked


def test_the_blend_is_marked_on_every_corpus_of_english_and_none_of_multilingual():
    def corpora(suite):
        tasks = read_suite(ROOT / f"tasks/suites/{suite}.toml").tasks
        return {next(iter(read_card(ROOT / f"tasks/cards/{member.task}.toml").corpora)) for member in tasks}

    assert set(blend.CARD.developed_on) == corpora("english")
    assert not corpora("multilingual") & set(blend.CARD.developed_on)


def test_a_labs_own_file_finds_its_cards_from_its_own_folder():
    Path("site/ours.toml").write_text('tasks = ["mood.toml", { task = "ddep", data = "sample" }]\n')
    record = bench_json("suite", "site/ours.toml", *COUNTED, "--out", "ours")
    assert (list(record["tasks"]), record["synthetic"]) == (["mood", "ddep"], True)
    bench("report", "ours")
    assert "ours (synthetic)" in Path("ours/report.html").read_text()
    assert "synthetic" in refusal("leaderboard", "add", "ours/ddep")
    assert "mood/first is open" in refusal("leaderboard", "add", "ours")
    assert not Path("leaderboards").exists()


@pytest.mark.parametrize(
    ("suite", "said"),
    [
        ('tasks = ["mood", "risk"]', "predicts classes"),
        ('tasks = ["mood", "mood"]', "twice"),
        ('tasks = ["mod"]', "Did you mean 'mood'"),
        ("tasks = []", "at least 1"),
        ('tasks = ["mood"]\n[options]\nalphas = "fine"', "plugin.option"),
        ('tasks = ["mood"]\n[options]\nrige.alphas = "fine"', "no plugin has that name"),
        ('schema_version = 2\ntasks = ["mood"]', "Upgrade"),
        ("tasks = [", "Cannot read the suite"),
    ],
)
def test_a_bad_suite_is_refused_before_any_work(suite, said):
    Path("bad.toml").write_text(suite)
    assert said in refusal("suite", "bad.toml", *COUNTED)
    assert not Path("loads.log").exists()


def test_the_built_in_suites_are_listed_and_run_on_their_samples():
    assert [len(harness.suites()[name]) for name in ("english", "multilingual")] == [9, 3]
    assert "course-level" in bench("suite").stdout
    result = harness.suite("english", data="sample", head="mean")
    assert result.overall.value == 0
    assert result.results["valence"].metrics["r_between"].value is None
    assert result.results["ddep"].record.arguments["options"] == {}


def test_version_1_opens():
    shutil.copytree(ROOT / "tests/fixtures/suite-v1", "stored")
    stored = SuiteResult.load("stored/run")
    assert_holds(stored.record.model_dump(mode="json"), json.loads(Path("stored/run/suite.json").read_text()))
    assert harness.suite("stored/suite.toml", encoder="counted", plugins=COUNTED[-1:]).overall.value == pytest.approx(
        stored.overall.value
    )
