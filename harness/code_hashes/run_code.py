"""Hashes the code that decides a run's result, so that a finished run is not reused after that code has changed.

No stored format depends on these hashes. If they change, finished runs are only fitted again.
"""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .imported_files import hashes_with_helpers
from .modules import PERSONBENCH_PACKAGES, files_of_module
from .source_files import plugin_file
from .values import ValueHash


@cache
def personbench_hash() -> str:
    """Hash the source of the core and of the built-in plugins. Between two releases, the version does not change."""
    digest = hashlib.sha256()
    for package in sorted(PERSONBENCH_PACKAGES):
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            for file in sorted(Path(folder).rglob("*.py")):
                digest.update(file.read_bytes())
    return digest.hexdigest()


def code_hashes(pieces: Iterable[Any]) -> list[Any]:
    """Hash some pieces of code from outside personbench, with the helpers that they import.

    A piece is a file's path, a name such as "module" or "module:Class", a class, or a function.
    """
    files: list[Path] = []
    without_files = []
    for piece in pieces:
        if isinstance(piece, Path):
            files.append(piece)
        elif isinstance(piece, str):
            files += files_of_module(piece.partition(":")[0])
        else:
            module = getattr(piece, "__module__", None) or "__main__"
            files += files_of_module(module) if hasattr(piece, "__qualname__") else []
            files += filter(None, map(plugin_file, piece.__mro__)) if isinstance(piece, type) else []
            # A script's variables may change between its runs, as a notebook's do.
            if module == "__main__" or not getattr(sys.modules.get(module), "__file__", None):
                without_files.append(ValueHash(piece).hex)
    return [*hashes_with_helpers(files), *without_files]
