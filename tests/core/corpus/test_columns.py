"""Each column has one role: the person, a text, an outcome or a control. Columns with alike names stay apart."""

from enum import Enum

import numpy as np
import pandas as pd
import pytest

import harness
from harness import CorpusCard, UserError
from harness.corpus.tables import loader
from harness.corpus.tables.cells import as_text
from support import bench_json, dataset_of, refusal

RUN = ("run", "--messages", "a.csv", "--head", "mean", "--dry-run")


@pytest.fixture
def table(tables):
    return tables[0].merge(tables[1]).drop(columns="message_id")


def numbered(frame):
    return frame.assign(id=range(len(frame)), message=[f"hello {row}" for row in range(len(frame))])


def diary(random):
    """Several rows for each person, under a column `writer`, with one kind of outcome and of name."""
    people = random.integers(25, 80)
    outcomes = [
        random.normal(size=people),
        random.normal(size=people).round(2),
        random.integers(28, size=people),
        random.integers(2, size=people),
        random.choice(["low", "middle", "high"], people),
    ]
    names = [np.arange(people), [f"s{person:02}" for person in range(people)], random.permutation(10**4)[:people]]
    frame = pd.DataFrame({"writer": names[random.integers(3)], "y": outcomes[random.integers(5)]})
    return numbered(frame.loc[frame.index.repeat(random.integers(2, 9, people))].sample(frac=1, random_state=random))


def survey(random, people):
    """One row for each person, with columns that repeat, and many that fix another or are fixed by it."""
    score = np.minimum(27, random.negative_binomial(2, 0.2, people))
    age, exact = random.integers(18, 80, people), random.normal(25, 4, people).round(1)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(90, size=people), "D")
    job = random.integers(15, size=people)
    spending = random.lognormal(3, 1, people).round(2) * (random.random(people) < 0.4)
    columns = {
        "score": score,
        "band": np.array(["minimal", "mild", "moderate", "marked", "severe"])[np.digitize(score, [5, 10, 15, 20])],
        "diagnosis": (score >= 10).astype(int),
        "item_mean": (score / 9).round(2),
        "reversed": 27 - score,
        "in_words": [f"level {points}" for points in score],
        "age": age,
        "born": 2020 - age,
        "decade": [f"{years // 10}0-{years // 10}9" for years in age],
        "bmi": exact,
        "rounded_bmi": exact.round(),
        "healthy": np.where(abs(exact - 22) < 3, "yes", "no"),
        "site": random.choice([f"clinic {letter}" for letter in "abcdefghijklmnopqrst"], people),
        "date": days.strftime("%Y-%m-%d"),
        "lockdown": np.where(days >= "2020-03-01", "after", "before"),
        "job": np.array(list("qwertyuiopasdfg"))[job],
        "job_code": job,
        "rare": (np.arange(people) < 2).astype(int),
        "spending": spending,
        "spends": (spending > 0).astype(int),
    }
    return numbered(pd.DataFrame(columns))


def load_outcomes(frame, outcomes):
    return loader.load(CorpusCard(messages=frame), outcomes)


@pytest.mark.parametrize("seed", range(20))
def test_a_row_number_is_refused_as_the_id_where_a_column_looks_like_the_person(seed):
    with pytest.raises(UserError, match=r"--id-column writer.*--id-column id"):
        load_outcomes(diary(np.random.default_rng(seed)), ["y"])


@pytest.mark.parametrize("people", [40, 80, 150, 400])
def test_an_ordinary_survey_is_read_whichever_column_is_the_outcome(people):
    frame = survey(np.random.default_rng(people), people)
    for outcome in frame.columns.drop(["id", "message"]):
        load_outcomes(frame, [outcome])


def test_the_id_column_settles_who_the_person_is(table):
    numbered(table).rename(columns={"user_id": "screen name"}).to_csv("a.csv", index=False)
    flags = (*RUN, "--outcome", "score")
    assert "--id-column 'screen name'" in refusal(*flags)
    assert "--id-column 'screen name'" in refusal(*flags, "--unit", "post")
    assert "--id-column 'screen name'" in refusal(*flags, "--outcomes", "a.csv")
    assert bench_json(*flags, "--id-column", "screen name")["flow"]["analysed"] == 60
    assert bench_json(*flags, "--id-column", "id")["flow"]["analysed"] == 240


