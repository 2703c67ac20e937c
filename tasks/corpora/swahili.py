"""Loads the Swahili health corpus.

In it, 2,170 people answered four questions about their health, and filled in a questionnaire on each topic.
"""

import pandas as pd

from harness import Citation, Corpus, CorpusCard

from .published import check_card, from_github, messages_in, row_ids

PAPER = Citation(
    "Oketch, Kezia and Lalor, John P. and Abbasi, Ahmed",
    2025,
    "Benchmarking Sociolinguistic Diversity in Swahili NLP: A Taxonomy-Guided Approach",
    "arXiv:2508.14051",
    "https://arxiv.org/abs/2508.14051",
)


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each person, whose messages are their four answers."""
    check_card(card, ["Label_TrustPhys", "Label_Anxiety"])
    people = pd.read_csv(
        from_github(
            "swahili",
            "nd-hal/swahili_psych_taxonomy",
            "a68d09c4d0532fa8ffaf8c2318c2e6e066a2a722",
            "Data/SwahiliCulturalPsychData.csv",
            "6a5671d81c80823cb7e399e327fe932f5407a038810843e4af96b2f857f58e3f",
        )
    )
    ids = row_ids(len(people))
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": people[card.outcome]}),
        messages_in(ids, people.filter(regex="^Text_")),
        covariates=pd.DataFrame({"age": people["D1-Age"], "gender": people["D2-Gender"]}),
        credit="Oketch, Lalor & Abbasi 2025, arXiv:2508.14051",
        citations=[PAPER],
        licence="MIT, by its README",
    )
