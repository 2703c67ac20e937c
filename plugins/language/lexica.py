"""Reads users' lexica, and scores texts by them.

A lexicon puts terms into categories. Three formats are read: LIWC's .dic, NRC's word list, and DLATK's table of
weighted terms, which can also carry topics.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from harness import UserError, read_table, read_text, words

# In DLATK's tables, the weight of this term is a constant that is added to its category's score.
INTERCEPT = "_intercept"
# A .txt file is DLATK's table if one of this many first lines names the columns "term" and "category".
HEADER_WITHIN = 30
_CATEGORY_NUMBER = re.compile(r"\d{1,9}")
# This holds a term, its category and its weight.
WeightedTerm = tuple[str, str, float]


class Lexicon:
    """Scores texts. A category's score is the sum, over its terms, of weight times relative frequency.

    A term is a word or a phrase, and a trailing `*` matches any ending. `categories` maps each category's name to
    its position among the scores.
    """

    def __init__(self, terms: Iterable[WeightedTerm]) -> None:
        """Index the terms. Categories that differ only in case are one category, spelt as it was first."""
        self.categories: dict[str, int] = {}
        self._weights: dict[str, dict[int, float]] = defaultdict(dict)
        spellings: dict[str, str] = {}
        for term, category, weight in terms:
            name = spellings.setdefault(category.casefold(), category)
            position = self.categories.setdefault(name, len(self.categories))
            # Terms are split into words just as texts are, so that the two can match. A lone "*" is not a wildcard.
            stem = term.removesuffix("*") or term
            key = " ".join(words(stem)) + ("" if stem == term else "*")
            self._weights[key][position] = weight
        self._intercepts = self._weights.pop(INTERCEPT, {})
        self._term_lengths = {key.count(" ") + 1 for key in self._weights}
        self._cached_weights_of = cache(self._weights_of)

    def _weights_of(self, ngram: str) -> dict[int, float]:
        """Return an n-gram's weight in each category that matches it. Only a category's most specific term counts."""
        weights: dict[int, float] = {}
        # A wildcard's stem must reach into the n-gram's last word. Longer stems replace shorter ones.
        for end in range(ngram.rfind(" ") + 2, len(ngram) + 1):
            weights |= self._weights.get(f"{ngram[:end]}*", {})
        return weights | self._weights.get(ngram, {})

    def scores(self, messages: Sequence[str]) -> np.ndarray:
        """Return each category's score for these messages together.

        The frequency of a term of n words is relative to the number of all runs of n words within the messages.
        """
        scores = np.zeros(len(self.categories))
        scores[list(self._intercepts)] = list(self._intercepts.values())
        tokenised = [words(message) for message in messages]
        for length in self._term_lengths:
            runs = (zip(*(message[start:] for start in range(length)), strict=False) for message in tokenised)
            counts = Counter(map(" ".join, chain.from_iterable(runs)))
            total = counts.total()
            for ngram, count in counts.items():
                for category, weight in self._cached_weights_of(ngram).items():
                    scores[category] += weight * count / total
        return scores


def read_lexicon(path: Path) -> Lexicon:
    """Read a lexicon in the format that its suffix implies. Raise `UserError` if it is malformed or has no terms."""
    read_terms = {".dic": _liwc_terms, ".txt": _nrc_terms}.get(path.suffix.lower(), _dlatk_terms)
    lexicon = Lexicon(read_terms(path) if path.stat().st_size else [])
    if not lexicon.categories:
        raise UserError(f"{path} holds no terms. A lexicon is a LIWC .dic, an NRC .txt, or a table of term,category.")
    return lexicon


def _numbered_lines(path: Path) -> list[tuple[int, str]]:
    """Return a file's lines with their numbers, without blank lines or a spreadsheet's empty rows."""
    lines = unicodedata.normalize("NFC", read_text(path)).splitlines()
    return [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip(",; \t")]


def _cells(line: str, separator_pattern: str) -> list[str]:
    """Split a line into its cells, and leave out the empty ones.

    Cells lie between tabs. A line with no tab may have been saved by a spreadsheet, so it is split at the comma or
    semicolon that `separator_pattern` captures. If the pattern does not match, the line is split at spaces.
    """
    match = re.match(separator_pattern, line)
    separator = "\t" if "\t" in line else match and match[1]
    return [cell.strip() for cell in line.split(separator) if cell.strip()]


def _liwc_terms(path: Path) -> Iterator[WeightedTerm]:
    """Read LIWC's .dic. It numbers its categories between two lines of "%", and then gives each term's numbers."""
    category_names: dict[int, str] = {}
    percent_lines = 0
    for number, line in _numbered_lines(path):
        if line.rstrip(",;") == "%":
            percent_lines += 1
        elif percent_lines == 1:
            code, *name = " ".join(_cells(line, r"\d+([,;])")).split()
            if not _CATEGORY_NUMBER.fullmatch(code) or not name:
                raise UserError(f"{path}, line {number}: expected a category's number and name.")
            category_names[int(code)] = " ".join(name)
        elif percent_lines > 1:
            term, *codes = _cells(line, r".*([,;])\d+[,;]*$")
            # Codes such as <of>131/125 depend on the neighbouring word, and are skipped.
            for code in filter(_CATEGORY_NUMBER.fullmatch, " ".join(codes).split()):
                if int(code) not in category_names:
                    raise UserError(f"{path}, line {number}: the category {code} is not declared at the top.")
                yield term, category_names[int(code)], 1.0


def _nrc_terms(path: Path) -> Iterator[WeightedTerm]:
    """Read NRC's lines of a word, a category and a weight, and skip weights of 0. The file may be DLATK's instead."""
    lines, started = _numbered_lines(path), False
    if any({"term", "category"} <= set(re.split(r'[\t,;" ]+', line.casefold())) for _, line in lines[:HEADER_WITHIN]):
        yield from _dlatk_terms(path)
        return
    for number, line in lines:
        cells = _cells(line, r"[^,;]*([,;])") if re.search("[\t,;]", line) else []
        # Some releases open with a header or their terms of use, so the list starts at the first line with a weight.
        started = started or (len(cells) == 3 and bool(re.fullmatch(r"-?[\d.,]*\d", cells[2])))
        if started and len(cells) != 3:
            raise UserError(f"{path}, line {number}: expected a word, a category and a weight, between tabs.")
        if started and (weight := _parse_weight(cells[2], f"{path}, line {number}")):
            yield cells[0], cells[1], weight


def _dlatk_terms(path: Path) -> Iterator[WeightedTerm]:
    """Read a table with the columns "term", "category" and perhaps "weight". Without that column, weights are 1."""
    table = read_table(path, ["term", "category"])
    columns = ["term", "category", "weight"] if table.has("weight") else ["term", "category"]
    for number, (term, category, *weight) in table.rows(columns):
        yield term, category, _parse_weight(weight[0], f"{path}, row {number}") if weight else 1.0


def _parse_weight(cell: str, location: str) -> float:
    """Read a finite number, with either decimal mark. Otherwise raise a `UserError` that starts with `location`."""
    try:
        weight = float(cell.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise UserError(f"{location}: the weight {cell[:20]!r} is not a number.")
    return weight
