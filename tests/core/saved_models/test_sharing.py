"""A saved model gives no training label away, or is marked private. All the data are synthetic."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import harness
from harness.results.model import StoredModel
from support import ROOT, bench, make_tables, refusal, saving_check

PEOPLE, WIDTH = 60, 100
FEW_FOLDS = {"corpus.outer_folds": 2, "corpus.inner_folds": 3}
WORDS = ["--head", "open-ridge", "--set", "open-ridge.topics=0", "--set", "corpus.outer_folds=2"]


class Spelt(harness.Encoder):
    """Each unit's one message spells out its features."""

    def encode(self, units):
        return np.array([[message.split()] for (message,) in units], float)


SPELT = {"encoder": "spelt", "plugins": [harness.Plugin("spelt", "", Spelt)]}


def corpus(posts=1):
    """Return a table, and its features. Every person has `posts` rows, which all carry their score."""
    random = np.random.default_rng(0)
    trait = random.normal(size=PEOPLE).repeat(posts)
    x = (trait[:, None] / 2 + random.normal(size=(PEOPLE * posts, WIDTH))).astype(np.float32).astype(float)
    people = pd.DataFrame({"user_id": np.arange(100, 100 + PEOPLE), "age": random.uniform(20, 60, PEOPLE)})
    table = people.loc[people.index.repeat(posts)].assign(
        message=[" ".join(map(repr, row.tolist())) for row in x],
        score=trait + random.normal(size=PEOPLE).repeat(posts),
        part=np.where(np.arange(PEOPLE) < 40, "train", "test").repeat(posts),
    )
    return table.assign(risk=np.where(table["score"] > 0, "high", "low")).reset_index(drop=True), x


def write_tables(**columns):
    messages, outcomes = make_tables()
    pd.merge(messages, outcomes.assign(**columns)).to_csv("m.csv", index=False)
    return ["run", "--messages", "m.csv", "--save-model", "model"]


@pytest.mark.parametrize("method", [{}, {"controls": ["age"]}, {"unit": "post"}], ids=["plain", "controls", "posts"])
def test_the_labels_can_be_solved_for_only_from_the_exact_model(method):
    table, x = corpus(posts=2 if "unit" in method else 1)
    hits = {}
    for form, options in (("default", {}), ("exact", {"ridge.save": "exact"})):
        harness.run(messages=table, outcome="score", options=FEW_FOLDS | options, save_model=form, **SPELT, **method)
        saved = StoredModel.load(Path(form)).part("model")
        z = (x - saved["mean"]) / saved["scale"]
        # Ridge's slopes are z' times the residuals, over alpha. For posts, a residual is the author's score less a fit.
        fitted = harness.load_model(form, plugins=SPELT["plugins"]).predict(table)["predicted"].to_numpy()
        authors = pd.get_dummies(table["user_id"]).to_numpy(float)
        equations = np.vstack([z.T, np.ones(len(z))])
        known = equations @ fitted + np.append(saved["alpha"] * saved["slopes"], 0)
        guess = authors @ np.linalg.lstsq(equations @ authors, known, rcond=None)[0]
        hits[form] = np.mean(abs(guess - table["score"]) < 0.02 * table["score"].std())
    assert hits["exact"] == 1
    assert hits["default"] < 0.1


@pytest.mark.parametrize(("outcome", "controls"), [("score", []), ("score", ["age"]), ("risk", ["age"])])
def test_the_cards_scores_are_those_of_a_saved_model_on_people_it_never_saw(outcome, controls):
    table, _ = corpus()
    train, test = table[:40], table[40:]
    method = {"outcome": outcome, "controls": controls, **SPELT}
    method["options"] = {"logistic.alphas" if outcome == "risk" else "ridge.alphas": "10"}
    # Both runs are given the same inner folds, on which the controls are stacked.
    table, train = (frame.assign(fold=frame.index % 3) for frame in (table, train))
    run = harness.run(messages=table, split_column="part", fold_column="fold", save_model="model", **method)
    record = harness.load_model("model", plugins=SPELT["plugins"]).record
    harness.run(messages=train, fold_column="fold", save_model="part", **method)
    scores = harness.load_model("part", plugins=SPELT["plugins"]).predict(test)
    if outcome == "score":
        errors = test["score"].to_numpy() - scores["predicted"]
        name, expected = "mse", (errors**2).mean()
        assert record.margins == pytest.approx((errors.min(), errors.max()))
    else:
        name, expected = "auc", roc_auc_score(test["risk"] == "low", scores["p_low"])
        assert record.metrics["macro_f1"].value == pytest.approx(
            f1_score(test["risk"], scores["predicted"], average="macro")
        )
    assert record.metrics[name].value == pytest.approx(expected)
    assert run.metrics[name].value != pytest.approx(expected)


def test_saving_in_either_form_leaves_the_run_as_it_is():
    method = {"messages": corpus()[0], "outcome": "score", **SPELT}
    plain = harness.run(**method, options=FEW_FOLDS)
    for form in ("reduced", "exact"):
        run = harness.run(**method, options=FEW_FOLDS | {"ridge.save": form}, save_model=form)
        pd.testing.assert_frame_equal(run.predictions, plain.predictions)
        assert (run.metrics, run.record.signature) == (plain.metrics, plain.record.signature)
    assert StoredModel.load(Path("exact")).record.metrics == plain.metrics


