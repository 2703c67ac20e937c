"""Loads the COWS-L2H corpus, in which students of Spanish described themselves.

The outcome is the level of the student's course, from 1 to 7.
"""

import pandas as pd

from harness import Citation, Corpus, CorpusCard

from .published import check_card, from_github, messages_in

PAPER = Citation(
    "Davidson, Sam and Yamada, Aaron and Fernandez Mira, Paloma and Carando, Agustina and Sanchez Gutierrez, Claudia "
    "H. and Sagae, Kenji",
    2020,
    "Developing NLP Tools with a New Corpus of Learner Spanish",
    "Language Resources and Evaluation Conference",
    "https://aclanthology.org/2020.lrec-1.894/",
)
REPOSITORY = ("cowsl2h", "ucdaviscl/cowsl2h", "eb4fcc4ecdf5531639c4c71578db898152a334fb")
# Each academic quarter has one file, with this SHA-256.
QUARTERS_IN_ORDER = {
    "W20": "525ad1b073f9f7fcd1403c4f267b81c90bfbd9e958a65ebe78308148b7aaaa5c",
    "S20": "767682778207406136aaf4297d9c0f22a0dd3f14bb5ef61cb89efe44e18e3fd2",
    "F20": "b7e59144ac0c63fa2b7607ae9ef624f49fac4f92a7e9fc7d61784bbfffe02cf1",
    "W21": "9cc9bd086b22981fe5ebf739905c25f8e0359da16dcb426f9a600542458af9fc",
}
# The level of each course, by the number in its name, such as "SPA 21".
LEVELS = {course: level for level, course in enumerate(("1", "2", "3", "21", "22", "23", "24"), 1)}


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each student, with the earliest essay that they wrote for one of the seven courses."""
    check_card(card, ["level"])
    essays = pd.concat(
        [
            pd.read_csv(from_github(*REPOSITORY, f"csv/yourself.{quarter}.csv", sha256))
            for quarter, sha256 in QUARTERS_IN_ORDER.items()
        ],
        ignore_index=True,
    )
    essays["level"] = essays["course"].str.extract(r"^SPA (\d+)", expand=False).map(LEVELS).astype(float)
    # Essays from other courses sort last. A student who has only those is kept, to be counted as having no outcome.
    earliest = essays.sort_values("level", key=pd.isna, kind="stable").drop_duplicates("id")
    ids = earliest["id"].map(str).tolist()
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": earliest["level"].to_numpy()}),
        messages_in(ids, earliest[["essay"]]),
        credit="COWS-L2H, the Corpus of Written Spanish of L2 and Heritage Speakers (UC Davis)",
        citations=[PAPER],
        licence="Apache-2.0",
    )
