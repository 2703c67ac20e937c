"""Writes a table as LaTeX that fits the text width of an article.

LaTeX measures the columns of short cells, and wraps the other columns into the width that is left. A short table is
a `tabularx` in a float. A long one is a `longtable`, which runs over several pages.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..api.findings import Table
from .cells import NO_VALUE, numeric_columns, table_text, without_control_characters

PACKAGES = r"\usepackage{booktabs,longtable,tabularx}"
MAX_ROWS_IN_A_FLOAT = 12
# Lengths are in characters. A line's length is that of an article, in the smallest type that is used.
LINE_LENGTH = 82
COLUMN_GAP = 1.5
MAX_UNWRAPPED_LENGTH = 10
MAX_UNBROKEN_WORD, MAX_UNBROKEN_PIECE = 12, 16
# A wrapped column's share of the line follows the length of its longest cell, within these bounds.
MIN_SHARE, MAX_SHARE = 36, 60
# A wrapped column may shrink to this part of its share. A table that needs more room than that is cut into parts.
MAX_SHRINKAGE = 0.4
# A table that needs less than this part of a line is set in larger type.
ROOMY = 0.7
EMS_PER_CHARACTER = 0.58

ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    # After the `\\` that ends a row, LaTeX would read these as the start of its argument.
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    NO_VALUE: "--",
    "\u2019": "'",
    "\u2193": r"$\downarrow$",
}
# The letters outside ASCII that pdfLaTeX can set with no package.
LATIN_LETTERS = set("ßæÆøØœŒłŁ¿¡šŠžŽčČćĆśŚńŃřŘěĚőŐűŰ") | {
    chr(code) for code in range(0xC0, 0x100) if unicodedata.decomposition(chr(code))
}


def latex_text(text: str) -> str:
    """Escape text for LaTeX. pdfLaTeX shows a character that it lacks as its code; XeLaTeX and LuaLaTeX set it."""
    return "".join(
        ESCAPES.get(character, character)
        if _pdflatex_has(character)
        else rf"\ifdefined\Umathchar {character}\else U+{ord(character):04X}\fi{{}}"
        for character in without_control_characters(text)
    )


def _pdflatex_has(character: str) -> bool:
    return character.isascii() or character in LATIN_LETTERS or character in ESCAPES


def _printed_length(text: str) -> int:
    """Count the characters that pdfLaTeX prints for this text."""
    return sum(1 if _pdflatex_has(character) else len("U+10000") for character in text)


def _breakable(text: str) -> str:
    """Escape text, and let a line end inside its long words: after any mark, and anywhere in a very long piece."""

    def escape(word: str) -> str:
        pieces = re.findall(r"[^\W_]+[\W_]?|.", word) if _printed_length(word) > MAX_UNBROKEN_WORD else [word]
        parts = [
            part for piece in pieces for part in (piece if _printed_length(piece) > MAX_UNBROKEN_PIECE else [piece])
        ]
        return r"\hspace{0pt}".join(map(latex_text, parts))

    return " ".join(map(escape, text.split()))


@dataclass(frozen=True)
class _LatexColumn:
    """One column of a table, with its cells as text."""

    heading: str
    cells: list[str]
    numeric: bool

    @property
    def length(self) -> int:
        """The length of the longest cell, or of the heading's longest word."""
        return max(map(_printed_length, ["", *self.heading.split(), *self.cells]))

    @property
    def share(self) -> int:
        """The column's weight among those that wrap, or 0 if its cells are too short to wrap."""
        return 0 if self.length <= MAX_UNWRAPPED_LENGTH else min(max(self.length, MIN_SHARE), MAX_SHARE)

    @property
    def room(self) -> float:
        """The number of characters of a line that the column needs, with the gap beside it."""
        return (self.share * MAX_SHRINKAGE or self.length) + COLUMN_GAP

    def escaped(self) -> list[str]:
        """Return the heading and the cells as LaTeX. Above short cells, a long heading has a line for each word."""
        if self.share:
            return list(map(_breakable, [self.heading, *self.cells]))
        lines = latex_text(self.heading)
        if _printed_length(self.heading) > self.length:
            lines = r"\\".join(map(latex_text, self.heading.split()))
            lines = rf"\begin{{tabular}}[t]{{@{{}}{'r' if self.numeric else 'l'}@{{}}}}{lines}\end{{tabular}}"
        return [lines, *map(latex_text, self.cells)]


