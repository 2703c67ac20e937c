"""2,170 people who answered four questions on their health in Swahili, and took a questionnaire on each."""

import pandas as pd

from harness import Corpus, CorpusCard

from .citations import SWAHILI
from .published import check_card, from_github, messages_in, row_ids


def load(card: CorpusCard) -> Corpus:
    check_card(card, ["Label_TrustPhys", "Label_Anxiety"])
    frame = pd.read_csv(
        from_github(
            "swahili",
            "nd-hal/swahili_psych_taxonomy",
            "a68d09c4d0532fa8ffaf8c2318c2e6e066a2a722",
            "Data/SwahiliCulturalPsychData.csv",
            "6a5671d81c80823cb7e399e327fe932f5407a038810843e4af96b2f857f58e3f",
        )
    )
    ids = row_ids(len(frame))
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": frame[card.outcome]}),
        messages_in(ids, frame.filter(regex="^Text_")),
        covariates=pd.DataFrame({"age": frame["D1-Age"], "gender": frame["D2-Gender"]}),
        credit="Oketch, Lalor & Abbasi 2025, arXiv:2508.14051",
        citations=[SWAHILI],
        licence="MIT, by its README",
    )
