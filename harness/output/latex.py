"""Writes a table as LaTeX that fills the text width of an article.

Each column gets a share of the width, and LaTeX wraps its cells into that. A short table is a `tabular` in a float.
A long one is a `longtable`, which runs over several pages. A leaderboard, which must stay one table however many
columns it has, gives each column of figures its natural width instead.
"""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ..api.findings import Table
from .cells import NO_VALUE, numeric_columns, table_text, without_control_characters

MAX_ROWS_IN_A_FLOAT = 12
# The rest are numbers of characters. This many fit on a line of an article, in the smallest type that is used.
LINE_LENGTH = 86
# A table that needs no more than this is set in larger type.
ROOMY_LENGTH = 57
COLUMN_GAP = 2
# A column of long cells is at least as wide as the first of these, and at most as wide as the second.
MIN_WRAPPED, MAX_WRAPPED = 14, 20
# A word longer than the first may break after its marks. LaTeX hyphenates runs of letters up to the second.
MAX_WHOLE_WORD, MAX_HYPHENATED_RUN = 9, 20
# In a table that is never cut, a line holds this many characters, and the column that wraps gets at least this many.
TIGHT_LINE_LENGTH, MIN_NAME_LENGTH = 92, 22
EMS_PER_CHARACTER = 0.52
# A float may be as tall as this many lines of the smallest type. A line of it is as tall as this many characters of a
# caption, or of an upright heading.
MAX_LINES_IN_A_FLOAT, CAPTION_LENGTH_PER_LINE, UPRIGHT_LENGTH_PER_LINE = 63, 48, 2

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
    """Escape text, and let a line end inside a long word: after each mark, such as "/", or else anywhere."""

    def pieces(word: str) -> list[str]:
        if _printed_length(word) <= MAX_WHOLE_WORD:
            return [word]
        runs = re.findall(r"[^\W_]+[\W_]?|.", word)
        return [piece for run in runs for piece in (run if _printed_length(run) > MAX_HYPHENATED_RUN else [run])]

    return " ".join(r"\hspace{0pt}".join(map(latex_text, pieces(word))) for word in text.split())


class _LatexColumn(NamedTuple):
    """One column of a table: its heading and then its cells, as text."""

    texts: Sequence[str]
    numeric: bool

    @property
    def room(self) -> float:
        """The characters of a line that the column needs. Long cells may wrap into two or three lines."""
        heading, *cells = self.texts
        longest = max(map(_printed_length, ["", *heading.split(), *cells]))
        return COLUMN_GAP + min(longest, max(longest / 2, MIN_WRAPPED), MAX_WRAPPED)


def latex(table: Table) -> str:
    """Write a table as LaTeX, with its title and note as the caption.

    A table that is too wide for a line is cut into parts. Each repeats the first column, which names the row.
    """
    texts = zip(table.columns, *table_text(table), strict=True)
    parts: list[list[_LatexColumn]] = []
    for column in map(_LatexColumn, texts, numeric_columns(table)):
        if not parts or sum(other.room for other in parts[-1]) + column.room > LINE_LENGTH:
            parts.append(parts[0][:1] if parts else [])
        parts[-1].append(column)
    lines = [r"% Needs \usepackage{array,booktabs,longtable}"]
    for number, part in enumerate(parts):
        caption = f"{table.title}, continued" if number else f"{table.title}. {table.note}".strip(". ") + "."
        lines += _environment(part, rf"\caption{{{_breakable(caption)}}}")
    return "\n".join(lines) + "\n"