def latex(table: Table) -> str:
    """Write a table as LaTeX, with its title and note as the caption. A very wide one is cut into several tables."""
    rows = table_text(table)
    columns = [
        _LatexColumn(heading, [row[index] for row in rows], numeric)
        for index, (heading, numeric) in enumerate(zip(table.columns, numeric_columns(table), strict=True))
    ]
    lines = [f"% Needs {PACKAGES}"]
    for number, part in enumerate(_split_by_width(columns)):
        caption = f"{table.title}, continued" if number else f"{table.title}. {table.note}".strip(". ") + "."
        lines += _environment(part, caption)
    return "\n".join(lines) + "\n"


def _split_by_width(columns: Sequence[_LatexColumn]) -> list[list[_LatexColumn]]:
    """Group the columns into parts that each fit a line. Every part repeats the first column, which names the row."""
    parts = [list(columns[:2])] if columns else []
    for column in columns[2:]:
        if sum(other.room for other in parts[-1]) + column.room > LINE_LENGTH:
            parts.append([columns[0]])
        parts[-1].append(column)
    return parts


def _environment(columns: Sequence[_LatexColumn], caption: str) -> list[str]:
    """Return the lines of one LaTeX table."""
    heading, *body = (" & ".join(row) + r" \\" for row in zip(*(column.escaped() for column in columns), strict=True))
    has_room_to_spare = sum(column.room for column in columns) < ROOMY * LINE_LENGTH
    style = (r"\small" if has_room_to_spare else r"\scriptsize") + r"\setlength{\tabcolsep}{3pt}"
    caption = rf"\caption{{{_breakable(caption)}}}"
    is_long = len(body) > MAX_ROWS_IN_A_FLOAT
    formats = "@{}" + "".join(_column_format(column, columns, is_long) for column in columns) + "@{}"
    if is_long:
        return [
            rf"{{\sloppy{style}\setlength{{\LTcapwidth}}{{\linewidth}}",
            rf"\begin{{longtable}}{{{formats}}}",
            *(caption + r" \\", r"\toprule", heading, r"\midrule\endfirsthead"),
            *(r"\toprule", heading, r"\midrule\endhead", r"\bottomrule\endfoot"),
            *body,
            r"\end{longtable}}",
        ]
    # A tabularx needs a column that wraps.
    name, width = ("tabularx", r"{\linewidth}") if any(column.share for column in columns) else ("tabular", "")
    return [
        rf"\begin{{table}}\centering\sloppy{style}",
        rf"\begin{{{name}}}{width}{{{formats}}}",
        *(r"\toprule", heading, r"\midrule", *body, r"\bottomrule"),
        rf"\end{{{name}}}",
        caption,
        r"\end{table}",
    ]


def _column_format(column: _LatexColumn, columns: Sequence[_LatexColumn], is_long: bool) -> str:
    """Return the letters that tell LaTeX how to set `column`, which is one of `columns`."""
    if not column.share:
        return "r" if column.numeric else "l"
    alignment = (r"\raggedleft" if column.numeric else r"\raggedright") + r"\arraybackslash"
    shares = [other.share for other in columns if other.share]
    fraction = column.share / sum(shares)
    if not is_long:
        return rf">{{\hsize={fraction * len(shares):.3f}\hsize{alignment}}}X"
    # A longtable has no X columns, so it must be told how much of the line the other columns and the gaps take.
    taken = EMS_PER_CHARACTER * sum(COLUMN_GAP if other.share else other.room for other in columns)
    return rf">{{{alignment}}}p{{{fraction:.3f}\dimexpr\linewidth-{taken:.1f}em\relax}}"
