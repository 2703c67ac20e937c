"""Bytes as text, in whichever encoding people's tools save it, and in bounded memory."""

import codecs
import gzip
import io
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from ..api.context import log
from ..base.errors import UserError, first_line

MAX_LINE = 32_000_000
BLOCK = 1 << 20
TELLING_BLOCKS = 4


class NotText(UserError):
    pass


class TextFile:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        try:
            self.encoding = codecs.lookup(encoding or self._detect()).name
        except LookupError:
            raise UserError(f"There is no encoding called {encoding!r}. Try utf-8, cp1252 or utf-16.") from None

    def _bytes(self) -> Any:
        return gzip.open(self.path) if self.path.suffix.lower() == ".gz" else self.path.open("rb")

    def _detect(self) -> str:
        import chardet

        with self._bytes() as file:
            blocks = iter(partial(file.read, BLOCK), b"")
            # Plain ASCII tells no two encodings apart, however much there is of it.
            data = b"".join([next(blocks, b""), *islice((own for own in blocks if not own.isascii()), TELLING_BLOCKS)])
        candidates = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
        found = chardet.detect(data, include_encodings=["ascii", *candidates], max_bytes=len(data) + 1)["encoding"]
        if found is None:
            raise NotText(f"{self.path} is not text that can be read. If it is text, pass --encoding.")
        if not found.lower().startswith(("ascii", "utf-8")):
            log.warning("%s is read as %s. If that is wrong, pass --encoding.", self.path, found)
        return found

    def _text(self) -> IO[str]:
        return io.TextIOWrapper(self._bytes(), "utf-8-sig" if self.encoding == "utf-8" else self.encoding)

    def lines(self) -> Iterator[str]:
        with self._text() as text:
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise UserError(f"{self.path}, line {number}, is longer than {MAX_LINE // 10**6} MB. Split it.")
                yield line

    def starts_with(self, character: str) -> bool:
        with self._text() as text:
            return text.read(BLOCK).lstrip().startswith(character)

    def read(self, most: int = MAX_LINE, mend: str = "Split it.") -> str:
        with self._text() as text:
            content = text.read(most + 1)
        if len(content) > most:
            raise UserError(f"{self.path} holds more than {most // 10**6} MB. {mend}")
        return content


def read_text(path: str | Path, encoding: str | None = None) -> str:
    """Read a user's text file, as the harness reads its own input. It may be compressed with gzip.

    Args:
        path: The file, which may hold up to 32 million characters.
        encoding: Its character encoding. By default UTF-8, UTF-16 or Windows-1252 is detected.

    Returns:
        The text, without a byte order mark, and with "\\n" at the end of each line.

    Raises:
        UserError: The file cannot be opened, is too long, or has bytes that are not text in its encoding.
    """
    try:
        return TextFile(Path(path), encoding).read()
    except (OSError, EOFError, UnicodeError) as error:
        raise UserError(f"Cannot read {path} as text: {first_line(error)}.") from error
