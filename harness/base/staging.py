"""Hidden folders in which files are written before they take their places, and the clearing of abandoned ones.

A command holds a lock on its staging folder, and the system releases that lock when the command dies. So another
command can tell the leftovers of a killed command from the work of a running one.
"""

import errno
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

PREFIX = ".personbench-writing-"
# A staging folder holds its lock, a subfolder for the files, and, while files are being moved, the list of the moves.
LOCK, FILES, MOVES = "lock", "files", "moves.json"

Move = tuple[Path | None, Path]
"""The source and the destination of a file. A move without a source makes the folder `destination`."""


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Yield a new, private folder within `parent`. It is deleted on leaving, with whatever is still in it."""
    clear_leftovers(parent)
    home = parent / Path(mkdtemp(prefix=PREFIX, dir=parent)).name
    try:
        with _lock(home):
            # Other commands ignore a staging folder until it has this subfolder, so they never take the lock first.
            (home / FILES).mkdir()
            try:
                yield home / FILES
            finally:
                with suppress(OSError):
                    _empty(home)
    finally:
        _remove_if_emptied(home)


@contextmanager
def moving(moves: Sequence[Move], staging: Path, folder_mode: int) -> Iterator[None]:
    """Make all these moves, and undo them if one of them fails or if the block does.

    Their paths lie within the parent that `staging_folder` was given. They are listed in a file first, so that the
    next command can undo them if this one is killed.
    """
    home = staging.parent
    names = [[path and path.relative_to(home.parent).as_posix() for path in move] for move in moves]
    write_to_disk(home / MOVES, [json.dumps(names).encode()])
    try:
        for source, destination in moves:
            if source is None:
                destination.mkdir(mode=folder_mode, exist_ok=True)
            else:
                _move(source, destination)
        yield
        (home / MOVES).unlink()
    except BaseException:
        _undo(moves, home)
        raise


def write_to_disk(path: Path, chunks: Iterable[bytes]) -> None:
    """Write a new file that only its owner can read, and wait until the disk has it."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.writelines(chunks)
        file.flush()
        os.fsync(file.fileno())


def clear_leftovers(parent: Path) -> None:
    """Delete the staging folders that killed commands left in `parent`, and undo their unfinished moves."""
    for home in list(parent.glob(f"{PREFIX}*")):
        # This also passes over another user's folder, which cannot be opened.
        with suppress(OSError):
            if (home / FILES).is_dir() and not home.is_symlink():
                with _lock(home) as locked:
                    if locked:
                        _empty(home)
                _remove_if_emptied(home)


@contextmanager
def _lock(home: Path) -> Iterator[bool]:
    """Hold a staging folder's lock if it is free, and yield whether it was. Some file systems have no locks."""
    # This import is here to keep `bench --help` quick.
    from filelock import FileLock, Timeout

    lock = FileLock(home / LOCK, timeout=0)
    with suppress(Timeout, NotImplementedError):
        lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _empty(home: Path) -> None:
    """Undo a staging folder's unfinished moves, and then delete its files. If undoing fails, nothing is deleted."""
    moves, parent = _listed_moves(home), home.parent.resolve()
    # A folder may have come from somebody else, so its list is not trusted to move files that lie outside it.
    if all(path.parent.resolve().is_relative_to(parent) for move in moves for path in move if path):
        _undo(moves, home)
        shutil.rmtree(home / FILES)


def _undo(moves: Sequence[Move], home: Path) -> None:
    """Undo those of the moves that have been made, last first, and delete their list."""
    for source, destination in reversed(moves):
        if source is None:
            with suppress(OSError):
                destination.rmdir()
        elif os.path.lexists(destination) and not os.path.lexists(source):
            _move(destination, source)
    (home / MOVES).unlink(missing_ok=True)


def _remove_if_emptied(home: Path) -> None:
    """Remove a staging folder that holds only its lock. Windows allows that only once the lock is released."""
    if not (home / FILES).exists():
        shutil.rmtree(home, ignore_errors=True)


def _listed_moves(home: Path) -> list[Move]:
    """Read a staging folder's list of moves. If the list is missing or cut short, no move is unfinished."""
    try:
        names = json.loads((home / MOVES).read_bytes())
    except (FileNotFoundError, ValueError):
        return []
    return [(home.parent / source if source else None, home.parent / destination) for source, destination in names]


def _move(source: Path, destination: Path) -> None:
    """Rename a file. It is copied if a link or a mount puts its destination on another file system."""
    try:
        source.rename(destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with staging_folder(destination.parent) as staging:
            shutil.copy2(source, staging / destination.name, follow_symlinks=False)
            (staging / destination.name).rename(destination)
        source.unlink()
