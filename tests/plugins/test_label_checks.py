"""Logistic influence, the list of suspect labels, and the verdict on which source is noisier."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from simulated_sources import (
    classified,
    different_rules,
    flipped,
    one_source_each,
    prolific_authors,
    scored,
    scores_of_a_lenient_source,
)
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight

import harness
from harness import Context
from harness_plugins.analyses.influence import held_out, logistic, permutations
from harness_plugins.analyses.influence.analysis import Influence
from harness_plugins.analyses.influence.breakdowns import source_findings
from harness_plugins.analyses.influence.source_noise import compare_sources
from harness_plugins.analyses.options import InfluenceOptions
from support import FILLER, GLAD, SAD, bench, live_run, table_rows

QUICK_LOGISTIC = {"logistic.alphas": [10], "corpus.inner_folds": 2}


@pytest.fixture
def few_permutations(monkeypatch):
    monkeypatch.setattr(permutations, "PERMUTATIONS", 99)


def moods(count=160):
    """People whose words show their mood. Every second label is the crowd's, and 16 of those are wrong."""
    random, number = np.random.default_rng(0), np.arange(count)
    sad, wrong = random.random(count) < 0.5, number % 10 == 1
    texts = [" ".join([*random.choice(SAD if is_sad else GLAD, 6), *random.choice(FILLER, 2)]) for is_sad in sad]
    return pd.DataFrame(
        {
            "user_id": [f"person{person:03}" for person in number],
            "message": texts,
            "true": np.where(sad, "sad", "glad"),
            "mood": np.where(sad ^ wrong, "sad", "glad"),
            "score": 10.0 * (sad ^ wrong) + random.normal(size=count).round(2),
            "by": np.where(number % 2, "crowd", "expert"),
            "part": np.where(number < 0.8 * count, "train", "test"),
            "wrong": wrong,
        }
    )


@pytest.mark.parametrize(
    ("outcome", "layers", "alpha"), [("risk", "last", 1), ("risk", "top-4", 10), ("gender", "top-4", 3)]
)
def test_logistic_influence_agrees_with_real_refits(tiny, tables, monkeypatch, outcome, layers, alpha):
    given = {"messages": tables[0], "outcomes": tables[1], "outcome": outcome, "split_column": "part", "encoder": tiny}
    run = live_run(**given, head="logistic", layers=layers, options=QUICK_LOGISTIC | {"logistic.alphas": [alpha]})
    fit, train = run.fits[0], run.folds[0].train
    x = run.units.features(fit.training.layers).reshape(60, -1).astype(float)
    x, weights = StandardScaler().fit(x[train]).transform(x), compute_sample_weight("balanced", run.y[train])

    def losses(kept):
        regression = LogisticRegression(C=1 / alpha, solver="newton-cg", tol=1e-8)
        regression.fit(x[train[kept]], run.y[train[kept]], sample_weight=weights[kept])
        return -regression.predict_log_proba(x)[np.arange(60), run.y]

    real = losses(np.arange(45))[:, None] - np.stack([losses(np.arange(45) != row) for row in range(45)], axis=1)
    monkeypatch.setattr(logistic, "NUMBERS_AT_ONCE", 1000)
    scores = Influence(InfluenceOptions(), Context()).scores(run, fit)
    pairs = scores.pairs_for(np.arange(15))
    for ours, theirs in ((pairs, real[fit.fold.test]), (scores.self_influence, real[train].diagonal())):
        assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.98
        assert np.linalg.norm(ours - theirs) < 0.25 * np.linalg.norm(theirs)
    refit = fit.model.without(fit.training, np.arange(45) < 5).predict(run.units)
    np.testing.assert_allclose(-np.log(refit[np.arange(60), run.y]), losses(np.arange(45) >= 5), atol=1e-3)

    monkeypatch.setattr(logistic, "MAX_COEFFICIENTS", 14)
    plugin = Influence(InfluenceOptions(), Context())
    assert np.corrcoef(plugin.scores(run, fit).pairs_for(np.arange(15)).ravel(), pairs.ravel())[0, 1] > 0.5
    assert "influence is approximate" in plugin.context.warnings[0]


@pytest.mark.parametrize("width", [3, 80])  # fewer features than one author has units, and more than all have
def test_leaving_authors_out_equals_real_refits(width, monkeypatch):
    random = np.random.default_rng(width)
    authors = random.permutation(np.repeat(np.arange(20), [12, 3, 3, 3, 2, *[1] * 15]))
    x, weights = random.normal(size=(38, width)), random.uniform(0.2, 3, 38)
    targets = x[:, :2] + random.normal(size=(38, 2))
    monkeypatch.setattr(held_out, "NUMBERS_AT_ONCE", 30)
    result = held_out.leave_authors_out(x, targets, weights, authors)
    for author in range(20):
        rest = authors != author
        ridge = Ridge(result.alpha).fit(x[rest], targets[rest], sample_weight=weights[rest])
        np.testing.assert_allclose(result.predictions[~rest], ridge.predict(x[~rest]), atol=1e-8)
        np.testing.assert_allclose(result.means[~rest][0], np.average(targets[rest], axis=0, weights=weights[rest]))


