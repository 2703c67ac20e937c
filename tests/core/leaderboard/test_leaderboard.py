import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy.stats import pearsonr, t, ttest_1samp, ttest_rel
from statsmodels.stats.multitest import multipletests

import harness
from harness_plugins.analyses.regression import RegressionMetrics
from support import bench, install_cards, refusal

HOSTILE = "<img src=x onerror=document.title='hacked'>|`$a"
BOARD = Path("leaderboards/mood-open")


@pytest.fixture
def runs(tmp_path, tables, models, monkeypatch):
    """Runs on tasks whose small corpus passes for an open one."""
    card = '[corpora.open]\naccess = "open"\nmessages = "open.csv"\noutcome = "{}"\n'
    install_cards(monkeypatch, {"mood": card.format("score"), "risk": card.format("risk")})
    tables[0].merge(tables[1]).to_csv("site/open.csv", index=False)
    hostile = shutil.copytree(models("bert"), tmp_path / HOSTILE)
    methods = {"a": {"encoder": models("roberta")}, "b": {"encoder": hostile, "layers": "top-4"}, "c": {"head": "mean"}}
    return {name: harness.run("mood", out=name, **method) for name, method in methods.items()}


@pytest.fixture
def built(runs):
    bench("leaderboard", "add", *runs)
    bench("leaderboard", "build")
    return runs


def published():
    return {path: path.read_bytes() for path in Path("leaderboards").rglob("*.*")}


def edit_mean(change):
    path = BOARD / "entries/mean.json"
    entry = json.loads(path.read_text())
    change(entry)
    path.write_text(json.dumps(entry))


def test_ranks_and_ties_come_from_a_paired_test_with_holm(built):
    errors = [(run.predictions["predicted"] - run.predictions["observed"]) ** 2 for run in built.values()]
    best, *others = sorted(errors, key=pd.Series.mean)
    p_values = [2 * t.sf(abs(ttest_rel(own, best).statistic) / 2**0.5, 59) for own in others]
    expected = multipletests([*p_values, 1], method="holm")[1][:2]  # three rows make three pairs
    table = pd.read_csv(BOARD / "board.csv")
    assert table["mse"].tolist() == pytest.approx([own.mean() for own in (best, *others)], rel=1e-5)
    assert table["Holm p"][1:].tolist() == pytest.approx(expected, rel=1e-2)
    verdicts = ["worse than the best" if p < 0.05 else "not distinguishable from the best" for p in expected]
    assert table["against the best"].tolist() == ["best", *verdicts]
    assert table["command"][2] == "bench run --task mood --head mean"
    assert "Entries recomputed: 3. Problems: 0." in bench("leaderboard", "check").stdout
    assert "mood/open" in bench("leaderboard").stdout
    assert "Reported, on restricted data" in Path("leaderboards/README.md").read_text()
    before = published()
    bench("leaderboard", "build")
    assert published() == before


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
    entry |= {
        "schema_version": 1,
        "metrics": {name: dict(zip(parts, own, strict=True)) for name, own in metrics.items()},
    }
    path.write_text(json.dumps(entry))
    return entry


def test_released_entries_are_checked_by_their_formulas_and_shown_by_todays(built):
    before, (ridge,) = (BOARD / "board.csv").read_text(), BOARD.glob("entries/*second-to-last*")
    as_released(BOARD / "entries/mean.json", built["c"].predictions)
    entry = as_released(ridge, built["a"].predictions)
    assert "Entries recomputed: 3. Problems: 0." in bench("leaderboard", "check").stdout
    bench("leaderboard", "build")
    assert (BOARD / "board.csv").read_text() == before
    entry["metrics"]["r"]["value"] = built["a"].metrics["r"].value
    ridge.write_text(json.dumps(entry))
    assert "r value is stated" in bench("leaderboard", "check", status=1).stdout

    as_released(ridge, built["a"].predictions)
    Path("site/open.csv").unlink()
    assert "Problems: 0." in bench("leaderboard", "check").stdout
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
    bench("leaderboard", "add", "--replace", "a")
    assert published() == before


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda: edit_mean(lambda entry: entry["metrics"]["mse"].update(value=0.1)), "mse value is stated as 0.1"),
        (lambda: edit_mean(lambda entry: entry["metrics"]["r"].update(high=0.9)), "r high is stated as 0.9"),
        (lambda: edit_mean(lambda entry: entry["metrics"]["mse"].update(better="higher")), "better when higher"),
        (lambda: edit_mean(lambda entry: entry["predictions"].reverse()), "its predictions give"),
        (lambda: edit_mean(lambda entry: entry["predictions"].pop()), "59 predictions"),
        (lambda: edit_mean(lambda entry: entry.update(predictions=None, self_reported=True)), "has predictions"),
        (lambda: edit_mean(lambda entry: entry["board"].update(overrides={"loader": "os:abort"})), "comes from"),
        (lambda: edit_mean(lambda entry: entry.update(schema_version=3)), "Upgrade"),
        (lambda: shutil.copy(BOARD / "entries/mean.json", BOARD / "entries/again.json"), "duplicate"),
        (lambda: (BOARD / "entries/mean.json").unlink(), "board.csv is out of date"),
        (lambda: (BOARD / "README.md").write_text("mine is best"), "README.md is out of date"),
    ],
)
def test_check_fails(runs, damage, said, monkeypatch):
    monkeypatch.setattr("harness.leaderboard.building.interval_plot", lambda standings: None)
    monkeypatch.setattr("harness.leaderboard.building.size_plot", lambda standings: None)
    bench("leaderboard", "add", *runs)
    bench("leaderboard", "build")
    damage()
    assert said in bench("leaderboard", "check", status=1).stdout


def test_without_the_corpus_check_says_what_it_could_not_do(built):
    Path("site/open.csv").unlink()
    assert "not recomputed: mood/open cannot be recomputed" in bench("leaderboard", "check").stdout
    assert "not tested" in bench("leaderboard").stdout
    assert "cannot be recomputed" in refusal("leaderboard", "build")
    edit_mean(lambda entry: entry["metrics"]["mse"].update(value=0.1))
    assert "out of date" in bench("leaderboard", "check", status=1).stdout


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
    bench("leaderboard", "add", "a", "b")
    bench("leaderboard", "build")
    everything = b"".join([*published().values(), *map(bytes, published())]).decode()
    secrets = [*messages["user_id"], *messages["message"], "clinic-7", str(tmp_path.parent)]
    secrets += [str(value)[:8] for value in result.predictions["predicted"]]
    assert [secret for secret in secrets if secret in everything] == []
    assert "not testable (self-reported)" in everything
    assert bench("leaderboard", "check").stdout.count("is self-reported") == 2


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_site_in_a_browser(built):
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.set_viewport_size({"width": 375, "height": 700})
        page.goto(Path("leaderboards/site/index.html").resolve().as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.get_by_role("link", name="mood/open").click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        def column(number):
            return page.locator(f"#board tbody tr:visible td:nth-child({number})").all_inner_texts()

        assert HOSTILE in column(2)
        assert "hacked" not in page.title()
        assert page.locator("img").evaluate_all("images => images.map(image => image.naturalWidth > 0)") == [True, True]
        for expected in (["1", "2", "3"], ["3", "2", "1"]):
            page.get_by_role("button", name="MSE").click()
            assert column(1) == expected
        page.set_viewport_size({"width": 1280, "height": 700})
        page.get_by_role("button", name="size").click()
        assert column(6)[-1] == "mean"
        page.fill("#filter", "RIDGE top")
        assert column(5) == ["top-4"]
        assert all(url.startswith(("file:", "data:")) for url in requests)
