"""Tables as Markdown, LaTeX and CSV."""

import html
import re
from collections.abc import Collection

import pandas as pd

from ..api.findings import Table
from ..results.spreadsheet import to_csv
from .cells import numeric_columns, table_text, without_control_characters
from .latex import latex


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(without_control_characters(text), quote=False))


def _markdown_code(text: str) -> str:
    return markdown_text(text) if re.search(r"[`|<\\]", text) else f"`{text}`"


def markdown_grid(table: Table, code: Collection[str] = ()) -> str:
    """`code` names the columns to set as code."""
    rule = ["--:" if numeric else ":--" for numeric in numeric_columns(table)]
    styles = [_markdown_code if name in code else markdown_text for name in table.columns]
    header = list(map(markdown_text, table.columns))
    body = [[style(cell) for style, cell in zip(styles, row, strict=True)] for row in table_text(table)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *body])


def markdown(table: Table) -> str:
    note = f"\n{markdown_text(table.note)}\n" if table.note else ""
    return f"**{markdown_text(table.title)}**\n\n{markdown_grid(table)}{note}"


def csv(table: Table) -> str:
    """Unrounded."""
    return to_csv(pd.DataFrame(table.rows, columns=list(table.columns), dtype=object))


FORMATS = {"md": markdown, "tex": latex, "csv": csv}
