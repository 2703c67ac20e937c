"""Tables as Markdown, LaTeX and CSV."""

import html
import re
from collections.abc import Collection

import pandas as pd

from ..api.findings import Table
from ..results.spreadsheet import to_csv
from .cells import NONE, numeric_columns, plain, table_text

LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\, these would start its argument
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    NONE: "--",
    "\u2193": r"$\downarrow$",
}


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|~$])", r"\\\1", html.escape(plain(text), quote=False))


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


def latex_text(text: str) -> str:
    return plain(text).translate(str.maketrans(LATEX))


def latex(table: Table) -> str:
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in [list(table.columns), *table_text(table)])
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table}",
        r"\centering\small",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        rf"\caption{{{latex_text(f'{table.title}. {table.note}'.strip())}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def csv(table: Table) -> str:
    """Unrounded."""
    return to_csv(pd.DataFrame(table.rows, columns=list(table.columns), dtype=object))


FORMATS = {"md": markdown, "tex": latex, "csv": csv}