def single_latex_table(table: Table, wrapped: str) -> str:
    """Write a table as one LaTeX table, however wide it is. Only the column with the heading `wrapped` wraps.

    It is a float, which a paper in two columns can use too, and which shrinks if it is wider than the line. Only a
    table that is too long for a page is a `longtable`.
    """
    rows, position = table_text(table), list(table.columns).index(wrapped)
    lengths = [max(map(_printed_length, cells)) for cells in zip(*rows, strict=True)]
    longest_name = max(lengths[position], len(wrapped))
    flat = [max(length, len(heading)) for length, heading in zip(lengths, table.columns, strict=True)]

    def room_for_names(widths: Sequence[int]) -> int:
        return TIGHT_LINE_LENGTH - sum(widths) + widths[position] - len(widths)

    # Where space is short, a heading that is wider than its figures stands upright.
    is_tight = room_for_names(flat) < min(longest_name, MIN_NAME_LENGTH)
    headings = [
        rf"\rotatebox{{90}}{{{latex_text(heading)}}}" if is_tight and len(heading) > length else latex_text(heading)
        for length, heading in zip(lengths, table.columns, strict=True)
    ]
    width = min(longest_name, max(room_for_names(lengths if is_tight else flat), MIN_NAME_LENGTH))
    formats = ["r"] * len(lengths)
    formats[position] = rf">{{\raggedright\arraybackslash}}p{{{width * EMS_PER_CHARACTER:.1f}em}}"
    heading = " & ".join(headings) + r" \\"
    body = [
        " & ".join((_breakable if index == position else latex_text)(cell) for index, cell in enumerate(row)) + r" \\"
        for row in rows
    ]
    words = f"{table.title}. {table.note}".strip(". ") + "."
    caption = rf"\caption{{{_breakable(words)}}}"
    height = sum(math.ceil(_printed_length(row[position]) / width) for row in rows)
    height += len(words) // CAPTION_LENGTH_PER_LINE + is_tight * max(map(len, table.columns)) // UPRIGHT_LENGTH_PER_LINE
    lines = [r"% Needs \usepackage{array,booktabs,graphicx,longtable}"]
    if height > MAX_LINES_IN_A_FLOAT:
        # A table of several pages cannot be shrunk to fit, so it has the smallest type and narrow gaps.
        lines += _longtable(r"\tiny\sloppy\setlength{\tabcolsep}{2pt}", "".join(formats), caption, heading, body)
    else:
        lines += [
            r"\begin{table*}\centering\scriptsize\sloppy\setlength{\tabcolsep}{3pt}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *_tabular("".join(formats), heading, body),
            "}",
            caption,
            r"\end{table*}",
        ]
    return "\n".join(lines) + "\n"


def _environment(columns: Sequence[_LatexColumn], caption: str) -> list[str]:
    """Return the lines of one LaTeX table."""
    rows = zip(*(column.texts for column in columns), strict=True)
    heading, *body = (" & ".join(map(_breakable, row)) + r" \\" for row in rows)
    total_room = sum(column.room for column in columns)
    style = (r"\small" if total_room <= ROOMY_LENGTH else r"\scriptsize") + r"\sloppy\setlength{\tabcolsep}{3pt}"
    formats = "".join(_column_format(column, total_room) for column in columns)
    if len(body) > MAX_ROWS_IN_A_FLOAT:
        return _longtable(style, formats, caption, heading, body)
    return [rf"\begin{{table}}\centering{style}", *_tabular(formats, heading, body), caption, r"\end{table}"]


def _longtable(style: str, formats: str, caption: str, heading: str, body: Sequence[str]) -> list[str]:
    """Return the lines of a table that repeats its headings on each page."""
    return [
        rf"{{{style}\setlength{{\LTcapwidth}}{{\linewidth}}",
        rf"\begin{{longtable}}{{{formats}}}",
        *(caption + r" \\", r"\toprule", heading, r"\midrule\endfirsthead"),
        *(r"\toprule", heading, r"\midrule\endhead", r"\bottomrule\endfoot"),
        *body,
        r"\end{longtable}}",
    ]


def _tabular(formats: str, heading: str, body: Sequence[str]) -> list[str]:
    return [
        rf"\begin{{tabular}}{{{formats}}}",
        r"\toprule",
        heading,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]


def _column_format(column: _LatexColumn, total_room: float) -> str:
    """Tell LaTeX to give a column its share of the line. The share is rounded down, so that all shares fit."""
    alignment = r"\raggedleft" if column.numeric else r"\raggedright"
    share = math.floor(1000 * column.room / total_room) / 1000
    # LaTeX hyphenates the first word of a cell only if a space comes before it.
    return rf">{{{alignment}\arraybackslash\hspace{{0pt}}}}p{{\dimexpr{share}\linewidth-2\tabcolsep}}"
