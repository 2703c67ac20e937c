import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file

import harness
from benchmarks.coverage import ENCODER
from harness.engine.job import Job
from harness.planning.plan import make_plan
from harness.planning.request import Request
from harness.planning.runtime import Runtime
from support import PINNED_CORPUS, PINNED_MODEL, ROOT, SAD, bench, make_tables, refusal, shell

NO_TOPICS = {"open-ridge.topics": 0}
LEXICON = {"open-ridge.lexica": "lexicon.csv"}
QUICK = {"finetune.epochs": 2, "finetune.learning_rate": 0.003}
METHODS = {
    "ridge": {"outcome": "score"},
    "exact": {"outcome": "score", "options": {"ridge.save": "exact"}},
    "greedy": {"outcome": "score", "layers": "greedy", "controls": ["age", "gender"]},
    "posts": {"outcome": "score", "layers": "top-4", "unit": "post", "controls": ["gender"]},
    "logistic": {"outcome": "risk", "layers": "1,3", "controls": ["age"], "options": {"logistic.alphas": "10"}},
    "finetune": {"outcome": "risk", "head": "finetune", "options": QUICK},
    "two-blocks": {"outcome": "risk", "head": "finetune", "options": QUICK | {"finetune.blocks": 2}},
    "open-ridge": {"outcome": "score", "head": "open-ridge", "encoder": None, "options": LEXICON},
    "open-classes": {"outcome": "risk", "head": "open-ridge", "encoder": None, "options": NO_TOPICS},
    "mean": {"outcome": "score", "head": "mean", "encoder": None, "controls": ["age"]},
    "shares": {"outcome": "risk", "head": "mean", "encoder": None},
}


@pytest.fixture
def waves():
    for name, seed in (("wave1.csv", 0), ("wave2.csv", 1)):
        pd.merge(*make_tables(seed=seed)).to_csv(name, index=False)
    Path("lexicon.csv").write_text("term,category\n" + "".join(f"{word},gloom\n" for word in SAD))


@pytest.fixture
def model(waves, tiny):
    """The arguments of `bench predict`, for a ridge with controls."""
    harness.run(messages="wave1.csv", outcome="score", encoder=tiny, controls=["age", "gender"], save_model="model")
    return ["predict", "model", "--encoder", tiny]


def numbers(table):
    return table.sort_values("id").filter(regex="^p").select_dtypes("number").to_numpy()


def job_for(messages, method):
    return Job(make_plan(Request.of(messages=messages, **method), Runtime.quiet()))


