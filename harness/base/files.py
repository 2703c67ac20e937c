"""Where things are kept, and how they are written: whole or not at all, for their owner only."""

import errno
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import platformdirs

from .errors import UserError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def _folder(variable: str, default: str) -> Path:
    chosen = os.environ.get(variable)
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("personbench") / default


def data_folder() -> Path:
    return _folder("BENCH_DATA_DIR", "data")


def cache_folder() -> Path:
    return _folder("BENCH_CACHE_DIR", "store")


def cannot_write(path: Path, error: OSError) -> UserError:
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
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise cannot_write(path, error) from error
    return path


def write_private(path: Path, content: bytes | str | Iterable[bytes]) -> None:
    temporary = private_folder(path.parent) / f".{path.name}.{os.urandom(6).hex()}.partial"
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            content = content.encode() if isinstance(content, str) else content
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        temporary.unlink(missing_ok=True)


def scratch_file(in_memory: int = 0) -> IO[bytes]:
    # In the cache, because /tmp is often small or held in memory.
    folder = private_folder(cache_folder())
    if in_memory:
        return tempfile.SpooledTemporaryFile(in_memory, dir=str(folder))
    try:
        return tempfile.TemporaryFile(dir=folder)
    except OSError as error:
        raise cannot_write(folder, error) from error
