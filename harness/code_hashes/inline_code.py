"""A hash of code that has no file, as in a notebook: its bytecode, and the values that it reads from around it."""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any
from uuid import uuid4

_PLAIN = (str, bytes, int, float, complex, type(None), type(...), range, PurePath)
# An object that cannot be looked into is taken for itself alone. It is kept, so that no other comes by its id.
_opaque: dict[int, tuple[Any, str]] = {}


def is_inline(cls: type) -> bool:
    methods = [getattr(cls, name, None) for name in ("encode", "embed")]
    written = [own.__code__.co_filename for own in methods if isinstance(own, FunctionType)]
    return not getattr(sys.modules.get(cls.__module__), "__file__", None) or not all(
        Path(own).is_file() for own in written
    )


def code_hash(value: Any) -> str:
    return hashlib.sha256("\0".join(_parts(value, {})).encode(errors="backslashreplace")).hexdigest()


def _is_imported(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    return value.__module__ != "__main__" and getattr(module, value.__name__, None) is value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _parts(value: Any, seen: dict[int, Any]) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, type | FunctionType) and _is_imported(value):
        yield f"{value.__module__}.{value.__name__}"
    elif isinstance(value, set | frozenset):
        yield from sorted(map(code_hash, value))
    elif id(value) not in seen:
        seen[id(value)] = value
        yield type(value).__name__
        for member in _members(value):
            yield from _parts(member, seen)


def _members(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [len(value), *value]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        read = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, read, enclosed]
    if isinstance(value, type):
        own = {
            name: member
            for name, member in vars(value).items()
            if callable(member) or not name.startswith(("__", "_abc"))
        }
        return [value.__bases__, own]
    if wrapped := [
        getattr(value, name) for name in ("__func__", "fget", "func", "__wrapped__") if hasattr(value, name)
    ]:
        return [
            *wrapped,
            getattr(value, "__self__", None),
            getattr(value, "args", None),
            getattr(value, "keywords", None),
        ]
    if type(value).__module__ == "numpy" and hasattr(value, "dtype") and not value.dtype.hasobject:
        return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
    return [_opaque.setdefault(id(value), (value, uuid4().hex))[1]]