def run_here(program, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_DIR", "empty")
    exec(program)


def run_in_a_new_process(program, monkeypatch):
    shell(sys.executable, "-c", program, env={**os.environ, "BENCH_CACHE_DIR": "empty"})


@pytest.mark.parametrize("run_program", [run_here, pytest.param(run_in_a_new_process, marks=pytest.mark.slow)])
def test_every_head_predicts_the_same_with_an_empty_store(waves, tiny, run_program, monkeypatch):
    expected, given = {}, {}
    for name, changes in METHODS.items():
        method = {"encoder": tiny, "split_column": "part", "device": "cpu"} | changes
        method["options"] = {"corpus.inner_folds": 3, **method.get("options", {})}
        harness.run(messages="wave1.csv", save_model=name, **method)
        training = job_for("wave1.csv", method)
        fit = training.fitter(training.plan.dataset.folds[0])
        predictor = (training.fitter.reduced(fit) if training.fitter.head.promises_reduction() else fit).predictor
        expected[name] = predictor.predict(job_for("wave2.csv", method).units)
        given[name] = {"encoder": method["encoder"], "options": LEXICON if name == "open-ridge" else {}}
    Path("wave1.csv").unlink()
    program = (
        f"import harness\nfor name, arguments in {given}.items():\n"
        "    harness.load_model(name, device='cpu', **arguments).predict('wave2.csv').to_csv(name + '.csv')"
    )
    run_program(program, monkeypatch)
    for name, predictions in expected.items():
        found = numbers(pd.read_csv(f"{name}.csv", dtype={"id": str}, keep_default_na=False))
        np.testing.assert_allclose(found.reshape(predictions.shape), predictions, atol=1e-6, rtol=0, err_msg=name)
        assert sorted(path.name for path in Path(name).iterdir()) == ["README.md", "model.json", "weights.safetensors"]
    trained = [name for name in load_file("finetune/weights.safetensors") if name.startswith("model/")]
    assert not any("embedding" in name for name in trained)
    assert len(trained) == 19  # one block and the classifier


def test_scores_come_with_intervals_and_reasons(model):
    table = pd.read_csv("wave2.csv", dtype=str, keep_default_na=False).drop(columns=["score", "risk"])
    for who, column, value in (("000", "message", "NA"), ("001", "age", ""), ("002", "gender", "x")):
        table.loc[table["user_id"] == who, column] = value
    table.assign(gender=table["gender"].str.upper(), user_id=table["user_id"].replace("059", "=1+1")).to_csv("new.csv")
    shown = bench(*model, "--messages", "new.csv", "--out", "scores.csv")
    assert "% of the outcome's range" in shown.stdout
    assert "unlike" not in shown.stderr
    scores = pd.read_csv("scores.csv", dtype={"id": str})
    assert list(scores) == ["id", "predicted", "low", "high", "reason"]
    assert scores["reason"][:3].tolist() == [
        "without text",
        "without controls",
        "in a category that the model has not seen",
    ]
    assert scores["predicted"].isna().tolist() == [True] * 3 + [False] * 57
    assert scores["id"].iloc[-1] == "'=1+1"
    clean = harness.load_model("model", encoder=model[-1]).predict(pd.read_csv("wave2.csv", dtype=str))
    np.testing.assert_allclose(scores[["predicted", "low", "high"]][3:], clean[["predicted", "low", "high"]][3:])
    assert "would be lost" in refusal(*model, "--messages", "new.csv", "--out", "new.csv")
    assert "for sharing" in refusal(*model, "--messages", "new.csv", "--out", "model/scores.csv")
    assert "--outcome" in refusal(*model, "--messages", "new.csv", "--other-scale")
    table.assign(age=table["age"].replace(table["age"].iloc[-1], "old")).to_csv("new.csv")
    assert "'old' is not a number" in refusal(*model, "--messages", "new.csv")


def test_writers_who_are_not_in_the_table_of_outcomes_are_scored(waves, tiny):
    messages, outcomes = make_tables(seed=1)
    harness.run(messages="wave1.csv", outcome="score", encoder=tiny, min_words=27, save_model="model")
    scores = harness.load_model("model", encoder=tiny).predict(messages[4:], outcomes=outcomes[:30]).set_index("id")
    short = messages["message"].str.split().str.len().groupby(messages["user_id"]).sum()[1:] < 27
    assert scores["reason"].to_dict() == {"000": "without text", **short.map({True: "under 27 words", False: ""})}


def test_unlike_texts_and_the_training_corpus_are_warned_of(model):
    table = pd.read_csv("wave1.csv", dtype=str)
    table[::-1].assign(user_id="x" + table["user_id"]).to_csv("same.csv")
    table.assign(message="the bus was late the bus was late").to_csv("other.csv")
    table.drop_duplicates("user_id").to_csv("short.csv")
    for name, said in (("same", "was trained on"), ("other", "in their features"), ("short", "in length")):
        assert said in bench(*model, "--messages", f"{name}.csv").stderr
    assert "warning" not in bench(*model, "--messages", "wave2.csv").stderr


def test_external_validation_is_an_ordinary_run(model):
    bench(*model, "--messages", "wave2.csv", "--outcome", "score", "--out", "tested")
    result, saved = harness.Result.load("tested"), harness.load_model("model", encoder=model[-1])
    frame, scores = result.predictions, saved.predict("wave2.csv")
    assert frame["predicted"].tolist() == pytest.approx(scores["predicted"].tolist())
    assert result.metrics["mse"].value == pytest.approx(((frame["predicted"] - frame["observed"]) ** 2).mean())
    assert result.metrics["r"].value == pytest.approx(frame["predicted"].corr(frame["observed"]))
    assert frame["baseline"][0] == pytest.approx(pd.read_csv("wave1.csv")["score"].mean())
    assert result.metrics["calibration_slope"].value == pytest.approx(
        np.polyfit(frame["predicted"], frame["observed"], 1)[0]
    )

    harness.run(messages="wave1.csv", outcome="score", head="mean", save_model="constant")
    harness.load_model("constant").validate("wave2.csv", outcome="score", out="baseline")
    assert harness.compare({"a": "baseline", "b": "tested"}).differences["b"].p < 0.01
    assert "Error by subgroup" in bench("analyse", "tested", "--analysis", "subgroups").stdout
    assert "the training people" in refusal("analyse", "tested", "--analysis", "learning-curve")
    bench("report", "tested", "--show-text")
    assert "by a saved model" in Path("tested/report.html").read_text()
    assert "saved model" in refusal("leaderboard", "add", "tested")
    assert str(Path.cwd()) not in Path("tested/record.json").read_text()

    pd.read_csv("wave2.csv").eval("percent = 10 * score").to_csv("wave3.csv")
    assert "--other-scale" in refusal(*model, "--messages", "wave3.csv", "--outcome", "percent")
    other = saved.validate("wave3.csv", outcome="percent", other_scale=True, out="other")
    assert ("mse" in other.metrics, other.metrics["r"].value > 0.3) == (False, True)
    assert "--other-scale" in refusal("compare", "other", "tested")
    assert "--other-scale" in refusal("analyse", "other", "--analysis", "calibration")


def test_classes_are_validated_in_the_models_own_order(waves):
    options = NO_TOPICS | {"corpus.classes": "None,some,high"}
    harness.run(messages="wave1.csv", outcome="risk", head="open-ridge", options=options, save_model="model")
    table, model = pd.read_csv("wave2.csv", dtype=str, keep_default_na=False), harness.load_model("model")
    result = model.validate(table[table["risk"] != "some"], outcome="risk")
    assert result.record.corpus_facts.classes == ["None", "some", "high"]
    assert {"macro_f1", "under_rated", "calibration_slope"} <= result.metrics.keys()
    assert model.predict(table).filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 60)
    with pytest.raises(harness.UserError, match="'worst' is not one"):
        model.validate(table.replace("high", "worst"), outcome="risk")


