"""What a reader asks of the boards: who leads, how two rows differ, and where their own run stands."""

import json
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from core.leaderboard.boards import BOARD, HOSTILE, edit
from harness.commands.leaderboard import compare_on_leaderboard
from harness.leaderboard.building import BoardBuilder
from harness.leaderboard.entry import Entry
from harness.leaderboard.headline import headline_of
from harness.leaderboard.installed import rank_among_published
from harness.output.latex import single_latex_table
from harness.planning.registry import Registry
from support import ROOT, bench, compiled, needs_latex, refusal


def figures(difference):
    return [difference.value, difference.low, difference.high, difference.p]


def tables():
    return {table.name: table for table in BoardBuilder(Path("leaderboards"), Registry()).tables()}


def add_outside(run, name, noise):
    predicted = run.predictions["observed"] + np.random.default_rng(0).normal(0, noise, len(run.predictions))
    scored = harness.score(run.predictions[["id"]].assign(predicted=predicted), name=name, task="mood")
    return harness.add_to_leaderboard(scored)[0]


def test_every_pair_of_a_board_is_that_of_bench_compare(built):
    table = tables()["mood/open"]
    by_score = sorted(built.values(), key=lambda run: run.metrics["mse"].value)
    runs = {row.label: run for row, run in zip(table.rows, by_score, strict=True)}
    written = pd.read_csv(BOARD / "pairs.csv").set_index(["method", "against"])
    assert len(table.pairs) == len(written) == 3
    for (lower, higher), difference in table.pairs.items():
        expected = figures(harness.compare({higher: runs[higher], lower: runs[lower]}).differences[lower])
        assert figures(difference) == pytest.approx(expected, rel=1e-9)
        assert written.loc[lower, higher][:4].tolist() == pytest.approx(expected, rel=5e-3)


def test_every_pair_of_classifiers_is_that_of_bench_compare(runs):
    labels = harness.run("risk", head="mean").predictions
    systems = {}
    for seed, share in enumerate((0.3, 0.4, 0.7)):
        random = np.random.default_rng(seed)
        predicted = labels["observed"].mask(random.random(60) < share, random.permutation(labels["observed"]))
        systems[f"s{seed}"] = harness.score(labels[["id"]].assign(predicted=predicted), name=f"s{seed}", task="risk")
    harness.add_to_leaderboard(*systems.values())
    pairs = tables()["risk/open"].pairs
    assert len(pairs) == 3
    for (lower, higher), difference in pairs.items():
        expected = harness.compare({name: systems[name] for name in (higher, lower)}).differences[lower]
        assert figures(difference) == pytest.approx(figures(expected), rel=1e-9)


def test_rows_are_compared_by_their_names_or_by_a_folder(built):
    expected = harness.compare({"c": built["c"], "a": built["a"]}).differences["a"]
    label = next(row.label for row in tables()["mood/open"].rows if "second-to-last" in row.label)
    for board, first in (
        ("mood/open", label),
        ("mood", "Second-To-Last ridge"),
        ("mood-open", "a"),
        ("mood", built["a"]),
    ):
        found = compare_on_leaderboard(board, first, "mean").differences["MSE"]
        assert figures(found) == pytest.approx(figures(expected))
    assert compare_on_leaderboard("mood", "a", label).differences["MSE"].p == 1
    said = refusal("leaderboard", "compare", "mood", "ridge", "mean")
    assert ("matches 2 rows" in said, label in said, "top-4" in said) == (True, True, True)
    assert "neither a row" in refusal("leaderboard", "compare", "mood", "gpt", "mean")
    assert "the same row" in refusal("leaderboard", "compare", "mood", "mean", "MEAN")
    assert "Did you mean 'mood/open'" in refusal("leaderboard", "compare", "mod/open", "a", "mean")
    harness.run("mood", head="mean", options={"corpus.split_seed": 1}, out="other")
    assert "is not of the mood/open board" in refusal("leaderboard", "compare", "mood", "other", "mean")


def test_a_suites_rows_are_compared_task_by_task_as_bench_compare_does(built, tiny):
    suites = {"mean": harness.suite("lab", head="mean"), "mine": harness.suite("lab", encoder=tiny, out="mine")}
    expected = harness.compare(suites)
    (by_task,) = expected.tables[1].rows
    assert by_task[3] == pytest.approx(built["a"].metrics["r"].value)
    for first in ("second-to-last", "mine"):
        found = compare_on_leaderboard("lab", first, "mean").differences
        assert figures(found["overall r"]) == pytest.approx(figures(expected.differences["mine"]))
        assert figures(found["mood"]) == pytest.approx(by_task[3:7])
    assert "one comparison that was planned" in " ".join(
        bench("leaderboard", "compare", "lab", "mine", "mean").stdout.split()
    )


def test_the_headline_sets_the_best_encoder_against_another_and_leaves_out_outside_predictions(built, tiny):
    harness.add_to_leaderboard(harness.run("mood", encoder=tiny, layers="last"))
    path = add_outside(built["a"], "mean", noise=0.8)
    assert "made elsewhere" in refusal("leaderboard", "verify", path)
    bench("leaderboard", "build")
    assert "Entries recomputed: 5. Problems: 0." in bench("leaderboard", "check").stdout
    for table in tables().values():
        outside, *ours = table.rows
        assert outside.marked_label == "mean, made elsewhere (not reproducible here)"
        headline, encoders = headline_of(table), [row for row in ours if row.method.encoders]
        assert (headline.best_method, headline.best_encoder) == (ours[0], encoders[0])
        assert headline.other_encoder.method.encoders != headline.best_encoder.method.encoders
        assert headline.lead.value == pytest.approx(encoders[0].score.value - headline.other_encoder.score.value)
        assert "elsewhere" not in str(headline)
        assert len(table.best_of_each_encoder) == 4
        # The two encoders cost the same, and the baseline nothing.
        assert table.unbeaten == {encoders[0].label, "mean"}
    assert "not reproducible here" in (BOARD / "board.tex").read_text().replace(r"\hspace{0pt}", "")
    edit(lambda entry: entry["method"].update(head="ridge"), path.name)
    assert "can state no method" in bench("leaderboard", "check", status=1).stdout


