"""Reads the files of SPSS and Stata with pyreadstat, a few columns at a time."""

import math
import mmap
import re
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from io import SEEK_END
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from .cells import with_labels
from .columnar import Columnar
from .package_tables import ColumnFault, PackageTable, as_date, as_datetime, as_time, convert_distinct
from .package_text import TextDecoder
from .sizes import refuse_too_large

# Read in this encoding, each byte is one character, so Python can decode the text afterwards in any other.
BYTES = "ISO-8859-1"
# The seconds from the start of each program's calendar, on 14 October 1582 and 1 January 1960, to the start of 1970.
SPSS_TO_1970 = 12_219_379_200
STATA_TO_1970 = 315_619_200
# What a number means, by the pattern of its column's display format. Stata's start with "%".
TIME_FORMATS: dict[str, Callable[[float], Any]] = {
    r"(DATETIME|YMDHMS)[\d.]*": lambda seconds: as_datetime(seconds - SPSS_TO_1970),
    r"[AEJS]?DATE[\d.]*": lambda seconds: as_date(seconds - SPSS_TO_1970),
    r"[DM]?TIME[\d.]*": as_time,
    r"%-?t[cC][Hh][Hh]:MM(:SS)?": lambda milliseconds: as_datetime(milliseconds / 1000 - STATA_TO_1970).time(),
    r"%-?t[cC].*": lambda milliseconds: as_datetime(milliseconds / 1000 - STATA_TO_1970),
    r"%-?t?d.*": lambda days: as_date(days * 86_400 - STATA_TO_1970),
}
# SPSS stores a longer text than this in pieces, and has one piece for each 252 bytes of the text's width.
PIECE_FORMAT = "A255"
WIDTH_PER_PIECE = 252
# A .zsav ends with the place and size of its last block: uncompressed place, compressed place, and the two sizes.
LAST_BLOCK = struct.Struct("<qqii")


def spss_table(path: Path, encoding: str | None) -> dict[str, Columnar]:
    """Return the only table of a .sav or .zsav file, under the name ""."""
    refuse_too_large(path, _expanded_size(path))
    return {"": _SpssTable(path, TextDecoder(path, encoding))}


def stata_table(path: Path, encoding: str | None) -> dict[str, Columnar]:
    """Return the only table of a .dta file, under the name ""."""
    refuse_too_large(path, path.stat().st_size)
    return {"": _StataTable(path, TextDecoder(path, encoding))}


class _ReadStatTable(PackageTable):
    """What the tables of SPSS and Stata share. Values that the file declares missing are None."""

    def __init__(self, path: Path, decoder: TextDecoder, read: Callable[..., Any]) -> None:
        self._path, self._decoder, self._read_file = path, decoder, read
        self._metadata = self._read(metadataonly=True)[1]
        # These are pyreadstat's names for the columns, which are undecoded and never repeated.
        self._keys = self._real_columns()
        header = [decoder.name(self._stored_name(key).encode(BYTES)) for key in self._keys]
        super().__init__(path, "", header, self._metadata.number_rows or 0)

    def _read(self, encoding: str | None = BYTES, **options: Any) -> tuple[pd.DataFrame, Any]:
        try:
            # pyreadstat warns when it renames a repeated column.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                frame, metadata = self._read_file(
                    str(self._path), encoding=encoding, disable_datetime_conversion=True, **options
                )
        except Exception as error:  # Older releases of pyreadstat do not export their exception classes.
            raise OSError(error) from error
        return frame, metadata

    def _real_columns(self) -> list[str]:
        return list(self._metadata.column_names)

    def _stored_name(self, key: str) -> str:
        """Undo pyreadstat's renaming of a repeated column."""
        name = re.sub(r"_duplicated\d+$", "", key)
        return name if name in self._metadata.original_variable_types else key

    def _convert(self, positions: list[int]) -> Iterator[Sequence[Any]]:
        keys = [self._keys[position] for position in positions]
        for key, values in zip(keys, self._values(keys), strict=True):
            display_format = self._metadata.original_variable_types[key] or ""
            if self._metadata.readstat_variable_types[key] != "string":
                meanings = (meaning for form, meaning in TIME_FORMATS.items() if re.fullmatch(form, display_format))
                values = convert_distinct(values, next(meanings, float))
            labels = self._metadata.variable_value_labels.get(key)
            yield with_labels(values, self._decoded_labels(labels)) if labels else values

    def _values(self, keys: list[str]) -> Iterator[Any]:
        """Yield the numbers or the decoded text of each of these columns. The file is read once for all."""
        frame, _ = self._read(usecols=list(map(self._stored_name, keys)))
        for key in keys:
            is_text = self._metadata.readstat_variable_types[key] == "string"
            yield self._decoded(frame.pop(key)) if is_text else frame.pop(key)

    def _decoded(self, cells: Any, what: str = "value") -> list[str | None]:
        return self._decoder.decode([cell.encode(BYTES) if isinstance(cell, str) else None for cell in cells], what)

    def _decoded_labels(self, labels: dict[Any, str]) -> dict[Any, str | None]:
        """Decode a column's value labels, and their codes too if those are text."""
        texts = self._decoded(labels, what="label")
        codes = [code if text is None else text for code, text in zip(labels, texts, strict=True)]
        return dict(zip(codes, self._decoded(labels.values(), what="label"), strict=True))


