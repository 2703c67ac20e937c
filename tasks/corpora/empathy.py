"""Loads the empathic reactions corpus, in which 372 people each wrote five reactions to news stories."""

import pandas as pd

from harness import Citation, Corpus, CorpusCard

from .published import check_card, from_github, messages_in

PAPER = Citation(
    "Buechel, Sven and Buffone, Anneke and Slaff, Barry and Ungar, Lyle and Sedoc, João",
    2018,
    "Modeling Empathy and Distress in Reaction to News Stories",
    "Conference on Empirical Methods in Natural Language Processing",
    "https://aclanthology.org/D18-1507/",
)


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each person, whose score is the mean of the scores of their five essays."""
    check_card(card, ["distress", "empathy"])
    essays = pd.read_csv(
        from_github(
            "empathy",
            "wwbp/empathic_reactions",
            "3ddbf6b35c789f99c930a349f3fc26b4b2d9ae2e",
            "data/responses/data/messages.csv",
            "380d2670254565629f81616df57cc0729de96ac87c056d05e39c370624ae8f64",
        )
    )
    scores = essays.groupby("response_id")[card.outcome].mean()
    return Corpus(
        pd.DataFrame({"id": scores.index, "outcome": scores.to_numpy()}),
        messages_in(essays["response_id"].tolist(), essays[["essay"]]),
        credit="Buechel, Buffone, Slaff, Ungar & Sedoc 2018",
        citations=[PAPER],
        licence="CC BY 4.0",
    )
