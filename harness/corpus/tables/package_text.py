"""Decodes the text in the files of SPSS, Stata and R, whose encoding may be declared wrongly or not at all."""

import codecs
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ..file_warnings import warn_of_file
from ..text_files import codec_name, encoding_of
from .package_tables import ColumnFault

# An encoding is detected from this many bytes of text that is not plain ASCII.
SAMPLE_BYTES = 1 << 20
# SPSS and Stata cut texts and labels at a number of bytes, even within a character. Their limits start about here.
MIN_CUT_BYTES = 60


class TextDecoder:
    """Decodes the columns of one file.

    Attributes:
        given: Python's name for the encoding that the user gave, if any.
    """

    def __init__(self, path: Path, given: str | None) -> None:
        self._path = path
        self.given = given and codec_name(given)
        self._declared: str | None = None
        self._sample = b""
        # UTF-8 needs no warning.
        self._announced = {"utf-8"}

    def declare(self, encoding: str | None) -> None:
        """Note the encoding that the file declares. ASCII, and a name that Python does not know, tell nothing."""
        with suppress(LookupError):
            if encoding and (name := codecs.lookup(encoding).name) != "ascii":
                self._declared = name

    def decode(self, cells: Sequence[bytes | None], what: str) -> list[str | None]:
        """Decode a column in the given encoding. Without one, try UTF-8, and then the file's own encoding.

        Text in another encoding is almost never valid UTF-8, whereas UTF-8 is often stored under another's name.

        Args:
            cells: The column's bytes, with None for a missing value.
            what: What a message calls one of the cells.
        """
        if self.given:
            return _decoded(cells, self.given, what)
        with suppress(ColumnFault):
            return _decoded(cells, "utf-8", what)
        return _decoded(cells, self._declared or self._detect(cells), what)

    def name(self, name: bytes | None) -> str:
        """Decode the name of a column or of a table. A bad byte is replaced, since the run may never ask for it."""
        with suppress(UnicodeError):
            return (name or b"").decode()
        return (name or b"").decode(self.given or self._declared or "cp1252", "replace")

    def _detect(self, cells: Iterable[bytes | None]) -> str:
        """Guess the encoding of a column that is not all UTF-8. It may still be UTF-8, with a bad byte."""
        # A few labels tell little, so the sample goes on with the columns that were read before.
        lines = [cell for cell in cells if cell and not cell.isascii()]
        self._sample = b"\n".join([*lines, self._sample])[:SAMPLE_BYTES]
        found = encoding_of(self._sample) or "utf-8"
        if found not in self._announced:
            self._announced.add(found)
            warn_of_file(self._path, f" is read as {found}. If that is wrong, pass --encoding.")
        return found


def _decoded(cells: Sequence[bytes | None], encoding: str, what: str) -> list[str | None]:
    texts: list[str | None] = []
    try:
        for cell in cells:
            if cell is None or cell.isascii():
                texts.append(None if cell is None else cell.decode())
            elif len(cell) >= MIN_CUT_BYTES:
                texts.append(codecs.getincrementaldecoder(encoding)().decode(cell, final=False))
            else:
                texts.append(cell.decode(encoding))
    except UnicodeError:
        raise ColumnFault(
            f"its {what} {len(texts) + 1:,} of {len(cells):,} has bytes that are not {encoding}. "
            "Correct it, or pass the right --encoding."
        ) from None
    return texts
