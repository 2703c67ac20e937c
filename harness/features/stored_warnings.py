"""Keeps an encoder's warnings beside its stored features, so that a run which loads no model still gives them.

Each is a small JSON file in the encoder's folder, and is never changed. A store without any is valid.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from ..base.files import write_private
from ..base.names import digest
from ..base.stored import Versioned

# This many bytes of a unit's key tell it apart from all others.
KEY_BYTES = 12


class WarningsFile(Versioned):
    """The warnings that an encoder gave on one occasion.

    Attributes:
        warnings: The messages.
        units: The start of the key of each unit that it was encoding. There are none if the warnings are about the
            encoder as a whole.
        asked_again: Whether these units were encoded a second time, apart from the rest of their shard. A shard is the
            batch of units that were first encoded together.
    """

    warnings: list[str]
    units: list[str]
    asked_again: bool = False


class StoredWarnings:
    """The warnings in one encoder's folder of the store."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, warnings: Sequence[str], keys: Iterable[bytes] = ()) -> None:
        """Store warnings about the units that have these keys, or without keys, about the encoder as a whole."""
        if warnings:
            self._write(WarningsFile(warnings=list(warnings), units=sorted(map(_short, keys))))

    def about_the_encoder(self) -> list[str]:
        """List the warnings that hold for any texts."""
        return [warning for file in self._read() if not file.units for warning in file.warnings]

    def about_units(self, keys: Collection[bytes], ask_again: Callable[[list[bytes]], list[str] | None]) -> list[str]:
        """List the warnings that the encoder gave about the units that have these keys.

        An encoder does not say which units of a shard it warns about. So if only some of that shard's units are here,
        `ask_again` must return the warnings that it gives for those, and the answer is stored. If it returns None,
        because the encoder cannot be run, the shard's warnings are taken to hold.
        """
        files = self._read()
        shards = [file for file in files if file.units and not file.asked_again]
        if not shards:
            return []
        wanted = {_short(key): key for key in keys}
        earlier_answers = {tuple(file.units): file.warnings for file in files if file.asked_again}
        wanted_by_shard = [(shard, [unit for unit in shard.units if unit in wanted]) for shard in shards]
        warnings = [warning for shard, units in wanted_by_shard if units == shard.units for warning in shard.warnings]
        for shard, units in wanted_by_shard:
            # There is nothing to ask about a shard whose warnings are all known to hold already.
            if not units or set(shard.warnings) <= set(warnings):
                continue
            answer = earlier_answers.get(tuple(units))
            if answer is None:
                answer = ask_again([wanted[unit] for unit in units])
                if answer is not None:
                    self._write(WarningsFile(warnings=answer, units=units, asked_again=True))
            warnings += shard.warnings if answer is None else answer
        return warnings

    def _read(self) -> list[WarningsFile]:
        return [WarningsFile.read(path) for path in sorted(self._folder.glob("warnings-*.json"))]

    def _write(self, file: WarningsFile) -> None:
        text = file.as_json()
        if not (path := self._folder / f"warnings-{digest(text)[:24]}.json").exists():
            write_private(path, text)


def _short(key: bytes) -> str:
    return key[:KEY_BYTES].hex()