class _SpssTable(_ReadStatTable):
    """The table of an SPSS file, which declares its encoding."""

    def __init__(self, path: Path, decoder: TextDecoder) -> None:
        self._path, self._read_file = path, pyreadstat.read_sav
        self._declared: str | None = None
        # This fails if any label has a bad byte, and then the encoding is detected where it is needed.
        with suppress(OSError):
            self._declared = self._read(encoding=None, metadataonly=True, usecols=[])[1].file_encoding
        decoder.declare(self._declared)
        self._stray_pieces: dict[str, list[str]] = {}
        super().__init__(path, decoder, pyreadstat.read_sav)

    def _real_columns(self) -> list[str]:
        """List the columns without the stray pieces of long texts, and note those under their text's name.

        haven and pyreadstat name the pieces of Q2 as Q21, Q22 and so on. If a real Q22 is long too, they read its width
        as that of the piece, and give its own pieces as columns. Only the file's list of long texts tells those pieces
        from real columns.
        """
        keys = super()._real_columns()
        position = 0
        while position < len(keys) - 1:
            key, position = keys[position], position + 1
            named_as_piece = self._stored_name(keys[position]) == f"{key.upper()[:5]}1"
            if named_as_piece and self._metadata.original_variable_types[key] == PIECE_FORMAT:
                end = position + math.ceil(self._long_text_width(key) / WIDTH_PER_PIECE) - 1
                if end > position:
                    self._stray_pieces[key], keys[position:end] = keys[position:end], []
        return keys

    def _long_text_width(self, key: str) -> int:
        """Find a column's width in the file's list of long texts, which pyreadstat does not give. It is 0 if absent."""
        entry = rb"[\0\t]" + re.escape(key.upper().encode(BYTES, "replace")) + rb"=(\d{3,5})\0"
        with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return max(map(int, re.findall(entry, contents)), default=0)

    def _values(self, keys: list[str]) -> Iterator[Any]:
        for key, values in zip(keys, self._values_as_declared(keys) or super()._values(keys), strict=True):
            if key in self._stray_pieces:
                raise ColumnFault(
                    f"its long texts are cut at 255 bytes, and the rest comes as a stray column, "
                    f"{self._stored_name(self._stray_pieces[key][0])!r}. Where the file was made, give the column a "
                    f"longer name, such as {key}_answer, or save the table as CSV."
                )
            yield values

    def _values_as_declared(self, keys: list[str]) -> list[Any] | None:
        """Let pyreadstat decode UTF-8, since only then does it drop the zero bytes that some programs pad text with.

        The result is None for any other encoding, or if there is a bad byte.
        """
        if (self._decoder.given or self._declared or "utf-8").lower() != "utf-8":
            return None
        try:
            names = {key: key.encode(BYTES).decode() for key in keys}
            stored = [self._stored_name(key).encode(BYTES).decode() for key in keys]
            frame, _ = self._read(encoding="UTF-8", usecols=stored)
        except (OSError, UnicodeError):
            return None
        columns = (frame.pop(names[key]) for key in keys)
        return [column if column.dtype == float else convert_distinct(column, str) for column in columns]


class _StataTable(_ReadStatTable):
    """The table of a Stata file. Those of Stata 14 and later are UTF-8, and earlier ones declare no encoding."""

    def __init__(self, path: Path, decoder: TextDecoder) -> None:
        with path.open("rb") as file:
            release = re.match(rb"<stata_dta><header><release>(\d+)", file.read(40))
        decoder.declare("utf-8" if release and int(release[1]) >= 118 else None)
        super().__init__(path, decoder, pyreadstat.read_dta)

    def _values(self, keys: list[str]) -> Iterator[Any]:
        # Stata's type for long texts, strL, has no width.
        widths = self._metadata.variable_storage_width
        others = super()._values([key for key in keys if widths[key]])
        for key in keys:
            yield next(others) if widths[key] else self._long_texts(key)

    def _long_texts(self, key: str) -> list[str | None]:
        """Read a column of type strL. pyreadstat takes it for UTF-8, whereas pandas gives an old file's bytes."""
        with suppress(OSError):
            return self._read(usecols=[key])[0][key].tolist()
        try:
            return self._decoded(pd.read_stata(self._path, columns=[key], convert_categoricals=False)[key])
        except UnicodeError:
            raise ColumnFault(
                "it has long texts that are not UTF-8. Convert them in Stata with `unicode translate`."
            ) from None
        except (ValueError, struct.error) as error:
            raise OSError("it is no Stata data that can be read") from error


def _expanded_size(path: Path) -> int:
    """Return the bytes in an SPSS file, counting those of a .zsav as they are once its blocks are decompressed."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if file.read(4) != b"$FL3" or size < LAST_BLOCK.size:
            return size
        file.seek(-LAST_BLOCK.size, SEEK_END)
        place, compressed_place, block_size, _ = LAST_BLOCK.unpack(file.read())
    # A file that was cut short ends in other bytes, and pyreadstat reports it.
    return max(size, place + block_size) if 0 < compressed_place < size else size
