"""Reads the data frames in R's files, and gives each type of column the meaning that it has in R."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from rdata.parser import CharFlags, RObject, RObjectType

from ...base.errors import UserError
from .cells import ordered_levels, with_labels
from .columnar import Columnar
from .package_tables import ColumnFault, PackageTable, as_date, as_datetime, as_time, convert_distinct
from .package_text import TextDecoder
from .r_parser import attributes_of, expanded, named_items, parse_r_file, raw_strings

SECONDS_A_DAY = 86_400
INTEGER64_NA = -(2**63)
NUMERIC_TYPES = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
# The encoding of a string that R has marked. R itself takes "latin1" for Windows-1252.
MARKED_ENCODINGS = {CharFlags.ASCII.value: "ascii", CharFlags.UTF8.value: "utf-8", CharFlags.LATIN1.value: "cp1252"}
ENCODING_MARKS = sum(MARKED_ENCODINGS)
# The first parts of a POSIXlt, under pandas's names and with what R has subtracted from each.
CLOCK_PARTS = {"second": 0, "minute": 0, "hour": 0, "day": 0, "month": 1, "year": 1900}


def r_tables(path: Path, encoding: str | None) -> dict[str, Columnar]:
    """Return the data frames in an R file, by name. The only one in an .rds file has the name ""."""
    decoder = TextDecoder(path, encoding)
    parsed = parse_r_file(path)
    decoder.declare(parsed.extra.encoding)
    objects = {decoder.name(name): item for name, item in named_items(parsed.object)} or {"": parsed.object}
    frames = {name: item for name, item in objects.items() if b"data.frame" in _classes(item)}
    if not frames:
        raise UserError(f"{path} holds no data frame.")
    return {name: _RTable(path, name, frame, decoder) for name, frame in frames.items()}


class _RTable(PackageTable):
    """A data frame, which may also be a tibble or a data.table."""

    def __init__(self, path: Path, name: str, frame: RObject, decoder: TextDecoder) -> None:
        attributes = attributes_of(frame)
        header = [decoder.name(column) for _, column in raw_strings(attributes.get(b"names"))]
        super().__init__(path, name, header, _row_count(attributes.get(b"row.names")))
        self._frame, self._decoder = frame, decoder

    def _convert(self, positions: list[int]) -> Iterator[Sequence[Any]]:
        for position in positions:
            try:
                cells = self._cells(expanded(self._frame).value[position])
            except (LookupError, TypeError, ValueError) as error:
                # R lets any attribute be set, so a factor may lack its levels, or a text have a missing range.
                raise ColumnFault("its values do not fit its class or attributes. Make it anew in R.") from error
            if len(cells) != self._row_count:
                raise ColumnFault("it is a matrix, with several values in a row. Give each its own column.")
            yield cells

    def _cells(self, vector: RObject) -> list[Any]:
        """Convert a vector by its class. One whose class is not known here is read as the plain type beneath it."""
        attributes, classes = attributes_of(vector), _classes(vector)
        if b"data.frame" in classes:
            raise ColumnFault("it holds data frames. Give each of their columns its own, as tidyr's unnest does.")
        # An S4 class names its package. It may keep its value in attributes, as lubridate's Period does.
        if classes and b"package" in attributes_of(attributes[b"class"]) and b"Duration" not in classes:
            raise ColumnFault(f"it has the class {self._decoder.name(classes[0])}. Turn it into numbers or text.")
        vector = expanded(vector)
        if b"POSIXlt" in classes:
            return _clock_times(vector)
        if vector.info.type is RObjectType.VEC:
            return [self._list_item(item) for item in vector.value]
        if b"factor" in classes:
            names = self._texts(attributes.get(b"levels"), "level")
            levels = ordered_levels(names) if b"ordered" in classes else names
            return convert_distinct(_numbers(vector), lambda code: levels[int(code) - 1])
        if b"Date" in classes:
            return convert_distinct(_numbers(vector) * SECONDS_A_DAY, as_date)
        if b"POSIXct" in classes:
            zone = _time_zone(attributes.get(b"tzone"))
            return convert_distinct(_numbers(vector), lambda seconds: as_datetime(seconds, zone))
        if b"hms" in classes or b"ITime" in classes:
            return convert_distinct(_numbers(vector), as_time)
        if b"integer64" in classes:
            # R has no such type, so bit64 keeps each integer's bits in a double.
            return convert_distinct(vector.value.view(np.int64), lambda n: None if n == INTEGER64_NA else n)
        return self._with_haven_attributes(self._plain_cells(vector), attributes)

    def _plain_cells(self, vector: RObject) -> list[Any]:
        """Convert a vector of text, numbers or logicals, whatever its class."""
        vector = expanded(vector)
        if vector.info.type is RObjectType.STR:
            return self._texts(vector)
        return convert_distinct(_numbers(vector), bool if vector.info.type is RObjectType.LGL else float)

    def _list_item(self, item: RObject) -> Any:
        """Convert one cell of a list column. R has no single values, so a vector of one stands for its value."""
        cells = [] if item.info.type is RObjectType.NILVALUE else self._cells(item)
        return cells if len(cells) > 1 else next(iter(cells), None)

    def _with_haven_attributes(self, cells: list[Any], attributes: dict[bytes, RObject]) -> list[Any]:
        """Apply the missing values and the value labels that haven keeps from a file of SPSS or Stata."""
        if b"na_values" in attributes:
            missing = set(self._plain_cells(attributes[b"na_values"]))
            cells = [None if cell in missing else cell for cell in cells]
        if b"na_range" in attributes:
            low, high = self._plain_cells(attributes[b"na_range"])
            cells = [None if cell is None or low <= cell <= high else cell for cell in cells]
        # The labels are a named vector: its values are the codes, and its names are their labels.
        codes = attributes.get(b"labels")
        if codes is not None and (labels := self._texts(attributes_of(codes).get(b"names"), "label")):
            pairs = zip(self._plain_cells(codes), labels, strict=True)
            cells = with_labels(cells, {code: label for code, label in pairs if code is not None})
        return cells

    def _texts(self, vector: RObject | None, what: str = "value") -> list[str | None]:
        """Decode a character vector. A string keeps the encoding that R marked it with, unless its bytes belie that."""
        texts: list[str | None] = []
        undecoded: list[bytes | None] = []
        for marks, string in raw_strings(vector):
            text = None
            if string is not None and (encoding := MARKED_ENCODINGS.get(marks & ENCODING_MARKS)):
                with suppress(UnicodeError):
                    text, string = string.decode(encoding), None
            texts.append(text)
            undecoded.append(string)
        others = self._decoder.decode(undecoded, what)
        return [other if text is None else text for text, other in zip(texts, others, strict=True)]


def _classes(item: RObject) -> list[bytes | None]:
    return [name for _, name in raw_strings(attributes_of(item).get(b"class"))]


def _row_count(row_names: RObject | None) -> int:
    """Count a data frame's rows. R stores the usual row names, 1 to n, as the pair of NA and either n or -n."""
    if row_names is None:
        return 0
    row_names = expanded(row_names)
    if row_names.info.type not in NUMERIC_TYPES:
        return len(raw_strings(row_names))
    numbers = _numbers(row_names)
    return abs(int(numbers[1])) if len(numbers) == 2 and np.isnan(numbers[0]) else len(numbers)


