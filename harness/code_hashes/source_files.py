"""Hashes the source files of a plugin's class, and those of the plugin's other modules that they import.

Libraries are left out, so that upgrading one does not make anyone encode again. The hashes are part of the key of
stored features, so any change in what is hashed here does.
"""

import sys
from pathlib import Path

from .imported_files import file_hash, files_beside, with_helpers
from .inline_code import inline_hashes, is_inline
from .modules import NEVER_HASHED, PERSONBENCH_PACKAGES, top_of

INLINE_CODE = "its own code"


def source_hashes(cls: type) -> dict[str, str]:
    """Hash each source file behind a class, by its path from the folder that holds its top package.

    Imports are read from the source, so those inside functions count too. A class that has no file also gets a hash
    of its bytecode, under the name `INLINE_CODE`.
    """
    inline = {INLINE_CODE: inline_hashes(cls).code} if is_inline(cls) else {}
    return dict(sorted((name, file_hash(path)) for path, name in _source_files(cls).items())) | inline


def distant_helper_hashes(cls: type) -> list[tuple[str, str]]:
    """Hash the user's modules that a class imports from other folders of Python's path than its own, by their names."""
    files = list(filter(None, map(plugin_file, cls.__mro__)))
    tops = {top_of(path) for path in _source_files(cls)}
    return sorted((path.name, file_hash(path)) for path in with_helpers(files) if top_of(path) not in tops)


def plugin_file(cls: type) -> Path | None:
    """Return the Python file that defines a class, or None if the class is not part of a user's plugin.

    An installed class counts only if it extends one of personbench's. So a mixin such as torch's Module does not.
    """
    file = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    if cls.__module__.partition(".")[0] in NEVER_HASHED or file.suffix != ".py":
        return None
    extends_personbench = any(base.__module__.partition(".")[0] in PERSONBENCH_PACKAGES for base in cls.__mro__)
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return file.resolve() if extends_personbench or not installed else None


def _source_files(cls: type) -> dict[Path, str]:
    """Return the files that define a class and its bases, and the plugin's files that they import, with their names."""
    names: dict[Path, str] = {}
    for path in filter(None, map(plugin_file, cls.__mro__)):
        _collect_files(path, top_of(path), names)
    return names


def _collect_files(path: Path, top: Path, names: dict[Path, str]) -> None:
    """Add a file to `names`, and then every file of the plugin that it imports, directly or not.

    `top` is the plugin's top package, or its file if it is in no package.
    """
    if path in names or not path.is_file():
        return
    names[path] = path.relative_to(top.parent).as_posix()
    for file in files_beside(path, top):
        _collect_files(file, top, names)
