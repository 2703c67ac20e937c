"""What a command refuses to write over, what moves with an earlier result, and what it leaves where it is."""

import resource
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.base.staging import FILES, PREFIX
from support import bench, refusal

MEAN = ["--messages", "people.csv", "--head", "mean"]
BOTH = ["--outcome", "score", "--outcome", "age"]


@pytest.fixture(autouse=True)
def people(temporary_folders, tables, monkeypatch):
    pd.merge(*tables).to_csv("people.csv", index=False)
    for module in ("figures", "pages"):
        monkeypatch.setattr(f"harness.output.{module}.draw", lambda *arguments, **keywords: b"")


def run(outcome="score", **arguments):
    return harness.run(messages="people.csv", outcome=outcome, head="mean", **{"out": "r", **arguments})


def snapshot(folder="."):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def plant(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine\n")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("predict model --messages people.csv --out r/predictions.csv", "part of a stored run"),
        ("predict model --messages people.csv --out r/splits.csv", "part of a stored run"),
        ("predict model --messages people.csv --out link.csv", "an input"),
        ("predict model --messages people.csv --out people.csv/scores.parquet", "is a file"),
        ("export r --predictions both/age/predictions.csv", "part of a stored run"),
        ("export r --predictions model/scores.csv", "for sharing"),
        ("export r --predictions model/sub/scores.csv", "for sharing"),
        ("run --messages people.csv --outcome age --head mean --out model/sub/r", "for sharing"),
        ("run --messages people.csv --outcome age --outcome score --head mean --out model/r", "for sharing"),
        ("run --messages people.csv --outcome age --head mean --out other --save-model model/inner", "for sharing"),
        ("words --messages people.csv --outcome age --out model/words", "for sharing"),
        ("report r --out r/record.json", "part of a stored run"),
        ("report r --out both/study.json", "part of a stored study"),
        ("report r --out model/README.md", "for sharing"),
        ("report r --for-paper model", "for sharing"),
        ("report r --out both", "is a folder"),
        ("report r --for-paper .", "an input"),
        ("run --messages people.csv --outcome age --head mean --out model", "for sharing"),
        ("run --messages tables/metrics.csv --outcome age --outcome score --head mean --out .", "an input"),
        ("run --messages age/predictions.csv --outcome score --outcome age --head mean --out .", "an input"),
        ("study layers --messages tables/metrics.csv --outcome age --out .", "an input"),
        ("words --messages words.csv --outcome age --out .", "an input"),
    ],
)
def test_inputs_and_stored_files_are_refused_before_any_work(command, said, monkeypatch):
    run(save_model="model")
    if "both" in command:
        run(["score", "age"], out="both")
    for link in map(Path, ("link.csv", "words.csv", "tables/metrics.csv", "age/predictions.csv")):
        link.parent.mkdir(exist_ok=True)
        link.hardlink_to("people.csv")
    for work in (
        "harness.engine.job.Job._predict",
        "harness.commands.study.describe",
        "harness.commands.study.conduct_study",
        "harness.commands.report.page_of",
        "harness.saved_models.predict.LoadedModel.scores",
    ):
        monkeypatch.setattr(work, lambda *arguments: pytest.fail("The work began."))
    before = snapshot()
    assert said in refusal(*command.split())
    assert snapshot() == before


def test_a_text_in_a_folder_of_texts_is_an_input(tables):
    Path("texts").mkdir()
    names = {"000": "methods"}
    for person, texts in tables[0].replace({"user_id": names}).groupby("user_id")["message"]:
        Path(f"texts/{person}.txt").write_text(" ".join(texts))
    tables[1].replace({"user_id": names}).to_csv("outcomes.csv", index=False)
    harness.run(messages="texts", outcomes="outcomes.csv", outcome="score", head="mean", out="r")
    assert "texts/methods.txt is an input" in refusal("report", "r", "--for-paper", "texts")


