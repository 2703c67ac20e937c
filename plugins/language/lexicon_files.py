"""Reads the terms of a lexicon from the layouts in which lexica are published.

A line that cannot be read as it was written is refused by its number.
"""

import csv
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import UserError, read_table, read_text

LAYOUTS = (
    "A lexicon is LIWC's .dic or .dicx, a table of term,category[,weight] or term,weight, or a .txt list like NRC's, "
    "AFINN's or VADER's."
)
LONE_QUOTE = 'Write the term " as """".'
# A list is a table if one of this many first lines names a table's columns.
HEADER_WITHIN = 30
_CATEGORY_NUMBER = re.compile(r"\d{1,9}")
# LIWC's codes <of>131/125 and (02 134)125/464 depend on a neighbouring word. The second kind is matched in two parts.
_CONDITIONAL_CODE = re.compile(r"<\w+>[\d/]+|\(\d+|\(?\d+\)[\d/]+")
# So does a term such as "(i) like*".
_CONDITIONAL_TERM = re.compile(r"\([\w' ]+\) \w")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
# These are the layouts of a list, each with what its lines hold.
_LIST_LAYOUTS = {
    "nrc": "a term, a category and a weight",
    "afinn": "a term and a weight",
    "vader": "a term, a weight, its SD and the ratings",
}
# This holds a term, its category and its weight.
WeightedTerm = tuple[str, str, float]
NumberedLines = list[tuple[int, str]]


def read_terms(path: Path, warn: Callable[[str], None], *, as_release_0_2: bool) -> list[WeightedTerm]:
    """Read a lexicon's terms, in the layout that its suffix and its lines show.

    `warn` is given sentences that lack their subject, which is the lexicon. With `as_release_0_2`, the lines of a .dic
    are split as that release split them.
    """
    suffix = path.suffix.lower()
    if not path.stat().st_size:
        return []
    if suffix not in (".dic", ".dicx", ".txt", ".tsv"):
        return list(_table_terms(path))
    lines = _numbered_lines(path)
    if suffix == ".dic":
        return list(_dic_terms(path, lines, warn, as_release_0_2=as_release_0_2))
    if suffix == ".dicx":
        return list(_dicx_terms(path, lines))
    is_table = any(_is_table_header(line) for _, line in lines[:HEADER_WITHIN])
    return list(_table_terms(path) if is_table else _list_terms(path, lines))


def _numbered_lines(path: Path) -> NumberedLines:
    """Return a file's lines with their numbers, without blank lines or a spreadsheet's empty rows."""
    lines = unicodedata.normalize("NFC", read_text(path)).split("\n")
    return [(number, line.rstrip()) for number, line in enumerate(lines, 1) if line.strip().strip(",; \t")]


def _cells(line: str, separator: str) -> list[str]:
    """Split a line into its cells. A spreadsheet's quotes are taken off, and any other quote is part of its cell."""
    try:
        cells = next(csv.reader([line], delimiter=separator, strict=True))
    except csv.Error:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _filled_cells(line: str, separator_pattern: str) -> list[str]:
    """Split a line into its cells, and leave out the empty ones.

    Cells lie between tabs. A line with no tab may have been saved by a spreadsheet, so it is split at the comma or
    semicolon that `separator_pattern` captures. If the pattern does not match, the line is one cell.
    """
    match = re.match(separator_pattern, line)
    return list(filter(None, _cells(line, match[1] if match and "\t" not in line else "\t")))


def _dic_terms(
    path: Path, lines: NumberedLines, warn: Callable[[str], None], *, as_release_0_2: bool
) -> Iterator[WeightedTerm]:
    """Read LIWC's .dic. It numbers its categories between two lines of "%", and then gives each term's numbers."""
    category_names: dict[int, str] = {}
    percent_lines, conditional_lines = 0, []
    for number, line in lines:
        line, location = line.strip(), f"{path}, line {number}"
        if line.rstrip(",;") == "%":
            percent_lines += 1
        elif percent_lines == 1:
            code, *name = " ".join(_filled_cells(line, r"\d+([,;])")).split() or [""]
            if not _CATEGORY_NUMBER.fullmatch(code) or not name:
                raise UserError(f"{location}: expected a category's number and name.")
            category_names[int(code)] = " ".join(name)
        elif percent_lines > 1:
            cells = _filled_cells(line, r".*([,;])\d+[,;]*$") or [line]
            if as_release_0_2:
                term, *rest = cells if len(cells) > 1 else line.split()
                codes = " ".join(rest).split()
            else:
                term, codes = _term_and_codes(cells, category_names, location, is_quoted=line.startswith('"'))
            if _CONDITIONAL_TERM.match(term) or any(map(_CONDITIONAL_CODE.fullmatch, codes)):
                conditional_lines.append(number)
            for code in filter(_CATEGORY_NUMBER.fullmatch, codes):
                if int(code) not in category_names:
                    raise UserError(f"{location}: the category {code} is not declared at the top.")
                yield term, category_names[int(code)], 1.0
    if conditional_lines:
        warn(
            f"has rules that depend on a neighbouring word, in {len(conditional_lines):,} of its lines, from line "
            f"{conditional_lines[0]} on. Those rules are not applied."
        )


