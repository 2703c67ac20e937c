"""Hashes any Python value by what it holds, so that equal values have one hash in every process.

Code without a source file is hashed by its bytecode and the variables that it reads. Code in a user's file is hashed
by that file and its helpers, and a library's code by its name. Any other object is hashed by what `pickle` would store
of it, although nothing is pickled.
"""

import copyreg
import dis
import hashlib
import io
import sys
from collections.abc import Iterator, Mapping, MappingView
from functools import cache, cached_property
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any
from uuid import uuid4
from weakref import ReferenceType

from pydantic import BaseModel

from .imported_files import hashes_with_helpers
from .modules import files_of_module, is_users_module

SIMPLE_TYPES = (str, bytes, int, bool, float, complex, type(None), type(...), range)
# Objects of these modules, such as the locks and connections of a service's client, hold nothing that decides a result.
PLUMBING_MODULES = {"_thread", "threading", "socket", "ssl", "queue", "_queue"}
# A private attribute such as scikit-learn's `_stop_words_id` holds an address in memory if it is larger than this.
SMALLEST_ADDRESS = 2**20
# The flag of a class that was written in C. Such a class is hashed by its name, since it has no Python source.
IMMUTABLE_TYPE = 1 << 8

# An object that cannot be inspected gets a random token that lasts as long as the process. This maps the object's id
# to the object and its token. Holding the object stops Python from reusing that id.
_tokens: dict[int, tuple[Any, str]] = {}


def names_used(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names that the code uses, including those of its nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_used(constant)


def globals_read(function: FunctionType) -> dict[str, Any]:
    """Return the global variables that a function may read."""
    return {name: function.__globals__[name] for name in names_used(function.__code__) if name in function.__globals__}


def users_modules_imported(code: CodeType) -> Iterator[str]:
    """Yield the names of the user's own modules that are imported within the code, and of what it takes from them."""
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            module = instruction.argval if is_users_module(instruction.argval) else ""
        if module and instruction.opname in ("IMPORT_NAME", "IMPORT_FROM"):
            yield module if instruction.opname == "IMPORT_NAME" else f"{module}.{instruction.argval}"
        if isinstance(instruction.argval, CodeType):
            yield from users_modules_imported(instruction.argval)


def attributes_of(cls: type) -> dict[str, Any]:
    """Return the methods and the attributes that a class defines, without those that Python adds."""
    return {
        name: member for name, member in vars(cls).items() if callable(member) or not name.startswith(("__", "_abc"))
    }


class ValueHash:
    """The hash of a value and of all that it refers to.

    Attributes:
        hex: The SHA-256, in hexadecimal.
        uninspected: The class of each object that could not be inspected. If there is one, the hash holds only in
            this process, and does not follow changes within that object.
    """

    def __init__(self, value: Any) -> None:
        self.uninspected: set[str] = set()
        # This maps an object's id to the object and its hash. Holding the object stops Python from reusing that id.
        self._known: dict[int, tuple[Any, str]] = {}
        self._users_modules: set[str] = set()
        self._is_users_module = cache(is_users_module)
        of_value = self._hash(value)
        files = hashes_with_helpers(file for module in self._users_modules for file in files_of_module(module))
        self.hex = _sha256(f"{of_value}{files}")

    def _hash(self, value: Any) -> str:
        if type(value) in SIMPLE_TYPES:
            return repr(value)
        if id(value) not in self._known:
            # A value that holds itself finds this mark, so that the cycle ends.
            self._known[id(value)] = value, "cycle"
            try:
                text = "\0".join([type(value).__name__, *map(self._hash, self._parts(value))])
            except Exception:
                # A library may raise any exception for an object that it cannot store.
                self.uninspected.add(type(value).__name__)
                text = _tokens.setdefault(id(value), (value, uuid4().hex))[1]
            self._known[id(value)] = value, _sha256(text)
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        """List the values that decide what `value` holds or does."""
        if type(value) in (list, tuple) or isinstance(value, MappingView):
            return list(value)
        if type(value) in (dict, MappingProxyType):
            return [part for item in value.items() for part in item]
        if isinstance(value, set | frozenset):
            return sorted(map(self._hash, value))
        if isinstance(value, ModuleType):
            return [self._note_module(value.__name__)]
        if isinstance(value, CodeType):
            self._users_modules.update(users_modules_imported(value))
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, FunctionType):
            return self._parts_of_function(value)
        if isinstance(value, type):
            if value.__flags__ & IMMUTABLE_TYPE or _is_found_by_name(value):
                return [self._note_module(value.__module__), value.__qualname__]
            fields = value.model_fields if issubclass(value, BaseModel) else {}
            return [value.__bases__, attributes_of(value), {name: field.default for name, field in fields.items()}]
        return _parts_of_object(value)

    def _parts_of_function(self, function: FunctionType) -> list[Any]:
        if _is_found_by_name(function):
            return [self._note_module(function.__module__), function.__qualname__]
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        given = [function.__defaults__, function.__kwdefaults__, enclosed, vars(function)]
        module = function.__globals__.get("__name__", "")
        if _is_imported(module):
            # This is a method, or a function that another one made. Two lambdas have one name, but not one line.
            line = function.__code__.co_firstlineno if self._is_users_module(module) else None
            return [self._note_module(module), function.__code__.co_qualname, line, *given]
        variables = globals_read(function)
        names = set(names_used(function.__code__))
        # A notebook's cell may have set a variable of the user's module, which that module's file does not show.
        of_modules = [
            {name: member for name, member in vars(value).items() if name in names}
            for value in variables.values()
            if isinstance(value, ModuleType) and self._is_users_module(value.__name__)
        ]
        return [function.__code__, variables, of_modules, *given]

    def _note_module(self, module: str) -> str:
        """Return a module's name. If it is the user's own, its files become part of the hash."""
        if self._is_users_module(module):
            self._users_modules.add(module)
        return module


