"""Sentences of 18 UK party manifestos, each coded by experts and by crowd workers. Not about health."""

import zipfile
from typing import Literal

import numpy as np
import pandas as pd

from harness import Corpus, CorpusCard, Options, deal

from .citations import MANIFESTOS
from .published import check_card, from_github, messages_in, read_r_frame

REPOSITORY = ("manifestos", "kbenoit/CSTA-APSR", "b42f265983c98ffcb94901b9b66b3ba8e1efdcb8")
PAPER_SIZES = {"train": 970, "validation": 250, "test": 260}
EXPERT_ONE_IN = 4


class ManifestoOptions(Options):
    size: Literal["paper", "all"] = "paper"


def load(card: CorpusCard) -> Corpus:
    size = check_card(card, ["position"], ManifestoOptions, unit="post").size
    sentences = coded_sentences()
    seats = deal(sentences["id"].tolist(), len(sentences), seed=card.split_seed)
    sentences = sentences.iloc[np.argsort(seats)[: sum(PAPER_SIZES.values()) if size == "paper" else None]]
    place = np.arange(len(sentences))
    ends = np.cumsum(list(PAPER_SIZES.values())) * len(sentences) / sum(PAPER_SIZES.values())
    by_expert = place % EXPERT_ONE_IN == 0
    units = {
        "id": sentences["id"].to_numpy(),
        "outcome": np.where(by_expert, sentences["expert"], sentences["crowd"]),
        "source": np.where(by_expert, "expert", "crowd"),
        "split": np.array(list(PAPER_SIZES))[np.searchsorted(ends, place, side="right")],
    }
    return Corpus(
        pd.DataFrame(units),
        messages_in(sentences["id"].tolist(), sentences[["sentence_text"]]),
        credit="Benoit, Conway, Lauderdale, Laver & Mikhaylov 2016, and the experts and crowd workers who coded it",
        citations=[MANIFESTOS],
        licence="MIT",
    )


def coded_sentences() -> pd.DataFrame:
    """Economic sentences with at least three coders of each kind, and both kinds' labels."""
    texts = from_github(
        *REPOSITORY,
        "Data - Created/master.sentences.Rdata",
        "01c8fc32b2a1542f3ac78d6d4a071d6f8a4ec56120fc12d48422a5cd631349e7",
    )
    archive = from_github(
        *REPOSITORY,
        "Data - Created/coding_all_wide.zip",
        "b19a325248edc3e59c2cc1c3e8597cea40ea9b35b42ee4f178cae2077e3bee57",
    )
    with zipfile.ZipFile(archive) as files, files.open("coding_all_wide_2014-03-14.dta") as file:
        codes = pd.read_stata(file)
    codes = codes[(codes["scale"] == "Economic") & (codes["NcodedCrowd"] >= 3) & (codes["NcodedExperts"] >= 3)]
    labels = pd.DataFrame({"sentenceid": codes["sentenceid"].astype(int)})
    for source, column in (("expert", "codeExperts"), ("crowd", "codeCrowd")):
        labels[source] = np.select([codes[column] <= -0.5, codes[column] >= 0.5], ["left", "right"], "centre")
    joined = labels.merge(read_r_frame(texts)[["sentenceid", "sentence_text"]].astype({"sentenceid": int}))
    return joined.assign(id=joined["sentenceid"].astype(str))
