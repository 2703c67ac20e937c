"""A bootstrap's seeded draws of authors. Every run on the same people meets the same ones."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2000
DRAWS_AT_ONCE = 2_000_000
KEPT_UP_TO = 5000


def author_draws(authors: int, seed: int = 0) -> Iterable[NDArray[Any]]:
    """How often each author is drawn, `[author, resample]`, some resamples at a time."""
    return _kept(authors, seed) if authors <= KEPT_UP_TO else _drawn(authors, seed)


@lru_cache(maxsize=8)
def _kept(authors: int, seed: int) -> list[NDArray[Any]]:
    return list(_drawn(authors, seed))


def _drawn(authors: int, seed: int) -> Iterator[NDArray[Any]]:
    random, step = np.random.default_rng(seed), max(DRAWS_AT_ONCE // authors, 1)
    for start in range(0, RESAMPLES, step):
        draws = [random.integers(authors, size=authors) for _ in range(min(step, RESAMPLES - start))]
        yield np.column_stack([np.bincount(own, minlength=authors) for own in draws]).astype(np.uint8)