def test_people_who_are_numbered_group_by_group_are_no_recoding():
    frame = numbered(pd.DataFrame({"who": np.arange(200) // 5, "patient_group": np.arange(200) // 100}))
    with pytest.raises(UserError, match="--id-column who"):
        load_outcomes(frame, ["patient_group"])


def test_a_repeating_id_that_does_not_fix_the_outcome_is_a_warning(table):
    frame = numbered(table).rename(columns={"user_id": "site_id"}).assign(score=range(240))
    assert "pass --id-column site_id" in load_outcomes(frame, ["score"])[0].warnings[0]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--outcome", "risk", "--text-column", "message", "--text-column", "Risk"], "holds the outcome 'risk'"),
        (["--outcome", "risk", "--text-column", "message", "--text-column", "copy"], "'copy' holds the outcome"),
        (["--outcome", "risk", "--text-column", "risk", "--outcomes", "a.csv"], "holds the outcome"),
        (["--set", "corpus.items=age,score", "--text-column", "age"], "holds the outcome 'age'"),
        (["--outcome", "user_id"], "both the outcome and the id"),
        (["--outcome", "user_id", "--outcomes", "a.csv"], "both the outcome and the id"),
        (["--outcome", "score", "--controls", "Score"], "both an outcome and a control"),
        (["--outcome", "risk", "--controls", "age,copy"], "'copy' has the values of the outcome"),
        (["--outcome", "risk", "--controls", "risk_code"], "'risk_code' has the values of the outcome"),
        (["--outcome", "age", "--controls", "born"], "'born' has the values of the outcome"),
    ],
)
def test_an_outcome_that_the_model_would_be_given_is_refused(table, flags, said):
    copies = {"copy": table["risk"], "risk_code": table["risk"].factorize()[0], "born": 2020 - table["age"]}
    table.assign(**copies).to_csv("a.csv", index=False)
    assert said in refusal(*RUN, *flags)


def test_a_text_may_share_its_name_with_a_score_and_a_control_may_be_close_to_it(tables):
    messages, outcomes = (
        tables[0].rename(columns={"message": "score"}),
        tables[1].assign(before=tables[1]["score"].round()),
    )
    found = dataset_of(messages=messages, outcomes=outcomes, text_columns="score", outcome="score", controls="before")
    assert found.flow["analysed"] == 60


@pytest.mark.parametrize(("first", "second"), [("q1_1", "q11"), ("PHQ", "phq")])
def test_columns_with_alike_names_stay_apart(table, first, second):
    alike = table.assign(**{first: table["age"], second: table["score"]})
    ages, scores = table["age"][::4].tolist(), table["score"][::4].tolist()
    units = dataset_of(messages=alike, outcome="risk", controls=[first, second]).units()
    assert (units.covariate(first).tolist(), units.covariate(second).tolist()) == (ages, scores)
    found = dataset_of(messages=alike, outcome=second, controls=first)
    assert (found.units().covariate(first).tolist(), found.y.tolist()) == (ages, scores)
    with pytest.raises(UserError, match="both an outcome and a control"):
        dataset_of(messages=alike, outcome=second, controls=second)
    with pytest.raises(UserError, match="no covariate"):
        dataset_of(messages=alike.assign(**{second: range(240)}), outcome="risk", controls=second)
    texts = table.assign(**{first: table["message"], second: "two"})
    assert dataset_of(messages=texts, outcome="score", text_columns=[first, second]).texts[0][:2] == [
        table["message"][0],
        "two",
    ]


def test_a_name_finds_only_its_own_column_and_only_once(table):
    with pytest.raises(UserError, match="no column 'q11'"):
        dataset_of(messages=table.rename(columns={"score": "q1_1"}), outcome="q11")
    assert len(dataset_of(messages=table, outcome="score", text_columns=["message", "Message"]).texts[0]) == 4


@pytest.mark.parametrize(("name", "codes"), [("code", 16), ("ICD-10", 40)])
def test_a_survey_with_diagnoses_beside_its_class_runs(name, codes):
    code = np.random.default_rng(0).integers(codes, size=400)
    table = pd.DataFrame({"id": range(400), "message": "fine", name: [f"F{number}" for number in code]})
    result = harness.run(messages=table.assign(case=np.where(code < 6, "yes", "no")), outcome="case", head="mean")
    assert result.record.flow["analysed"] == 400


def test_a_cell_of_a_string_enum_is_read_as_its_value():
    Group = Enum("Group", {"CONTROL": " control "}, type=str)
    assert as_text(Group.CONTROL) == "control"
