"""500 people who described their depression and their worry, and took the PHQ-9 and GAD-7."""

import numpy as np
import pandas as pd

from harness import Corpus, CorpusCard

from .citations import PHQ9
from .published import check_card, from_github, messages_in, read_r_frame, row_ids

BANDS = np.array(["minimal", "mild", "moderate", "moderately severe", "severe"])
CUTS = (5, 10, 15, 20)


def load(card: CorpusCard) -> Corpus:
    check_card(card, ["PHQ9tot", "GAD7tot", "PHQ9band"])
    frame = read_r_frame(
        from_github(
            "phq9",
            "theharmonylab/topics",
            "95a3ad180f6c25cb7f42482185de0101cf1871d6",
            "data/dep_wor_data.rda",
            "0fec67d2aec2c362ccc65df7b747ff62d3059e06c9e58d7447587939e46d7323",
        )
    )
    frame["PHQ9band"] = BANDS[np.digitize(frame["PHQ9tot"], CUTS)]
    ids = row_ids(len(frame))
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": frame[card.outcome]}),
        messages_in(ids, frame[["Deptext", "Wortext"]]),
        covariates=pd.DataFrame({"age": frame["Age"], "gender": frame["Gender"]}),
        credit="Gu, Kjell, Schwartz & Kjell 2025, doi:10.1177/10731911251364022",
        citations=[PHQ9],
        licence="GPL-3",
    )
