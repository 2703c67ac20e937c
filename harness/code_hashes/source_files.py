"""Hashes the source files of a plugin's class, and those of the plugin's other modules that they import.

Libraries are left out, so that upgrading one does not make anyone encode again. The hashes are part of the key of
stored features, so any change in what is hashed here does.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .inline_code import code_hash, is_inline

PERSONBENCH_PACKAGES = {"harness", "harness_plugins", "harness_tasks"}
NEVER_HASHED = PERSONBENCH_PACKAGES | sys.stdlib_module_names

# For each hashed file: the spec of the module that was imported from it, and the file's content when first hashed.
_first_seen: dict[Path, tuple[Any, bytes]] = {}


def source_hashes(cls: type) -> dict[str, str]:
    """Hash each source file behind a class, by its path from the folder that holds its top package.

    Imports are read from the source, so those inside functions count too. A class that has no file also gets a hash
    of its bytecode, under the name "its own code".
    """
    names: dict[Path, str] = {}
    inline = {"its own code": code_hash(cls)} if is_inline(cls) else {}
    for path in filter(None, map(_plugin_file, cls.__mro__)):
        top = path
        while (top.parent / "__init__.py").is_file():
            top = top.parent
        _collect_files(path, top, names)
    return dict(sorted((name, _file_hash(path)) for path, name in names.items())) | inline


def _plugin_file(cls: type) -> Path | None:
    """Return the Python file that defines a class, or None if the class is not part of a user's plugin.

    An installed class counts only if it extends one of personbench's. So a mixin such as torch's Module does not.
    """
    file = Path(getattr(sys.modules.get(cls.__module__), "__file__", None) or "")
    if cls.__module__.partition(".")[0] in NEVER_HASHED or file.suffix != ".py":
        return None
    extends_personbench = any(base.__module__.partition(".")[0] in PERSONBENCH_PACKAGES for base in cls.__mro__)
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    return file.resolve() if extends_personbench or not installed else None


def _collect_files(path: Path, top: Path, names: dict[Path, str]) -> None:
    """Add a file to `names`, and then every file of the plugin that it imports, directly or not.

    `top` is the plugin's top package, or its file if it is in no package.
    """
    if path in names or not path.is_file():
        return
    names[path] = path.relative_to(top.parent).as_posix()
    for dots, module in _imports(path):
        folders = [path.parents[min(dots, len(path.parents)) - 1]] if dots else _search_folders(top, module)
        for stem in (folder.joinpath(*module.split(".")) for folder in folders):
            for file in (stem.parent / f"{stem.name}.py", stem / "__init__.py"):
                if file.is_relative_to(top.parent):
                    _collect_files(file, top, names)


def _search_folders(top: Path, module: str) -> list[Path]:
    """List the folders in which an absolute import of `module` could find a file of the plugin.

    If the plugin lies among installed packages, only the packages of its distribution belong to it. Anywhere else,
    so does all that lies beside it, including the subfolders that are on `sys.path` and hold no installed packages.
    """
    package = module.partition(".")[0]
    if package in NEVER_HASHED:
        return []
    if any(top.parent.glob("*.dist-info")):
        return [top.parent] if package == top.stem or package in _packages_installed_with(top) else []
    on_path = [Path(entry).resolve() for entry in sys.path]
    return [top.parent, *(path for path in on_path if path.parent == top.parent and not any(path.glob("*.dist-info")))]


def _packages_installed_with(top: Path) -> set[str]:
    """Return the top-level names of the installed distribution that `top` belongs to."""
    listed = (file.read_text(encoding="utf-8").split() for file in top.parent.glob("*.dist-info/top_level.txt"))
    return {name for names in listed if top.stem in names for name in names}


def _imports(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the number of leading dots and the name of each module that a file may import.

    `from a import b` yields both `a` and `a.b`, because `b` may be a module. A file that does not parse yields none.
    """
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.level, node.module or ""
                yield from ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)


def _file_hash(path: Path) -> str:
    """Return the SHA-256 of a source file.

    A module that was edited after its import still runs its old code. Its hash then covers both the old and the new
    content, so that its features are not stored under the key of either version.
    """
    content = path.read_bytes()
    # Asking a lazy module for its `__file__` would load it, so this reads its `__dict__`.
    namespaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    spec = next((namespace.get("__spec__") for namespace in namespaces if namespace.get("__file__") == str(path)), None)
    first_spec, first_content = _first_seen.get(path, (None, content))
    # The old code is not running if the module is not imported now, or if it has been imported again.
    if spec is None or (first_spec is not None and first_spec is not spec):
        first_content = content
    _first_seen[path] = spec, first_content
    return hashlib.sha256(content if first_content == content else first_content + content).hexdigest()
