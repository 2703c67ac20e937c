"""LDA topics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import LatentDirichletAllocation

from harness import Context

PASSES = 10


def topics_given_words(counts: Any, topics: int, seed: int, context: Context) -> NDArray[Any]:
    """p(topic | word), `[word, topic]`."""
    # An online step on everyone, with no decay, is a batch step. Unlike `fit`, it ends with no pass for perplexity.
    everyone = {"batch_size": counts.shape[0], "total_samples": counts.shape[0]}
    model = LatentDirichletAllocation(topics, learning_decay=0, random_state=seed, **everyone)
    with context.progress("Learning topics", PASSES):
        for _ in range(PASSES):
            model.partial_fit(counts)
            context.advance()
    return np.asarray((model.components_ / model.components_.sum(axis=0)).T)
