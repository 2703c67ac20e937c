"""A record's figures as rows of words, the same for the terminal, pages and papers."""

import re
from collections.abc import Mapping

from ..api.findings import Cell, Metric, Table
from ..corpus.flow import describe_flow
from ..results.record import Record

NONE = "\u2013"
INTERVAL_NOTE = "Intervals cover the sampling of the tested people, not the variance of the split or of training."


def plain(text: str) -> str:
    """Without control characters, which could steer a terminal or break a row."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def cell_text(cell: Cell, spec: str = "") -> str:
    if cell is None:
        return NONE
    if isinstance(cell, str):
        return plain(cell)
    if isinstance(cell, int) and not spec:
        return str(cell)
    return format(cell, spec or ".4g")


def table_text(table: Table) -> list[list[str]]:
    return [
        [cell_text(cell, spec) for cell, spec in zip(row, table.columns.values(), strict=True)] for row in table.rows
    ]


def numeric_columns(table: Table) -> list[bool]:
    return [not any(isinstance(row[at], str) for row in table.rows) for at in range(len(table.columns))]


def figure_text(value: float | None) -> str:
    """Four decimals for a correlation, three for a larger error, and never a small figure rounded away."""
    if value is None:
        return NONE
    return format(value, ".3f" if abs(value) >= 10 else ".4f" if abs(value) >= 1e-3 or not value else ".2e")


def interval_text(metric: Metric) -> str:
    return NONE if metric.low is None else f"{figure_text(metric.low)} to {figure_text(metric.high)}"


def metrics_table(metrics: Mapping[str, Metric], kind: str) -> Table:
    baseline = "predict the mean" if kind == "regression" else "commonest class"
    return Table(
        name="metrics",
        title="",
        columns={"metric": "", "value": "", "95% interval": "", baseline: ""},
        rows=[
            [metric.label, figure_text(metric.value), interval_text(metric), figure_text(metric.baseline)]
            for metric in metrics.values()
        ],
        note=INTERVAL_NOTE,
    )


def run_facts(record: Record) -> dict[str, str]:
    corpus, counts = record.corpus_facts, record.counts
    facts = {"corpus": describe_flow(record.flow, corpus.unit, corpus.min_words)}
    if len(record.fits) > 1:
        facts["split"] = f"{len(record.fits)} outer folds, with every choice made inside each"
    else:
        validation = f"{counts.validation:,} validation, " if counts.validation else ""
        facts["split"] = f"{counts.train:,} training, {validation}{counts.test:,} test"
    if encoder := record.encoder_facts:
        revision = f" @ {encoder.description['revision'][:8]}" if encoder.description.get("revision") else ""
        facts["encoder"] = f"{record.encoder}{revision}, {encoder.depth} layers of {encoder.width}, on {record.device}"
    if record.layers:
        chosen = _per_fit(["+".join(map(str, fit.layers or [])) for fit in record.fits])
        facts["layers"] = chosen if chosen == record.layers.replace(",", "+") else f"{record.layers}: {chosen}"
    summaries = [fit.model_extra or {} for fit in record.fits]
    settled = [
        f"{name.replace('_', ' ')} {_per_fit([cell_text(summary.get(name), 'g') for summary in summaries])}"
        for name, value in summaries[0].items()
        if isinstance(value, str | int | float)
    ]
    facts["head"] = f"{record.head}: {'; '.join(settled)}" if settled else record.head
    if record.controls:
        facts["controls"] = ", ".join(record.controls)
    return facts


def _per_fit(values: list[str]) -> str:
    return values[0] if len(set(values)) == 1 else ", ".join(values)
