"""Each example in docs/plugins.md runs as it is written, and its plugin does what the page says."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import mean_absolute_error
from sklearn.neighbors import KNeighborsRegressor

import harness
from manual import blocks, run_commands
from support import ROOT, dataset_of, live_run

SECTIONS = (ROOT / "docs/plugins.md").read_text().split("\n## ")
EXAMPLES = {section.partition("\n")[0]: section for section in SECTIONS if "```bash" in section}
SAMPLE = {"task": "ddep", "data": "sample", "options": {"corpus.people": 40}}
TESTED = [
    "A Hugging Face encoder",
    "An encoder that is not a transformer",
    "A layer strategy",
    "A head",
    "A head of several feature sets",
    "An analysis",
    "A comparison",
    "A study",
    "A task",
]


@pytest.fixture(params=["in this process", pytest.param("in new processes", marks=pytest.mark.slow)])
def either_process():
    """Run a test twice. Only in its slow form do the conformance checks start new processes."""


def run_example(title, replacing=("", "")):
    """Save the example's file under the name in its first line, run its commands, and return what they print."""
    (source,) = blocks(EXAMPLES[title], "python")
    Path(source.splitlines()[0].removeprefix("# ")).write_text(source.replace(*replacing))
    return run_commands(EXAMPLES[title])


def assert_conforms(printed):
    verdicts = [line.split()[0] for line in printed.splitlines()]
    assert verdicts, printed
    assert set(verdicts) == {"ok"}, printed


def lines_of_code(title):
    (source,) = blocks(EXAMPLES[title], "python")
    return len([line for line in source.splitlines()[1:] if line])


def absolute_errors(result):
    return (result.predictions["predicted"] - result.predictions["observed"]).abs()


def test_every_example_has_a_test():
    assert list(EXAMPLES) == TESTED


def test_the_hugging_face_encoder_is_its_model_under_a_short_name(tiny, either_process):
    assert_conforms(run_example("A Hugging Face encoder", ("sentence-transformers/all-MiniLM-L6-v2", tiny)))
    named, direct = (harness.run(**SAMPLE, encoder=name, plugins=["minilm.py"]) for name in ("minilm", tiny))
    np.testing.assert_allclose(named.predictions["predicted"], direct.predictions["predicted"], rtol=1e-5)
    assert lines_of_code("A Hugging Face encoder") <= 10


def test_the_static_encoder_averages_word_vectors(tables):
    assert_conforms(run_example("An encoder that is not a transformer"))
    messages, outcomes = tables
    corpus = {"messages": messages, "outcomes": outcomes, "outcome": "score"}
    units = live_run(**corpus, encoder="static", plugins=["static.py"], options={"static.vectors": "vectors.txt"}).units
    people = [" ".join(texts).split() for texts in units.texts()]
    shares = [[words.count(word) / len(words) for word in ("tired", "glad")] for words in people]
    np.testing.assert_allclose(units.features([0])[:, 0], shares, rtol=1e-6)
    assert lines_of_code("An encoder that is not a transformer") <= 30


def test_the_strategy_chooses_the_middle_layer(tiny, either_process):
    assert_conforms(run_example("A layer strategy"))
    run = live_run(**SAMPLE, encoder=tiny, layers="middle", plugins=["middle.py"])
    assert {fit.selection.layers for fit in run.fits} == {(2,)}


def test_the_head_predicts_from_the_nearest_people(tiny, either_process):
    assert_conforms(run_example("A head"))
    run = live_run(**SAMPLE, encoder=tiny, layers=[2], head="neighbours", plugins=["neighbours.py"])
    features, fit = run.units.features([2])[:, 0], run.fits[0]
    expected = KNeighborsRegressor().fit(features[fit.fold.train], run.y[fit.fold.train])
    np.testing.assert_allclose(fit.predictions, expected.predict(features[fit.fold.test]))


def test_the_analysis_gives_the_mean_absolute_error():
    printed = run_example("An analysis")
    predictions = harness.Result.load(next(Path("runs").iterdir())).predictions
    (shown,) = [line.split()[1] for line in printed.splitlines() if line.startswith("MAE ")]
    assert float(shown) == pytest.approx(mean_absolute_error(predictions["observed"], predictions["predicted"]), 1e-3)


def test_the_comparison_counts_for_whom_a_run_is_closer(tiny, either_process):
    assert_conforms(run_example("A comparison"))
    runs = {"mean": harness.run(**SAMPLE, head="mean"), "tiny": harness.run(**SAMPLE, encoder=tiny)}
    wins = harness.compare(runs, analyses=["wins"], plugins=["wins.py"]).differences["tiny"]
    assert wins.score == (absolute_errors(runs["tiny"]) < absolute_errors(runs["mean"])).mean()


def test_the_study_runs_both_baselines_and_compares_them():
    printed = run_example("A study")
    runs = [harness.Result.load(path.parent) for path in Path("runs").glob("*/record.json")]
    assert sorted(run.record.head for run in runs) == ["mean", "open-ridge"]
    assert all(f"{run.metrics['mse'].value:.3f}" in printed for run in runs)
    assert "open-ridge" in next(Path("runs").glob("study_*/report.html")).read_text().lower()


def test_the_task_loads_its_people(monkeypatch):
    assert_conforms(run_example("A task"))
    monkeypatch.syspath_prepend(".")
    dataset = dataset_of("counting", plugins=["counting.py"])
    assert dataset.y.tolist() == list(range(40))
    assert dataset.units().words.tolist() == list(range(1, 41))


def test_the_head_of_several_feature_sets_is_checked_on_them():
    printed = run_example("A head of several feature sets")
    assert_conforms(printed)
    assert "several feature sets" in printed
