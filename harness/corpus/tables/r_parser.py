"""Parses an R file into rdata's tree of objects, without converting any of them.

R writes no index, so every object must be stepped through to reach the next. rdata's parser does that, and is extended
here in two ways: it steps over the objects that it does not know or misreads, and it leaves text where it lies.
"""

import bz2
import gzip
import lzma
import struct
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from io import SEEK_CUR
from pathlib import Path
from typing import Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObject, RObjectInfo, RObjectType, parse_data
from rdata.parser._xdr import ParserXDR

from . import sizes
from .package_tables import ColumnFault

# The function that opens a compressed R file, by the file's first two bytes.
COMPRESSIONS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
# What precedes the data in the binary files that `saveRDS` and `save` write. Any other is rare, and is left to rdata.
BINARY_PREFIXES = (b"X\n", b"RDX2\nX\n", b"RDX3\nX\n")
# R's numbers for the kinds of object that not every release of rdata knows. Functions and models hold them.
WEAK_REFERENCE, PACKAGE, NAMESPACE, BASE_NAMESPACE, UNBOUND = 23, 248, 249, 250, 252
# Within byte code, these kinds come without flags: a list, a call, byte code, and four forms of shared calls.
BYTECODE_TYPES = (2, 6, 21, 239, 240, 243, 244)
HAS_ATTRIBUTES = 1 << 9
# A string starts with its flags and its length. The marks of its encoding are the flags from this bit on.
STRING_HEADER = struct.Struct(">ii")
FIRST_MARK_BIT = 12
# A workspace is a linked list, which rdata follows by recursion.
RECURSION_LIMIT = 50_000

RawString = tuple[int, bytes | None]
"""The marks of a string's encoding, which are rdata's `CharFlags`, and its bytes. NA has None for bytes."""


@dataclass(frozen=True)
class _UnreadStrings:
    """The place of a character vector's strings in a file's data."""

    data: bytes
    start: int
    count: int

    def __iter__(self) -> Iterator[RawString]:
        end = self.start
        for _ in range(self.count):
            flags, length = STRING_HEADER.unpack_from(self.data, end)
            start = end + STRING_HEADER.size
            end = start + max(length, 0)
            yield flags >> FIRST_MARK_BIT, None if length < 0 else self.data[start:end]

    def end(self) -> int:
        """Return the place that follows the last string."""
        end = self.start
        for _ in range(self.count):
            end += STRING_HEADER.size + max(STRING_HEADER.unpack_from(self.data, end)[1], 0)
        return end


class _Parser(ParserXDR):
    """rdata's parser of binary files, with the extensions that this module's docstring names."""

    def __init__(self, data: bytes, start: int) -> None:
        # Given bytes and no view of them, the parser makes no copy.
        super().__init__(data, expand_altrep=False, altrep_constructor_dict={})  # type: ignore[arg-type]
        self._data = data
        self.file.seek(start)

    def parse_int(self) -> int:
        return int(struct.unpack(">i", self.file.read(4))[0])

    def parse_R_object(
        self,
        reference_list: list[RObject] | None = None,
        bytecode_rep_list: list[RObject | None] | None = None,
        info_int: int | None = None,
    ) -> RObject:
        references = [] if reference_list is None else reference_list
        if info_int in BYTECODE_TYPES:
            return super().parse_R_object(references, bytecode_rep_list, info_int)
        start = self.file.tell()
        if found := self._parse_unknown_or_text(references):
            return found
        self.file.seek(start)
        # Any other object within byte code is stored in the ordinary way, but rdata would go on as if in byte code.
        return super().parse_R_object(references)

    def _parse_unknown_or_text(self, references: list[RObject]) -> RObject | None:
        """Parse the next object if it is of a kind that is not left to rdata. Only text keeps its value."""
        flags = self.parse_int()
        kind = flags & 0xFF
        found = RObject(RObjectInfo(RObjectType.ANY, False, False, False, 0, 0), None, None)
        if kind == RObjectType.STR.value:
            count = self.parse_int()
            found.info.type, found.value = RObjectType.STR, _UnreadStrings(self._data, self.file.tell(), count)
            self.file.seek(found.value.end())
        elif kind == RObjectType.RAW.value:
            found.info.type = RObjectType.RAW
            self.file.seek(max(self.parse_int(), 0), SEEK_CUR)
        elif kind in (PACKAGE, NAMESPACE):
            _always_zero, count = self.parse_int(), self.parse_int()
            self.file.seek(_UnreadStrings(self._data, self.file.tell(), count).end())
            references.append(found)
        elif kind == WEAK_REFERENCE:
            references.append(found)
        elif kind not in (BASE_NAMESPACE, UNBOUND):
            return None
        if flags & HAS_ATTRIBUTES:
            found.attributes = self.parse_R_object(references)
        return found


