"""Finds the folders of corpora and of stored features, writes the store's files, and explains a failed write."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO

import platformdirs

from .errors import UserError
from .staging import staging_folder, write_to_disk

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Content = bytes | str | Iterable[bytes]
"""What a file is to hold: bytes, text, or bytes in pieces."""


def _configured_folder(variable: str, default_name: str) -> Path:
    """Return the folder that an environment variable names, or else a subfolder of the user's cache folder."""
    chosen = os.environ.get(variable)
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("personbench") / default_name


def data_folder() -> Path:
    """Return the folder of downloaded corpora."""
    return _configured_folder("BENCH_DATA_DIR", "data")


def cache_folder() -> Path:
    """Return the folder of the store, which holds encoded features and scratch files."""
    return _configured_folder("BENCH_CACHE_DIR", "store")


def cannot_write(path: Path, error: OSError) -> UserError:
    """Turn a failure to write `path` into an error that tells the user how to go on."""
    if Path(path).is_relative_to(cache_folder()):
        return UserError(
            f"Cannot write to the store at {cache_folder()}: {error.strerror}. What it holds is whole. "
            "Make room, or set BENCH_CACHE_DIR to another folder, then run the same command again."
        )
    return UserError(
        f"Cannot write to {path}: {error.strerror}. What was stored before is whole. "
        "Make room or choose another folder, then run the same command again."
    )


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turn an `OSError` within this block into a `UserError` that says that `path` cannot be written."""
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error) from error


def chunks_of(content: Content) -> Iterable[bytes]:
    """Return a file's content as pieces of bytes. Text is encoded as UTF-8."""
    content = content.encode() if isinstance(content, str) else content
    return [content] if isinstance(content, bytes) else content


def private_folder(path: Path) -> Path:
    """Create a folder that only its owner can open, unless it exists already, and return its path."""
    with write_errors(path):
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def write_private(path: Path, content: Content) -> None:
    """Write one of the store's files, which only its owner can read. It replaces any earlier file in a single step.

    A command's outputs are written by `outputs.py` instead, which keeps the files that are in their way.
    """
    with write_errors(path), staging_folder(private_folder(path.parent)) as staging:
        write_to_disk(staging / path.name, chunks_of(content))
        (staging / path.name).replace(path)


def scratch_file(in_memory: int = 0) -> IO[bytes]:
    """Open a private temporary file. It is held in memory until it has more than `in_memory` bytes."""
    # The file goes in the store's folder, because /tmp is often small or held in memory.
    folder = private_folder(cache_folder())
    with write_errors(folder):
        return SpooledTemporaryFile(in_memory, dir=str(folder)) if in_memory else TemporaryFile(dir=folder)
