"""Tables as LaTeX that needs only booktabs, and fits the text width of an article.

A table takes the largest type at which it fits once its words wrap. If none will do, it is cut into parts.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from math import ceil

from ..api.findings import Table
from .cells import NO_VALUE, numeric_columns, table_text, without_control_characters

# In points. An article has 345 by 550, but widths are estimates, and headings and a caption need room.
WIDTH, HEIGHT, PADDING = 340, 380, 3
# Each size's em. Computer Modern's smaller sizes are wider for their height.
SIZES = {"small": 9.25, "footnotesize": 8.5, "scriptsize": 8.0}
EMS = {
    **dict.fromkeys("ijl.,:;'![]|`", 0.3),
    **dict.fromkeys('frst()-I "', 0.4),
    **dict.fromkeys("bdhknpquvxy", 0.56),
    **dict.fromkeys("w<>=+@&", 0.78),
    **dict.fromkeys("mM%#", 0.92),
    "W": 1.03,
}
LONGEST_PIECE = 14
ESCAPES = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\, these would start its argument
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
# Those that pdfLaTeX sets with no package.
LATIN = set("ßæÆøØœŒłŁ¿¡šŠžŽčČćĆśŚńŃřŘěĚőŐűŰ") | {
    chr(own) for own in range(0xC0, 0x100) if unicodedata.decomposition(chr(own))
}


def _is_settable(character: str) -> bool:
    return character.isascii() or character in LATIN or character in ESCAPES


def latex_text(text: str) -> str:
    """Under pdfLaTeX, a character that it lacks shows as its code. Engines that know Unicode get it as it is."""
    return "".join(
        ESCAPES.get(own, own) if _is_settable(own) else rf"\ifdefined\Umathchar {own}\else U+{ord(own):04X}\fi{{}}"
        for own in without_control_characters(text)
    )


def _ems(text: str) -> float:
    return sum(EMS.get(own, 0.78 if own.isupper() else 0.5) if _is_settable(own) else 5 for own in text)


def _pieces(text: str) -> list[str]:
    """A line may end after each: at a space, within a long name at its marks, and anywhere in a very long word."""
    found = []
    for word in re.findall(r"\S+\s*", text):
        parts = re.findall(r"[^/_+,=-]+[/_+,=-]*\s*|[/_+,=-]+\s*", word) if len(word) > LONGEST_PIECE else [word]
        for part in parts:
            step = len(part) if _ems(part) <= LONGEST_PIECE * 0.65 else 1
            found += [part[at : at + step] for at in range(0, len(part), step)]
    return found


def _breakable(text: str) -> str:
    return r"\allowbreak{}".join(map(latex_text, _pieces(text))).replace(r" \allowbreak{}", " ")


class _Column:
    def __init__(self, cells: list[str], numeric: bool) -> None:
        self.cells, self.numeric = cells, numeric
        self.widest = max(*map(_ems, cells), 0.5)
        self.narrowest = max((_ems(piece.strip()) for cell in cells for piece in _pieces(cell)), default=0.5)
        # Wrapped into a sliver, long text would be unreadable.
        self.narrowest = max(self.narrowest, min(self.widest / 3, 9))

    def set(self, cell: str, ems: float, em: float, *, heading: bool) -> str:
        if _ems(cell) <= ems:
            return latex_text(cell)
        side = r"\raggedleft" if self.numeric else r"\raggedright"
        return rf"\parbox[{'b' if heading else 't'}]{{{ems * em:.1f}pt}}{{{side}\strut {_breakable(cell)}\strut}}"


def _widths(columns: Sequence[_Column], em: float) -> list[float] | None:
    """In ems. What is to spare goes to the columns that need least to stop wrapping."""
    widths = [own.narrowest for own in columns]
    spare = (WIDTH - 2 * PADDING * (len(columns) - 1)) / em - sum(widths)
    if spare < 0:
        return None
    wanting = sorted(range(len(columns)), key=lambda at: columns[at].widest - widths[at])
    for served, at in enumerate(wanting):
        given = min(max(columns[at].widest - widths[at], 0), spare / (len(columns) - served))
        widths[at], spare = widths[at] + given, spare - given
    return widths


def _parts(columns: list[_Column]) -> Iterator[list[_Column]]:
    """Each starts with the columns that say whose row it is."""
    em = min(SIZES.values())
    leading = columns[: 2 if columns[0].widest < 4 else 1]
    part = list(leading)
    for column in columns[len(leading) :]:
        if len(part) > len(leading) and _widths([*part, column], em) is None:
            yield part
            part = list(leading)
        part.append(column)
    yield part


def _tabulars(columns: list[_Column]) -> Iterator[list[str]]:
    """One for each page's worth of rows."""
    size, em, widths = next(
        ((size, em, found) for size, em in SIZES.items() if (found := _widths(columns, em))),
        ("scriptsize", SIZES["scriptsize"], [own.narrowest for own in columns]),
    )

    def row(at: int) -> str:
        cells = (own.set(own.cells[at], ems, em, heading=not at) for own, ems in zip(columns, widths, strict=True))
        return " & ".join(cells) + r" \\"

    pages: list[list[str]] = [[]]
    height = 0.0
    for at in range(1, len(columns[0].cells)):
        lines = max(
            1 if _ems(own.cells[at]) <= ems else ceil(1.25 * _ems(own.cells[at]) / ems)
            for own, ems in zip(columns, widths, strict=True)
        )
        height += 1.2 * em * lines
        if height > HEIGHT and pages[-1]:
            pages, height = [*pages, []], 1.2 * em * lines
        pages[-1].append(row(at))
    alignment = "".join("r" if own.numeric else "l" for own in columns)
    for body in pages:
        yield [
            rf"\centering\{size}\setlength{{\tabcolsep}}{{{PADDING}pt}}",
            rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
            *(r"\toprule", row(0), r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}",
        ]


def latex(table: Table) -> str:
    rows = [[without_control_characters(heading) for heading in table.columns], *table_text(table)]
    columns = [_Column([row[at] for row in rows], numeric) for at, numeric in enumerate(numeric_columns(table))]
    lines = [r"% Needs \usepackage{booktabs}"]
    for number, tabular in enumerate(own for part in (_parts(columns) if columns else ()) for own in _tabulars(part)):
        caption = f"{table.title}, continued" if number else f"{table.title}. {table.note}".strip(". ") + "."
        lines += [r"\begin{table}", *tabular, rf"\sloppy\caption{{{_breakable(caption)}}}", r"\end{table}"]
    return "\n".join(lines) + "\n"
