"""The blend: its ridges against scikit-learn's, its weights, its explanation, and its saved form."""

import json
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import harness
from harness_plugins.heads.blend import features, ridges
from harness_plugins.heads.blend.head import Blend
from harness_plugins.heads.open_ridge import solvers
from harness_plugins.heads.options import FINE, BlendOptions
from harness_plugins.heads.ridge.search import Unsolvable
from harness_plugins.language.characters import CharacterCounter
from support import bench, live_run, make_tables, refusal, table_rows

MESSAGES, OUTCOMES = make_tables(80)
RANDOM = np.random.default_rng(5)
RISE_IN_MSE, FALL_IN_F1 = "rise in MSE without it", "fall in macro-F1 without it"
CORPUS = {"messages": MESSAGES, "outcomes": OUTCOMES, "head": "blend", "split_column": "part"}


def table(name, values, ids=OUTCOMES["user_id"]):
    """Write a table of features, and return its file's name."""
    pd.DataFrame(values).add_prefix("x").assign(user_id=list(ids)).to_csv(f"{name}.csv", index=False)
    return f"{name}.csv"


def views_of(signal, columns, noise, seed=0):
    return np.asarray(signal, float)[:, None] + np.random.default_rng(seed).normal(0, noise, (len(signal), columns))


def without_texts(y, tables, **arguments):
    """The arguments of a blend of these arrays, by name. Every second person is tested."""
    ids = [f"p{row}" for row in range(len(y))]
    outcomes = pd.DataFrame({"user_id": ids, "y": y, "part": np.resize(["train", "test"], len(y))})
    files = [table(name, values, ids) for name, values in tables.items()]
    outcomes = outcomes.assign(**arguments.pop("covariates", {}))
    return {
        "outcomes": outcomes,
        "outcome": "y",
        "features": files,
        "head": "blend",
        "split_column": "part",
    } | arguments


def sklearn_ngrams(train, test):
    def word_ngrams(messages):
        by_message = [harness.words(message) for message in messages]
        return [gram for words in by_message for gram in (*words, *map(" ".join, pairwise(words)))]

    words = TfidfVectorizer(analyzer=word_ngrams, sublinear_tf=True).fit(train)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    characters.fit(map("\n".join, train))
    return [
        sparse.hstack([words.transform(units), characters.transform(map("\n".join, units))]).toarray() / 2**0.5
        for units in (train, test)
    ]


@pytest.mark.parametrize("outcome", ["score", "risk"])
def test_each_set_is_scikit_learns_ridge_at_its_best_penalty(outcome, tiny):
    files = [table("wide", views_of(OUTCOMES["score"], 90, 9)), table("rating", views_of(OUTCOMES["score"], 1, 3))]
    run = live_run(**CORPUS, outcome=outcome, encoder=tiny, features=files)
    (fit,) = run.fits
    training, test = fit.training, run.units.take(fit.fold.test)
    assert sorted(training.feature_sets.values()) == [(0,), (0,), (3, 4)]
    y = np.eye(3)[training.y] if run.classes else training.y[:, None]
    matrices = [
        [units.using(name).features(layers).reshape(len(units), -1).astype(float) for units in (training.units, test)]
        for name, layers in training.feature_sets.items()
    ]
    matrices.append(sklearn_ngrams(list(training.units.texts()), list(test.texts())))
    means = np.array([y[training.folds != fold].mean(axis=0) for fold in training.folds])
    for number, (ridge, (x, x_test)) in enumerate(zip(fit.model.ridges, matrices, strict=True)):

        def model(alpha, standardise=number < 3):
            return make_pipeline(StandardScaler(with_std=standardise), Ridge(alpha))

        def held_out(alpha, x=x):
            return cross_val_predict(model(alpha), x, y, cv=PredefinedSplit(training.folds)).reshape(y.shape)

        expected = model(ridge.alpha).fit(x, y).predict(x_test).reshape(len(test), -1)
        np.testing.assert_allclose(ridge.predict(test) + y.mean(axis=0), expected, atol=1e-7)
        np.testing.assert_allclose(fit.model.held_out[number] + means, held_out(ridge.alpha), atol=1e-4)
        neighbours = FINE[max(FINE.index(ridge.alpha) - 1, 0) : FINE.index(ridge.alpha) + 2]
        assert min(neighbours, key=lambda alpha: ((held_out(alpha) - y) ** 2).sum()) == ridge.alpha