def _term_and_codes(
    cells: list[str], category_names: dict[int, str], location: str, *, is_quoted: bool
) -> tuple[str, list[str]]:
    """Divide the cells of a line of a .dic into its term and the codes of its categories."""
    term_words, codes = cells[0].split(), " ".join(cells[1:]).split()
    last_word = term_words[-1] if len(term_words) > 1 else ""
    if not codes:
        # Spaces stand for the tabs, so the codes are whatever looks like one at the end of the line.
        while len(term_words) > 1 and _is_code(term_words[-1]):
            codes.append(term_words.pop())
        codes.reverse()
    elif _CATEGORY_NUMBER.fullmatch(last_word) and int(last_word) in category_names and not is_quoted:
        raise UserError(
            f"{location}: {last_word} may be a category's number or the term's last word. Put a tab before it if it "
            "is a category's, and otherwise put quotes around the term."
        )
    if not codes or not all(map(_is_code, codes)):
        raise UserError(f"{location}: expected a term, and then the numbers of its categories.")
    return _liwc_term(" ".join(term_words), location), codes


def _is_code(word: str) -> bool:
    return bool(_CATEGORY_NUMBER.fullmatch(word) or _CONDITIONAL_CODE.fullmatch(word))


def _liwc_term(term: str, location: str) -> str:
    """Return a term of LIWC's. Refuse one such as "*ness", since its asterisk is meant to match any beginning."""
    if re.search(r"(^| )\*[^\W\d_]", term):
        raise UserError(f"{location}: a * can stand for the end of a word, but not for its start. List the words.")
    return term


def _dicx_terms(path: Path, lines: NumberedLines) -> Iterator[WeightedTerm]:
    """Read LIWC-22's .dicx. It has a row for each term and a column for each category, with an X or a weight."""
    if not lines:
        return
    number, header = lines[0]
    match = re.match(r'"?(?:dicterm|entry|term|word)"?([,;\t])', header, re.IGNORECASE)
    if not match:
        raise UserError(f"{path}, line {number}: expected DicTerm or Entry, and then the names of the categories.")
    names = dict(enumerate(_cells(header, match[1])[1:]))
    for number, line in lines[1:]:
        location = f"{path}, line {number}"
        term, *marks = _cells(line, match[1])
        for column, mark in enumerate(marks):
            if mark and not names.get(column):
                raise UserError(f"{location}: a cell is under no category. Put quotes around a term with a comma.")
            if mark and (weight := 1.0 if mark.lower() == "x" else _parse_weight(mark, location)):
                yield _liwc_term(term, location), names[column], weight


def _list_terms(path: Path, lines: NumberedLines) -> Iterator[WeightedTerm]:
    """Read a list in whichever of the `_LIST_LAYOUTS` most of its lines have.

    NRC's weight of 0 says that a term is not in a category. The other lists are one category, named after the file.
    """
    rows = [(number, _filled_cells(line, r"[^,;]*([,;])")) for number, line in lines]
    layouts = [_layout_of(cells) for _, cells in rows]
    layout = next((name for name, _ in Counter(filter(None, layouts)).most_common(1)), None)
    if layout is None:
        if spaced := [number for number, line in lines if _ends_in_spaced_number(line)]:
            raise UserError(f"{path}, line {spaced[0]}: expected a tab before the weight. {LAYOUTS}")
        return
    # Some releases open with a header or their terms of use. A line that touches the list and ends in a number is not
    # one of those, but a term that was written in another way.
    start = layouts.index(layout)
    if start and lines[start - 1][0] + 1 == lines[start][0] and _NUMBER.fullmatch(lines[start - 1][1].split()[-1]):
        start -= 1
    for (number, cells), found in zip(rows[start:], layouts[start:], strict=True):
        location = f"{path}, line {number}"
        if found != layout:
            raise UserError(f"{location}: expected {_LIST_LAYOUTS[layout]}, between tabs.")
        if layout != "nrc":
            yield cells[0], path.stem, _parse_weight(cells[1], location)
        elif weight := _parse_weight(cells[2], location):
            yield cells[0], cells[1], weight


def _layout_of(cells: list[str]) -> str | None:
    """Name the one of the `_LIST_LAYOUTS` that a line's cells fit, if any."""
    if len(cells) == 4 and _NUMBER.fullmatch(cells[1]) and cells[3].startswith("["):
        return "vader"
    return {2: "afinn", 3: "nrc"}.get(len(cells)) if cells and _NUMBER.fullmatch(cells[-1]) else None


def _ends_in_spaced_number(line: str) -> bool:
    return "\t" not in line and bool(_NUMBER.fullmatch(line.rpartition(" ")[2]))


def _is_table_header(line: str) -> bool:
    names = {name.strip('" ') for name in re.split(r"[\t,;|]", line.casefold())}
    return "term" in names and not names.isdisjoint(("category", "weight"))


def _table_terms(path: Path) -> Iterator[WeightedTerm]:
    """Read a table with the column "term", and with "category", "weight" or both.

    Without weights, each is 1. Without categories, there is one, which is named after the file.
    """
    table = read_table(path, ["term", ["category", "weight"]])
    columns = list(filter(table.has, ["term", "category", "weight"]))
    if "category" not in columns and sum(map(bool, table.columns)) > len(columns):
        raise UserError(
            f"{path} has no column 'category', and more columns than term and weight. Give that name to the column of "
            "categories. If all the terms are of one category, delete the other columns."
        )
    for number, cells in table.rows(columns):
        row = {"category": path.stem, "weight": "1", **dict(zip(columns, cells, strict=True))}
        location = f"{path}, row {number}"
        if "\n" in row["term"]:
            raise UserError(f"{location}: a quote makes one term of several lines. {LONE_QUOTE}")
        if not row["category"]:
            raise UserError(f"{location}: the term has no category.")
        yield unicodedata.normalize("NFC", row["term"]), row["category"], _parse_weight(row["weight"], location)


def _parse_weight(cell: str, location: str) -> float:
    """Read a finite number, with either decimal mark. Otherwise raise a `UserError` that starts with `location`."""
    try:
        weight = float(cell.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise UserError(f"{location}: the weight {cell[:20]!r} is not a number.")
    return weight
