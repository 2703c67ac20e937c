import json
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import pearsonr, t, ttest_1samp, ttest_rel
from statsmodels.stats.multitest import multipletests

import harness
from core.leaderboard.boards import BOARD, published
from harness.leaderboard.method import Method
from harness.planning.registry import Registry
from harness_plugins.analyses.regression import RegressionMetrics
from support import bench, refusal


def test_ranks_and_ties_come_from_a_paired_test_with_holm(built):
    errors = [(run.predictions["predicted"] - run.predictions["observed"]) ** 2 for run in built.values()]
    best, *others = ranked = sorted(errors, key=pd.Series.mean)
    p_values = [2 * t.sf(abs(ttest_rel(*pair).statistic) / 2**0.5, 59) for pair in combinations(ranked, 2)]
    expected = multipletests(p_values, method="holm")[1][:2]
    table = pd.read_csv(BOARD / "board.csv")
    assert table["mse"].tolist() == pytest.approx([error.mean() for error in (best, *others)], rel=1e-5)
    assert table["Holm p"][1:].tolist() == pytest.approx(expected, rel=1e-2)
    verdicts = ["worse than the best" if p < 0.05 else "not distinguishable from the best" for p in expected]
    assert table["against the best"].tolist() == ["best", *verdicts]
    assert table["command"][2] == "bench run --task mood --head mean"
    assert "Entries recomputed: 3. Problems: 0." in bench("leaderboard", "check").stdout
    shown = bench("leaderboard").stdout
    headings = [" ".join(line.split()) for line in shown.splitlines() if line.startswith("rank")]
    assert "mood/open" in shown
    assert headings == [
        "rank method MSE r against the best cost",
        "rank method overall r could rank against the best Holm p size cost",
    ]
    assert "Reported, on restricted data" in Path("leaderboards/README.md").read_text()
    before = published()
    bench("leaderboard", "build")
    assert published() == before


def test_a_board_names_its_test_as_the_comparisons_card_does(built):
    card = Registry().find("analysis", "paired-t").card
    assert f"compared with the best by {card.label or card.name}," in (BOARD / "README.md").read_text()


def test_a_baseline_has_a_name_in_the_latex(built):
    assert "\n3 & mean & 0 & " in (BOARD / "board.tex").read_text()


def test_a_self_reported_entry_is_scored_by_the_metric_analyses(files, monkeypatch):
    result = harness.run(messages="messages.csv", outcomes="outcomes.csv", outcome="score", head="mean")
    seen, analyse = [], RegressionMetrics.analyse
    monkeypatch.setattr(RegressionMetrics, "analyse", lambda self, run: seen.append(run) or analyse(self, run))
    harness.add_to_leaderboard(result, board="lab")
    (run,) = seen
    assert run.predictions.equals(result.predictions)


def test_an_entry_is_scored_on_a_real_run_whose_models_are_fitted_only_when_asked_for(built, monkeypatch):
    seen, analyse = [], RegressionMetrics.analyse
    monkeypatch.setattr(RegressionMetrics, "analyse", lambda self, run: seen.append(run) or analyse(self, run))
    bench("cache", "purge")
    bench("leaderboard", "check")
    assert not list(Path("store").rglob("*.safetensors"))
    run = next(
        run for run in seen if run.predictions["predicted"].tolist() == built["b"].predictions["predicted"].tolist()
    )
    assert run.fits[2].predictions == pytest.approx(
        run.predictions["predicted"][run.folds[2].test].to_numpy(), abs=1e-4
    )


def as_released(path, predictions):
    """The entry as release 0.1 wrote it, by scipy."""
    entry, errors = json.loads(path.read_text()), (predictions["predicted"] - predictions["observed"]) ** 2
    r, parts = pearsonr(predictions["observed"], predictions["predicted"]), ("value", "low", "high")
    metrics = {
        "mse": (errors.mean(), *ttest_1samp(errors, 0).confidence_interval()),
        "r": [None] * 3 if entry["method"]["head"] == "mean" else (r.statistic, *r.confidence_interval()),
        "r_dis": [None] * 3,
    }
    (encoder,) = entry["method"]["encoders"] or [dict.fromkeys(("name", "revision", "parameters"))]
    method = {name: entry["method"][name] for name in ("layers", "head", "controls", "seed", "options")}
    entry = {name: part for name, part in entry.items() if name != "tests"} | {
        "schema_version": 1,
        "method": method | {"encoder": encoder["name"]} | {name: encoder[name] for name in ("revision", "parameters")},
        "metrics": {name: dict(zip(parts, figures, strict=True)) for name, figures in metrics.items()},
    }
    path.write_text(json.dumps(entry))
    return entry


def test_released_entries_are_checked_by_their_formulas_and_shown_by_todays(built):
    def without_costs():
        return pd.read_csv(BOARD / "board.csv").drop(columns="operations_per_token").to_csv()

    before, (ridge,) = without_costs(), BOARD.glob("entries/*second-to-last*")
    as_released(BOARD / "entries/mean.json", built["c"].predictions)
    entry, released = as_released(ridge, built["a"].predictions), ridge.read_text()
    bench("leaderboard", "build")
    assert "Entries recomputed: 3. Problems: 0." in bench("leaderboard", "check").stdout
    assert without_costs() == before
    entry["metrics"]["r"]["value"] = built["a"].metrics["r"].value
    ridge.write_text(json.dumps(entry))
    assert "r value is stated" in bench("leaderboard", "check", status=1).stdout

    ridge.write_text(released)
    Path("site/open.csv").unlink()
    shown = bench("leaderboard").stdout
    assert f"{built['b'].metrics['r'].value:.4f}" in shown
    assert f"{built['a'].metrics['r_pooled'].value:.4f}" not in shown


