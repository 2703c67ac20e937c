"""Students of Spanish who described themselves, each in the earliest of seven courses that they wrote for."""

import pandas as pd

from harness import Corpus, CorpusCard

from .citations import COWSL2H
from .published import check_card, from_github, messages_in

REPOSITORY = ("cowsl2h", "ucdaviscl/cowsl2h", "eb4fcc4ecdf5531639c4c71578db898152a334fb")
QUARTERS_IN_ORDER = {
    "W20": "525ad1b073f9f7fcd1403c4f267b81c90bfbd9e958a65ebe78308148b7aaaa5c",
    "S20": "767682778207406136aaf4297d9c0f22a0dd3f14bb5ef61cb89efe44e18e3fd2",
    "F20": "b7e59144ac0c63fa2b7607ae9ef624f49fac4f92a7e9fc7d61784bbfffe02cf1",
    "W21": "9cc9bd086b22981fe5ebf739905c25f8e0359da16dcb426f9a600542458af9fc",
}
LEVELS = {course: level for level, course in enumerate(("1", "2", "3", "21", "22", "23", "24"), 1)}


def load(card: CorpusCard) -> Corpus:
    check_card(card, ["level"])
    essays = pd.concat(
        [
            pd.read_csv(from_github(*REPOSITORY, f"csv/yourself.{quarter}.csv", sha256))
            for quarter, sha256 in QUARTERS_IN_ORDER.items()
        ],
        ignore_index=True,
    )
    levels = essays["course"].str.extract(r"^SPA (\d+)", expand=False).map(LEVELS).astype(float)
    # Those with no essay in these courses come last, and stay to be counted as without an outcome.
    first = essays.assign(level=levels).iloc[levels.isna().argsort(kind="stable")].drop_duplicates("id")
    ids = first["id"].map(str).tolist()
    return Corpus(
        pd.DataFrame({"id": ids, "outcome": first["level"].to_numpy()}),
        messages_in(ids, first[["essay"]]),
        credit="COWS-L2H, the Corpus of Written Spanish of L2 and Heritage Speakers (UC Davis)",
        citations=[COWSL2H],
        licence="Apache-2.0",
    )
