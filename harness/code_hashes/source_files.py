"""Hashes of a plugin's own code: the files of its classes, and what they import from beside them."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .inline_code import code_hash, is_inline

OURS = {"harness", "harness_plugins", "harness_tasks"}

_first_seen: dict[Path, tuple[Any, bytes]] = {}


def own_code(cls: type) -> dict[str, str]:
    """By each file's path within its package's folder. Imports are read from the source, so lazy ones count too."""
    found: dict[Path, str] = {}
    unfiled = {"its own code": code_hash(cls)} if is_inline(cls) else {}
    for base in cls.__mro__:
        module = sys.modules.get(base.__module__)
        file = getattr(module, "__file__", None) or ""
        if _is_foreign(base.__module__) or not file.endswith(".py") or not _is_plugins(base):
            continue
        path = Path(file).resolve()
        top = path
        while (top.parent / "__init__.py").is_file():
            top = top.parent
        _visit(path, top, found)
    return dict(sorted((name, _hash(path)) for path, name in found.items())) | unfiled


def _is_foreign(module: str) -> bool:
    return module.partition(".")[0] in OURS | sys.stdlib_module_names


def _is_plugins(base: type) -> bool:
    """A mixin from a library, such as torch's Module, is none of the plugin's own."""
    file = Path(sys.modules[base.__module__].__file__ or "")
    extends_ours = any(own.__module__.partition(".")[0] in OURS for own in base.__mro__)
    return extends_ours or not {"site-packages", "dist-packages"} & set(file.parts)


def _visit(path: Path, top: Path, found: dict[Path, str]) -> None:
    if path in found or not path.is_file():
        return
    found[path] = path.relative_to(top.parent).as_posix()
    for level, module in _imports(path):
        roots = [path.parents[min(level, len(path.parents)) - 1]] if level else _roots(top, module)
        for stem in (root.joinpath(*module.split(".")) for root in roots):
            for file in (stem.parent / f"{stem.name}.py", stem / "__init__.py"):
                if file.is_relative_to(top.parent):
                    _visit(file, top, found)


def _roots(top: Path, module: str) -> list[Path]:
    """Among installed packages, only the plugin's own top one is its own. Elsewhere, all that lies beside it is."""
    name = module.partition(".")[0]
    if _is_foreign(name):
        return []
    if any(top.parent.glob("*.dist-info")):
        return [top.parent] if name == top.stem or name in _shipped_with(top) else []
    return [
        top.parent,
        *(path for path in map(_resolved, sys.path) if path.parent == top.parent and not any(path.glob("*.dist-info"))),
    ]


def _resolved(path: str) -> Path:
    return Path(path).resolve()


def _shipped_with(top: Path) -> set[str]:
    listed = (file.read_text(encoding="utf-8").split() for file in top.parent.glob("*.dist-info/top_level.txt"))
    return {name for names in listed if top.stem in names for name in names}


def _imports(path: Path) -> Iterator[tuple[int, str]]:
    """How many dots lead each import, and each module that it might name."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((0, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.level, node.module or ""
                yield from ((node.level, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)


def _file_of(module: Any) -> Any:
    # Not getattr, which would wake every lazy module.
    return getattr(module, "__dict__", {}).get("__file__")


def _hash(path: Path) -> str:
    """A module that was edited after it was imported runs as it was, so it gets neither file's own hash."""
    content = path.read_bytes()
    loaded = next((own.__spec__ for own in list(sys.modules.values()) if _file_of(own) == str(path)), None)
    spec, first = _first_seen.get(path, (None, content))
    if loaded is None or (spec is not None and spec is not loaded):
        first = content
    _first_seen[path] = loaded, first
    return hashlib.sha256(content if first == content else first + content).hexdigest()
