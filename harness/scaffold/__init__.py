"""Writes a new encoder package from the templates beside this file."""

import re
from pathlib import Path

import jinja2

from ..errors import UserError
from ..files import cannot_write
from ..registry import Registry


def write_package(folder: Path) -> Path:
    """Returns the file that holds the encoder."""
    name = folder.name
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UserError(f"{name!r} cannot name a package. Use letters, digits and hyphens, starting with a letter.")
    if name in Registry().names("encoder"):
        raise UserError(f"There is already an encoder called {name!r}. Choose another name.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists, and is left as it is. Choose another name.")
    module = f"personbench_{name.lower().replace('-', '_')}"
    files = {
        "pyproject.toml": "pyproject.toml",
        "card.py": f"{module}/__init__.py",
        "encoder.py": f"{module}/encoder.py",
        "test.py": "tests/test_conformance.py",
    }
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), keep_trailing_newline=True)
    try:
        for template, target in files.items():
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            (folder / target).write_text(templates.get_template(f"{template}.jinja").render(name=name, module=module))
    except OSError as error:
        raise cannot_write(folder, error) from error
    return folder / files["encoder.py"]
