"""Writes a new plugin package from the templates beside this file."""

import re
from pathlib import Path

import jinja2

from ...base.errors import UserError
from ...base.outputs import writing
from ...base.staging import clear_leftovers
from ...planning.registry import HOOKS, TOML_KINDS, Registry

# These kinds have templates of their own, but are registered under the hook of another kind.
REGISTERED_AS = {"comparison": "analysis", "message-encoder": "encoder"}


def write_package(folder: Path, kind: str) -> tuple[Path, str]:
    """Write a package with a working plugin of this kind, named after `folder`, and a test of it.

    Return the file that holds the plugin's code, and a command that uses the plugin.
    """
    name, registered_as = folder.name, REGISTERED_AS.get(kind, kind)
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise UserError(f"{name!r} cannot name a package. Use letters, digits and hyphens, starting with a letter.")
    if name in Registry().names(registered_as):
        raise UserError(f"The {registered_as} {name!r} exists already. Choose another name.")
    clear_leftovers(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} already exists, and is left as it is. Choose another name.")
    # A message encoder's module and class are simply called encoder.
    noun = kind.rpartition("-")[2]
    module = f"personbench_{name.lower().replace('-', '_')}"
    code_template = "suite.toml" if kind == "suite" else f"{kind}.py"
    # The keys are templates, without their ".jinja", and the values are the files that they become.
    files = {"pyproject.toml": "pyproject.toml", "test.py": "tests/test_conformance.py"}
    if kind in TOML_KINDS:
        files |= {"task_hook.py": f"{module}/__init__.py", f"{kind}.toml": f"{module}/{kind}.toml"}
    else:
        files["card.py"] = f"{module}/__init__.py"
    files.setdefault(code_template, f"{module}/{noun}.py")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), keep_trailing_newline=True, trim_blocks=True
    )
    values = {"name": name, "module": module, "kind": noun, "hook": HOOKS[registered_as]}
    with writing(folder, public=True) as outputs:
        for template, target in files.items():
            outputs.write(folder / target, templates.get_template(f"{template}.jinja").render(values))
    return folder / files[code_template], templates.get_template("first_command.jinja").render(values).strip()
