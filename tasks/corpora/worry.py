"""2,491 people who wrote about their feelings in the pandemic, and rated them from 1 to 9."""

import pandas as pd

from harness import Citation, Corpus, CorpusCard

from .citations import WORRY, WORRY_DEMOGRAPHICS
from .published import check_card, from_github, messages_in, row_ids

REPOSITORY = ("ben-aaron188/covid19worry", "7324d50869578589a47781bc1d26123ca48e27c8")
EMOTIONS = ("worry", "anger", "disgust", "fear", "anxiety", "sadness", "happiness", "relaxation", "desire")
PASTED_ID = r"[0-9a-fA-F]{24,}"
OLDEST = 120


def load(card: CorpusCard) -> Corpus:
    check_card(card, EMOTIONS)
    people = _people()
    return _corpus(people, people[card.outcome], "Kleinberg, van der Vegt & Mozes 2020", WORRY)


def load_ages(card: CorpusCard) -> Corpus:
    """The same people under the same ids, with the same texts and so the same features."""
    check_card(card, ["age"])
    facts = pd.read_csv(
        from_github(
            "worry-demographics",
            *REPOSITORY,
            "data_phase_1/files_clean/data_incl_demographics.csv",
            "d25b0a15281f2d8a38d452d02d02b3dcc964c6d289e0893df4c6c6137dc2a2ce",
        )
    )
    people = _people()
    facts = facts.set_index(_unquoted(facts)).loc[_unquoted(people)].set_axis(people.index)
    consenting = facts["Sex"] != "CONSENT REVOKED"
    ages = facts["age"].where(facts["age"] <= OLDEST)
    return _corpus(
        people[consenting],
        ages[consenting],
        "van der Vegt & Kleinberg 2020, doi:10.1007/978-3-030-60975-7_29",
        WORRY_DEMOGRAPHICS,
    )


def _unquoted(frame: pd.DataFrame) -> pd.Series:
    """The two files have no id in common, and escape their quotes differently."""
    return frame["text_long"].str.replace('"', "")


def _people() -> pd.DataFrame:
    frame = pd.read_csv(
        from_github(
            "worry",
            *REPOSITORY,
            "data_phase_1/files_clean/meta/rwwd_full.csv",
            "8cdb8b79916ba48351f174c5d13a23f204e0024af54e6ea2006e4b8b0fae4fb4",
        )
    )
    return frame.assign(id=row_ids(len(frame)))


def _corpus(people: pd.DataFrame, outcome: pd.Series, credit: str, citation: Citation) -> Corpus:
    return Corpus(
        pd.DataFrame({"id": people["id"], "outcome": outcome.astype(float)}),
        messages_in(people["id"].tolist(), people[["text_long", "text_short"]].replace(PASTED_ID, "", regex=True)),
        credit=credit,
        citations=[citation],
        licence="GPL-3",
    )
