"""A single run as a page. Texts are quoted only on request, and then from the corpus itself."""

from textwrap import shorten

from .context import Context
from .findings import Table
from .output.cells import metrics_table, run_facts
from .output.pages import report
from .replaying import replayed
from .results import Result

QUOTED_ROWS = 15
QUOTED_CHARACTERS = 600
RANK = "rank"


def run_page(result: Result, *, show_text: bool) -> str:
    record, corpus = result.record, result.record.corpus_facts
    facts = run_facts(record) | ({"credit": corpus.credit} if corpus.credit else {})
    tables = [metrics_table(record.metrics, corpus.kind), *record.tables, *(_quotes(result) if show_text else [])]
    warnings = [*record.warnings, *["This page quotes people's own texts. Share it with care."] * show_text]
    return report(record.title, record.task_title, facts, tables, record.figures, record.notes, warnings)


def _quotes(result: Result) -> list[Table]:
    """The worst predictions, and the top of every ranked finding."""
    frame = result.predictions
    if classes := result.record.corpus_facts.classes:
        chances = frame[[f"p_{name}" for name in classes]].to_numpy()
        badness = -chances[range(len(frame)), [classes.index(name) for name in frame["observed"]]]
    else:
        badness = abs(frame["predicted"] - frame["observed"]).to_numpy()
    lists = {"worst_predictions": frame.iloc[(-badness).argsort(kind="stable")][["id", "observed", "predicted"]]}
    for name, ranked in result.per_unit.items():
        if RANK in ranked:
            lists[name] = ranked.sort_values(RANK).filter([RANK, "id", "source", "class"])
    with replayed(result, Context("cpu")) as plan:
        rows, texts = dict(zip(plan.dataset.table["id"], plan.dataset.spool_rows, strict=True)), plan.dataset.texts
    return [
        Table(
            name=name,
            title=f"{name.replace('_', ' ').capitalize()}, with their texts",
            columns=dict.fromkeys([*top.columns, "text"], ""),
            rows=[[*row, shorten(" / ".join(texts[rows[row["id"]]]), QUOTED_CHARACTERS)] for _, row in top.iterrows()],
        )
        for name, ranked in lists.items()
        for top in [ranked.head(QUOTED_ROWS)]
    ]
