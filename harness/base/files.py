"""Finds the folders of corpora and of stored features, and writes files atomically and for their owner only."""

import errno
import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO

import platformdirs

from .errors import UserError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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


def private_folder(path: Path) -> Path:
    """Create a folder that only its owner can open, unless it exists already, and return its path."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error
    return path


def write_private(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    """Write a file that only its owner can read. If writing fails, any earlier file at `path` stays as it was."""
    temporary = private_folder(path.parent) / f".{path.name}.{os.urandom(6).hex()}.partial"
    content = content.encode() if isinstance(content, str) else content
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        temporary.unlink(missing_ok=True)


def scratch_file(in_memory: int = 0) -> IO[bytes]:
    """Open a private temporary file. It is held in memory until it has more than `in_memory` bytes."""
    # The file goes in the store's folder, because /tmp is often small or held in memory.
    folder = private_folder(cache_folder())
    try:
        return SpooledTemporaryFile(in_memory, dir=str(folder)) if in_memory else TemporaryFile(dir=folder)
    except OSError as error:
        raise cannot_write(folder, error) from error
