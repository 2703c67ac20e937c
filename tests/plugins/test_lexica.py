"""Tests that made-up lexica in each published layout are matched as they were written, or refused by their line."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness.results.model import StoredModel
from harness.saved_models.folder import write_model
from support import bench, refusal, table_rows

# Each phrase is written by a different number of the 40 people, so a category's people show what it has matched.
PHRASES = {"fine": 30, "f**k": 6, "kind": 25, "kind of": 7, "even-handed": 8, "evening": 20, ":-*": 9, "cloud 9": 11}
POSTS = pd.DataFrame(
    {
        "user_id": [f"p{person}" for person in range(40)],
        "message": [
            " so ".join([f"well: p{person}", *(phrase for phrase, people in PHRASES.items() if person < people)])
            + " hm" * (person % 7)
            for person in range(40)
        ],
        "score": [(40 - person) // 3 + person % 4 for person in range(40)],
    }
)
WORDS = ("words", "--messages", "posts.csv", "--outcome", "score", "--set")
OPEN_RIDGE = {"outcome": "score", "head": "open-ridge"}


def described(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return harness.word_correlations(messages=POSTS, outcome="score", options={"words.lexica": name})


@pytest.mark.parametrize(
    ("name", "content", "people"),
    [
        ("a.csv", "term,category\nf *,a\nf*,b\n:-*,c\n:*,d\neven-*,e\n", {"a": 6, "b": 30, "c": 9, "e": 8}),
        ("a.dic", "%\n1 a\n2 b\n3 c\n%\nkind of 1\nkind 2  3\n", {"a": 7, "b": 25, "c": 25}),
        ("a.dic", '%\n1\ta\n9\tb\n%\n"cloud 9"\t1\neven-*\t9\n', {"a": 11, "b": 8}),
        ("a.dic", "%\n1\ta\n%\ncloud 9\t1\n", {"a": 11}),
        ("mood.csv", "term,weight\n_intercept,20\nkind of,-2\n", {"mood": 7}),
        ("mood.txt", "Term\tWeight\nkind of\t-2\n", {"mood": 7}),
        ("mood.txt", 'Made in July, 2020\n\n"\t1\nkind of\t-2\nnever\t1\n', {"mood": 7}),
        ("mood.txt", ":-*\t1.7\t0.6\t[1, 2, 2]\r\n;),\t1\t0.5\t[1, 1, 1]", {"mood": 9}),
        ("a.dicx", 'DicTerm,a,b,c\neven*,X,,\n"kind of",,0.5,0\n"no, never",x\n', {"a": 20, "b": 7}),
    ],
)
def test_terms_are_matched_as_written(name, content, people):
    found = described(name, content).frames["words"].query("kind == 'category'")
    assert dict(zip(found["term"], found["people"], strict=True)) == people


def test_a_list_is_scored_by_its_weights_and_the_last_of_a_terms_weights_counts():
    result = described("mood.txt", "FINE\t9\nfine\t2\nevening\t-3\n")
    words = POSTS["message"].map(harness.words)
    expected = [(2 * said.count("fine") - 3 * said.count("evening")) / len(said) for said in words]
    r = result.frames["words"].set_index("term").loc["mood", "r"]
    assert r == pytest.approx(np.corrcoef(expected, POSTS["score"])[0, 1])
    assert "Lexicon 1 gives 1 of its terms more than one weight" in result.record.warnings[-1]


def test_liwcs_conditional_rules_are_reported():
    result = described("a.dic", "%\n1\ta\n2\tb\n%\nfine\t1\nkind\t<of>1/2\t(02 1)2/1\n(i) like*\t1\n")
    assert "in 2 of its lines, from line 6 on" in result.record.warnings[-1]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.dic", "%\n1\ta\n2\tb\n%\nfine 1\t2\n", "line 5: 1 may be a category's number"),
        ("a.dic", "%\n1\ta\n%\nkind\tof\t1\n", "line 4: expected a term"),
        ("a.dic", "%\n1\ta\n%\nfine a\n", "line 4: expected a term"),
        ("a.dicx", "Entry,a\n*ness,X\n", "line 2: a * can stand for the end"),
        ("a.dicx", "Entry,a\nno, never,X\n", "line 2: the weight 'never'"),
        ("a.dicx", "fine,X\nkind,X\n", "line 1: expected DicTerm"),
        ("a.txt", "fine 2\nkind\t1\n", "line 1: expected a term and a weight"),
        ("a.txt", "fine 2\nkind 1\n", "line 1: expected a tab"),
        ("a.txt", "fine\t2\nkind\t1\nkind\tof\t1\n", "line 3"),
        ("a.csv", "term,topic,weight\nfine,a,1\n", "no column 'category'"),
        ("a.csv", "term,weight\nfine,heavy\nkind,1\nso,2\nhm,3\n", "row 2: the weight 'heavy'"),
        ("a.csv", "word,category\nfine,a\n", "no column 'term'"),
        ("a.csv", "fine\nkind\n", "no column 'term'"),
        ("a.csv", 'term,category\n",a\nfine,a\n', "line 2"),
        ("a.csv", 'term,category\n",a\nfine,a\n",a\n', "2"),
        ("a.csv", "term,category\n" + "caf\u00e9,a\n" * 50 + "\udc81,a\n", "UTF-8"),
        ("a.dic", "\udc81\x00\udcff\x01\x02" * 99, "UTF-8"),
    ],
    ids=lambda value: ascii(value)[1:25],
)
def test_a_refusal_names_the_line_and_no_flag(name, content, said):
    POSTS.to_csv("posts.csv", index=False)
    Path(name).write_bytes(content.encode(errors="surrogateescape"))
    message = refusal(*WORDS, f"words.lexica={name}")
    assert said in message
    assert "--" not in message


def test_a_guessed_encoding_is_in_the_record_without_a_flag_or_a_path(caplog):
    warning = described("mine.csv", "term,category\nfine,a\ncafé,a\nnaïve,a\n".encode("cp1252")).record.warnings[-1]
    assert warning.startswith("Lexicon 1 is read as")
    assert "--encoding" not in caplog.text


def test_the_terms_read_and_found_are_reported():
    lexicon = "term,category\n_intercept,a\nfine,a\nFine,b\nfin*,a\nzebra,a\nzeb*,a\nonly here,a\nlast,a\n"
    Path("a.csv").write_text(lexicon)
    posts = POSTS.assign(part=["train"] * 28 + ["validation"] * 2 + ["test"] * 10)
    posts.loc[[28, 39], "message"] = ["only here", "last"]
    posts.to_csv("posts.csv", index=False)
    result = harness.word_correlations(messages=posts, outcome="score", options={"words.lexica": "a.csv"})
    assert table_rows(result.record, "lexica") == [
        {"lexicon": 1, "categories": 2, "terms read": 6, "terms in corpus": 4}
    ]
    run = ("run", *WORDS[1:], "open-ridge.lexica=a.csv", "--head", "open-ridge", "--out", "run")
    for split in ([], ["--split-column", "part"]):
        assert "lexicon terms read 6; lexicon terms in corpus 4" in " ".join(bench(*run, *split).stdout.split())
        assert {fit["lexicon_terms_in_corpus"] for fit in json.loads(Path("run/record.json").read_text())["fits"]} == {
            4
        }


def test_a_long_token_takes_no_time():
    Path("a.csv").write_text("term,category\nfin*,a\n")
    posts = POSTS.assign(message=[*POSTS["message"][1:], "ab12" * 250_000])
    start = time.process_time()
    harness.word_correlations(messages=posts, outcome="score", options={"words.lexica": "a.csv"})
    # To look up every prefix of this token takes minutes.
    assert time.process_time() - start < 20


def test_a_model_of_release_0_2_keeps_the_terms_that_it_was_trained_on():
    """That release read "kind of 1" as "kind", and "f *" as "f*"."""
    Path("meant.dic").write_text("%\n1 a\n2 b\n%\nkind\t1\nf*\t2\n")
    Path("written.dic").write_text("%\n1 a\n2 b\n%\nkind of 1\nf *\t2\n")
    scores = {}
    for name in ("meant", "written"):
        options = {"open-ridge.lexica": f"{name}.dic"}
        harness.run(messages=POSTS, **OPEN_RIDGE, options=options | {"open-ridge.topics": 0}, save_model=name)
        saved = StoredModel.load(Path(name))
        state = saved.part("model") | {"slopes/lexica": np.array([[50.0], [70.0]])}
        state["slopes/ngrams"], state["intercept"] = state["slopes/ngrams"] * 0, np.zeros(1)
        del state["lexicon_terms_as_written"]
        parts = {"model": state, "usual": saved.part("usual")}
        write_model(StoredModel.of(saved.record, parts, ""), Path(name), "")
        scores[name] = harness.load_model(name, options=options).predict(POSTS)["predicted"].tolist()
    assert scores["written"] == scores["meant"]
    assert any(scores["meant"])
