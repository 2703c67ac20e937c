"""A missing code or a wild value is refused until the user says what it is, and ordinary values never are."""

import numpy as np
import pyreadstat
import pytest

import harness
from benchmarks.suspect_values import is_refused
from harness import UserError
from support import bench, bench_json, dataset_of, refusal

RUN = ("run", "--messages", "a.csv", "--head", "mean")


@pytest.fixture
def table(tables):
    return tables[0].merge(tables[1].assign(score=tables[1]["score"].abs().round()))


def coded(table, column, value, people=3):
    """The table in which the first people have this value."""
    return table.assign(**{column: table[column].mask(table.index < 4 * people, value)})


@pytest.mark.parametrize(
    ("column", "value"),
    [("score", -99), ("score", -1), ("score", 999), ("age", 960), ("risk", "-99"), ("gender", "999")],
)
def test_a_suspect_value_is_refused_until_a_flag_settles_it(table, column, value):
    coded(table, column, value).to_csv("a.csv", index=False)
    given = {"outcome": column} if column in ("score", "risk") else {"outcome": "score", "controls": column}
    flags = [part for name, argument in given.items() for part in (f"--{name}", argument)]
    said = refusal(*RUN, *flags)
    assert all(part in said for part in (f"{column!r} is {value} for 3", f"--missing {value}", f"--real-value {value}"))
    assert refusal("words", "--messages", "a.csv", *flags) == said
    left = dataset_of(messages="a.csv", missing=value, **given)
    assert left.corpus_hash() == dataset_of(messages=table[12:], **given).corpus_hash()
    assert dataset_of(messages="a.csv", real_values=value, **given).flow["analysed"] == 60


def test_only_the_analysed_people_and_the_named_controls_are_checked(table):
    assert dataset_of(messages=coded(table, "age", 960), outcome="score").flow["analysed"] == 60
    silent = coded(coded(table, "score", -99), "message", "")
    assert dataset_of(messages=silent, outcome="score").flow["analysed"] == 57


def test_a_validation_is_refused_and_a_prediction_is_not(table):
    harness.run(messages=table, outcome="score", head="mean", save_model="model")
    new = coded(table, "score", -99).assign(message=table["message"] + " today")
    assert len(harness.load_model("model").predict(new)) == 60
    with pytest.raises(UserError, match="--missing -99"):
        harness.load_model("model").validate(new, outcome="score")


def test_a_code_of_one_column_leaves_that_value_in_the_others(table):
    coded(table.assign(sex=(table["gender"] == "f") + 1), "sex", 9).to_csv("a.csv", index=False)
    assert (table["score"][12:] == 9).any()
    flags = (*RUN, "--outcome", "score", "--controls", "sex", "--dry-run")
    assert "--missing sex=9." in refusal(*flags)
    assert bench_json(*flags, "--missing", "sex=9")["flow"]["analysed"] == 57


def test_a_mean_of_repeated_answers_hides_no_code(table):
    given = {"messages": table.assign(score=table["score"].mask(table.index == 0, -1)), "outcome": "score"}
    with pytest.raises(UserError, match="--missing -1"):
        dataset_of(**given, options={"corpus.repeats": "mean"})
    found = dataset_of(**given, options={"corpus.repeats": "mean"}, missing=-1)
    assert found.y.tolist() == table["score"][::4].tolist()


def test_a_value_label_hides_no_code(table):
    frame = coded(table.assign(score=(table["score"] > 5) + 1.0), "score", -99)[["user_id", "message", "score"]]
    labels = {"score": {-99: "refused", 1: "low", 2: "high"}}
    pyreadstat.write_sav(frame.astype({"user_id": object, "message": object}), "a.sav", variable_value_labels=labels)
    given = {"messages": "a.sav", "outcome": "score", "options": {"corpus.kind": "classification"}}
    with pytest.raises(UserError, match="--missing -99"):
        dataset_of(**given)
    assert dataset_of(**given, missing=-99).classes == ("low", "high")


def test_a_corpus_with_a_loader_takes_both_flags(tmp_path, monkeypatch):
    (tmp_path / "coded_loader.py").write_text(
        "import harness, pandas\n"
        "def load(card):\n"
        "    ids = [f'p{row}' for row in range(60)]\n"
        "    units = pandas.DataFrame({'id': ids, 'outcome': [-99, *range(59)]})\n"
        "    ages = pandas.DataFrame({'age': [30, 40, 50] * 19 + [35, 45, 960]})\n"
        "    return harness.Corpus(units, lambda: [(unit, 'hello') for unit in ids], covariates=ages)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "a.toml").write_text('[corpora.a]\nloader = "coded_loader:load"\noutcome = "score"')
    flags = ("run", "--task", tmp_path / "a.toml", "--head", "mean", "--controls", "age", "--dry-run")
    assert "--missing -99" in refusal(*flags)
    assert "--missing 960" in refusal(*flags, "--missing", -99)
    assert bench_json(*flags, "--missing", "-99,960")["flow"]["analysed"] == 58
    bench(*flags, "--real-value", -99, "--real-value", 960)


@pytest.mark.parametrize(
    "values",
    [
        [*range(1, 6)] * 10 + [9],
        [*range(1, 6)] * 10 + [7, 8, 9] * 9,
        [*range(1, 6)] * 10 + [44],
        [*range(28), 99],
        [*range(28), -7, -8],
        [*range(4)] * 9 + [-1],
        [1, 2] * 20 + [-1],
        [1] * 20 + [999] * 30,
        [*np.linspace(0, 1), -1],
        [*np.linspace(-3, 3), -99],
        [*range(18, 80), -500, 960],
        [*range(150, 195), 1.7],
        ["low", "high", "9"],
        ["1", "2", "3", "-9"],
        [-1, -2, -3, *range(18, 70)],
    ],
)
def test_these_are_suspect(values):
    assert is_refused(values)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1] * 20,
        [0, 1] * 30 + [-1],
        [-1, 1] * 20,
        np.linspace(-1, 1),
        range(-9, 10),
        range(1, 10),
        range(101),
        [1, *[7, 8, 9] * 20],
        [0, *[9, 10, 10] * 20],
        [90, *[97, 98, 99] * 20],
        [*range(18, 91), 99],
        [0] * 90 + [1] * 9 + [5],
        [0, 100] * 20,
        [3],
        ["7", "8", "9", "10+"],
        ["0", "1-2", "3+"],
        [-1.0, -0.0, *range(20)],
    ],
)
def test_these_are_ordinary(values):
    assert not is_refused(list(values))


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.lognormal(0, 1, 500),
        lambda random: random.negative_binomial(1, 0.2, 500) * (random.random(500) < 0.3),
        lambda random: random.normal(size=20),
        lambda random: random.integers(1, 10, 30),
    ],
)
def test_at_most_one_ordinary_sample_in_a_hundred_is_refused(draw):
    random = np.random.default_rng(0)
    assert sum(is_refused(draw(random)) for _ in range(300)) <= 3
