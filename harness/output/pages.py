"""Self-contained HTML pages: no script or style from elsewhere, and every value escaped."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from ..api.findings import Figure, Table
from ..results.record import NOTICE
from .cells import numeric_columns, table_text
from .figures import draw


def svg_source(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(notice=NOTICE, table_text=table_text, numeric_columns=numeric_columns)
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html.jinja").render(values)


def report(
    title: str,
    subtitle: str,
    facts: Mapping[str, str],
    tables: Sequence[Table],
    figures: Sequence[Figure],
    notes: Sequence[str],
    warnings: Sequence[str],
) -> str:
    """A figure follows the table that shares its name, and otherwise comes last."""
    drawn = {figure.name: (figure, svg_source(draw(figure, "svg"))) for figure in figures}
    sections: list[tuple[Table | None, Any]] = [(table, drawn.pop(table.name, None)) for table in tables]
    sections += [(None, picture) for picture in drawn.values()]
    return render(
        "report", title=title, subtitle=subtitle, facts=facts, sections=sections, notes=notes, warnings=warnings
    )