@pytest.fixture
def installed(runs, monkeypatch):
    """The runs `a` and `c` are installed entries, and there is no folder of leaderboards."""
    harness.add_to_leaderboard("a", "c", folder="site/installed_boards")
    Path("site/installed_boards/__init__.py").touch()
    monkeypatch.setattr("harness.leaderboard.installed.INSTALLED_BOARDS", "installed_boards")
    monkeypatch.delitem(sys.modules, "installed_boards", raising=False)


def rank_of_b(runs):
    return 1 + sum(runs[name].metrics["mse"].value < runs["b"].metrics["mse"].value for name in "ac")


def test_outside_a_clone_ones_own_entries_are_ranked_among_the_installed_ones(runs, installed):
    assert "second-to-last" in bench("leaderboard").stdout
    bench("leaderboard", "add", "b")
    rows = tables()["mood/open"].rows
    assert (len(rows), [row.rank for row in rows if row.name.startswith("yours: ")]) == (3, [rank_of_b(runs)])
    (yours,) = [row.label for row in rows if row.name.startswith("yours: ")]
    bench("leaderboard", "compare", "mood/open", yours, "mean")
    assert "lacks some published ones" in bench("leaderboard", "build").stderr
    Path("leaderboards/site.toml").write_text('title = "Ours"')
    assert "second-to-last" not in bench("leaderboard").stdout


def test_a_run_ends_with_its_rank_and_a_command_that_works(runs, installed, monkeypatch):
    method = ["--encoder", HOSTILE, "--layers", "top-4"]
    said = bench("run", "--task", "mood", *method, "--out", "b").stdout.splitlines()[-1]
    assert f"this run ranks {rank_of_b(runs)} of 3 by MSE" in said
    assert "is ahead of" in bench(*shlex.split(said.partition(": bench ")[2])).stdout
    assert "ranks 2 of 2" in rank_among_published(runs["c"])
    assert rank_among_published(harness.run("mood", head="mean", options={"corpus.split_seed": 1})) == ""
    for path in Path("site/installed_boards").rglob("*.json"):
        path.write_text("damaged")
    assert rank_among_published(runs["b"]) == ""


def test_an_entry_has_its_cost_even_if_its_features_were_stored_without_one(runs):
    # Four blocks of width 16, each with four projections, two layers of 32, and two norms, and the first norm.
    expected = 2 * (4 * (4 * (16 * 16 + 16) + 2 * 16 * 32 + 32 + 16 + 2 * 32) + 32)
    for name in "ab":
        record = json.loads(Path(name, "record.json").read_text())
        assert record["feature_sets"][0]["encoder"]["description"].pop("operations_per_token") == expected
        Path(name, "record.json").write_text(json.dumps(record))
    request = Path("b/request.json").read_text()
    Path("b/request.json").write_text(request.replace("onerror", "moved"))
    assert "could not be found" in bench("leaderboard", "add", "b").stderr
    Path("b/request.json").write_text(request)
    paths = harness.add_to_leaderboard("a", "b", "c", replace=True)
    assert [Entry.read(path).method.cost for path in paths] == [expected, expected, 0]
    bench("leaderboard", "build")
    table = pd.read_csv(BOARD / "board.csv", dtype=str)
    assert table["operations_per_token"].tolist() == [str(expected), str(expected), "0"]
    assert table["parameters"].dropna().str.isdigit().all()


def test_a_blend_costs_the_sum_of_its_encoders(runs, tiny):
    (path,) = harness.add_to_leaderboard(harness.run("mood", encoder=[tiny, HOSTILE], head="blend"))
    method = Entry.read(path).method
    each = runs["a"].record.encoder_facts.description["operations_per_token"]
    assert (method.cost, method.category) == (2 * each, "blend")


def test_verify_says_which_package_to_install(runs):
    (path,) = harness.add_to_leaderboard("c")
    assert Entry.read(path).method.packages == {"moods": "1"}
    edit(lambda entry: (entry["method"].update(packages={"moods": "2"}), entry["predictions"].reverse()))
    assert "pip install moods==2" in bench("leaderboard", "verify", path, status=1).stdout
    edit(lambda entry: entry["method"].update(packages={"moods": "1", "their-head": "0.3"}))
    assert refusal("leaderboard", "verify", path).endswith("pip install their-head==0.3")
    edit(lambda entry: entry["method"].update(packages={"--index-url": "1"}))
    assert "is damaged" in refusal("leaderboard", "verify", path)


@pytest.mark.slow
@needs_latex
def test_each_published_download_and_a_very_long_one_is_one_latex_table_that_fits():
    published = [path.read_text() for path in (ROOT / "leaderboards").rglob("board.tex")]
    assert {table.count(r"\caption") for table in published} == {1}
    assert {table.count(r"\begin{table*}") + table.count(r"\begin{longtable}") for table in published} == {1}
    rows = [[str(rank), f"lab/a-model-of-a-long-name-{rank}, top-4", *["0.1234"] * 6] for rank in range(90)]
    columns = dict.fromkeys(["rank", "method", *(f"score {number}" for number in range(6))], "")
    long = single_latex_table(harness.Table(name="long", title="Long", columns=columns, rows=rows), "method")
    assert long.count(r"\caption") == 1
    assert compiled([*published, long]) == []
