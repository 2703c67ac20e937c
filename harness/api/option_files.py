"""Hashes the files and folders that a plugin's options name, since their contents decide its results too."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from ..base.files import cache_folder
from ..base.names import digest
from ..code_hashes.modules import PERSONBENCH_PACKAGES
from .options import is_incidental

# A file of this size is read again only if its times or its size have changed. A smaller one is always read, because
# two quick edits may leave the same time on it.
LARGE_FILE_BYTES = 16_000_000


def option_file_hashes(options: BaseModel, plugin: Any) -> dict[str, list[str]]:
    """Return a hash of each file or folder that an option names, at any depth, by the name of the option.

    `plugin` is the class that has these options. A path counts whether it is a `Path` or text, unless the option is
    incidental. Text in an option of a built-in plugin does not, because those identify their models' folders
    themselves.
    """
    packages = {_package_of(base) for base in getattr(plugin, "__mro__", ())} & PERSONBENCH_PACKAGES
    built_in = {
        name
        for base in type(options).__mro__
        if issubclass(base, BaseModel) and _package_of(base) in packages
        for name in base.model_fields
    }
    found = {name: list(_hashes(value, text_counts=name not in built_in)) for name, value in _deciding_fields(options)}
    return {name: hashes for name, hashes in found.items() if hashes}


def _package_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def _deciding_fields(options: BaseModel) -> Iterator[tuple[str, Any]]:
    """Yield each option's name and value, unless it is incidental or its value is one of a `Literal`'s fixed words."""
    for name, value in options:
        field = type(options).model_fields.get(name)
        if not (field and (is_incidental(field) or _only_fixed_words(value, _fixed_words(field.annotation)))):
            yield name, value


def _fixed_words(annotation: Any) -> set[str]:
    """Return the words of every `Literal` within a type."""
    return {annotation} if isinstance(annotation, str) else set().union(*map(_fixed_words, get_args(annotation)))


def _only_fixed_words(value: Any, words: set[str]) -> bool:
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    return all(isinstance(item, str) and item in words for item in items)


def _hashes(value: Any, *, text_counts: bool) -> Iterator[str]:
    """Yield the hash of each file or folder that a value names."""
    if isinstance(value, Path):
        yield from _path_hashes(str(value))
    elif isinstance(value, str):
        # Text without a letter or a digit, such as "/" or ".", is more likely a separator than a folder.
        paths = [part for part in dict.fromkeys([value, *value.split(",")]) if any(map(str.isalnum, part))]
        if text_counts and not isinstance(value, Enum):
            yield from (found for path in paths for found in _path_hashes(path.strip()))
    else:
        hashes = [found for member in _members(value) for found in _hashes(member, text_counts=text_counts)]
        yield from sorted(hashes) if isinstance(value, set | frozenset) else hashes


def _members(value: Any) -> list[Any]:
    """List the values within a nested option."""
    if isinstance(value, BaseModel):
        return [member for _, member in _deciding_fields(value)]
    if is_dataclass(value) and not isinstance(value, type):
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Mapping):
        return list(value.items())
    return list(value) if isinstance(value, list | tuple | set | frozenset) else []


def _path_hashes(text: str) -> Iterator[str]:
    """Yield the hash of the file or the folder at this path, or nothing if there is none."""
    # An option can be any text, and the methods of `Path` raise an error for one that cannot be a file's name.
    if "\0" in text:
        return
    path = os.path.expanduser(text)  # noqa: PTH111
    if os.path.isfile(path):  # noqa: PTH113
        yield _file_hash(Path(path))
    elif os.path.isdir(path):  # noqa: PTH112
        files = _files_under(Path(path), {cache_folder().resolve()})
        yield digest({file.relative_to(path).as_posix(): _file_hash(file) for file in files})


def _files_under(folder: Path, skipped: set[Path]) -> Iterator[Path]:
    """Yield a folder's files at any depth, without hidden ones and Python's caches, which change by themselves.

    `skipped` gains each folder that is visited, so that links cannot lead in a circle.
    """
    if folder.resolve() in skipped or not os.access(folder, os.R_OK | os.X_OK):
        return
    skipped.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "__pycache__":
            continue
        if path.is_dir():
            yield from _files_under(path, skipped)
        elif path.is_file():
            yield path


def _file_hash(path: Path) -> str:
    """Return the SHA-256 of a file. One that cannot be read decides nothing, since no plugin can read it either."""
    try:
        stat = path.stat()
        if stat.st_size < LARGE_FILE_BYTES:
            return hashlib.sha256(path.read_bytes()).hexdigest()
        return _large_file_hash(path.resolve(), (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
    except OSError:
        return "unreadable"


@cache
def _large_file_hash(path: Path, version: tuple[int, ...]) -> str:
    """Return the SHA-256 of a file, and remember it for as long as the file has this `version`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