def _numbers(vector: RObject) -> np.ndarray:
    """Return a vector of logicals, integers or doubles as floats. Every NA, whether tagged or not, is NaN."""
    vector = expanded(vector)
    if vector.info.type not in NUMERIC_TYPES:
        raise ColumnFault("it holds neither real numbers nor text. Turn it into one of those.")
    numbers = np.ma.filled(vector.value.astype(float), np.nan)
    # R's NA is a kind of NaN that would make numpy warn of any arithmetic.
    return np.where(np.isnan(numbers), np.nan, numbers)


def _time_zone(attribute: RObject | None) -> tzinfo:
    """Return the zone that a column of date-times names. Without one that is known, it is UTC on every machine."""
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo((raw_strings(attribute)[0][1] or b"").decode())
    return UTC


def _clock_times(parts: RObject) -> list[Any]:
    """Convert a POSIXlt, which `strptime` makes. It is a list with a vector for each part of a date and time."""
    pairs = zip(CLOCK_PARTS.items(), parts.value, strict=False)
    frame = pd.DataFrame({name: _numbers(part) + offset for (name, offset), part in pairs})
    seconds = (pd.to_datetime(frame, errors="coerce") - pd.Timestamp(0)).dt.total_seconds()
    return convert_distinct(seconds, as_datetime)
