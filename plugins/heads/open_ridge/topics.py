"""LDA topics, by batch variational Bayes.

It gives the numbers of scikit-learn's LatentDirichletAllocation, on which released predictions rest. That class takes
one document at a time in Python. Here documents of like length go together, and a topic that they have all given up
is dropped.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma
from threadpoolctl import threadpool_info, threadpool_limits

from harness import Context

Array = NDArray[Any]

PASSES = 10
MOST_STEPS, SETTLED = 100, 1e-3
EPSILON = np.finfo(float).eps
# Of a batch's `[document, word, topic]`. Smaller batches spend their time in Python, but threads need a few to share.
CELLS, FEWEST_BATCHES = 2**21, 3
# Arrays are cut down once this share of their documents, or of their topics, is all that is left.
SHRINK_AT = 0.65
# A topic of less weight than this can never again gain a bit over its prior.
GIVEN_UP = 1e-40


class _Batch(NamedTuple):
    rows: Array
    words: Array
    counts: Array
    """`[document, word]`, padded with 0."""


def topics_given_words(counts: Any, topics: int, seed: int, context: Context) -> Array:
    """p(topic | word), `[word, topic]`."""
    draw: Callable[..., Any] = partial(np.random.RandomState(seed).gamma, 100, 0.01)
    strengths = draw((topics, counts.shape[1]))
    order = np.argsort(-counts.getnnz(axis=1), kind="stable")
    shares, batches = counts[order].astype(float), list(_batches(counts, order, topics))
    threads = min((own["num_threads"] for own in threadpool_info()), default=1)
    with context.progress("Learning topics", PASSES), threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        for _ in range(PASSES):
            by_word = np.vstack(list(pool.map(_expected, np.array_split(strengths, min(topics, 16))))).T.copy()
            weights, own = zip(*pool.map(partial(_settled, by_word, draw((len(order), topics))), batches), strict=True)
            shares.data = np.concatenate(own)
            strengths = (shares.T @ np.vstack(weights) * by_word).T + 1 / topics
            context.advance()
    return np.asarray((strengths / strengths.sum(axis=0)).T)


def _batches(counts: Any, order: Array, topics: int) -> Iterator[_Batch]:
    lengths, start = counts.getnnz(axis=1), 0
    words = min(CELLS // topics, counts.nnz // FEWEST_BATCHES)
    while start < len(order):
        longest = max(lengths[order[start]], 1)
        rows = order[start : start + max(words // longest, 1)]
        filled, own = np.arange(longest) < lengths[rows, None], counts[rows]
        batch = _Batch(rows, np.zeros(filled.shape, int), np.zeros(filled.shape))
        batch.words[filled], batch.counts[filled] = own.indices, own.data
        yield batch
        start += len(rows)


def _settled(by_word: Array, starts: Array, batch: _Batch) -> tuple[Array, Array]:
    """Each document's weights of the topics, and each of its words' counts over that word's chance."""
    mix, words, counts = starts[batch.rows], batch.words, batch.counts
    topics, found = mix.shape[1], np.zeros_like(mix)
    rows, columns, going = np.arange(len(mix)), np.broadcast_to(np.arange(topics), mix.shape), np.ones(len(mix), bool)
    weights, own = _expected(mix), by_word[words]
    whole = own
    for step in range(1, MOST_STEPS + 1):
        last, mix = mix, weights * (_shares(counts, own, weights)[:, None] @ own)[:, 0] + 1 / topics
        weights = _expected(mix, dropped=1 - mix.shape[1] / topics)
        done = going & ((np.abs(mix - last).sum(axis=1) < SETTLED * topics) | (step == MOST_STEPS))
        found[rows[done, None], columns[done]] = weights[done]
        going &= ~done
        if not going.any():
            break
        if going.mean() < SHRINK_AT:
            kept = (each[going] for each in (rows, columns, words, counts, own, mix, weights, going))
            rows, columns, words, counts, own, mix, weights, going = kept
        alive = ((mix > 1 / topics) | (weights > GIVEN_UP)).sum(axis=1).max()
        if 0 < alive < SHRINK_AT * mix.shape[1]:
            best = np.argsort(-mix, axis=1)[:, :alive]
            columns, mix, weights = (np.take_along_axis(each, best, axis=1) for each in (columns, mix, weights))
            own = by_word[words[:, :, None], columns[:, None]]
    return found, _shares(batch.counts, whole, found)[batch.counts > 0]


def _shares(counts: Array, by_word: Array, weights: Array) -> Array:
    return np.asarray(counts / ((by_word @ weights[:, :, None])[..., 0] + EPSILON))


def _expected(dirichlet: Array, dropped: float = 0) -> Array:
    """exp E[log p] of each row. `dropped` is the sum of the parameters that are left out."""
    psi = _digamma(np.column_stack([dirichlet, dirichlet.sum(axis=1) + dropped]))
    return np.asarray(np.exp(psi[:, :-1] - psi[:, -1:]))


def _digamma(x: Array) -> Array:
    """Less the terms that scikit-learn's series leaves out. Ten passes would magnify that 1e-9 to 1e-5."""
    square = 1 / np.maximum(x, 6 + x - np.floor(x)) ** 2
    fourth = square * square
    return np.asarray(digamma(x) - fourth * fourth * (1 / 240 - square / 132 + fourth / 52))