@pytest.mark.parametrize("seed", range(5))
def test_character_ngrams_are_scikit_learns_and_ties_go_by_the_alphabet(seed):
    random, counter = np.random.default_rng(seed), CharacterCounter()
    units = [["".join(random.choice(list("abÉ今日!  \n"), random.integers(30))) for _ in range(2)] for _ in range(12)]
    # The units that are not trained on are read first, so that their n-grams have the lowest codes.
    codes = [counter.read(unit) for unit in units[::-1]][::-1]
    authors, analyse = np.arange(8) // 2, CountVectorizer(analyzer="char_wb", ngram_range=(2, 5)).build_analyzer()
    grams = [Counter(analyse(" ".join(unit))) for unit in units]
    users = Counter(gram for gram, _ in {(gram, row // 2) for row in range(8) for gram in grams[row]})
    totals = sum(grams[:8], Counter())
    ranked = sorted((gram for gram in users if users[gram] > 1), key=lambda gram: (-totals[gram], gram))
    terms = counter.learn(codes[:8], authors, min_people=2, max_terms=25)
    assert len(ranked) > 25
    assert terms == sorted(ranked[:25])
    terms.append("zz")
    assert counter.count(codes, terms).toarray().tolist() == [[unit[term] for term in terms] for unit in grams]


def test_the_cap_on_words_keeps_the_first_of_equally_frequent_ones(monkeypatch):
    monkeypatch.setattr(features, "MAX_NGRAMS", 30)
    messages = pd.DataFrame({"user_id": OUTCOMES["user_id"], "message": [f"w{row:02}" for row in range(80)][::-1]})
    (fit,) = live_run(**CORPUS | {"messages": messages}, outcome="score").fits
    assert (
        fit.model.ridges[0].features.word_terms.terms() == sorted(text for (text,) in fit.training.units.texts())[:30]
    )


def test_no_test_person_changes_the_model():
    tested = MESSAGES["user_id"].isin(OUTCOMES.query("part == 'test'")["user_id"])
    other = {
        "messages": MESSAGES.assign(message=MESSAGES["message"].mask(tested, "new " + MESSAGES["message"].str[::-1])),
        "outcomes": OUTCOMES.assign(score=OUTCOMES["score"].mask(OUTCOMES["part"] == "test", -OUTCOMES["score"])),
    }
    first, second = (live_run(**CORPUS | corpus, outcome="score").fits[0].model.save() for corpus in ({}, other))
    np.testing.assert_equal(first, second)


def test_weights_add_what_differs_share_what_repeats_and_drop_what_is_useless():
    first, second, error = np.random.default_rng(1).normal(size=(3, 1000))
    tables = {"a": first, "copy": first, "b": views_of(second, 5, 1), "constant": np.ones((1000, 2))}
    tables |= {f"noise{columns}": views_of(0 * first, columns, 1, 2 + columns) for columns in (1, 10, 40)}
    result = harness.run(**without_texts(1e-6 * (first + second + error), tables))
    rows = dict(zip(tables, table_rows(result.record, "blend_sets"), strict=True))
    assert rows["a"]["weight"] == pytest.approx(rows["copy"]["weight"])
    assert [rows["a"]["weight"] * 2, rows["b"]["weight"]] == pytest.approx([1, 1], abs=0.1)
    assert (rows["constant"]["weight"], rows["constant"]["r alone"], rows["constant"][RISE_IN_MSE]) == (0, None, 0)
    assert [name for name, row in rows.items() if row["Holm p"] < 0.05] == ["b"]
    assert f"significantly worse without {rows['b']['feature set']}." in result.record.as_json()
    predictions = result.predictions
    assert stats.linregress(predictions["predicted"], predictions["observed"]).slope == pytest.approx(1, abs=0.1)
    clean = harness.run(**without_texts(first + second + error, {name: tables[name] for name in "ab"}))
    assert result.metrics["r"].value == pytest.approx(clean.metrics["r"].value, abs=0.003)


@pytest.mark.parametrize(("outcome", "controls"), [("score", []), ("score", ["age"]), ("risk", [])])
def test_what_is_lost_is_the_paired_difference_from_a_run_without_the_set(outcome, controls):
    files = [table("a", views_of(OUTCOMES["score"], 3, 4)), table("b", views_of(OUTCOMES["score"], 2, 3, seed=1))]
    method = CORPUS | {"outcome": outcome, "controls": controls, "options": {"blend.ngrams": outcome == "score"}}
    whole, without = harness.run(**method, features=files), harness.run(**method, features=files[1:])
    row = table_rows(whole.record, "blend_sets")[0]
    sign, score = (-1, "macro_f1") if outcome == "risk" else (1, "r")
    (difference,) = harness.compare({"whole": whole, "without": without}).differences.values()
    assert row[FALL_IN_F1 if outcome == "risk" else RISE_IN_MSE] == pytest.approx(sign * difference.value)
    change = "fall" if outcome == "risk" else "rise"
    interval = [row[f"{change} low"], row[f"{change} high"]]
    assert interval == pytest.approx(sorted([sign * difference.low, sign * difference.high]))
    assert f"is {whole.metrics[score].value:.3f}." in whole.record.tables[-1].note
    if outcome == "score":
        ridge = harness.run(**method | {"head": "ridge", "options": {"ridge.alphas": "fine"}}, features=files[:1])
        r = ridge.metrics["r"]
        assert [row["r alone"], row["low"], row["high"]] == pytest.approx([r.value, r.low, r.high])


def test_a_set_that_only_stands_in_for_a_control_adds_nothing_to_classes():
    age, trait, error = np.random.default_rng(2).normal(size=(3, 600))
    y = np.where(age + trait + error / 2 > 1, "case", "other")
    tables = {"proxy": views_of(age, 1, 0.1), "trait": trait}
    result = harness.run(**without_texts(y, tables, covariates={"age": age}, controls=["age"]))
    proxy, useful = table_rows(result.record, "blend_sets")
    assert abs(proxy[FALL_IN_F1]) < 0.02 < useful["fall low"]
    assert result.predictions["p_case"].mean() == pytest.approx((y == "case").mean(), abs=0.04)


def test_one_authors_posts_are_held_out_together():
    """Each author has a word and a score of their own, which would seem to predict if their posts were parted."""
    rows = [(f"u{author}", f"only{author} post {post}") for author in range(40) for post in range(4)]
    posts = pd.DataFrame(rows, columns=["user_id", "message"]).assign(score=RANDOM.normal(size=40).repeat(4))
    fit = live_run(messages=posts, outcome="score", unit="post", head="blend", options={"corpus.outer_folds": 2}).fits[
        0
    ]
    assert ((fit.model.held_out[0, :, 0] - fit.training.y) ** 2).mean() > 0.7 * fit.training.y.var()


def test_the_ngrams_never_share_a_name_and_a_number_stays_a_name():
    run = live_run(**CORPUS, outcome="score", features=[table("a", views_of(OUTCOMES["score"], 2, 3))])
    own, ngrams = run.fits[0].model.ridges
    renamed = [replace(own, features=replace(own.features, name=name)) for name in ("n-grams", "2024")]
    assert replace(run.fits[0].model, ridges=[*renamed, ngrams]).names == ["n-grams", "2024", "n-grams (built in)"]


def test_greedy_layers_are_each_encoders_own_ridges_choice(tiny):
    method = CORPUS | {"outcome": "score", "encoder": tiny, "layers": "greedy"}
    (ridge,) = live_run(**method | {"head": "ridge"}, options={"ridge.alphas": "fine"}).fits
    (blend,) = live_run(**method, features=[table("a", views_of(OUTCOMES["score"], 2, 3))]).fits
    assert set(blend.training.feature_sets.values()) == {ridge.training.layers, (0,)}
    (classes,) = live_run(**method | {"outcome": "risk"}, options={"blend.ngrams": False}).fits
    assert classes.model.ridges[0].features.layers == classes.selection.layers


def test_penalties_that_cannot_be_solved_are_passed_over(monkeypatch):
    predict = ridges.CrossValidator.predict

    def failing_below_one(self, shared, candidates, alphas):
        if min(alphas) < 1:
            raise Unsolvable("too small")
        return predict(self, shared, candidates, alphas)

    monkeypatch.setattr(ridges.CrossValidator, "predict", failing_below_one)
    x = np.random.default_rng(3).normal(size=(60, 2))
    assert live_run(**without_texts(x.sum(axis=1) + 1e-3 * x[::-1, 0], {"a": x})).fits[0].model.ridges[0].alpha == 1


def test_nothing_to_blend_is_refused_and_constant_features_give_the_mean(files):
    assert "--encoder or --features" in refusal(
        "run", *files, "--outcome", "score", "--head", "blend", "--set", "blend.ngrams=false"
    )
    y = RANDOM.normal(size=60)
    result = harness.run(**without_texts(y, {"a": np.full(60, 0.1)}), save_model="model")
    np.testing.assert_allclose(result.predictions["predicted"], y[::2].mean())
    assert any("no signal" in warning for warning in result.record.warnings)


@pytest.mark.parametrize(("outcome", "form"), [("score", "exact"), ("score", "reduced"), ("risk", "reduced")])
def test_a_saved_blend_predicts_as_it_was_tested(outcome, form, tiny):
    own_word = MESSAGES.assign(message=MESSAGES["message"] + " zq" + MESSAGES["user_id"].str[::-1] + "xv")
    own_word.to_csv("messages.csv", index=False)
    sets = {"encoder": tiny, "features": [table("a", views_of(OUTCOMES["score"], 3, 4))]}
    method = CORPUS | sets | {"messages": own_word, "outcome": outcome, "options": {"blend.save": form}}
    result = harness.run(**method, save_model="model")
    bench("predict", "model", "--messages", "messages.csv", "--encoder", tiny, "--features", "a.csv", "--out", "p.csv")
    predicted = pd.read_csv("p.csv", dtype={"id": str}).set_index("id").loc[result.predictions["id"]]
    values = json.loads(Path("model/model.json").read_text())["values"]
    terms = [term for key, value in values.items() if key.endswith("_terms") for term in value]
    assert "tired" in terms
    assert ("zq100xv" in terms) == (form == "exact")
    if form == "exact":
        np.testing.assert_allclose(predicted["predicted"], result.predictions["predicted"], atol=1e-5)
    else:
        column = "p_high" if outcome == "risk" else "predicted"
        assert np.corrcoef(predicted[column], result.predictions[column])[0, 1] > 0.9


def test_all_sets_together_keep_one_sum_of_the_labels_for_every_ten_people():
    files = [table(f"t{seed}", views_of(OUTCOMES["score"], 70, 12, seed)) for seed in range(3)]
    (fit,) = live_run(**CORPUS, outcome="score", features=files).fits
    head, training, random = Blend(BlendOptions(), harness.Context()), fit.training, np.random.default_rng(0)
    assert np.count_nonzero(fit.model.combination.weights > 0.1) > 2

    def slopes(y):
        reduced = head.reduce(replace(training, y=y), fit.model)
        assert (reduced.combination.weights * 16 % 1 == 0).all()
        return np.concatenate([ridge.slopes.ravel() for ridge in reduced.ridges])

    assert np.linalg.matrix_rank([slopes(random.normal(size=60)) for _ in range(10)], tol=1e-7) == 6


def test_a_reduced_blend_of_one_set_is_the_reduced_ridge():
    file = table("a", views_of(OUTCOMES["score"], 70, 12))
    predicted = []
    for head, options in {"blend": {"blend.ngrams": False}, "ridge": {"ridge.alphas": "fine"}}.items():
        harness.run(**CORPUS | {"head": head}, outcome="score", features=[file], options=options, save_model=head)
        predicted.append(harness.load_model(head).predict(MESSAGES, features=[file])[["predicted"]])
    assert LinearRegression().fit(*predicted).score(*predicted) == pytest.approx(1, abs=1e-9)


def test_the_ngrams_held_out_predictions_do_not_depend_on_the_threads(monkeypatch):
    x, y = sparse.random(50, 300, 0.1, "csr", random_state=0), RANDOM.normal(size=(50, 7))
    solver = solvers.SparseSolver(solvers.BlockProblem(x, {}, y, np.arange(50) % 5), harness.Context())
    expected = [
        cross_val_predict(Ridge(alpha), x.toarray(), y, cv=PredefinedSplit(np.arange(50) % 5)) for alpha in FINE[:9:4]
    ]
    for threads in (1, 3):
        monkeypatch.setattr(solvers, "allowed_threads", lambda threads=threads: threads)
        np.testing.assert_allclose(solver.held_out([{}], FINE[:9:4])[0], expected, atol=1e-5)
