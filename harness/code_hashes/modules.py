"""Tells a user's own modules from libraries, and finds a module's source files without importing it."""

import sys
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path

PERSONBENCH_PACKAGES = {"harness", "harness_plugins", "harness_tasks"}
NEVER_HASHED = PERSONBENCH_PACKAGES | sys.stdlib_module_names


def files_of_module(module: str) -> list[Path]:
    """List the source files that importing a module runs: its own, and those of the packages that hold it."""
    package, *parts = module.split(".")
    spec = None if package in NEVER_HASHED or package == "__main__" else _spec_of(package)
    if spec is None:
        return []
    files = [Path(spec.origin)] if spec.origin else []
    for folder in spec.submodule_search_locations or ():
        for depth in range(1, len(parts) + 1):
            stem = Path(folder, *parts[:depth])
            files += [stem / "__init__.py", stem.parent / f"{stem.name}.py"]
    return [file.resolve() for file in files if file.suffix == ".py" and file.is_file()]


def _spec_of(package: str) -> ModuleSpec | None:
    try:
        return find_spec(package)
    except (ImportError, ValueError):
        return None


def is_installed(file: Path) -> bool:
    """Tell whether a file lies among installed packages. Those of an editable installation do not."""
    return bool({"site-packages", "dist-packages"} & set(file.parts)) or _holds_distributions(top_of(file).parent)


@cache
def _holds_distributions(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def top_of(file: Path) -> Path:
    """Return the folder of the top package that holds a file, or the file itself if it is in no package."""
    while (file.parent / "__init__.py").is_file():
        file = file.parent
    return file


def is_users_module(module: str) -> bool:
    """Tell whether a module has a source file that is no part of Python, of personbench or of an installed library."""
    files = files_of_module(module)
    return bool(files) and not is_installed(files[0])
