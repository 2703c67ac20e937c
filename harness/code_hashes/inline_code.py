"""Hashes an encoder that has no source file, such as a class in a notebook's cell, for the key of its features.

The hash covers the bytecode, and the global and enclosed variables that the code reads. Stores and saved models hold
the hash that `_plain_strings` gives for code that reads only plain data, so any change in that function makes users
encode their texts again, and locks them out of their models. Whatever it cannot describe is left to `ValueHash`.
"""

import hashlib
import sys
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from pydantic import BaseModel

from .modules import is_users_module
from .values import ValueHash, attributes_of, globals_read, users_modules_imported

_HASHED_BY_REPR = (str, bytes, int, float, complex, type(None), type(...), range, PurePath)
# The objects of these packages hold no more than `_members` lists.
_PLAIN_PACKAGES = {"builtins", "functools", "pathlib", "numpy"}


class InlineHashes(NamedTuple):
    """What identifies an encoder that has no source file."""

    code: str
    """The hash of its code and of the variables that it reads."""
    variables: str | None
    """A hash of all the variables' contents, if `code` leaves some out, such as the files of the user's modules."""
    uninspected: list[str]
    """The classes of the objects that it reads and that could not be inspected."""


class _NotPlain(Exception):
    """The code reads an object that is no plain data."""


# This maps the `ValueHash` that an encoder had after it was used to the hashes that it had before.
_hashes_before_use: dict[str, InlineHashes] = {}


def is_inline(cls: type) -> bool:
    """Tell whether an encoder class's module, or its `encode` or `embed` method, has no source file."""
    methods = [getattr(cls, name, None) for name in ("encode", "embed")]
    files = [Path(method.__code__.co_filename) for method in methods if isinstance(method, FunctionType)]
    return not getattr(sys.modules.get(cls.__module__), "__file__", None) or not all(map(Path.is_file, files))


def inline_hashes(cls: type) -> InlineHashes:
    """Hash a class and all that it refers to."""
    whole = ValueHash(cls)
    if whole.hex in _hashes_before_use:
        return _hashes_before_use[whole.hex]
    seen: dict[int, Any] = {}
    try:
        code = _plain_hash(cls, seen)
    except _NotPlain:
        return InlineHashes(whole.hex, None, sorted(whole.uninspected))
    if _has_aliases(list(seen.values())) or any(map(_holds_more, seen.values())):
        return InlineHashes(code, whole.hex, sorted(whole.uninspected))
    return InlineHashes(code, None, [])


@contextmanager
def ignoring_own_changes(cls: type) -> Iterator[None]:
    """Keep an inline encoder's hashes as they are, whatever it does to its variables within this block.

    It may fill a cache, or leave its last settings in a tokenizer. Neither makes it another encoder, and a new
    process would not have those changes.
    """
    before = inline_hashes(cls) if is_inline(cls) else None
    try:
        yield
    finally:
        if before:
            _hashes_before_use[ValueHash(cls).hex] = before


def _plain_hash(value: Any, seen: dict[int, Any]) -> str:
    return hashlib.sha256("\0".join(_plain_strings(value, seen)).encode(errors="backslashreplace")).hexdigest()


def _is_importable(value: Any) -> bool:
    """Tell whether a class or function belongs to an imported module, and so can be identified by its name."""
    module = sys.modules.get(value.__module__)
    return value.__module__ != "__main__" and getattr(module, value.__name__, None) is value


def _plain_strings(value: Any, seen: dict[int, Any]) -> Iterator[str]:
    """Describe a value, and then its members, as strings. `seen` gains all that is visited, so that cycles end."""
    is_new = id(value) not in seen
    seen[id(value)] = value
    if isinstance(value, _HASHED_BY_REPR):
        yield repr(value)
    elif isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, type | FunctionType) and _is_importable(value):
        yield f"{value.__module__}.{value.__name__}"
    elif isinstance(value, set | frozenset):
        yield from sorted(_plain_hash(member, {}) for member in value)
    elif is_new:
        yield type(value).__name__
        for member in _members(value):
            yield from _plain_strings(member, seen)


def _members(value: Any) -> list[Any]:
    """List the values that decide what a container, a piece of code or an array holds or does."""
    if isinstance(value, list | tuple):
        return [len(value), *value]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, globals_read(value), enclosed]
    if isinstance(value, type):
        return [value.__bases__, attributes_of(value)]
    # Methods, properties, partial functions and decorated functions each wrap a function under one of these names.
    wrapped = [getattr(value, name) for name in ("__func__", "fget", "func", "__wrapped__") if hasattr(value, name)]
    if wrapped:
        return [*wrapped, *(getattr(value, name, None) for name in ("__self__", "args", "keywords"))]
    if type(value).__module__ == "numpy" and hasattr(value, "dtype") and not value.dtype.hasobject:
        return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
    raise _NotPlain


def _holds_more(value: Any) -> bool:
    """Tell whether a value that `_plain_strings` visited could change without a change in those strings."""
    if isinstance(value, ModuleType):
        return is_users_module(value.__name__)
    if isinstance(value, type | FunctionType) and _is_importable(value):
        return is_users_module(value.__module__)
    if isinstance(value, type):
        return issubclass(value, BaseModel)
    if isinstance(value, FunctionType):
        return any(not name.startswith("__") for name in vars(value))
    if isinstance(value, CodeType):
        return any(users_modules_imported(value))
    if isinstance(value, set | frozenset) and any(map(callable, value)):
        return True
    # A subclass of a container may have a default, attributes and methods.
    return type(value) not in (Counter, OrderedDict) and type(value).__module__.partition(".")[0] not in _PLAIN_PACKAGES


def _has_aliases(visited: list[Any]) -> bool:
    """Tell whether one object has two names or places. `_plain_strings` does not say which object the second holds."""
    functions = [value for value in visited if isinstance(value, FunctionType) and not _is_importable(value)]
    variables = {name: value for function in functions for name, value in globals_read(function).items()}
    groups = [variables.values(), *(value for value in visited if isinstance(value, list))]
    groups += [value.values() for value in visited if isinstance(value, dict)]
    ids = ([id(item) for item in group if isinstance(item, list | tuple | dict | FunctionType)] for group in groups)
    return any(len(set(of_group)) < len(of_group) for of_group in ids)