@pytest.mark.parametrize(
    ("outcome", "head", "split"), [("mood", "logistic", None), ("mood", "logistic", "part"), ("score", "ridge", None)]
)
def test_the_planted_errors_head_the_list_and_their_source_is_named(tiny, outcome, head, split):
    people = moods()
    given = {"messages": people, "outcome": outcome, "source_column": "by", "split_column": split, "encoder": tiny}
    options = QUICK_LOGISTIC if head == "logistic" else {}
    result = harness.run(**given, head=head, analyses=["influence"], options=options, out="run")
    listed = people[people["part"] == "train"] if split else people
    suspects = result.per_unit["likely_mislabelled"].merge(listed, left_on="id", right_on="user_id", validate="1:1")
    assert suspects["rank"].tolist() == list(range(1, len(listed) + 1))
    assert (suspects["given"] == suspects[outcome]).all()
    assert (suspects["source"] == suspects["by"]).all()
    top = suspects.head(listed["wrong"].sum())
    assert top["wrong"].mean() > 0.8
    expects_sad = top["expected"] > 5 if head == "ridge" else top["expected"] == "sad"
    assert (expects_sad == (top["true"] == "sad"))[top["wrong"]].all()

    answer = result.record.contributions["influence"].answer
    assert answer.startswith("The labels from crowd are noisier than those from expert")
    assert "may have had harder ones" in answer
    assert [row["suspected"] for row in table_rows(result.record, "suspects")] == [
        (top["by"] == source).sum() for source in ("crowd", "expert")
    ]
    assert "person0" not in Path("run/record.json").read_text()


def test_an_author_whose_posts_all_have_the_wrong_label_cannot_vouch_for_them(tiny):
    posts = moods()
    # These twenty posts share a word that no other has, so each would predict the wrong label of the others.
    one_author = posts.index.isin(posts.index[posts["true"] == "sad"][:20])
    posts["mood"] = np.where(one_author, "glad", posts["true"])
    posts["message"] += np.where(one_author, " stormy stormy", "")
    posts["user_id"] = posts["user_id"].mask(one_author, "mistaken")
    given = {"messages": posts, "outcome": "mood", "unit": "post", "encoder": tiny, "options": QUICK_LOGISTIC}
    suspects = harness.run(**given, head="logistic", analyses=["influence"]).per_unit["likely_mislabelled"]
    assert (suspects["author"].head(20) == "mistaken").mean() >= 0.9


def test_the_list_of_a_fine_tuned_head_does_not_depend_on_its_epoch(tiny):
    given = {"messages": moods(60), "outcome": "mood", "split_column": "part", "encoder": tiny, "head": "finetune"}
    untrained, trained = (
        harness.run(
            **given, analyses=["influence"], options={"finetune.epochs": epochs, "finetune.learning_rate": rate}
        )
        for epochs, rate in ((1, 1e-7), (4, 0.01))
    )
    assert not np.allclose(*(run.per_unit["influence"]["self_influence"] for run in (untrained, trained)), rtol=0.1)
    pd.testing.assert_frame_equal(untrained.per_unit["likely_mislabelled"], trained.per_unit["likely_mislabelled"])
    assert trained.per_unit["likely_mislabelled"]["id"][0].endswith("1")


def test_a_head_without_features_is_checked_on_its_words():
    run = live_run(messages=moods(), outcome="mood", head="mean")
    rows = held_out.checked_rows(run)
    x, targets = held_out.checking_features(run, run.units.take(rows)), held_out.as_targets(run.y[rows], 2)
    predicted = held_out.leave_authors_out(x, targets, np.ones(160), run.units.authors).predictions.argmax(axis=1)
    assert (np.array(run.classes)[predicted] == moods()["true"]).mean() > 0.95


def test_features_without_signal_give_a_warning_and_no_verdict(tiny):
    people = moods(60).assign(message="the bus was late", by=["crowd"] * 55 + ["expert"] * 5)
    given = {"messages": people, "outcome": "score", "source_column": "by", "options": {"corpus.copies": "separate"}}
    record = harness.run(**given, encoder=tiny, analyses=["influence"]).record
    assert any("no better than chance" in warning for warning in record.warnings)
    assert any(note.startswith("The noise in the labels from expert cannot be judged") for note in record.notes)


