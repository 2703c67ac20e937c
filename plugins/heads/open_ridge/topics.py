"""LDA topics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import LatentDirichletAllocation

from harness import Context


def topics_given_words(counts: Any, topics: int, seed: int, context: Context) -> NDArray[Any]:
    """p(topic | word), `[word, topic]`."""
    with context.progress("Learning topics", 1):
        components = LatentDirichletAllocation(topics, random_state=seed).fit(counts).components_
    return np.asarray((components / components.sum(axis=0)).T)
