from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse
from statsmodels.stats.multitest import multipletests

import harness
from benchmarks.words import false_alarms
from harness.results.contents import part_files
from harness_plugins.analyses.words.correlations import Correlations
from support import GLAD, SAD, bench, refusal


def frequencies(messages):
    def shares(texts):
        found = {}
        for n in (1, 2, 3):
            grams = Counter(
                " ".join(words[at : at + n]) for words in map(str.split, texts) for at in range(len(words) - n + 1)
            )
            found |= {gram: count / grams.total() for gram, count in grams.items()}
        return found

    return pd.DataFrame([shares(texts) for _, texts in messages.groupby("user_id")["message"]]).fillna(0)


@pytest.mark.parametrize("controls", [[], ["age", "gender"]])
def test_r_is_that_of_statsmodels_term_by_term(tables, controls):
    messages, outcomes = tables
    Path("mood.csv").write_text("term,category\n" + "".join(f"{word},gloom\n" for word in SAD) + "zebra,animals\n")
    options = {"words.lexica": "mood.csv", "words.min_share": 0.11}
    result = harness.word_correlations(
        messages=messages, outcomes=outcomes, outcome="score", controls=controls, options=options
    )
    found, x = result.frames["words"].set_index("term"), frequencies(messages).eval("gloom = tired + low + sad + flat")
    x = x.loc[:, (x > 0).sum() >= 7]
    assert found["people"].to_dict() == (x > 0).sum().to_dict()
    others = outcomes.assign(gender=outcomes["gender"] == "f", constant=1)[[*controls, "constant"]].astype(float)
    for term, row in found.iterrows():
        fit = sm.OLS(outcomes["score"], others.assign(term=x[term])).fit()
        t = fit.tvalues["term"]
        assert row["r"] == pytest.approx(t / np.sqrt(t**2 + fit.df_resid), abs=1e-10)
        assert row["low"] < row["r"] < row["high"]
        assert row["p"] < 0.05 or row["low"] <= 0 <= row["high"]
    assert found["q"].tolist() == pytest.approx(multipletests(found["p"], method="fdr_bh")[1])
    assert (found.index[0], found.index[-1] in GLAD, found["q"].iloc[0] < 0.01) == ("gloom", True, True)


def test_p_is_the_exact_permutation_p():
    random = np.random.default_rng(0)
    uses = random.exponential(size=(60, 14)) * (random.random((60, 14)) < 0.4) + (np.arange(14) == 13)
    every = np.array([np.isin(np.arange(14), members) for members in combinations(range(14), 3)], float)
    r = abs(np.corrcoef(uses, every)[:60, 60:])
    exact, correlations = (r >= r[:, :1] - 1e-12).mean(axis=1), Correlations(sparse.csr_matrix(uses), np.zeros((14, 0)))
    found = [correlations.p(correlations.residuals(every[0]), 5000, seed, harness.Context()) for seed in range(40)]
    np.testing.assert_allclose(1 / np.mean(1 / np.array(found), axis=0), exact, rtol=0.12)


def test_rare_terms_and_a_rare_class_seldom_find_anything():
    random = np.random.default_rng(0)
    uses = sparse.random(80, 120, 0.03, "csr", random_state=0, data_rvs=lambda size: random.lognormal(size=size))
    rates = false_alarms(uses, (np.arange(120) < 6).astype(float), np.zeros((120, 0)), 100)
    assert rates["ours"] <= 0.08
    assert rates["OLS"] > 0.5


def test_too_many_tests_for_the_shuffles_are_warned_of(files, monkeypatch):
    command = ("words", *files, "--outcome", "score")
    assert "alone to survive" not in bench(*command, "--out", "enough").stderr
    monkeypatch.setattr("harness_plugins.analyses.words.correlations.MOST_SHUFFLES", 50)
    assert "no p from 50 shuffles is small enough" in " ".join(bench(*command, "--out", "few").stderr.split())


def test_posts_count_as_their_person_and_classes_go_against_the_rest(tables):
    table = pd.merge(*tables)
    people, posts = (
        harness.word_correlations(messages=table, outcome="risk", unit=unit) for unit in ("person", "post")
    )
    pd.testing.assert_frame_equal(people.frames["words"], posts.frames["words"])
    found, x = people.frames["words"].set_index(["class", "term"]), frequencies(tables[0])
    assert found["people"].min() == 5
    for name in ("None", "some", "high"):
        assert found.loc[(name, "sad"), "r"] == pytest.approx(x["sad"].corr(tables[1]["risk"] == name))
    two = harness.word_correlations(messages=table, outcome="gender").frames["words"].set_index(["class", "term"])
    assert two.loc[("f", "sad"), "r"] == pytest.approx(x["sad"].corr(tables[1]["gender"] == "f"))


def test_the_command_writes_a_table_and_a_page_in_which_words_stay_text(tables):
    table = pd.merge(*tables)
    table["message"] += np.where(table["score"] > 6, " = <img \\ $ 疲 \U0001f614", "")
    table.to_csv("words.csv", index=False)
    shown = bench("words", "--messages", "words.csv", "--outcome", "score", "--out", "out").stdout
    assert "need not cause it" in " ".join(shown.split())
    saved, page = pd.read_csv("out/words.csv"), Path("out/report.html").read_text()
    assert list(saved)[:7] == ["term", "r", "low", "high", "p", "q", "people"]
    assert "'= < img" in saved["term"].tolist()
    assert "need not cause it" in page
    assert "< img" not in page
    assert Path("out/figures/top-words.pdf").exists()
    assert "would be lost" in refusal("words", "--messages", "words.csv", "--outcome", "score", "--out", ".")
    table[:16].to_csv("few.csv")
    assert "too few" in refusal("words", "--messages", "few.csv", "--outcome", "score", "--controls", "age")


@pytest.mark.parametrize("names", [("低", "中", "高"), ("a b", "a-b", "c"), tuple("x" * 70 + end for end in "abc")])
def test_each_class_has_files_of_its_own(tables, names):
    table = pd.merge(*tables)
    table["risk"] = table["risk"].map(dict(zip(("None", "some", "high"), names, strict=True)))
    record = harness.word_correlations(messages=table, outcome="risk").record
    for subfolder, parts in {"tables": record.tables, "figures": record.figures}.items():
        assert len(set(part_files(Path(), subfolder, [part.name for part in parts]))) == 3 * 3
