"""Renders results as HTML for a notebook. The HTML has no style sheet, so it takes the notebook's."""

from ..api.findings import Figure, Findings, Table
from .cells import meanings_of, table_of_metrics
from .pages import Report, render
from .reports import AnyResult, report_of


def as_html(value: AnyResult | Findings | Table | Figure) -> str:
    """Render a result, some findings, a table or a figure as a fragment of HTML."""
    if isinstance(value, Table):
        report = Report(tables=[value])
    elif isinstance(value, Figure):
        report = Report(figures=[value])
    elif isinstance(value, Findings):
        report = Report(
            question=value.question,
            answer=value.answer,
            tables=[*([table_of_metrics(value.metrics.values(), "Metrics")] if value.metrics else []), *value.tables],
            figures=value.figures,
            meanings=meanings_of(value.metrics),
            notes=value.notes,
        )
    else:
        report = report_of(value)
    return render("notebook", report=report)
