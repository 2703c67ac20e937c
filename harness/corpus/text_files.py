"""Reads text files in bounded memory, in whichever encoding people's tools saved them."""

import codecs
import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..base.errors import UserError, first_line
from .file_warnings import warn_of_file

# The most characters in one line, and by default in a file that is read whole.
MAX_LINE = 32_000_000
BLOCK = 1 << 20
# An encoding is detected from a file's first block, and from this many later ones that are not plain ASCII.
NON_ASCII_BLOCKS = 4


class NotText(UserError):
    """A file's bytes are not text in any encoding."""


def codec_name(encoding: str) -> str:
    """Return Python's own name for an encoding, and refuse one that Python does not know."""
    try:
        return codecs.lookup(encoding).name
    except LookupError:
        raise UserError(f"There is no encoding called {encoding!r}. Try utf-8, cp1252 or utf-16.") from None


class TextFile:
    """A text file, which may be gzipped. Its encoding is detected unless it is given."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encoding = codec_name(encoding or self._detect_encoding())

    def _open_bytes(self) -> Any:
        return gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb")

    def _detect_encoding(self) -> str:
        """Guess the encoding from a sample of the file, and warn unless it is UTF-8."""
        with self._open_bytes() as file:
            # Plain ASCII tells no two encodings apart, however much there is of it, so such blocks are skipped.
            later_blocks = (block for block in iter(partial(file.read, BLOCK), b"") if not block.isascii())
            found = encoding_of(file.read(BLOCK) + b"".join(islice(later_blocks, NON_ASCII_BLOCKS)))
        if found is None:
            raise NotText(f"{self.path} is not text that can be read. If it is text, pass --encoding.")
        if not found.lower().startswith(("ascii", "utf-8")):
            warn_of_file(self.path, f" is read as {found}. If that is wrong, pass --encoding.")
        return found

    def _open_text(self, errors: str) -> IO[str]:
        # "utf-8-sig" also reads plain UTF-8, and drops a byte order mark if there is one.
        return io.TextIOWrapper(self._open_bytes(), "utf-8-sig" if self.encoding == "utf-8" else self.encoding, errors)

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        """Open the file as text. A byte that its encoding does not allow is refused by its line."""
        try:
            with self._open_text("strict") as text:
                yield text
        except UnicodeDecodeError:
            # The decoder works ahead of the lines, so the line is found as the first that two error handlers differ on.
            with self._open_text("replace") as replaced, self._open_text("ignore") as dropped:
                number = 1
                while (line := replaced.readline(MAX_LINE)) and line == dropped.readline(MAX_LINE):
                    number += 1
            raise UserError(
                f"{self.path}, line {number}, has a byte that is not {self.encoding} text. "
                "Mend that line, or pass --encoding if the whole file is in another encoding."
            ) from None

    def lines(self) -> Iterator[str]:
        """Stream the lines, and refuse one that is too long to hold in memory."""
        with self._text() as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise UserError(f"{self.path}, line {number}, is longer than {MAX_LINE // 10**6} MB. Split it.")
                yield line

    def starts_with(self, character: str) -> bool:
        """Return whether this is the file's first character, apart from white space."""
        with self._text() as text:
            return text.read(BLOCK).lstrip().startswith(character)

    def read(self, limit: int = MAX_LINE, advice: str = "Split it.") -> str:
        """Return the whole text. A file of more than `limit` characters is refused, with this `advice`."""
        with self._text() as text:
            content = text.read(limit + 1)
        if len(content) > limit:
            raise UserError(f"{self.path} holds more than {limit // 10**6} MB. {advice}")
        return content


def encoding_of(sample: bytes) -> str | None:
    """Return the encoding of some of a file's bytes, or None if they are not text."""
    import chardet

    # UTF-16, UTF-32 and binary files have a mark or many zero bytes, and are given to chardet as they are.
    if not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and 100 * sample.count(0) <= len(sample):
        # chardet would take UTF-8 with one bad byte for a code page, which garbles every other accent in it.
        valid = sample.decode("utf-8", "ignore")
        if len(valid) - len(valid.encode("ascii", "ignore")) >= len(sample) - len(valid.encode()):
            return "utf-8"
    # Without the encodings of DOS, old Macs and mainframes, far fewer short texts are misread.
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, prefer_superset=True, max_bytes=len(sample) + 1)["encoding"]


def read_text(path: str | Path, encoding: str | None = None) -> str:
    r"""Read a user's text file, as the harness reads its own input. It may be compressed with gzip.

    Args:
        path: The file, which may hold up to 32 million characters.
        encoding: Its character encoding. By default it is detected.

    Returns:
        The text, without a byte order mark, and with "\n" at the end of each line.

    Raises:
        UserError: The file cannot be opened, is too long, or has bytes that are not text in its encoding.
    """
    try:
        return TextFile(Path(path), encoding).read()
    except (OSError, EOFError, UnicodeError) as error:
        raise UserError(f"Cannot read {path} as text: {first_line(error)}.") from error
