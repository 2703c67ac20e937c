"""Synthetic files in the layouts of the two restricted corpora."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from support import dataset_of, refusal


def write(path, frame):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame.to_csv(path, index=False)


def write_umd(body="post_body"):
    parts = [
        ("crowd/train", "crowd_train", "shared_task_posts", "task_A_train", "raw_label"),
        ("crowd/test", "crowd_test", "shared_task_posts_test", "task_A_test", "label"),
        ("expert", "expert", "expert_posts", None, "label"),
    ]
    for number, (folder, labels, texts, task, column) in enumerate(parts):
        users = np.arange(42) - 100 * number
        write(f"umd/{folder}/{labels}.csv", pd.DataFrame({"user_id": users, column: [*"abcd" * 10, "None", ""]}))
        rows = [
            (f"{forum}{user}", user, 0, forum, f"title {user}", "" if user % 2 else "line one\nline two")
            for user in users
            for forum in ("SuicideWatch", "gardening")
        ]
        posts = pd.DataFrame(rows, columns=["post_id", "user_id", "timestamp", "subreddit", "post_title", body])
        write(f"umd/{folder}/{texts}.csv", posts)
        if task:
            write(f"umd/{folder}/{task}.posts.csv", posts[::2][["post_id", "user_id", "subreddit"]])


def test_umd():
    write_umd()
    dataset = dataset_of("suicide-risk", data="umd/")
    assert (dataset.flow["analysed"], dataset.flow["without_outcome"]) == (120, 6)
    assert dataset.classes == ("none", "low", "moderate", "severe")
    (fold,) = dataset.folds
    parts = [
        dataset.table["source"].iloc[rows].value_counts().to_dict() for rows in (fold.train, fold.validation, fold.test)
    ]
    assert parts == [{"crowd": 32, "expert": 24}, {"crowd": 8, "expert": 8}, {"crowd": 40, "expert": 8}]
    texts = {unit: dataset.texts[row] for unit, row in zip(dataset.table["id"], dataset.spool_rows, strict=True)}
    assert (texts["SuicideWatch1"], texts["SuicideWatch2"]) == (["title 1"], ["title 2\nline one\nline two"])
    assert dataset_of("suicide-risk", data="umd", unit="person").flow["analysed"] == 120


def test_umds_columns_can_be_renamed():
    write_umd(body="selftext")
    assert "no column 'post_body'" in refusal("run", "--task", "suicide-risk", "--data", "umd", "--head", "mean")
    assert len(dataset_of("suicide-risk", data="umd", options={"corpus.body_column": "selftext"}).y) == 120


@pytest.mark.parametrize(
    ("user", "label", "complaint"),
    [(7, "e", "row 2: the label 'e' is not a, b, c, d"), (0, "b", "The user 0 has two labels")],
)
def test_umd_refuses_an_unknown_label_and_a_second_label(user, label, complaint):
    write_umd()
    write("umd/expert/expert.csv", pd.DataFrame({"user_id": [user], "label": [label]}))
    with pytest.raises(harness.UserError, match=complaint):
        dataset_of("suicide-risk", data="umd")


def test_without_the_corpus_it_says_how_to_apply():
    message = refusal("run", "--task", "suicide-risk")
    assert "Apply" in message
    assert "--data sample" in message


def test_mypersonality():
    random, people = np.random.default_rng(0), 1030
    trait = random.normal(size=(people, 1))
    answers = np.clip(np.round(3 + trait + random.normal(size=(people, 100))), 1, 5).astype(int)
    key = np.array([12, 30, 70, 80, 11, 37, 97]) - 1
    scored = answers[:, key].copy()
    answers[:, key[4:]] = 6 - answers[:, key[4:]]
    items = pd.DataFrame(answers, columns=[f"q{number}" for number in range(1, 101)])
    items = items.assign(userid=[f"u{person:04}" for person in range(people)], qlength=[20] * 5 + [100] * (people - 5))
    write("mine/big5_domains_item_level.csv", pd.concat([items, items[-3:].assign(q12=1)]))
    posts = [
        (user, "2010-01-01", f"{user} " * (499 if 5 <= at < 12 else 500)) for at, user in enumerate(items["userid"])
    ]
    write("mine/user_status.csv", pd.DataFrame(posts * 2, columns=["userid", "date", "status_update"]))

    result = harness.run("ddep", data="mine", head="mean")
    record = result.record
    assert (record.corpus, record.counts.train, record.counts.test) == ("mypersonality", 18, 1000)
    assert record.flow == {
        "read": 1030,
        "without_text": 0,
        "without_outcome": 5,
        "under_minimum": 7,
        "analysed": 1018,
        "rows:not_in_keep": 5,
    }
    rows = result.predictions["id"].str[1:].astype(int)
    np.testing.assert_allclose(result.predictions["observed"], scored.mean(axis=1)[rows])
    covariance = np.cov(scored[5:].T)
    assert dataset_of("ddep", data="mine").corpus.cronbach_alpha == pytest.approx(
        7 / 6 * (1 - covariance.trace() / covariance.sum())
    )
    assert any("assumed" in note for note in record.notes)