def test_intervals_cover_nine_in_ten_new_people():
    random, covered = np.random.default_rng(0), []

    def people(count):
        x = random.normal(size=(count, 24))
        texts = [" ".join(map(repr, row.tolist())) for row in x]
        return pd.DataFrame(
            {"user_id": range(count), "message": texts, "y": x.sum(axis=1) + 3 * random.exponential(size=count)}
        )

    new = people(1500)
    for _ in range(6):
        harness.run(messages=people(300), outcome="y", encoder="written", plugins=[ENCODER], save_model="model")
        scores = harness.load_model("model", plugins=[ENCODER]).predict(new)
        covered.append(new["y"].between(scores["low"], scores["high"]).mean())
    assert 0.87 <= np.mean(covered) <= 0.93
    assert Path("model.earlier-5/model.json").exists()


def test_no_byte_of_a_saved_model_is_private(tiny, monkeypatch):
    home = Path("clinic-77").resolve()
    shutil.copytree(tiny, home / "encoder")
    table = pd.merge(*make_tables())
    table["user_id"] = "patient" + table["user_id"]
    table["score"] += np.pi / 1000 * table["user_id"].factorize()[0]
    table.loc[:15, "message"] += " zyxwort"  # sixteen posts, but only four people
    table.to_csv(home / "ward-9.csv", index=False)
    (home / "private-words.csv").write_text("term,category\nsad,qwcategory\nqwterm,qwcategory\n")
    (home / "keyed.py").write_text(KEYED)
    monkeypatch.setenv("BENCH_KEYED_API_KEY", "sk-very-secret")
    lexica = {"open-ridge.lexica": str(home / "private-words.csv")}
    keyed = {"keyed.vectors": str(home / "private-words.csv"), "keyed.token": "plain-secret"}
    methods = {
        "a": {"encoder": home / "encoder", "controls": ["age", "gender"]},
        "b": {"head": "open-ridge", "unit": "post", "options": lexica},
        "c": {"encoder": home / "encoder", "head": "finetune", "outcome": "risk", "options": QUICK},
        "d": {"encoder": "keyed", "plugins": [home / "keyed.py"], "options": keyed},
    }
    training_scores = table["score"][table["part"] == "train"]
    inner = set(table["score"]) - {training_scores.min(), training_scores.max()}
    planted = ["patient", "zyxwort", "clinic-77", "ward-9", "private-words", "qwterm", "qwcategory", "-secret"]
    planted += [str(Path.cwd()), *table["message"], *(f"{score:.7f}"[:-1] for score in inner)]
    planted = [text.encode(encoding) for text in planted for encoding in ("utf-8", "utf-16-le", "utf-32-le")]
    planted += [np.array(score).tobytes() for score in inner]
    for name, method in methods.items():
        harness.run(
            **{"messages": home / "ward-9.csv", "outcome": "score", "split_column": "part"} | method, save_model=name
        )
        content = b"".join(path.read_bytes() for path in Path(name).iterdir())
        assert [secret for secret in planted if secret in content] == []
        assert not any(
            {45, 60, 180, 240} & set(array.shape) for array in load_file(f"{name}/weights.safetensors").values()
        )
    assert "tired" in Path("b/model.json").read_text()

    moved = Path(shutil.move(home, "elsewhere"))
    new = ["--messages", moved / "ward-9.csv"]
    assert "--plugin" in refusal("predict", "d", *new)
    given = ["--plugin", moved / "keyed.py", "--set", "keyed.token=another"]
    bench("predict", "d", *new, *given, "--set", f"keyed.vectors={moved}/private-words.csv")
    assert "--set open-ridge.lexica=FILE" in refusal("predict", "b", *new)
    assert "SHA-256" in refusal("predict", "b", *new, "--set", f"open-ridge.lexica={moved}/ward-9.csv")
    assert "Pass it as --encoder" in refusal("predict", "a", *new)


