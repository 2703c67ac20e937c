"""Each way to cheat that the check can see. Every case starts from the same sound board."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import harness
from core.leaderboard.boards import BOARD, edit, forge, published
from harness.leaderboard.audit import EntryValidator
from harness.leaderboard.entry import Entry
from harness.leaderboard.folder import read_boards
from harness.planning.registry import Registry
from support import ROOT, bench, refusal

RIDGE, MEAN = "*second-to-last*", BOARD / "entries/mean.json"
PRIVATE = {"messages": "messages.csv", "outcomes": "outcomes.csv"}


@contextmanager
def restored():
    before = published()
    yield
    shutil.rmtree("leaderboards")
    for path, content in before.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def missed(cases):
    """Those that pass, or fail for another reason."""
    found = {}
    for said, damage in cases:
        with restored():
            damage()
            output = " ".join(bench("leaderboard", "check", status=1).stdout.split())
            found |= {} if said in output else {said: output}
    return found


def merged(**parts):
    def change(entry):
        for name, part in parts.items():
            entry[name] = entry[name] | part if isinstance(part, dict) else part

    return change


def scored(name, **figures):
    return lambda entry: entry["metrics"][name].update(figures)


def test_edited_fields(built):
    assert not missed(
        [
            ("mse value is stated as 0.1", lambda: edit(scored("mse", value=0.1))),
            ("r high is stated as 0.9", lambda: edit(scored("r", high=0.9))),
            ("better when higher", lambda: edit(scored("mse", better="higher"))),
            ("its predictions give", lambda: edit(lambda entry: entry["predictions"].reverse())),
            ("59 predictions", lambda: edit(lambda entry: entry["predictions"].pop())),
            ("has predictions", lambda: edit(merged(predictions=None, self_reported=True))),
            ("comes from", lambda: edit(merged(board={"overrides": {"loader": "os:abort"}}))),
            ("Upgrade", lambda: edit(merged(schema_version=4))),
            ("command is not its method's", lambda: edit(merged(command="bench run --task mood --head mean; rm x"))),
            ("`bench run --task mood --head mean`", lambda: edit(merged(command="bench run --task risk --head mean"))),
            ("its title is 'Buy'", lambda: edit(merged(board={"title": "Buy"}))),
            ("its credit is 'Me'", lambda: edit(merged(board={"credit": "Me"}))),
            ("its licence is 'CC0'", lambda: edit(merged(board={"licence": "CC0"}))),
        ]
    )


def test_files_out_of_place(built):
    def moved(to):
        (BOARD / to).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(MEAN, BOARD / to)

    places = ["mean.json", "../mean.json", "entry/mean.json", "entries/mean.JSON", "entries/mean", "entries/a/b.json"]
    assert not missed(
        [
            *((f"{Path(to).name} is misplaced or misnamed", lambda to=to: moved(to)) for to in places),
            ("duplicate", lambda: moved("entries/again.json")),
            ("belongs at", lambda: MEAN.rename(MEAN.with_stem("mine"))),
            ("board.csv is out of date", MEAN.unlink),
            ("README.md is out of date", lambda: (BOARD / "README.md").write_text("mine is best")),
        ]
    )


def test_borrowed_predictions(built):
    def copy(noise, encoder=None, **method):
        def change(entry):
            entry["method"]["encoders"][0] |= {"name": encoder} if encoder else {}
            entry["command"] = entry["command"].replace("second-to-last", method.get("layers", "second-to-last"))
            entry["method"] |= method
            entry["predictions"] = [value + noise * (-1) ** at for at, value in enumerate(entry["predictions"])]

        return lambda: forge(change, RIDGE, keep=True)

    labels = built["a"].predictions["observed"].to_numpy()
    blurred = labels + np.random.default_rng(0).normal(0, labels.std() / 20, len(labels))
    assert not missed(
        [
            ("are those of roberta", copy(0, encoder="mine")),
            ("are those of mine", copy(1e-4, encoder="mine")),
            ("are those of roberta", copy(0, layers="last")),
            ("are the labels", lambda: edit(merged(predictions=labels.tolist()), RIDGE)),
            ("are the labels", lambda: edit(merged(predictions=blurred.tolist()), RIDGE)),
        ]
    )


def test_one_model_may_reach_the_same_layer_by_two_ways(built, tiny):
    (layer,) = built["a"].record.fits[0].layers
    bench("leaderboard", "add", harness.run("mood", encoder=tiny, layers=layer, out="listed").folder)


def test_classes_that_are_the_labels(runs):
    result = harness.run("risk", head="mean", out="classes")
    bench("leaderboard", "add", "classes")
    labels = result.predictions["observed"].map(result.record.corpus_facts.classes.index).tolist()
    edit(merged(predictions=labels), board=Path("leaderboards/risk-open"))
    assert "are the labels" in bench("leaderboard", "check", status=1).stdout


def test_an_open_or_synthetic_corpus_under_another_label(built):
    def relabelled(keep=False, **board):
        change = merged(board={"access": "restricted"} | board, predictions=None, self_reported=True)
        return lambda: (forge(change, keep=keep), keep or [path.unlink() for path in BOARD.glob("entries/*ridge*")])

    assert not missed(
        [
            ("mood/open is open", relabelled()),
            ("mood/open is open", relabelled(task="Mood", corpus_hash="0", task_version=7)),
            ("is the open one of mood/open", relabelled(keep=True, corpus="mine")),
            ("mood/sample is synthetic", relabelled(corpus="sample")),
            ("mood/sample is synthetic", lambda: forge(merged(board={"corpus": "sample"}))),
            (
                "does not belong on its board",
                lambda: edit(merged(board={"access": "private"}, predictions=None, self_reported=True)),
            ),
            ("installed task is version 1", lambda: forge(merged(board={"task_version": 2}))),
        ]
    )


def test_a_self_reported_entry_with_impossible_values_or_another_command(files):
    harness.run(**PRIVATE, outcome="score", head="open-ridge", options={"open-ridge.topics": 0}, out="private")
    (path,) = harness.add_to_leaderboard("private", board="lab")
    board, command = path.parent.parent, Entry.read(path).command
    edit(scored("r_dis", value=1.2, better="higher"), "*", board)
    bench("leaderboard", "build")
    bench("leaderboard", "check")
    assert not missed(
        (said, lambda change=change: edit(change, "*", board))
        for said, change in [
            ("mse cannot be -3", scored("mse", value=-3)),
            ("r cannot be 7", scored("r", value=7)),
            ("r cannot be -1.5", scored("r", low=-1.5)),
            ("ends before it starts", scored("r", low=0.9, high=0.1)),
            ("better when higher", scored("mse", better="higher")),
            ("command is not", merged(command=f"{command} && rm x")),
            ("command is not", merged(command=command.replace("--head open-ridge", "--head mean"))),
            ("command is not", merged(command=command.replace("bench", "sh"))),
        ]
    )


def test_a_first_entry_cannot_take_over_its_board(runs, tables):
    tables[0].merge(tables[1].assign(other=lambda frame: -frame["score"])).to_csv("site/open.csv", index=False)
    harness.run("mood", head="mean", outcome="other", out="other")
    assert "it sets corpus.outcome" in refusal("leaderboard", "add", "other")
    harness.run("mood", head="mean", options={"corpus.access": "restricted"}, out="other")
    assert "mood/open is open" in refusal("leaderboard", "add", "other")
    assert not Path("leaderboards").exists()
    bench("leaderboard", "add", "c")
    settings = {"outcome": "other"}, {"corpus.outcome": "other"}
    changes = merged(board={"overrides": settings[0]}), merged(method={"options": settings[1]})
    assert not missed(("it sets corpus.outcome", lambda change=change: forge(change)) for change in changes)


@pytest.mark.parametrize(("outcome", "metric"), [("score", "mse"), ("score", "r"), ("risk", "macro_f1"), (None, "mse")])
def test_add_recomputes_an_edited_record(outcome, metric, runs, files, tiny):
    corpus = {"task": "mood"} if outcome is None else PRIVATE | {"outcome": outcome, "min_words": 29}
    harness.run(**corpus, encoder=tiny, out="edited")
    board = [] if outcome is None else ["--board", "lab"]
    bench("leaderboard", "add", "edited", "--dir", "elsewhere", *board)
    record = json.loads(Path("edited/record.json").read_text())
    record["metrics"][metric]["value"] *= 0.99
    Path("edited/record.json").write_text(json.dumps(record))
    assert "its predictions give" in refusal("leaderboard", "add", "edited", *board)


@pytest.mark.parametrize("name", ["roberta-base", "xlnet-base-cased"])
def test_a_local_folder_is_not_published_as_the_hubs_model(name, runs, tiny):
    harness.run("mood", encoder=shutil.copytree(tiny, Path("models", name)), out="local")
    assert "it ran a local folder" in refusal("leaderboard", "add", "local")


def with_encoder(entry, **change):
    encoders = [encoder.model_copy(update=change) for encoder in entry.method.encoders]
    return entry.model_copy(update={"method": entry.method.model_copy(update={"encoders": encoders})})


def test_the_published_entries_are_sound_and_held_to_their_cards():
    root, validator = ROOT / "leaderboards", EntryValidator(Registry())
    boards, problems = read_boards(root)
    assert problems + validator.problems(boards, root) == []
    released = Entry.read(root / "ddep-phq9/entries/roberta-large_greedy_ridge.json")
    for change, said in (({"parameters": 10**6}, "its size is 1000000"), ({"revision": "a" * 40}, "its revision is a")):
        (fault,) = validator.faults(with_encoder(released, **change), {})
        assert fault.startswith(said)
    (new,) = [
        entry for entry in boards["age-worry-demographics"] if "st:intfloat/e5-small" in str(entry.method.feature_names)
    ]
    unpinned, _, pin = new.command.rpartition(" --set ")
    assert pin == f"encoder.revision={new.method.revision}"
    loose = with_encoder(new, pinned=False).model_copy(update={"command": unpinned})
    assert "does not pin" in validator.faults(loose, {})[0]