def _is_imported(module: str) -> bool:
    return module != "__main__" and getattr(sys.modules.get(module), "__spec__", None) is not None


def _is_found_by_name(value: type | FunctionType) -> bool:
    """Tell whether a class or a function is the one that an imported module has under its name."""
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value and _is_imported(value.__module__)


def _parts_of_object(value: Any) -> list[Any]:
    """List what decides an object that is neither code nor a plain container. Raise an exception if that is hidden."""
    package = type(value).__module__.partition(".")[0]
    if package in PLUMBING_MODULES or (isinstance(value, io.IOBase) and (value.closed or not value.readable())):
        return []
    if isinstance(value, MethodType | staticmethod | classmethod):
        return [value.__func__, getattr(value, "__self__", None)]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if isinstance(value, ReferenceType):
        return [value()]
    if type(value).__name__ == "Pattern" and package in ("re", "regex", "_regex"):
        return [value.pattern, value.flags, dict(getattr(value, "named_lists", {}))]
    return _parts_of_array(value) or _parts_that_pickle_stores(value)


def _parts_of_array(value: Any) -> list[Any]:
    """List the contents of an array, a tensor or a table, whatever their layout in memory. Anything else has none."""
    # A value cannot come from a library that is not imported.
    numpy, pandas, torch = map(sys.modules.get, ("numpy", "pandas", "torch"))
    if numpy and (type(value) in (numpy.ndarray, numpy.memmap) or isinstance(value, numpy.generic)):
        if value.dtype.names:
            return [{name: value[name] for name in value.dtype.names}]
        if value.dtype.hasobject:
            return [value.shape, value.tolist()]
        return [value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()]
    if torch and isinstance(value, torch.Tensor):
        flat = value.detach().to_dense().cpu().contiguous().reshape(-1)
        return [tuple(value.shape), str(value.dtype), hashlib.sha256(flat.view(torch.uint8).numpy()).hexdigest()]
    if pandas and isinstance(value, pandas.DataFrame):
        return [value.index, value.columns, *(column.to_numpy() for _, column in value.items())]
    if pandas and isinstance(value, pandas.Series):
        return [value.index, value.name, value.to_numpy()]
    if pandas and isinstance(value, pandas.Index):
        return [list(value.names), value.to_numpy()]
    return []


def _parts_that_pickle_stores(value: Any) -> list[Any]:
    """List the function that would make the object again, with its arguments, its attributes and its items."""
    reducer = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        # The object would be stored by its name. A cached function is such an object, and wraps the one that counts.
        return [getattr(value, "__module__", None), reduced, getattr(value, "__wrapped__", None)]
    maker, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    if isinstance(state, Mapping):
        state = {name: state[name] for name in sorted(state, key=str) if not _is_address(name, state[name])}
    return [maker, arguments, state, list(items or ()), list(pairs or ())]


def _is_address(name: Any, value: Any) -> bool:
    return str(name).startswith("_") and str(name).endswith("_id") and type(value) is int and value > SMALLEST_ADDRESS


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
