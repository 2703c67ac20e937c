from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

import harness
from harness import UserError, words
from harness_plugins.heads.open_ridge.head import _joined
from harness_plugins.heads.open_ridge.lexica import read_lexicon
from harness_plugins.heads.open_ridge.ngrams import ngrams
from support import SAD, live_run, needs_corpus

LIWC = "%\n1\tsad\n2\tself\n%\ncry*\t1\ncrying\t1\t2\ni\t2\nkind\t<of>1/2\nfed up\t1\ncafé\t2\n"
NRC = "Terms of use come first.\n\ncry\tsadness\t1\ncry\tjoy\t0\nsun\tjoy\t1\n"
DLATK = "Term,Category,Weight\n_intercept,age,20\ncry*,age,-4\nsun,age,8\nsun,topic 1,0.5\n"


def scores(name, content, messages, encoding="utf-8"):
    Path(name).write_bytes(content.replace("\n", "\r\n").encode(encoding))
    lexicon = read_lexicon(Path(name))
    return dict(zip(lexicon.categories, lexicon.scores(messages), strict=True))


def test_words_and_ngrams():
    assert words("Don\u2019t CRY :( ...ok\U0001f600") == ["don't", "cry", ":(", "...", "ok", "\U0001f600"]
    assert list(ngrams(["a b c", "d e"], 2)) == ["a b", "b c", "d e"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_liwc(encoding):
    found = scores("mine.dic", LIWC, ["I was crying", "fed up kind café cryptic"], encoding)
    assert found == pytest.approx({"sad": 2 / 8 + 1 / 6, "self": 3 / 8})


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


@pytest.mark.parametrize("name", ["a.dic", "a.txt", "a.csv"])
def test_no_lexicon_gives_a_traceback(name):
    random, parts = (
        np.random.default_rng(0),
        ["%", "\n", "\n", "\t", ",", ";", " ", "1", "2", "²", "-", ".", "*", "cry", '"', "\0"],
    )
    for _ in range(300):
        start = {"a.dic": LIWC, "a.txt": NRC, "a.csv": DLATK}[name][: random.integers(90)]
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
            messages=own,
            outcomes=outcomes,
            outcome="score",
            split_column="part",
            head="open-ridge",
            options={"open-ridge.lexica": "mood.csv"},
        )
        for own in (messages, messages.assign(message=messages["message"] + np.where(tested, " zebra sad", "")))
    )
    fit = first.fits[0]
    np.testing.assert_array_equal(fit.model.ridge.coef_, second.fits[0].model.ridge.coef_)

    blocks = fit.model.vocabulary.transform(first.units)
    assert list(blocks) == ["ngrams", "topics", "lexica"]
    assert all(map(sparse.issparse, blocks.values()))
    grams = TfidfVectorizer(ngram_range=(1, 3), token_pattern=r"\w+").build_analyzer()
    tfidf = TfidfVectorizer(analyzer=lambda own: [gram for text in own for gram in grams(text)], sublinear_tf=True)
    tfidf.fit(fit.training.units.texts())
    np.testing.assert_allclose(blocks["ngrams"].toarray(), tfidf.transform(first.units.texts()).toarray())
    x = _joined(blocks, fit.model.weights).toarray()
    oracle = Ridge(fit.model.ridge.alpha).fit(x[fit.fold.train], fit.training.y)
    np.testing.assert_allclose(fit.predictions, oracle.predict(x[fit.fold.test]), atol=1e-7)


@needs_corpus("phq9")
def test_it_is_a_fair_opponent():
    """Plain tf-idf with ridge reaches .575."""
    assert harness.run("ddep", head="open-ridge").metrics["r_pooled"].value >= 0.575