def test_ratings_of_the_same_people_are_compared_in_pairs(tiny):
    people = moods(100)
    votes = [("expert", "e", "true"), *(("crowd", rater, "mood") for rater in "abc")]
    ratings = pd.concat(people.assign(by=by, rater=rater, label=people[column]) for by, rater, column in votes)
    ratings[["user_id", "message", "by", "rater", "label"]].to_csv("ratings.csv", index=False)
    flags = ("--outcome", "label", "--rater-column", "rater", "--source-column", "by", "--analysis", "influence")
    quick = ("--set", "logistic.alphas=10", "--set", "corpus.inner_folds=2")
    done = bench("run", "--messages", "ratings.csv", *flags, "--encoder", tiny, *quick, "--out", "run")
    said, result = " ".join(done.stdout.split()), harness.Result.load("run")
    assert "The labels from crowd are noisier than those from expert" in said
    assert "On the 100 people that both labelled" in said
    assert "3.0 ratings on average for crowd and on 1.0 for expert" in said
    assert "harder" not in said
    (row,) = table_rows(result.record, "source_noise")
    assert (row["units"], row["difference"]) == ("same", pytest.approx(0.1, abs=0.021))
    top = result.per_unit["likely_mislabelled"].head(10)
    assert (top["given"] == top["label from crowd"]).all()
    assert (top["expected"] == top["label from expert"]).all()


def verdict_on(tiny, people, votes, **options):
    """Return the verdict and the record, where each vote is a source, a rater and the column of their ratings."""
    ratings = pd.concat(people.assign(by=by, rater=rater, label=people[column]) for by, rater, column in votes)
    record = harness.run(
        messages=ratings[["user_id", "message", "by", "rater", "label"]].reset_index(drop=True),
        outcome="label",
        rater_column="rater",
        source_column="by",
        encoder=tiny,
        head="logistic",
        analyses=["influence"],
        options=QUICK_LOGISTIC | {"corpus.outer_folds": 2} | options,
    ).record
    return record.contributions["influence"].answer, record


def test_no_verdict_is_given_if_ties_remove_most_disagreements(tiny):
    votes = [("expert", "e", "true"), ("crowd", "c", "mood")]
    answer, _ = verdict_on(tiny, moods(100), votes)
    assert answer.startswith("Which of crowd and expert is noisier cannot be judged: the run left out 10 of the 10 ")
    assert answer.endswith("--set corpus.only_source=crowd.")


def test_the_verdict_counts_the_few_disagreements_that_ties_remove(tiny):
    people = moods(100)
    # A second expert breaks the ties of all but the first twenty people, two of whom have a wrong label.
    people["second"] = people["true"].mask(people.index < 20)
    votes = [("expert", "e", "true"), ("expert", "f", "second"), ("crowd", "c", "mood")]
    answer, record = verdict_on(tiny, people, votes)
    assert "Tied ratings made the run leave out 2 of the 10 cases in which crowd and expert labels differ" in answer
    assert table_rows(record, "source_noise")[0]["labels"] == 98


def test_labels_in_a_class_that_the_run_lacks_count_as_disagreements(tiny):
    people = moods(100)
    people["stray"] = people["true"].mask(people.index % 10 < 3, "bored")
    votes = [("expert", "e", "true"), ("crowd", "c", "stray")]
    answer, record = verdict_on(tiny, people, votes, **{"corpus.only_source": "expert"})
    assert answer.startswith("The labels from crowd are noisier than those from expert")
    assert "Of the labels from crowd, 30 are in a class that the run does not have" in answer
    (row,) = table_rows(record, "source_noise")
    assert (row["labels"], row["difference"]) == (100, pytest.approx(0.3, abs=0.06))


def load_sources_with_another_class(request):
    people = moods(100)
    crowd = people["true"].mask(people.index % 10 < 3, "bored").mask(people.index == 5, "").mask(people.index == 6)
    units = pd.DataFrame({"id": people["user_id"], "outcome": people["true"]})
    labels = pd.DataFrame({"expert": people["true"], "crowd": crowd})
    return harness.Corpus(units, lambda: zip(units["id"], people["message"], strict=True), source_labels=labels)


def test_a_loaders_labels_in_another_class_count_as_disagreements_and_its_blanks_do_not(tiny):
    loader = f"{__name__}:load_sources_with_another_class"
    Path("task.toml").write_text(f'[corpora.mine]\nloader = "{loader}"\noutcome = "mood"\nkind = "classification"\n')
    options = QUICK_LOGISTIC | {"corpus.outer_folds": 2}
    record = harness.run("./task.toml", encoder=tiny, head="logistic", analyses=["influence"], options=options).record
    answer = record.contributions["influence"].answer
    assert answer.startswith("The labels from crowd are noisier than those from expert")
    assert "Of the labels from crowd, 30 are in a class that the run does not have" in answer
    assert table_rows(record, "source_noise")[0]["labels"] == 98


