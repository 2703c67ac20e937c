"""Whole runs on a small synthetic corpus, whose ids and texts can be told wherever they turn up."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..engine.job import Job
from ..planning.plan import checked_plan
from ..planning.request import Request
from ..planning.runtime import Runtime
from ..results.folder import Result
from . import toy
from .verdicts import require

# Of a message: more than a word, which many could share, and short enough to be found in a clipped quote.
TELLING_CHARACTERS = 14


def trial_corpus() -> pd.DataFrame:
    random, rows = np.random.default_rng(0), np.arange(72)
    gloom = random.uniform(size=len(rows))
    moods = [" ".join(random.choice(["so low", "very glad"], random.integers(5, 15), p=[p, 1 - p])) for p in gloom]
    return pd.DataFrame(
        {
            "user_id": [f"7301{row:02}94" for row in rows],
            "message": [f"zq{row:02}xv {moods[row]} {gloom[row]:.5f}" for row in rows],
            "regression": gloom + random.normal(scale=0.1, size=len(rows)),
            "classification": np.where(gloom > 0.5, "high", "low"),
            "age": random.integers(18, 80, len(rows)),
            "gender": random.choice(["f", "m"], len(rows)),
            "source": random.choice(["expert", "crowd"], len(rows)),
            "part": np.where(rows < 48, "train", "test"),
        }
    )


def trial_arguments(request: Request, kind: str) -> dict[str, Any]:
    return {
        "encoder": request.encoder or toy.NAME,
        "plugins": [*request.plugins, Path(toy.__file__)],
        "outcome": kind,
        "split_column": "part",
        "source_column": "source",
    }


def trial_run(arguments: dict[str, Any], messages: pd.DataFrame) -> Result:
    return trial_job(arguments, messages).execute(None).result_or_raise()


def trial_job(arguments: dict[str, Any], messages: pd.DataFrame) -> Job:
    request = Request.of(messages=messages, **arguments)
    return Job(checked_plan(request, Runtime.quiet(request.plugins)))


def require_private(shared: str, place: str = "the record") -> None:
    """`shared` is what would be stored or shown, as JSON."""
    corpus = trial_corpus()
    ids = re.search(rf"(?<![\d.])({'|'.join(corpus['user_id'])})(?!\d)", shared)
    require(ids is None, f"a person's id is in {place}; what is per person belongs in `per_unit`")
    ends = [end for text in corpus["message"] for end in (text[:TELLING_CHARACTERS], text[-TELLING_CHARACTERS:])]
    require(not any(end in shared for end in ends), f"a person's text is in {place}")
