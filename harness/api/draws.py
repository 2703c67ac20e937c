"""Draws the resamples of a bootstrap of authors. They are seeded, so all runs on the same people get the same ones."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from .estimates import Array

RESAMPLES = 2000
# These two limit the memory that the draws take.
DRAWS_PER_BLOCK = 2_000_000
MOST_AUTHORS_CACHED = 5000


def author_draws(authors: int, seed: int = 0) -> Iterable[Array]:
    """Return how often each author is drawn in each resample, as blocks of the shape `[author, resample]`."""
    return _cached_blocks(authors, seed) if authors <= MOST_AUTHORS_CACHED else _draw_blocks(authors, seed)


@lru_cache(maxsize=8)
def _cached_blocks(authors: int, seed: int) -> list[Array]:
    return list(_draw_blocks(authors, seed))


def _draw_blocks(authors: int, seed: int) -> Iterator[Array]:
    random = np.random.default_rng(seed)
    per_block = max(DRAWS_PER_BLOCK // authors, 1)
    for start in range(0, RESAMPLES, per_block):
        resamples = [random.integers(authors, size=authors) for _ in range(min(per_block, RESAMPLES - start))]
        yield np.column_stack([np.bincount(drawn, minlength=authors) for drawn in resamples]).astype(np.uint8)
