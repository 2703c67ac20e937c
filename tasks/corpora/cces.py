"""1,000 respondents to an American election survey, who gave reasons for and against five policies."""

import pandas as pd

from harness import Corpus, CorpusCard

from .citations import CCES
from .published import check_card, from_github, messages_in, read_r_frame, row_ids

# Not educ_pid, which is the product of two of these.
OUTCOMES = ("pid_cont", "educ_cont", "age")


def load(card: CorpusCard) -> Corpus:
    check_card(card, OUTCOMES)
    frame = read_r_frame(
        from_github(
            "cces",
            "pwkraft/discursive",
            "d96eefbef9dfac78fe1b456a31ce00ebe6b9863b",
            "data/cces.rda",
            "cf9288511f86c39efd7c960a509585ae4d7ba8f2f95024f00c11f0a1191d3ecd",
        )
    )
    ids = row_ids(len(frame))
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": frame[card.outcome]}),
        messages_in(ids, frame.filter(regex=r"^oe\d\d$")),
        covariates=pd.DataFrame({"age": frame["age"], "gender": frame["female"].map({0: "male", 1: "female"})}),
        credit="Kraft 2023, Women Also Know Stuff, American Political Science Review",
        citations=[CCES],
        licence="GPL-3 or later",
    )
