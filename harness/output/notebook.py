"""Results as a notebook shows them. They bring no style, so they take the notebook's own."""

from ..api.findings import Figure, Findings, Metric, Table
from .cells import figure_text, interval_text, meanings_of
from .pages import Report, render
from .reports import AnyResult, report_of


def as_html(value: AnyResult | Findings | Table | Figure) -> str:
    if isinstance(value, Table):
        report = Report(tables=[value])
    elif isinstance(value, Figure):
        report = Report(figures=[value])
    elif isinstance(value, Findings):
        report = Report(
            question=value.question,
            answer=value.answer,
            tables=[*([_table_of(dict(value.metrics))] if value.metrics else []), *value.tables],
            figures=value.figures,
            meanings=meanings_of(value.metrics),
            notes=value.notes,
        )
    else:
        report = report_of(value)
    return render("notebook", report=report)


def _table_of(metrics: dict[str, Metric]) -> Table:
    rows = [[own.label, figure_text(own.value), interval_text(own)] for own in metrics.values()]
    return Table(
        name="metrics", title="Metrics", columns=dict.fromkeys(["metric", "value", "95% interval"], ""), rows=rows
    )