def noisier(*arguments):
    return [pair.names for pair in compare_sources(*arguments) if pair.significant]


@pytest.mark.parametrize("noisy", ["large", "small"])
def test_the_verdict_names_either_source_and_only_that_one_of_three(noisy):
    random = np.random.default_rng(0)
    x, y = classified(random, 1500)
    sources = np.repeat(["large", "small", "third", "tiny"], [950, 250, 295, 5])
    y = flipped(y, (sources == noisy) & (random.random(1500) < 0.4), 3, random)
    found = noisier(x, one_source_each(y, sources), np.arange(1500), 3)
    assert sorted(found) == [(noisy, other) for other in ("large", "small", "third") if other != noisy]


@pytest.mark.parametrize("simulate", [classified, scored])
def test_a_source_that_always_gives_the_safest_label_is_the_noisier(simulate):
    x, y = simulate(np.random.default_rng(0), 500)
    labels = {"careful": y.astype(float), "lazy": np.zeros(500)}
    assert noisier(x, labels, np.arange(500), 3 if simulate is classified else 0) == [("lazy", "careful")]


@pytest.mark.parametrize("simulate", [prolific_authors, different_rules, scores_of_a_lenient_source])
def test_equally_noisy_sources_are_seldom_told_apart(simulate, few_permutations):
    assert sum(bool(noisier(*simulate(np.random.default_rng(seed)))) for seed in range(25)) <= 3


def test_the_paired_test_counts_authors_and_not_posts():
    # Five authors who all lean one way are 2 of the 32 ways to swap the sources, however much they wrote.
    assert permutations.paired_difference(np.ones(500), np.arange(500) % 5).p == pytest.approx(2 / 32, abs=0.015)


def test_the_source_table_names_an_example_that_decides_a_mean_and_says_when_adjusting_reverses(few_permutations):
    examples = pd.DataFrame({"author": range(40), "source": ["crowd"] * 24 + ["expert"] * 16})
    examples["class"] = ["a"] * 20 + ["b"] * 4 + ["a"] * 4 + ["b"] * 12
    is_expert, is_b = examples["source"] == "expert", examples["class"] == "b"
    examples = examples.assign(helpful=-1.0 - is_expert, harmful=1 + 5 * is_b - 0.5 * is_expert, effect="helpful")
    examples = examples.assign(
        self_influence=examples["helpful"].mask(examples.index == 6, -99), globally_influential=False
    )
    findings = source_findings(examples, ["a", "b"])
    note, row = findings.tables[0].note, table_rows(findings, "source_influence")[-1]
    assert (row["crowd median"], row["crowd mean"]) == (-1, pytest.approx(-122 / 24))
    assert note.count("One example, row 7 of per_unit/influence.csv, decides") == note.count("One example") == 2
    assert "Adjusting for class reverses the difference in harmful influence" in note
    assert "cannot show whose are better" in note
    assert findings.answer == ""


def test_no_test_label_changes_the_list_or_the_verdict(tiny):
    given = {"messages": moods(60), "outcome": "score", "source_column": "by", "split_column": "part"}
    run = live_run(**given, encoder=tiny)
    shift = 50 * np.isin(np.arange(60), run.folds[0].test)
    other = replace(run, y=run.y + shift, source_labels={name: y + shift for name, y in run.source_labels.items()})
    first, second = (Influence(InfluenceOptions(), Context()).analyse(each) for each in (run, other))
    pd.testing.assert_frame_equal(first.per_unit["likely_mislabelled"], second.per_unit["likely_mislabelled"])
    assert first.answer == second.answer != ""


def test_three_sources_get_one_verdict_and_retraining_bears_out_logistic_influence(tiny):
    people = moods()
    people["by"] = people["by"].mask(np.isin(people.index % 4, [0, 3]), "student")
    given = {"messages": people, "outcome": "mood", "source_column": "by", "split_column": "part", "encoder": tiny}
    options = QUICK_LOGISTIC | {"influence.retrain": True, "influence.retrain_seeds": 1}
    record = harness.run(**given, head="logistic", analyses=["influence"], options=options).record
    assert "The labels from crowd are noisier than those from " in record.contributions["influence"].answer
    assert "allows for the 3 comparisons" in record.contributions["influence"].answer
    assert all(row["Holm p"] >= row["p"] for row in table_rows(record, "source_noise"))
    helpful, harmful, _ = table_rows(record, "retraining")
    assert helpful["mean"] > 0 > harmful["mean"]
