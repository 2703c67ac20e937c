"""A record's figures as rows of words, the same for the terminal, pages and papers."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean, stdev

from ..api.findings import Cell, Difference, Metric, Table
from ..corpus.flow import describe_flow
from ..results.record import Record, unknown_share

NO_VALUE = "\u2013"
FIRST_SPLIT = "Intervals and tests are the first split's: more splits of the same people cannot narrow them."


def without_control_characters(text: str) -> str:
    """Without control characters, which could steer a terminal or break a row."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text)


def cell_text(cell: Cell, spec: str = "") -> str:
    if cell is None:
        return NO_VALUE
    if isinstance(cell, str):
        return without_control_characters(cell)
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
        return NO_VALUE
    return format(value, ".3f" if abs(value) >= 10 else ".4f" if abs(value) >= 1e-3 or not value else ".2e")


def interval_text(metric: Metric) -> str:
    return NO_VALUE if metric.low is None else f"{figure_text(metric.low)} to {figure_text(metric.high)}"


def meanings_of(metrics: Mapping[str, Metric]) -> dict[str, str]:
    """Explain each metric, by its label. Of one that gives no meaning, all that can be said is its direction."""
    return {
        metric.label: metric.meaning or f"{str(metric.better).capitalize()} is better."
        for metric in metrics.values()
        if metric.meaning or metric.better
    }


def metrics_table(record: Record) -> Table:
    baseline = "predict the mean" if record.corpus_facts.kind == "regression" else "commonest class"
    splits = max((len(metric.by_split) for metric in record.metrics.values()), default=0)
    return Table(
        name="metrics",
        title="",
        columns=dict.fromkeys(["metric", "value", "95% interval", baseline, *_spread_headings(splits)], ""),
        rows=[
            [metric.label, figure_text(metric.value), interval_text(metric), figure_text(metric.baseline)]
            + (_spread(metric.by_split) if splits else [])
            for metric in record.metrics.values()
        ],
        note=_interval_note(record) + (f" {FIRST_SPLIT}" if splits else ""),
    )


def _interval_note(record: Record) -> str:
    if len(record.fits) == 1:
        return "Intervals cover the sampling of the tested people, not the variance of the split or of training."
    note = "Intervals are for these fitted models on new people, and allow for the training people that folds share."
    if not record.released_metrics:
        return note
    labels = ", ".join(record.metrics[name].label for name in record.released_metrics)
    return f"Release 0.1 made these, and their intervals are too narrow under cross-validation: {labels}. Run it again."


def differences_by_split(splits: Sequence[Mapping[str, Difference]]) -> Table:
    return Table(
        name="splits",
        title=f"The difference in {len(splits)} splits",
        columns=dict.fromkeys(["run", *_spread_headings(len(splits)), "splits with p < .05"], ""),
        rows=[
            [label, *_spread([own.value for own in found]), sum(own.p is not None and own.p < 0.05 for own in found)]
            for label in splits[0]
            for found in [[split[label] for split in splits]]
        ],
        note=FIRST_SPLIT,
    )


def _spread_headings(splits: int) -> list[str]:
    return [f"mean of {splits} splits", "SD", "range"] if splits else []


def _spread(by_split: Sequence[float | None]) -> list[Cell]:
    values = [value for value in by_split if value is not None]
    if len(values) < 2:
        return [NO_VALUE] * 3
    return [
        figure_text(fmean(values)),
        figure_text(stdev(values)),
        f"{figure_text(min(values))} to {figure_text(max(values))}",
    ]


def describe_tally(tally: dict[str, int]) -> str:
    names = sorted(tally, key=lambda name: name not in ("words", "tokens"))
    parts = {name: f"{tally[name]:,} {name.replace('_', ' ')}" for name in names if tally[name]}
    if (share := unknown_share(tally)) is not None:
        parts["unknown_tokens"] = f"{share:.1%} unknown"
    return ", ".join(parts.values())


def describe_split(record: Record) -> str:
    counts = record.counts
    if saved := record.saved_model:
        scale = ", on another scale" if saved.other_scale else ""
        return f"all are tested, by a saved model that learned {saved.outcome} from {saved.people:,} people{scale}"
    if len(record.fits) > 1:
        return f"{len(record.fits)} outer folds, with every choice made inside each"
    validation = f"{counts.validation:,} validation, " if counts.validation else ""
    return f"{counts.train:,} training, {validation}{counts.test:,} test"


def run_facts(record: Record) -> dict[str, str]:
    corpus = record.corpus_facts
    facts = {"corpus": describe_flow(record.flow, corpus.unit, corpus.min_words)}
    if corpus.found_id_column:
        facts["id column"] = corpus.found_id_column
    facts["split"] = describe_split(record)
    if encoder := record.encoder_facts:
        revision = f" @ {encoder.description['revision'][:8]}" if encoder.description.get("revision") else ""
        size = f"{encoder.depth} layers of {encoder.width}" if encoder.depth else f"a vector of {encoder.width}"
        facts["encoder"] = f"{record.encoder}{revision}, {size}, on {record.device}"
        if encoder.tally:
            facts["text"] = describe_tally(encoder.tally)
    if record.layers and encoder and encoder.depth:
        chosen = _per_fit(["+".join(map(str, fit.layers or [])) for fit in record.fits])
        facts["layers"] = chosen if chosen == record.layers.replace(",", "+") else f"{record.layers}: {chosen}"
    facts["head"] = f"{record.head}: {'; '.join(settled_on(record))}" if settled_on(record) else record.head
    if record.controls:
        facts["controls"] = ", ".join(record.controls)
    return facts


def settled_on(record: Record) -> list[str]:
    summaries = [fit.model_extra or {} for fit in record.fits]
    return [
        f"{name.replace('_', ' ')} {_per_fit([cell_text(summary.get(name), 'g') for summary in summaries])}"
        for name, value in summaries[0].items()
        if isinstance(value, str | int | float)
    ]


def _per_fit(values: list[str]) -> str:
    return values[0] if len(set(values)) == 1 else f"{', '.join(values)} (one for each fold)"
