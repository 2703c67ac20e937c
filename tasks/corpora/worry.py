"""Loads the COVID-19 Real World Worry Dataset.

In it, 2,491 people wrote about their feelings in the pandemic, and rated nine emotions from 1 to 9. One of them
later revoked their consent, and is left out.
"""

import pandas as pd

from harness import Citation, Corpus, CorpusCard

from .published import check_card, from_github, messages_in, row_ids

PAPER = Citation(
    "Kleinberg, Bennett and van der Vegt, Isabelle and Mozes, Maximilian",
    2020,
    "Measuring Emotions in the COVID-19 Real World Worry Dataset",
    "Workshop on NLP for COVID-19 at ACL",
    "https://arxiv.org/abs/2004.04225",
)
DEMOGRAPHICS_PAPER = Citation(
    "van der Vegt, Isabelle and Kleinberg, Bennett",
    2020,
    "Women Worry About Family, Men About the Economy: Gender Differences in Emotional Responses to COVID-19",
    "Social Informatics",
    "https://doi.org/10.1007/978-3-030-60975-7_29",
)
REPOSITORY = ("ben-aaron188/covid19worry", "7324d50869578589a47781bc1d26123ca48e27c8")
EMOTIONS = ("worry", "anger", "disgust", "fear", "anxiety", "sadness", "happiness", "relaxation", "desire")
# A participant's id was pasted into a text. It is removed, because it could identify them.
PASTED_ID = r"[0-9a-fA-F]{24,}"
# A greater age is a mistake, and counts as missing.
OLDEST = 120


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each person, whose outcome is their rating of one emotion."""
    check_card(card, EMOTIONS)
    people = _consenting_people()
    return _corpus(people, people[card.outcome], "Kleinberg, van der Vegt & Mozes 2020", PAPER)


def load_ages(card: CorpusCard) -> Corpus:
    """Return a unit for each person, whose outcome is their age.

    The ids and texts are those that `load` gives, so the two corpora share their stored features.
    """
    check_card(card, ["age"])
    people = _consenting_people()
    return _corpus(
        people,
        people["age"].where(people["age"] <= OLDEST),
        "van der Vegt & Kleinberg 2020, doi:10.1007/978-3-030-60975-7_29",
        DEMOGRAPHICS_PAPER,
    )


def _consenting_people() -> pd.DataFrame:
    """Return the main file with each person's `id` and `age`, and without anyone who revoked their consent.

    Only the file of demographics says who revoked it, so every outcome needs both files.
    """
    people = pd.read_csv(
        from_github(
            "worry",
            *REPOSITORY,
            "data_phase_1/files_clean/meta/rwwd_full.csv",
            "8cdb8b79916ba48351f174c5d13a23f204e0024af54e6ea2006e4b8b0fae4fb4",
        )
    )
    demographics = pd.read_csv(
        from_github(
            "worry-demographics",
            *REPOSITORY,
            "data_phase_1/files_clean/data_incl_demographics.csv",
            "d25b0a15281f2d8a38d452d02d02b3dcc964c6d289e0893df4c6c6137dc2a2ce",
        )
    )
    # The two files have no id in common, so their rows are matched by their texts.
    demographics = demographics.set_index(_unquoted(demographics)).loc[_unquoted(people)].set_axis(people.index)
    return people.assign(id=row_ids(len(people)), age=demographics["age"])[demographics["Sex"] != "CONSENT REVOKED"]


def _unquoted(frame: pd.DataFrame) -> pd.Series:
    """Return the long texts without their quotation marks, which the two files escape differently."""
    return frame["text_long"].str.replace('"', "")


def _corpus(people: pd.DataFrame, outcome: pd.Series, credit: str, citation: Citation) -> Corpus:
    """Return a corpus in which each of `people` has two messages: a long text and a short one."""
    return Corpus(
        pd.DataFrame({"id": people["id"], "outcome": outcome.astype(float)}),
        messages_in(people["id"].tolist(), people[["text_long", "text_short"]].replace(PASTED_ID, "", regex=True)),
        credit=credit,
        citations=[citation],
        licence="GPL-3",
    )
