"""Loads the Persuasion for Good corpus.

In each of its chats, one crowd worker asks another to give to a charity. Nobody was asked to write about themselves.
"""

import pandas as pd

from harness import Citation, Corpus, CorpusCard

from .published import check_card, from_github, messages_in

PAPER = Citation(
    "Wang, Xuewei and Shi, Weiyan and Kim, Richard and Oh, Yoojung and Yang, Sijia and Zhang, Jingwen and Yu, Zhou",
    2019,
    "Persuasion for Good: Towards a Personalized Persuasive Dialogue System for Social Good",
    "Annual Meeting of the Association for Computational Linguistics",
    "https://aclanthology.org/P19-1566/",
)
REPOSITORY = ("persuasion", "ohyj1002/persuasionforgood", "3fbc0df7bd2a081413cad6e6092e7c712efc26c4")
FILES = {
    "full_dialog.csv": "3ecaa3e9f0577170b91c3306d2439c910150cf010b76e7637ef3bab724075a9f",
    "full_info.csv": "93be6f62d41f4925e8be21534c23cd75444e1a5d5384abe13b15eda2b37838b4",
}
COLUMNS = {"B2": "chat", "B3": "person", "B4": "role", "Unit": "text", "age.x": "age", "sex.x": "gender"}
# Moral foundations theory calls these three the binding foundations. Each is a questionnaire's score, from 1 to 6.
BINDING_FOUNDATIONS = ["loyalty.x", "authority.x", "purity.x"]
# Crowd workers are adults, so a lower age is a mistake, and counts as missing.
YOUNGEST = 18
# One person typed their email address into a chat. It is removed, because it could identify them.
EMAIL_ADDRESS = r"\S+@\w+\.\w+"


def load(card: CorpusCard) -> Corpus:
    """Return a unit for each person, whose messages are their turns in all of their chats."""
    check_card(card, ["binding"])
    turns, participants = (
        pd.read_csv(from_github(*REPOSITORY, f"data/FullData/{name}", sha256)).rename(columns=COLUMNS)
        for name, sha256 in FILES.items()
    )
    turns = turns.merge(participants[["chat", "role", "person"]], on=["chat", "role"], validate="many_to_one")
    # Someone who took part in several chats has a row for each, with the same answers in all of them.
    people = participants.drop_duplicates("person").reset_index(drop=True)
    return Corpus(
        pd.DataFrame({"id": people["person"], "outcome": people[BINDING_FOUNDATIONS].mean(axis=1, skipna=False)}),
        messages_in(turns["person"].tolist(), turns[["text"]].replace(EMAIL_ADDRESS, "", regex=True)),
        covariates=pd.DataFrame(
            {"age": people["age"].where(people["age"] >= YOUNGEST), "gender": people["gender"].str.lower()}
        ),
        credit="Wang, Shi, Kim, Oh, Yang, Zhang & Yu 2019",
        citations=[PAPER],
        licence="Apache-2.0",
    )