def test_words_that_under_five_people_use_leave_no_trace():
    table = pd.merge(*make_tables())
    table.loc[:19, "message"] += " quintet"  # twenty posts by five people
    options = FEW_FOLDS | {"open-ridge.alphas": "1", "open-ridge.topics": 3}
    method = {"outcome": "score", "head": "open-ridge", "unit": "post", "options": options}
    rare = table.assign(message=table["message"] + np.where(table.index < 16, " quartet", ""))
    for name, messages in (("plain", table), ("rare", rare)):
        harness.run(messages=messages, save_model=name, **method)
    plain, with_rare = (StoredModel.load(Path(name)).part("model") for name in ("plain", "rare"))
    assert {"quintet", "slopes/topics"} <= {*with_rare["terms"], *with_rare}
    np.testing.assert_equal(with_rare, plain)


def test_the_command_prints_the_saved_forms_scores_beside_the_runs():
    shown = bench(*write_tables(), *WORDS, "--outcome", "score", "--out", "run")
    saved, run = harness.load_model("model").metrics["mse"], harness.Result.load("run").metrics["mse"]
    row = f"MSE {saved.value:.4f} {saved.low:.4f} to {saved.high:.4f} {run.value:.4f}"
    assert saved.value != run.value
    assert row in " ".join(shown.stdout.split())
    assert "private" not in (shown.stdout + shown.stderr)
    assert "Private" not in Path("model/README.md").read_text()
    several = bench(*write_tables()[:-1], "models", *WORDS, "--outcome", "score", "--outcome", "age").stdout
    assert row in " ".join(several.split())
    assert "The saved model of age" in several


PLUGIN = """
import harness, numpy as np
class Model(harness.Model):
    def __init__(self, slopes, layers, words):
        self.slopes, self.layers, self.words = slopes, layers, words
    def predict(self, units):
        return units.features(self.layers)[:, 0] @ self.slopes
    def save(self):
        return vars(self)
class Head(harness.Head):
    def fit(self, training):
        return Model(training.units.features(training.layers)[:, 0].T @ training.y, training.layers, [])
    def restore(self, saved):
        return Model(**saved)
    def promises_reduction(self):
        return {promise}
    def reduce(self, training, model):
        few, word = model.slopes * (np.arange(len(model.slopes)) < 4), next(training.units.texts())[0].split()[0]
        return {reduced}
@harness.hookimpl
def register_heads():
    yield harness.Plugin("sums", "", Head, needs=["regression", "encoder", "layers"], provides=["saving"])
"""


@pytest.mark.parametrize("head", ["exact", "finetune", "plugin"])
def test_a_model_that_is_not_reduced_is_marked_private(head, tiny):
    Path("sums.py").write_text(PLUGIN.format(promise=False, reduced=None))
    needs = {"exact": [], "finetune": ["--encoder", tiny], "plugin": ["--encoder", tiny, "--plugin", "sums.py"]}[head]
    flags = {
        "exact": [*WORDS, "--outcome", "score", "--set", "open-ridge.save=exact"],
        "finetune": ["--head", "finetune", "--outcome", "risk", "--set", "finetune.epochs=1"],
        "plugin": ["--head", "sums", "--outcome", "score"],
    }[head]
    shown = bench(*write_tables(), *flags, *needs, "--split-column", "part")
    assert "warning: The model in model is private" in shown.stderr
    assert "model (private" in shown.stdout
    card = Path("model/README.md").read_text()
    assert ("Private: do not share" in card, "reduced" in card) == (True, False)
    assert "private: it may give away" in bench("predict", "model", "--messages", "m.csv", *needs).stdout


def test_models_of_an_earlier_release_are_private():
    folders = list((ROOT / "tests/fixtures/release-0.2/models").iterdir())
    assert {StoredModel.load(folder).record.private for folder in folders} == {True}


@pytest.mark.parametrize(
    ("reduced", "said"),
    [
        ("Model(few, model.layers, [])", None),
        ("model", "labels can be worked out"),
        ("Model(few, model.layers, [word])", "only one person uses"),
        ("few", "not a Model"),
    ],
)
def test_the_conformance_suite_checks_a_plugins_promise(reduced, said, monkeypatch):
    monkeypatch.setattr("harness.testing.saving.require_same_in_new_process", lambda *arguments: None)
    Path("sums.py").write_text(PLUGIN.format(promise=True, reduced=reduced))
    check = saving_check("sums")
    with pytest.raises(harness.UserError, match=said) if said else nullcontext():
        check()


ROW = np.arange(PEOPLE)


@pytest.mark.parametrize("unit", ["person", "post"])
@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"a": (ROW < 1) * 1}, "'a' is the same for all but under 5 people"),
        ({"a": np.where(ROW < 4, ROW, 7)}, "'a' is the same for all but under 5 people"),
        ({"a": np.where(ROW == 9, 400, 20 + ROW)}, "'a' set apart one or two people"),
        ({"a": ROW % 2, "b": np.where(ROW == 9, 0, ROW % 2)}, "'a', 'b' set apart one or two people"),
        ({"a": (ROW < 5) * 1, "b": ROW}, None),
    ],
)
def test_a_numeric_control_that_singles_people_out_is_refused(columns, said, unit):
    run = [*write_tables(**columns), *WORDS, "--outcome", "score", "--controls", ",".join(columns), "--unit", unit]
    run += ["--real-value", "400"]
    if said:
        assert said in refusal(*run)
        assert not Path("model").exists()
        run += ["--set", "open-ridge.save=exact"]
    bench(*run, "--dry-run")


def test_a_class_of_under_five_people_is_refused():
    run = write_tables(risk=np.where(ROW < 4, "rare", "common"))
    assert "The class 'rare' has under 5 people" in refusal(*run, *WORDS, "--outcome", "risk")


def test_a_score_that_nearly_everyone_shares_is_refused_with_controls():
    run = [*write_tables(score=np.where(ROW < 5, ROW + 1.5, 0)), *WORDS, "--outcome", "score", "--dry-run"]
    bench(*run)
    assert "another score than the commonest" in refusal(*run, "--controls", "age")
