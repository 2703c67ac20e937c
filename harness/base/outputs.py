"""Writes every output of every command, under the rule that docs/results.md states.

A command's files are first written to a staging folder. Then they all take their places, or none does. A file that is
in the way, and would change, moves to `NAME.earlier-N`, unless the caller has named it as one that personbench
generated. What must not be written over at all is refused earlier, by `planning/inputs.py`.
"""

import filecmp
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from .errors import UserError
from .files import Content, chunks_of, write_errors
from .staging import Move, moving, staging_folder, write_to_disk

log = logging.getLogger("harness")

EARLIER = "earlier-"


class Outputs:
    """The changes that a command makes within one folder. None takes effect until the `writing` block ends."""

    def __init__(self, folder: Path, staging: Path, public: bool) -> None:
        self._folder, self._staging, self._public = folder, staging, public
        self._staging_paths = (staging / str(number) for number in count())
        # The staged file of each path that is written, and the destination of each file that leaves its path.
        self._arriving: dict[Path, Path] = {}
        self._leaving: dict[Path, Path] = {}
        self._lines: list[str] = []

    def write(self, path: Path, content: Content) -> None:
        """Write a file. Files take their places in the order in which they were written."""
        with self.staged_path(path) as staged:
            write_to_disk(staged, chunks_of(content))

    @contextmanager
    def staged_path(self, path: Path) -> Iterator[Path]:
        """Yield the place at which to write the file `path`, for a library that writes only to a path."""
        refuse_unless_file(path)
        staged = next(self._staging_paths)
        with write_errors(path):
            yield staged
            # Some file systems, such as those of memory sticks, have no permissions to set.
            with suppress(PermissionError):
                staged.chmod(0o644 if self._public else 0o600)
        self._arriving[path] = staged

    def discard(self, generated: Iterable[Path]) -> None:
        """Delete these files, or replace those that are written again. Each must be one that personbench generated."""
        self._leaving |= {path: next(self._staging_paths) for path in generated if path.is_file()}

    def keep_in(self, archive: Path, paths: Iterable[Path], home: Path, line: str) -> None:
        """Move the files of an earlier result from `home` to the folder `archive`, and tell the user in `line`."""
        self._leaving |= {path: archive / path.relative_to(home) for path in paths if path.is_file()}
        self._lines.append(line)

    def move_aside(self, path: Path) -> None:
        """Move a file to `NAME.earlier-N`, if it exists and is not leaving already, and tell the user."""
        if os.path.lexists(path) and path not in self._leaving:
            self._leaving[path] = unused_earlier_path(path.parent, f"{path.name}.")
            self._lines.append(f"{path} was in the way, and is now {self._leaving[path]}.")

    @contextmanager
    def _taking_effect(self) -> Iterator[None]:
        """Move the old files out and the new ones in. If the block fails, undo that, and otherwise say what moved."""
        for path, staged in list(self._arriving.items()):
            if path not in self._leaving and path.is_file() and filecmp.cmp(path, staged, shallow=False):
                del self._arriving[path]
            else:
                self.move_aside(path)
        for folder in self._missing_folders(self._arriving):
            self.move_aside(folder)
        moves: list[Move] = [
            *((None, folder) for folder in self._missing_folders(self._leaving.values())),
            *self._leaving.items(),
            *((None, folder) for folder in self._missing_folders(self._arriving)),
            *((staged, path) for path, staged in self._arriving.items()),
        ]
        with write_errors(self._folder), moving(moves, self._staging, _folder_mode(self._public)):
            yield
        # A subfolder goes too if its last file has left.
        for folder in reversed(self._folders_above(self._leaving)):
            with suppress(OSError):
                folder.rmdir()
        for line in self._lines:
            log.warning("%s", line)

    def _missing_folders(self, paths: Iterable[Path]) -> list[Path]:
        return [folder for folder in self._folders_above(paths) if not folder.is_dir()]

    def _folders_above(self, paths: Iterable[Path]) -> list[Path]:
        """List the subfolders that these paths lie in, each before its own subfolders."""
        parents = {parent for path in paths for parent in path.relative_to(self._folder).parents if parent.name}
        return [self._folder / parent for parent in sorted(parents)]


@contextmanager
def writing(folder: Path, *, public: bool = False) -> Iterator[Outputs]:
    """Collect changes to the files within `folder`, and make them all if the block ends without an error.

    Only their owner can read the new files, unless they are `public`. A failed write raises a `UserError`.
    """
    with writing_together([folder], public=public) as (outputs,):
        yield outputs


@contextmanager
def writing_together(folders: Sequence[Path], *, public: bool = False) -> Iterator[list[Outputs]]:
    """Do as `writing` does for several folders, which may be on different disks. All of them change, or none."""
    with ExitStack() as stack:
        by_folder = [Outputs(folder, stack.enter_context(_staging_in(folder, public)), public) for folder in folders]
        yield by_folder
        for outputs in by_folder:
            stack.enter_context(outputs._taking_effect())


def prepare_folder(folder: Path) -> None:
    """Create a folder and clear its leftovers. One that cannot be written is thus refused before any long work."""
    with _staging_in(folder, public=False):
        pass


def refuse_unless_file(path: Path) -> None:
    """Raise a `UserError` if a folder or a device has the name of a file that is to be written."""
    with write_errors(path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise UserError(f"Cannot write the file {path}, since that is {kind}. Write somewhere else.")


def unused_earlier_path(folder: Path, prefix: str = "") -> Path:
    """Return the first unused path in `folder` whose name is `prefix` and then `earlier-N`."""
    return next(path for number in count(1) if not os.path.lexists(path := folder / f"{prefix}{EARLIER}{number}"))


@contextmanager
def _staging_in(folder: Path, public: bool) -> Iterator[Path]:
    """Create `folder` if it is missing, and yield a staging folder within it."""
    with write_errors(folder):
        if folder.is_file():
            raise UserError(f"Cannot write to the folder {folder}, since that is a file. Write somewhere else.")
        folder.mkdir(mode=_folder_mode(public), parents=True, exist_ok=True)
        with staging_folder(folder) as staging:
            yield staging


def _folder_mode(public: bool) -> int:
    return 0o777 if public else 0o700