def test_a_report_moves_with_its_run_and_the_users_files_stay():
    harness.report(run(splits=2))
    first = snapshot("r")
    mine = ["notes.txt", "per_unit/notes.csv", "tables/mine.csv"]
    plant(*(f"r/{name}" for name in mine))
    assert "which is now in r/earlier-1" in bench("run", *MEAN, "--outcome", "age", "--out", "r").stderr
    assert snapshot("r/earlier-1") == first
    assert not Path("r/report.html").exists()
    assert not harness.Result.load("r").per_unit
    plant("r/report.html", "r/splits.csv")
    run("age")
    run("score")
    assert [Path("r", name).read_text() for name in (*mine, "report.html", "splits.csv.earlier-1")] == ["mine\n"] * 5


def test_a_runs_own_page_is_replaced_and_an_edited_draft_is_kept():
    run()
    bench("report", "r", "--for-paper", "paper")
    plant("paper/methods.txt")
    harness.analyse("r", "calibration")
    bench("report", "r", "--for-paper", "paper")
    assert "calibration" in Path("r/report.html").read_text().lower()
    assert not list(Path("r").glob("*earlier*"))
    assert Path("paper/methods.txt.earlier-1").read_text() == "mine\n"


def test_a_folder_shows_only_its_newest_result():
    run(["score", "age"])
    assert bench("run", *MEAN, *BOTH, "--out", "r").stderr == ""
    summary = {path: content for path, content in snapshot("r").items() if path.parts[0] not in ("score", "age")}
    run("age")
    assert snapshot("r/earlier-1") == summary
    assert "2 outcomes" not in harness.report("r").read_text()
    run(["score", "age"])
    assert harness.Result.load("r/earlier-2").record.corpus_facts.outcome == "age"
    assert Path("r/earlier-2/report.html").exists()


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
def test_a_repeated_run_that_does_not_finish_an_analysis_keeps_the_finished_one(error, monkeypatch):
    def fail(*arguments):
        raise error

    run(analyses=["calibration"])
    before = snapshot("r")
    monkeypatch.setattr("harness.engine.analyse._analyse_splits", fail)
    with pytest.raises(error):
        run(analyses=["calibration"])
    assert snapshot("r" if error is KeyboardInterrupt else "r/earlier-1") == before


def test_a_run_of_the_same_signature_with_other_predictions_is_kept(monkeypatch):
    monkeypatch.setattr("harness.engine.recording.signature", lambda *arguments: "same")
    assert run().record.signature == run("age").record.signature
    assert harness.Result.load("r/earlier-1").record.corpus_facts.outcome == "score"


def test_a_suite_that_moved_aside_still_opens():
    Path("mood.toml").write_text('[corpora.mine]\nmessages = "people.csv"\noutcome = "score"')
    Path("lab.toml").write_text('tasks = ["mood.toml"]')
    first = harness.suite("lab.toml", head="mean", out="r")
    harness.suite("lab.toml", head="mean", options={"corpus.split_seed": 1}, out="r")
    earlier = harness.SuiteResult.load("r/earlier-1")
    assert (earlier.record, earlier.results["mood"].folder) == (first.record, Path("r/mood/earlier-1"))


def test_a_new_model_leaves_hidden_files_in_place():
    run(save_model="model")
    first = snapshot("model")
    plant("model/.git/HEAD")
    run("age", save_model="model")
    assert snapshot("model.earlier-1") == first
    assert Path("model/.git/HEAD").exists()


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        (["run", *MEAN, *BOTH, "--out", "r"], "r/age"),
        (["run", *MEAN, "--outcome", "age", "--save-model", "model"], "."),
        (["plugin", "new", "mine"], "mine"),
    ],
)
def test_the_next_command_clears_leftovers(command, folder):
    run(["score", "age"])
    plant(f"{folder}/{PREFIX}killed/{FILES}/0")
    bench(*command)
    assert not list(Path().rglob(f"{PREFIX}*"))


@contextmanager
def file_size_limit(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("name", ["scores.csv", "scores.parquet"])
def test_a_full_disk_is_one_line_in_either_format(name):
    run()
    plant(name)
    before = snapshot()
    with file_size_limit(500):
        said = refusal("export", "r", "--predictions", name)
    assert said.startswith(f"Cannot write to {name}: File too large. What was stored before is whole.")
    assert snapshot() == before
