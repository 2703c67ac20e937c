"""Splits are even, repeatable, and never put one author on both sides."""

import numpy as np
import pytest

from harness import Context, CorpusCard, deal
from harness.corpus.dataset import load_dataset


@pytest.mark.parametrize("seed", range(10))
def test_dealing_is_even_by_class_keeps_authors_whole_and_ignores_order(seed):
    random = np.random.default_rng(seed)
    people, hands = random.integers(20, 80), random.integers(2, 8)
    person = np.concatenate([np.arange(people), random.integers(people, size=100)])
    authors, classes = person.astype(str), random.integers(3, size=people)[person]
    dealt = deal(authors, hands, seed=seed, classes=classes)
    assert (dealt == dealt[person]).all()
    for members in (np.ones(people, bool), *(classes[:people] == code for code in range(3))):
        assert np.ptp(np.bincount(dealt[:people][members], minlength=hands)) <= 1
    order = random.permutation(len(person))
    assert (deal(authors[order], hands, seed=seed, classes=classes[order]) == dealt[order]).all()
    assert (deal(authors, hands, seed=seed + 1, classes=classes) != dealt).any()


def dataset_of(tables, validation=False, **fields):
    return load_dataset(CorpusCard(messages=tables[0], outcomes=tables[1], **fields), (), validation, Context())


def test_the_official_folds_follow_the_row_number(tables):
    folds = dataset_of(tables, outcome="score", split_order="id").folds
    assert folds[2].test.tolist() == list(range(2, 60, 5))
    assert folds[2].inner.tolist() == [position % 10 for position in range(48)]


def test_an_authors_posts_are_never_on_both_sides(tables):
    dataset = dataset_of(tables, validation=True, outcome="risk", unit="post")
    authors = dataset.table["author"].to_numpy()
    assert sorted(np.concatenate([fold.test for fold in dataset.folds])) == list(range(240))
    for fold in dataset.folds:
        parts = [fold.test, fold.validation, *(fold.train[fold.inner == inner] for inner in range(10))]
        assert sum(len(set(authors[rows])) for rows in parts) == 60
        assert len(set(authors[fold.validation])) == 10
