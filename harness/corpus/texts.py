"""Messages grouped by unit, on disk: memory holds a few numbers a message, and no text."""

import hashlib
import threading
import weakref
import zlib
from array import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..api.tokens import count_words
from ..base.errors import UserError
from ..base.files import cache_folder, cannot_write, scratch_file
from .tables.cells import shown

MAX_MESSAGE_BYTES = 10_000_000
MAX_UNIT_BYTES = 250_000_000
# Shorter messages ("thank you") repeat by chance.
DISTINCTIVE_WORDS = 8


class TextSpool:
    def __init__(self, ids: Sequence[str], messages: Iterable[tuple[str, str]]) -> None:
        self._file = scratch_file()
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.raw.close)  # type: ignore[attr-defined]
        self.unknown_ids: set[str] = set()
        self.blank_messages = 0
        rows = {unit: row for row, unit in enumerate(ids)}
        hashers = [hashlib.sha256() for _ in ids]
        facts, sizes, checksum = array("q"), [0] * len(ids), 0
        try:
            for unit, text in messages:
                row, words = rows.get(unit), count_words(text)
                checksum += zlib.crc32(_bytes(text)) if words else 0
                if row is None:
                    self.unknown_ids.add(unit)
                elif not words:
                    self.blank_messages += 1
                else:
                    content = _encode(unit, text)
                    sizes[row] += len(content)
                    if sizes[row] > MAX_UNIT_BYTES:
                        raise UserError(
                            f"{shown(unit)} has over {MAX_UNIT_BYTES // 10**6} MB of text, which is the limit for one "
                            "person. Check the id column."
                        )
                    self._file.write(content)
                    hashers[row].update(len(content).to_bytes(8, "little") + content)
                    facts.extend((row, len(content), words, hash(content)))
            self._file.flush()
        except OSError as error:
            raise cannot_write(cache_folder(), error) from error

        self._owners, self._sizes, self._words, self._hashes = np.frombuffer(facts, np.int64).reshape(-1, 4).T
        self._offsets = np.cumsum(self._sizes) - self._sizes
        self._by_owner = np.argsort(self._owners, kind="stable")
        self.messages = np.bincount(self._owners, minlength=len(ids))
        self._ends = np.cumsum(self.messages)
        self.words = np.bincount(self._owners, self._words, len(ids)).astype(int)
        self.sizes = np.array(sizes, int)
        self.keys = [hasher.digest() for hasher in hashers]
        self.whole_hash = hashlib.sha256(str(checksum).encode()).hexdigest()
        """Of all messages together, in any order, under any ids, and whether or not their writers have an outcome."""

    def __getitem__(self, row: int) -> list[str]:
        own = self._by_owner[self._ends[row] - self.messages[row] : self._ends[row]]
        texts = []
        with self._lock:
            for offset, size in zip(self._offsets[own].tolist(), self._sizes[own].tolist(), strict=True):
                self._file.seek(offset)
                texts.append(self._file.read(size).decode())
        return texts

    def sharing_text(self, rows: NDArray[Any], others: NDArray[Any]) -> set[int]:
        """Those of `rows` whose whole text, or one distinctive message, one of `others` has too."""
        distinctive = self._words >= DISTINCTIVE_WORDS
        theirs = self._hashes[distinctive & np.isin(self._owners, others)]
        ours = np.flatnonzero(distinctive & np.isin(self._owners, rows))
        their_keys = {self.keys[row] for row in others}
        return {
            *self._owners[ours[np.isin(self._hashes[ours], theirs)]].tolist(),
            *(int(row) for row in rows if self.keys[row] in their_keys),
        }


def _bytes(text: str) -> bytes:
    # "replace" is for lone surrogates, which tokenizers refuse.
    return text.replace("\r\n", "\n").encode(errors="replace")


def _encode(unit: str, text: str) -> bytes:
    content = _bytes(text)
    if len(content) > MAX_MESSAGE_BYTES:
        raise UserError(
            f"A message of {shown(unit)} has {len(content):,} bytes, and the limit is {MAX_MESSAGE_BYTES:,}. "
            "Split it, or look for a quote that is never closed."
        )
    return content
