"""A synthetic corpus of diary entries with a score each. People differ, and so do their days."""

import numpy as np
import pandas as pd

from harness import Corpus, CorpusCard

from .published import check_card, row_ids
from .sample import CREDIT, SampleOptions, message


def load(card: CorpusCard) -> Corpus:
    people = check_card(card, ["score"], SampleOptions, unit="post").people
    random, rows = np.random.default_rng(0), []
    for author, usual in zip(row_ids(people), random.normal(size=people), strict=True):
        for day in range(random.integers(2, 6)):
            gloom = usual + random.normal(scale=0.7)
            text = " ".join(message(random, gloom) for _ in range(4))
            rows.append((f"{author}/{day + 1}", author, round(3 + 0.7 * gloom + random.normal(scale=0.35), 2), text))
    posts = pd.DataFrame(rows, columns=["id", "author", "outcome", "text"])
    return Corpus(posts.drop(columns="text"), lambda: zip(posts["id"], posts["text"], strict=True), credit=CREDIT)