def parse_r_file(path: Path) -> RData:
    """Parse an .rds or .RData file. `OSError` is raised if it is neither."""
    with path.open("rb") as file:
        decompress = COMPRESSIONS.get(file.read(2), open)
    with decompress(path, "rb") as file:
        # Seeking in a compressed file stops at its end, which measures it without holding it in memory.
        size = path.stat().st_size if decompress is open else file.seek(sizes.MAX_EXPANDED + 1)
        sizes.refuse_too_large(path, size)
        file.seek(0)
        data = file.read(size)
    usual_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual_limit, RECURSION_LIMIT))
    try:
        # rdata warns of parts that it passes over, and of a suffix that does not match the contents.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            if prefix := next(filter(data.startswith, BINARY_PREFIXES), None):
                return _Parser(data, len(prefix)).parse_all()
            return parse_data(data, expand_altrep=False)
    except Exception as error:  # rdata has no exception class to catch.
        raise OSError("it is no R data that can be read") from error
    finally:
        sys.setrecursionlimit(usual_limit)


def named_items(pairs: RObject | None) -> Iterator[tuple[bytes, RObject]]:
    """Stream the names and values in a linked list, which is how R stores a workspace or an object's attributes."""
    while pairs is not None and pairs.info.type is RObjectType.LIST:
        if pairs.tag is not None:
            yield _symbol_name(pairs.tag), pairs.value[0]
        pairs = pairs.value[1]


def attributes_of(item: RObject) -> dict[bytes, RObject]:
    """Return an object's attributes by name."""
    return dict(named_items(item.value[2] if item.info.type is RObjectType.ALTREP else item.attributes))


def expanded(vector: RObject) -> RObject:
    """Spell out the values of a vector that R stored in a short form (ALTREP), such as `1:1000`."""
    if vector.info.type is not RObjectType.ALTREP:
        return vector
    description, state, _ = vector.value
    form = _symbol_name(description.value[0])
    if form.startswith(b"wrap_"):
        return expanded(state.value[0])
    if form == b"deferred_string":
        return _numbers_as_text(expanded(state.value[0]), state)
    if form not in DEFAULT_ALTREP_MAP:
        raise ColumnFault(f"R stored it in a form, {form.decode('latin-1')}, that only R reads. Save the table as CSV.")
    return RObject(*DEFAULT_ALTREP_MAP[form](state), None)


def raw_strings(vector: RObject | None) -> list[RawString]:
    """List the strings of a character vector. Anything else has none."""
    if vector is None or (vector := expanded(vector)).info.type is not RObjectType.STR:
        return []
    if isinstance(vector.value, _UnreadStrings):
        return list(vector.value)
    return [(int(string.info.gp), string.value) for string in vector.value]


def _symbol_name(symbol: RObject) -> bytes:
    name: bytes = (symbol.referenced_object or symbol).value.value
    return name


def _numbers_as_text(numbers: RObject, state: RObject) -> RObject:
    """Expand the result of `as.character(numbers)`. rdata writes them, but neither keeps NA nor rounds as R does."""
    rounded = np.array([float(f"{number:.15g}") for number in np.ma.filled(numbers.value.astype(float), np.nan)])
    # R's option `scipen` is the penalty on writing an exponent, which it never does for an integer.
    scipen = replace(state.value[1], value=sys.maxsize) if numbers.info.type is RObjectType.INT else state.value[1]
    state = replace(state, value=(replace(numbers, value=rounded), scipen))
    info, strings = DEFAULT_ALTREP_MAP[b"deferred_string"](state)
    for position in np.flatnonzero(np.isnan(rounded)):
        strings[position].value = None
    return RObject(info, strings, None)
