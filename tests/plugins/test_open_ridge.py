"""Tests Open-Ridge and its parts against scikit-learn, and tests the reading of lexica."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import StandardScaler

import harness
from harness import Context, UserError, words
from harness_plugins.heads.open_ridge import solvers
from harness_plugins.heads.open_ridge.topics import topics_given_words
from harness_plugins.language.lexica import read_lexica
from harness_plugins.language.ngrams import Tokeniser, Vocabulary
from support import SAD, live_run, needs_corpus

LIWC = "%\n1\tsad\n2\tself\n%\ncry*\t1\ncrying\t1\t2\ni\t2\nkind\t<of>1/2\nfed up\t1\ncafé\t2\n"
NRC = "Terms of use come first.\n\ncry\tsadness\t1\ncry\tjoy\t0\nsun\tjoy\t1\n"
DLATK = "Term,Category,Weight\n_intercept,age,20\ncry*,age,-4\nsun,age,8\nsun,topic 1,0.5\n"


def scores(name, content, messages, encoding="utf-8"):
    """Save a lexicon with Windows line ends, read it back, and score the messages by category."""
    Path(name).write_bytes(content.replace("\n", "\r\n").encode(encoding))
    (lexicon,) = read_lexica([Path(name)], Context())
    return dict(zip(lexicon.categories, lexicon.scores(messages), strict=True))


def test_words():
    assert words("Don\u2019t CRY :( ...ok\U0001f600") == ["don't", "cry", ":(", "...", "ok", "\U0001f600"]


def all_ngrams(messages):
    return [
        " ".join(message[start : start + length])
        for message in map(words, messages)
        for length in (1, 2, 3)
        for start in range(len(message) - length + 1)
    ]


@pytest.mark.parametrize("seed", range(4))
def test_ngrams_are_counted_as_scikit_learn_does_and_ties_are_cut_alphabetically(seed, monkeypatch):
    monkeypatch.setattr("harness_plugins.language.ngrams.WORDS_AT_ONCE", 97)
    random, tokeniser = np.random.default_rng(seed), Tokeniser()
    pool = ["a", "a'b", "a-b", "ab", "A", "é", "!", "\x01", "今", ":)", "z", *(f"w{n}" for n in range(30))]
    units = [[" ".join(random.choice(pool, random.integers(9))) for _ in range(random.integers(4))] for _ in range(90)]
    read, authors = list(map(tokeniser, units)), random.integers(25, size=90)
    ours = Vocabulary.learn(read[:70], authors[:70], tokeniser, Context(), min_people=1, max_terms=200)
    counts = Counter(gram for messages in units[:70] for gram in all_ngrams(messages))
    ranked = sorted(counts, key=lambda gram: (-counts[gram], gram))
    assert counts[ranked[199]] == counts[ranked[200]], "the cut must fall among equally frequent n-grams"
    assert ours.terms() == sorted(ranked[:200])
    theirs = CountVectorizer(analyzer=all_ngrams, vocabulary=ours.terms())
    assert (ours.count(read, tokeniser, Context()) != theirs.transform(units)).nnz == 0
    uses = {(gram, author) for author, messages in zip(authors, units, strict=True) for gram in all_ngrams(messages)}
    users = Counter(gram for gram, _ in uses)
    shared = Vocabulary.learn(read, authors, tokeniser, Context(), min_people=2)
    assert shared.terms() == sorted(gram for gram, people in users.items() if people >= 2)


@pytest.mark.parametrize("outputs", [1, 3])
def test_both_solvers_are_scikit_learns_ridge(outputs):
    random, folds, weights = np.random.default_rng(0), np.arange(70) % 4, {"b": 0.1, "c": 2.0}
    x = sparse.hstack([sparse.random(70, 200, density, random_state=0) for density in (0.01, 0.3)], format="csr")
    blocks, y = {name: random.normal(size=(70, 5)) for name in "abc"}, random.normal(3, size=(70, outputs))
    joined = np.hstack([x.toarray(), *(blocks[name] * weight**0.5 for name, weight in weights.items())])
    problem, alphas = solvers.BlockProblem(x, blocks, y, folds), (0.01, 3)
    for solver in (solvers.KernelSolver(problem), solvers.SparseSolver(problem, Context())):
        for found, alpha in zip(solver.held_out([{}, weights], alphas)[1], alphas, strict=True):
            expected = cross_val_predict(Ridge(alpha), joined, y, cv=PredefinedSplit(folds))
            np.testing.assert_allclose(found, expected.reshape(y.shape), atol=1e-4)
        ngram_slopes, block_slopes, intercept = solver.fit(weights, 3)
        assert block_slopes.keys() == weights.keys()
        fitted = x @ ngram_slopes + sum(blocks[name] @ block_slopes[name] for name in weights) + intercept
        np.testing.assert_allclose(fitted, Ridge(3).fit(joined, y).predict(joined).reshape(y.shape), atol=1e-8)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_liwc(encoding):
    found = scores("mine.dic", LIWC, ["I was crying", "fed up kind café cryptic"], encoding)
    assert found == pytest.approx({"sad": 2 / 8 + 1 / 6, "self": 3 / 8})


@pytest.mark.parametrize(("name", "content"), [("mine.dic", LIWC), ("nrc.txt", NRC)], ids=["liwc", "nrc"])
def test_a_lexicon_with_bad_bytes_is_refused(name, content):
    # The accents show that the file is UTF-8, in which this byte is not text.
    Path(name).write_bytes(f"Été, déjà\n{content}".encode().replace(b"cry", b"cr\x81", 1))
    with pytest.raises(UserError, match=rf"{name}, line \d, has a byte"):
        read_lexica([Path(name)], Context())


def test_nrc_and_dlatk():
    assert scores("nrc.txt", NRC, ["cry cry sun rain"]) == {"sadness": 0.5, "joy": 0.25}
    assert scores("weights.csv", DLATK, ["cries cry sun rain"]) == {"age": 20 - 1 + 2, "topic 1": 0.125}


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_lexicon_as_a_spreadsheet_saves_it(separator):
    def saved(content):
        rows = [line.split("\t") for line in content.splitlines()]
        return "My lexicon\n\n" + "".join(separator.join([*row, "", "", ""][:3]) + "\n" for row in rows).upper()

    texts, liwc = ["I was crying", "fed up café sun cry"], LIWC.replace("kind\t<of>1/2\n", "").replace("é", "e\u0301")
    for name, content in (("a.DIC", liwc), ("a.txt", NRC[26:]), ("a.txt", DLATK.replace(",", "\t"))):
        clean = scores(f"clean{name}", content, texts)
        assert list(scores(name, saved(content), texts).values()) == list(clean.values())
        assert any(clean.values())


def test_a_lexicon_in_hindi_or_japanese():
    assert scores("hi.csv", "term,category\nउदास,sad\n", ["मैं आज उदास हूँ"]) == {"sad": 0.25}
    assert scores("ja.csv", "term,category\n疲れ,sad\n", ["今日疲れた"]) == {"sad": 0.25}


@pytest.mark.parametrize("name", ["a.dic", "a.txt", "a.csv", "a.dicx"])
def test_no_lexicon_gives_a_traceback(name):
    random = np.random.default_rng(0)
    parts = ["%", "\n", "\n", "\t", ",", ";", " ", "1", "2", "²", "-", ".", "*", "cry", '"', "\0"]
    for _ in range(300):
        start = {"a.dic": LIWC, "a.txt": NRC, "a.csv": DLATK, "a.dicx": "DicTerm,a,b\ncry,X,\n"}[name][
            : random.integers(90)
        ]
        with suppress(UserError):
            assert np.isfinite(
                list(scores(name, start + "".join(random.choice(parts, 12)), ["cry sun"]).values())
            ).all()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.dic", LIWC + "sob\t9\n", "line 11: the category 9"),
        ("a.txt", NRC + "sob sadness\n", "line 6"),
        ("a.csv", DLATK + "sob,age,heavy\n", "row 6: the weight 'heavy'"),
        ("a.dic", "just words\n", "no terms"),
        ("a.dic", "", "no terms"),
        ("a.csv", "", "no terms"),
    ],
)
def test_a_bad_lexicon_is_refused_with_its_line(name, content, said):
    with pytest.raises(UserError, match=said):
        scores(name, content, [])


def test_it_is_sparse_ridge_on_what_the_training_people_wrote(tables):
    messages, outcomes = tables
    tested = messages["user_id"].isin(outcomes["user_id"][outcomes["part"] == "test"])
    Path("mood.csv").write_text("term,category\n" + "".join(f"{word},sad\n" for word in SAD))
    first, second = (
        live_run(
            messages=version,
            outcomes=outcomes,
            outcome="score",
            split_column="part",
            head="open-ridge",
            options={"open-ridge.lexica": "mood.csv"},
        )
        for version in (messages, messages.assign(message=messages["message"] + np.where(tested, " zebra sad", "")))
    )
    fit = first.fits[0]
    np.testing.assert_array_equal(fit.model.slopes["ngrams"], second.fits[0].model.slopes["ngrams"])

    texts, train, choices = list(first.units.texts()), fit.fold.train, fit.model.summary()
    tfidf = TfidfVectorizer(analyzer=all_ngrams, sublinear_tf=True).fit(fit.training.units.texts())
    counter = CountVectorizer(analyzer=lambda unit: " ".join(unit).split()).fit(texts)
    counts, names = counter.transform(texts).toarray(), counter.get_feature_names_out()
    shares, content = counts / counts.sum(axis=1, keepdims=True), ~np.isin(names, list(ENGLISH_STOP_WORDS))
    topics = LatentDirichletAllocation(5, random_state=0).fit(counts[train][:, content]).components_
    blocks = {
        "topics": shares[:, content] @ (topics / topics.sum(axis=0)).T,
        "lexica": shares @ np.isin(names, SAD)[:, None],
    }
    weights = choices["block_weights"]
    assert weights.keys() == {"ngrams", *blocks}
    x = np.hstack(
        [tfidf.transform(texts).toarray()]
        + [
            StandardScaler().fit(block[train]).transform(block) * (weights[name] / block.shape[1]) ** 0.5
            for name, block in blocks.items()
        ]
    )
    oracle = Ridge(choices["alpha"]).fit(x[train], fit.training.y)
    np.testing.assert_allclose(fit.predictions, oracle.predict(x[fit.fold.test]), atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_it_gives_classes_their_probabilities(tables, classes):
    outcomes = tables[1] if classes == 3 else tables[1].replace("some", "high")
    result = harness.run(
        messages=tables[0], outcomes=outcomes, outcome="risk", head="open-ridge", options={"open-ridge.topics": 2}
    )
    assert result.predictions.filter(like="p_").sum(axis=1).tolist() == pytest.approx([1] * 60)
    assert result.metrics["macro_f1"].value > 0.7


@pytest.mark.slow
@needs_corpus("phq9")
def test_it_is_a_fair_opponent():
    """Plain tf-idf with ridge reaches .575."""
    assert harness.run("ddep", head="open-ridge").metrics["r_pooled"].value >= 0.575


@pytest.mark.parametrize("topics", [2, 30, 150])
def test_topics_are_scikit_learns(topics):
    rng = np.random.default_rng(topics)
    lengths = [0, 1, *rng.integers(2, 120, 58)]
    counts = sparse.csr_matrix([rng.multinomial(length, rng.dirichlet(np.full(200, 0.1))) for length in lengths])
    theirs = LatentDirichletAllocation(topics, random_state=3).fit(counts).components_
    ours = topics_given_words(counts, topics, 3, Context())
    # scikit-learn's digamma is a series that is off by about 1e-9, and ten passes magnify that error.
    np.testing.assert_allclose(ours, (theirs / theirs.sum(axis=0)).T, rtol=0, atol=1e-6)
