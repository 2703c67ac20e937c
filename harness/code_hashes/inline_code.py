"""Hashes inline code, which is code that has no source file, such as a class in a notebook's cell.

The hash covers the bytecode, and the global and enclosed variables that the code reads. It is part of the key of
stored features, so any change in what is hashed here makes users encode their texts again.
"""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

_HASHED_BY_REPR = (str, bytes, int, float, complex, type(None), type(...), range, PurePath)
# An object that cannot be inspected, such as a loaded model, gets a random token that lasts as long as the process.
# This maps the object's id to the object and its token. Holding the object stops Python from reusing that id.
_opaque_objects: dict[int, tuple[Any, str]] = {}


def is_inline(cls: type) -> bool:
    """Tell whether an encoder class's module, or its `encode` or `embed` method, has no source file."""
    methods = [getattr(cls, name, None) for name in ("encode", "embed")]
    files = [Path(method.__code__.co_filename) for method in methods if isinstance(method, FunctionType)]
    return not getattr(sys.modules.get(cls.__module__), "__file__", None) or not all(map(Path.is_file, files))


def code_hash(value: Any) -> str:
    """Return the SHA-256 of a class, a function or any other value, and of all that it refers to."""
    return hashlib.sha256("\0".join(_strings_to_hash(value, {})).encode(errors="backslashreplace")).hexdigest()


def _is_importable(value: Any) -> bool:
    """Tell whether a class or function belongs to an imported module, and so can be identified by its name."""
    module = sys.modules.get(value.__module__)
    return value.__module__ != "__main__" and getattr(module, value.__name__, None) is value


def _names_used(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that the code uses, including those of its nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)


def _strings_to_hash(value: Any, seen: dict[int, Any]) -> Iterator[str]:
    """Describe a value, and then its members, as strings. `seen` holds what was visited, so that cycles end."""
    if isinstance(value, _HASHED_BY_REPR):
        yield repr(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, type | FunctionType) and _is_importable(value):
        yield f"{value.__module__}.{value.__name__}"
    elif isinstance(value, set | frozenset):
        yield from sorted(map(code_hash, value))
    elif id(value) not in seen:
        seen[id(value)] = value
        yield type(value).__name__
        for member in _members(value):
            yield from _strings_to_hash(member, seen)


def _members(value: Any) -> list[Any]:
    """List the values that decide what a container, a piece of code or an array holds or does."""
    if isinstance(value, list | tuple):
        return [len(value), *value]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _names_used(value.__code__) if name in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]
    if isinstance(value, type):
        attributes = {
            name: member
            for name, member in vars(value).items()
            if callable(member) or not name.startswith(("__", "_abc"))
        }
        return [value.__bases__, attributes]
    # Methods, properties, partial functions and decorated functions each wrap a function under one of these names.
    wrapped = [getattr(value, name) for name in ("__func__", "fget", "func", "__wrapped__") if hasattr(value, name)]
    if wrapped:
        return [*wrapped, *(getattr(value, name, None) for name in ("__self__", "args", "keywords"))]
    if type(value).__module__ == "numpy" and hasattr(value, "dtype") and not value.dtype.hasobject:
        return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
    return [_opaque_objects.setdefault(id(value), (value, uuid4().hex))[1]]
