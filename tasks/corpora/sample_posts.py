"""Generates a synthetic corpus of diary entries, each with a score. People differ, and so do each person's days.

The numbers in this file are arbitrary. Changing any of them, or the order of the random draws, changes the corpus.
"""

import numpy as np
import pandas as pd

from harness import Corpus, CorpusCard

from .published import check_card, row_ids
from .sample import CREDIT, SampleOptions, random_message


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each entry. The day's hidden level of gloom decides its words and its score."""
    people = check_card(card, ["score"], SampleOptions, unit="post").people
    random, rows = np.random.default_rng(0), []
    for author, usual_gloom in zip(row_ids(people), random.normal(size=people), strict=True):
        for day in range(random.integers(2, 6)):
            gloom = usual_gloom + random.normal(scale=0.7)
            text = " ".join(random_message(random, gloom) for _ in range(4))
            score = round(3 + 0.7 * gloom + random.normal(scale=0.35), 2)
            rows.append((f"{author}/{day + 1}", author, score, text))
    posts = pd.DataFrame(rows, columns=["id", "author", "outcome", "text"])
    return Corpus(posts.drop(columns="text"), lambda: zip(posts["id"], posts["text"], strict=True), credit=CREDIT)
