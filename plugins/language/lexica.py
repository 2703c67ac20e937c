"""Users' lexica: LIWC's .dic, NRC's word list, and DLATK's weighted table, which can carry topics too."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import chardet
import numpy as np
from numpy.typing import NDArray

from harness import UserError, read_table, words

INTERCEPT = "_intercept"
HEADER_WITHIN = 30
_CODE = re.compile(r"\d{1,9}")
Term = tuple[str, str, float]
"""A term, a category and a weight."""


class Lexicon:
    """A category's score is the sum of weight x relative frequency. A trailing `*` matches any ending."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self.categories: dict[str, int] = {}
        self._weights: dict[str, dict[int, float]] = defaultdict(dict)
        spellings: dict[str, str] = {}
        for term, spelt, weight in terms:
            category = spellings.setdefault(spelt.casefold(), spelt)
            stem = term.removesuffix("*") or term
            key = " ".join(words(stem)) + ("" if stem == term else "*")
            self._weights[key][self.categories.setdefault(category, len(self.categories))] = weight
        self._intercepts = self._weights.pop(INTERCEPT, {})
        self._lengths = {key.count(" ") + 1 for key in self._weights}
        self._match = cache(self._matching)

    def _matching(self, gram: str) -> dict[int, float]:
        """In each category, the most specific term counts, and counts once."""
        found: dict[int, float] = {}
        for end in range(gram.rfind(" ") + 2, len(gram) + 1):
            found |= self._weights.get(f"{gram[:end]}*", {})
        return found | self._weights.get(gram, {})

    def scores(self, messages: Sequence[str]) -> NDArray[Any]:
        scores = np.zeros(len(self.categories))
        scores[list(self._intercepts)] = list(self._intercepts.values())
        written = [words(message) for message in messages]
        for length in self._lengths:
            runs = (zip(*(own[start:] for start in range(length)), strict=False) for own in written)
            counts = Counter(map(" ".join, chain.from_iterable(runs)))
            total = counts.total()
            for gram, count in counts.items():
                for category, weight in self._match(gram).items():
                    scores[category] += weight * count / total
        return scores


def read_lexicon(path: Path) -> Lexicon:
    reader = {".dic": _liwc, ".txt": _nrc}.get(path.suffix.lower(), _dlatk)
    lexicon = Lexicon(reader(path) if path.stat().st_size else [])
    if not lexicon.categories:
        raise UserError(f"{path} holds no terms. A lexicon is a LIWC .dic, an NRC .txt, or a table of term,category.")
    return lexicon


def _lines(path: Path) -> list[tuple[int, str]]:
    data = path.read_bytes()
    encoding = chardet.detect(data, include_encodings=["utf-8", "utf-8-sig", "utf-16", "cp1252"], max_bytes=len(data))
    lines = enumerate(
        unicodedata.normalize("NFC", data.decode(encoding["encoding"] or "utf-8", "replace")).splitlines(), 1
    )
    return [(number, line.strip()) for number, line in lines if line.strip(",; \t")]


def _cells(line: str, separator: str) -> list[str]:
    """Between tabs; else between whatever the pattern finds, as a spreadsheet saves them; else between spaces."""
    found = re.match(separator, line)
    cells = line.split("\t") if "\t" in line else line.split(found[1]) if found else line.split()
    return [cell.strip() for cell in cells if cell.strip()]


def _liwc(path: Path) -> Iterator[Term]:
    names: dict[int, str] = {}
    fences = 0
    for number, line in _lines(path):
        if line.rstrip(",;") == "%":
            fences += 1
        elif fences == 1:
            code, *name = " ".join(_cells(line, r"\d+([,;])")).split()
            if not _CODE.fullmatch(code) or not name:
                raise UserError(f"{path}, line {number}: expected a category's number and name.")
            names[int(code)] = " ".join(name)
        elif fences:
            term, *codes = _cells(line, r".*([,;])\d+[,;]*$")
            # Codes such as <of>131/125 depend on the neighbouring word, and are passed over.
            for code in filter(_CODE.fullmatch, " ".join(codes).split()):
                if int(code) not in names:
                    raise UserError(f"{path}, line {number}: the category {code} is not declared at the top.")
                yield term, names[int(code)], 1.0


def _nrc(path: Path) -> Iterator[Term]:
    lines, started = _lines(path), False
    if any({"term", "category"} <= set(re.split(r'[\t,;" ]+', line.casefold())) for _, line in lines[:HEADER_WITHIN]):
        yield from _dlatk(path)
        return
    for number, line in lines:
        cells = _cells(line, r"[^,;]*([,;])") if re.search("[\t,;]", line) else []
        # Some releases open with a header or their terms of use.
        started = started or (len(cells) == 3 and bool(re.fullmatch(r"-?[\d.,]*\d", cells[2])))
        if started and len(cells) != 3:
            raise UserError(f"{path}, line {number}: expected a word, a category and a weight, between tabs.")
        if started and (weight := _weight(cells[2], f"{path}, line {number}")):
            yield cells[0], cells[1], weight


def _dlatk(path: Path) -> Iterator[Term]:
    table = read_table(path, ["term", "category"])
    columns = ["term", "category", "weight"] if table.has("weight") else ["term", "category"]
    for number, (term, category, *weight) in table.rows(columns):
        yield term, category, _weight(weight[0], f"{path}, row {number}") if weight else 1.0


def _weight(cell: str, place: str) -> float:
    try:
        weight = float(cell.replace(",", "."))
    except ValueError:
        weight = math.nan
    if not math.isfinite(weight):
        raise UserError(f"{place}: the weight {cell[:20]!r} is not a number.")
    return weight
