"""People's own texts beside a run's findings. They come from the corpus itself, and only on request."""

from pathlib import Path
from textwrap import shorten

import pandas as pd

from ..api.findings import Table
from ..planning.runtime import Runtime
from ..results.folder import Result
from ..results.per_unit import PerUnit
from .replay import plan_again, stored_request

QUOTED_ROWS = 15
QUOTED_CHARACTERS = 600
RANK = "rank"


def example_texts(result: Result) -> list[Table]:
    """The worst predictions, and the top of every ranked finding."""
    frame = result.predictions
    if classes := result.record.corpus_facts.classes:
        chances = frame[[f"p_{name}" for name in classes]].to_numpy()
        badness = -chances[range(len(frame)), [classes.index(name) for name in frame["observed"]]]
    else:
        badness = abs(frame["predicted"] - frame["observed"]).to_numpy()
    lists = {"worst_predictions": frame.iloc[(-badness).argsort(kind="stable")][["id", "observed", "predicted"]]}
    for name, ranked in PerUnit(result.per_unit).held.items():
        if RANK in (pd.read_csv(ranked, nrows=0) if isinstance(ranked, Path) else ranked):
            lists[name] = result.per_unit[name].sort_values(RANK).filter([RANK, "id", "source", "class"])
    request = stored_request(result).model_copy(update={"analyses": ()})
    dataset = plan_again(result, request, Runtime.quiet(request.plugins)).dataset
    rows, texts = dict(zip(dataset.table["id"], dataset.spool_rows, strict=True)), dataset.texts
    return [
        Table(
            name=name,
            title=f"{name.replace('_', ' ').capitalize()}, with their texts",
            columns=dict.fromkeys([*top.columns, "text"], ""),
            note="People's own words, with the most extreme first. Each is cut short.",
            rows=[[*row, shorten(" / ".join(texts[rows[row["id"]]]), QUOTED_CHARACTERS)] for _, row in top.iterrows()],
        )
        for name, ranked in lists.items()
        for top in [ranked.head(QUOTED_ROWS)]
    ]