def test_classifiers_are_recomputed_too(runs, tiny):
    harness.run("risk", encoder=tiny, options={"logistic.alphas": "10"}, out="d")
    harness.run("risk", head="mean", out="e")
    bench("leaderboard", "add", "d", "e")
    bench("leaderboard", "build")
    assert "Entries recomputed: 2. Problems: 0." in bench("leaderboard", "check").stdout
    assert pd.read_csv("leaderboards/risk-open/board.csv")["head"].tolist() == ["logistic, logistic.alphas=10", "mean"]


def test_what_does_not_belong_is_refused_with_the_difference(built, tiny):
    before = published()
    assert "--replace" in refusal("leaderboard", "add", "a")
    for changes, said in (
        ({"task": "ddep", "data": "sample"}, "synthetic"),
        ({"options": {"corpus.split_seed": 1}}, "split_seed"),
        ({"options": {"corpus.reliability": 0.1}}, "reliability"),
        ({"min_words": 29}, "number of tested units"),
    ):
        harness.run(**{"task": "mood", "encoder": tiny, "layers": "last", "out": "other"} | changes)
        assert said in refusal("leaderboard", "add", "--replace", "a", "other")
    Path("site/open.csv").write_text(Path("site/open.csv").read_text().replace("tired", "weary", 1))
    harness.run("mood", encoder=tiny, layers="last", out="other")
    assert "corpus hash" in refusal("leaderboard", "add", "other")
    assert "corpus hash" in bench("leaderboard", "check", status=1).stdout
    assert "corpus hash" in refusal("leaderboard", "add", "--replace", "a")
    assert published() == before


def test_without_its_corpus_a_board_fails_the_check_and_can_still_be_read(built):
    Path("site/open.csv").unlink()
    assert "FAIL: mood/open cannot be recomputed" in bench("leaderboard", "check", status=1).stdout
    shown = " ".join(bench("leaderboard").stdout.split())
    assert ("not tested (no corpus here)" in shown, "Holm's correction" in shown) == (True, False)
    assert "cannot be recomputed" in refusal("leaderboard", "build")


def test_a_board_of_an_older_task_version_is_set_apart_and_stops_nothing(built):
    Path("site/mood.toml").write_text("version = 2\n" + Path("site/mood.toml").read_text().replace("How", "Just how"))
    harness.run("mood", head="mean", out="new")
    bench("leaderboard", "add", "new")
    bench("leaderboard", "build")
    said = bench("leaderboard", "check").stdout
    assert (said.count("older version of its task"), "Entries recomputed: 1. Problems: 0." in said) == (3, True)
    current, older = Path("leaderboards/README.md").read_text().split("## Older versions of tasks")
    assert ("(mood-open-v2/" in current, "(mood-open/" in current, "(mood-open/" in older) == (True, False, True)
    assert "version 1 of its task, which has changed" in Path("leaderboards/site/mood-open.html").read_text()
    assert pd.read_csv("leaderboards/overall/lab/board.csv")["method"].tolist() == ["mean"]


def test_an_encoder_that_was_trained_on_the_corpus_is_marked(built):
    bench("leaderboard", "add", "--replace", "--trained-on", "Open", "--trained-on", "wikipedia", "a")
    harness.add_to_leaderboard("b", replace=True, trained_on=["wikipedia"])
    bench("leaderboard", "build")
    bench("leaderboard", "check")
    for folder, column in ((BOARD, "encoder"), (Path("leaderboards/overall/lab"), "method")):
        (marked,) = [name for name in pd.read_csv(folder / "board.csv")[column].dropna() if "*" in name]
        assert marked.startswith("roberta")
        assert marked.partition(",")[0].endswith("*")
        assert "was trained on a corpus that it is tested on" in (folder / "README.md").read_text()


def test_nothing_of_a_private_run_is_published(tables, tiny, tmp_path):
    messages, outcomes = (frame.assign(user_id="patient" + frame["user_id"]) for frame in tables)
    home = tmp_path / "clinic-7"
    home.mkdir()
    messages.merge(outcomes).to_csv(home / "wave.csv", index=False)
    (home / "words.csv").write_text("term,category\nsad,sad\n")
    given = {"messages": "clinic-7/wave.csv", "outcome": "score", "split_column": "part"}
    result = harness.run(**given, encoder=tiny, analyses=["influence", "subgroups"], out="a")
    harness.run(
        **given, head="open-ridge", options={"open-ridge.lexica": f"{home}/words.csv,{home}/words.csv"}, out="b"
    )
    bench("leaderboard", "add", "a", "b", "--board", "lab")
    bench("leaderboard", "build")
    everything = b"".join([*published().values(), *map(bytes, published())]).decode()
    secrets = [*messages["user_id"], *messages["message"], "clinic-7", str(tmp_path.parent)]
    secrets += [str(value)[:8] for value in result.predictions["predicted"]]
    assert [secret for secret in secrets if secret in everything] == []
    assert "## Tested on private data, and not checked here" in everything
    assert bench("leaderboard", "check").stdout.count("is self-reported") == 2


def test_the_form_in_which_a_model_is_saved_is_no_part_of_the_method(runs, tiny):
    exact = harness.run("mood", encoder=tiny, options={"ridge.save": "exact"})
    assert Method.of(exact.record).identity == Method.of(runs["a"].record).identity
    other_grid = harness.run("mood", encoder=tiny, options={"ridge.alphas": "fine"})
    assert Method.of(other_grid.record).identity != Method.of(runs["a"].record).identity
