"""The split and the units of a corpus whose authors were labelled by experts or by a crowd."""

import numpy as np
import pandas as pd

from harness import Corpus, CorpusCard, deal

# Fifths of each source's authors. The crowd's test set is given, not dealt.
FIFTHS = {
    "expert": ["validation", "test", "train", "train", "train"],
    "crowd": ["validation", "train", "train", "train", "train"],
}


def annotated_corpus(authors: pd.DataFrame, posts: pd.DataFrame, card: CorpusCard, credit: str, licence: str) -> Corpus:
    """`authors` has `author`, `outcome`, `source` and `official_test`; `posts` has `id`, `author` and `text`."""
    authors = authors.assign(split="test")
    for source, fifths in FIFTHS.items():
        dealt = (authors["source"] == source) & authors["outcome"].notna() & ~authors["official_test"]
        hands = deal(
            authors["author"][dealt].tolist(), 5, seed=card.split_seed, classes=authors["outcome"][dealt].tolist()
        )
        authors.loc[dealt, "split"] = np.array(fifths)[hands]
    per_post = card.unit == "post"
    units = posts[["id", "author"]].merge(authors, how="left") if per_post else authors.assign(id=authors["author"])
    core = ["id", "author", "outcome", "source", "split"]
    return Corpus(
        units[core],
        lambda: zip(posts["id" if per_post else "author"], posts["text"], strict=True),
        covariates=units.drop(columns=[*core, "official_test"]),
        credit=credit,
        licence=licence,
    )