KEYED = """
import harness, pydantic
class Options(harness.Options):
    api_key: pydantic.SecretStr
    token: str
    vectors: str
class Keyed(harness.MessageEncoder):
    def embed(self, texts):
        return [[text.count("sad"), text.count("glad")] for text in texts]
@harness.hookimpl
def register_encoders():
    yield harness.Plugin("keyed", "", Keyed, options=Options)
"""


def test_another_encoder_or_a_changed_file_is_refused(model, models, monkeypatch):
    new = ["--messages", "wave2.csv"]
    assert "differ in weights" in refusal("predict", "model", "--encoder", models("bert"), *new)
    assert "differ in weights" in refusal("predict", "model", "--encoder", "roberta-base", *new)
    assert "differ in pooling" in refusal(*model, *new, "--set", "encoder.pooling=messages")
    assert "keeps its head" in refusal(*model, *new, "--set", "ridge.alphas=1")
    text, weights = Path("model/model.json").read_bytes(), Path("model/weights.safetensors").read_bytes()
    for name, content, said in (
        ("model.json", text[:-40], "Cannot read"),
        ("model.json", text.replace(b'"seed": 0', b'"seed": 1'), "has been changed"),
        ("model.json", text.replace(b'"schema_version": 2', b'"schema_version": 99'), "Upgrade"),
        ("weights.safetensors", weights[:-8], "cut short"),
        ("weights.safetensors", weights[:-1] + bytes([weights[-1] ^ 1]), "has been changed"),
    ):
        Path("model", name).write_bytes(content)
        assert said in refusal(*model, *new)
        Path("model/model.json").write_bytes(text.replace(b"\n", b"\r\n"))
        Path("model/weights.safetensors").write_bytes(weights)
    bench(*model, *new)
    monkeypatch.setenv("BENCH_DISABLE_PLUGINS", "ridge")
    assert "pip install personbench==" in refusal(*model, *new)


def test_what_cannot_be_saved_is_refused_before_any_work(waves, tiny):
    run = ["run", "--messages", "wave1.csv", "--outcome", "score", "--save-model", "model"]
    Path("plain.py").write_text(
        "import harness\nclass Plain(harness.Head):\n    fit = None\n"
        "@harness.hookimpl\ndef register_heads():\n    yield harness.Plugin('plain', '', Plain)\n"
    )
    assert "cannot be saved" in refusal(*run, "--head", "plain", "--plugin", "plain.py")
    assert "ids and labels" in refusal(*run, "--encoder", tiny, "--out", "model/run")
    assert "in use" in refusal(*run, "--encoder", tiny, "--save-model", "wave1.csv")
    Path("notes").mkdir()
    Path("notes/README.md").touch()
    assert "in use" in refusal(*run, "--encoder", tiny, "--save-model", "notes")
    table = pd.read_csv("wave1.csv")
    table.assign(gender=table["gender"].where(table["user_id"] > 3, "x")).to_csv("wave1.csv", index=False)
    assert "give away" in refusal(*run, "--encoder", tiny, "--controls", "gender")
    assert not any(Path().glob("model")) | any(Path().rglob("*.safetensors"))
    table.assign(score=table["score"].where(table["part"] == "train")).to_csv("wave1.csv", index=False)
    assert "bench predict" in refusal(*run, "--encoder", tiny, "--split-column", "part")


def test_the_card_says_what_the_model_is(waves):
    harness.run("ddep", data="sample", head="open-ridge", options=NO_TOPICS, save_model="model")
    card, r = Path("model/README.md").read_text(), harness.load_model("model").metrics["r"]
    for said in (
        "research only",
        "synthetic data",
        "150 people",
        "a score that ran from",
        "licence",
        f"{r.low:.4f} to",
    ):
        assert said in card


@pytest.mark.parametrize("name", ["ridge", "open-ridge", "finetune"])
def test_version_1_opens_and_keeps_its_predictions(name):
    folder = ROOT / "tests/fixtures/model-v1"
    model = harness.load_model(folder / name, encoder=None if name == "open-ridge" else PINNED_MODEL, device="cpu")
    expected = json.loads((folder / "predictions.json").read_text())[name]
    np.testing.assert_allclose(numbers(model.predict(PINNED_CORPUS))[:5], expected, atol=1e-4)
    assert model.record.private
