"""People whose whole text is the same stay on one side of every split, and count once."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

import harness
from support import dataset_of, needs_corpus, refusal

WORDS = [f"word{number}" for number in range(40)]
QUICK = {"open-ridge.topics": 0, "corpus.inner_folds": 3}


def people(count=60, words=12, messages=1, seed=0):
    """Return the messages of people whose scores have nothing to do with their texts."""
    random = np.random.default_rng(seed)
    rows = [
        (f"a{person:02}", " ".join(random.choice(WORDS, words)), score)
        for person, score in enumerate(random.normal(10, 3, count).round(1))
        for _ in range(messages)
    ]
    return pd.DataFrame(rows, columns=["user_id", "message", "score"])


def twice(table):
    """List everyone again under another id, with their messages in reverse order."""
    return pd.concat([table, table.assign(user_id=table["user_id"].str.replace("a", "b"))[::-1]], ignore_index=True)


def test_copies_give_the_r_and_the_interval_of_the_people_that_there_are():
    once, copied, parted = (
        harness.run(messages=table, outcome="score", head="open-ridge", options=QUICK | options)
        for table, options in [(people(), {}), (twice(people()), {}), (twice(people()), {"corpus.copies": "separate"})]
    )
    assert parted.metrics["r"].low > 0.5
    assert copied.metrics["r"].low < 0 < copied.metrics["r"].high
    assert (copied.record.corpus_facts.copies, parted.record.corpus_facts.copies) == (60, 60)
    assert any("60 people is a copy" in warning for warning in copied.record.warnings)
    assert not {"r_between", "r_within"} & set(copied.metrics)
    by_fold = copied.predictions.groupby("fold")
    assert copied.metrics["r"].value == pytest.approx(
        np.mean([pearsonr(fold["observed"], fold["predicted"])[0] for _, fold in by_fold])
    )
    # Twice as many real people would narrow the interval by a factor of 0.71.
    once_width, copied_width = (run.metrics["mse"].high - run.metrics["mse"].low for run in (once, copied))
    assert copied_width > 0.9 * once_width


@pytest.mark.parametrize("unit", ["person", "post"])
@pytest.mark.parametrize("options", [{}, {"corpus.test_size": 12}])
def test_copies_share_every_fold_whatever_the_order_of_their_messages(unit, options):
    dataset = dataset_of(
        messages=twice(people(words=3, messages=3)), outcome="score", unit=unit, options=options, splits=2
    )
    person = dataset.table["id"].str[1:3].to_numpy()
    for fold in [fold for split in dataset.splits() for fold in split.folds]:
        assert not set(person[fold.train]) & set(person[fold.test])
        assert pd.Series(fold.inner).groupby(person[fold.train]).nunique().max() == 1


@pytest.mark.parametrize(
    "retype",
    [
        lambda table: table.assign(message=table["message"].str.capitalize()),
        lambda table: table.assign(message=table["message"].str.replace(" ", "  ", n=1)),
        lambda table: table.groupby(["user_id", "score"], as_index=False)["message"].agg("\n".join),
        lambda table: pd.concat([table, table]),
    ],
    ids=["case", "spaces", "joined", "listed twice"],
)
@pytest.mark.parametrize("word", ["word", "слово"])
def test_a_copy_is_found_however_it_was_retyped(retype, word):
    table = people(words=4, messages=3)
    table["message"] = table["message"].str.replace("word", word)
    copy = retype(table.assign(user_id=table["user_id"].str.replace("a", "b")))
    dataset = dataset_of(messages=pd.concat([table, copy]), outcome="score")
    assert dataset.table["author"].tolist() == [f"a{person:02}" for person in range(60)] * 2


def test_short_answers_and_one_shared_message_are_no_copies():
    table = people(messages=2)
    table.loc[:19, "message"] = "I feel fine, thank you"
    table.loc[20::2, "message"] = "this is one long message that very many people have passed on"
    record = harness.run(messages=table, outcome="score", head="mean").record
    assert record.corpus_facts.copies == 0
    assert any("Identical texts are on both sides" in warning for warning in record.warnings)


@pytest.mark.parametrize("role", ["split", "fold"])
def test_a_users_split_that_parts_copies_is_refused_until_they_are_declared_separate(role):
    table = people().assign(split=["test"] * 12 + ["train"] * 48, fold=np.arange(60) % 3)
    table.loc[{"split": 0, "fold": 31}[role], "message"] = table["message"][30]
    table.to_csv("m.csv", index=False)
    command = ["run", "--messages", "m.csv", "--outcome", "score", "--head", "mean"]
    said = " ".join(refusal(*command, "--split-column", "split", "--fold-column", "fold").split())
    assert "'a30'" in said
    assert f"the {role} column parts them" in said
    assert "--set corpus.copies=separate" in said
    assert not Path("runs").exists()
    columns = {"split_column": "split", "fold_column": "fold", "options": {"corpus.copies": "separate"}}
    assert harness.run(messages="m.csv", outcome="score", head="mean", **columns).record.corpus_facts.copies == 1


def test_too_few_different_texts_are_refused_with_their_cause():
    table = people()
    table["message"] = table["message"][np.arange(60) % 3].to_numpy()
    with pytest.raises(harness.UserError, match=r"(?s)3 people are too few.*very same texts count as one"):
        harness.run(messages=table, outcome="score", head="mean")


@pytest.mark.parametrize("unit", ["person", "post"])
def test_each_copy_gets_its_prediction_in_the_users_table(unit):
    table = twice(people(messages=2))
    result = harness.run(messages=table, outcome="score", head="mean", unit=unit)
    by_person = result.predictions.groupby(result.predictions["id"].str[:3])["predicted"].first()
    assert result.join(table)["predicted"].tolist() == by_person[table["user_id"]].tolist()


def test_words_count_copies_once():
    once, copied = (harness.word_correlations(messages=table, outcome="score") for table in (people(), twice(people())))
    pd.testing.assert_frame_equal(once.frames["words"], copied.frames["words"])


@pytest.mark.slow
@needs_corpus("manifestos")
def test_a_built_in_task_keeps_its_split_and_counts_its_copies():
    record = harness.run("annotation", head="mean").record
    assert record.corpus_facts.copies == 4
    published = Path(__file__).parents[3] / "leaderboards/annotation-manifestos/entries/mean.json"
    assert record.corpus_facts.split_hash in published.read_text()
