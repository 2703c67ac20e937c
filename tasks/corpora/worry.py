"""2,491 people who wrote about their feelings in the pandemic, and rated them from 1 to 9."""

import pandas as pd

from harness import Corpus, CorpusCard

from .published import check_card, from_github, messages_in, row_ids

EMOTIONS = ("worry", "anger", "disgust", "fear", "anxiety", "sadness", "happiness", "relaxation", "desire")
PASTED_ID = r"[0-9a-fA-F]{24,}"


def load(card: CorpusCard) -> Corpus:
    check_card(card, EMOTIONS)
    frame = pd.read_csv(
        from_github(
            "worry",
            "ben-aaron188/covid19worry",
            "7324d50869578589a47781bc1d26123ca48e27c8",
            "data_phase_1/files_clean/meta/rwwd_full.csv",
            "8cdb8b79916ba48351f174c5d13a23f204e0024af54e6ea2006e4b8b0fae4fb4",
        )
    )
    ids = row_ids(len(frame))
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": frame[card.outcome].astype(float)}),
        messages_in(ids, frame[["text_long", "text_short"]].replace(PASTED_ID, "", regex=True)),
        credit="Kleinberg, van der Vegt & Mozes 2020",
        licence="GPL-3",
    )
