"""Reads JSON objects as the rows of a table. A key inside an object is a column with a dotted name, as in "user.id".

Objects are parsed as tuples of their (key, value) pairs, because a dict would hide a key that is repeated.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, partial
from itertools import islice
from typing import Any

from ...base.errors import UserError, first_line, list_names
from ...base.names import column_key
from ..text_files import TextFile
from .cells import as_text
from .columnar import Columnar, UnreadableColumn

MAX_JSON_CHARACTERS = 100_000_000
# A dotted name has at most this many parts.
MAX_DEPTH = 20

Pairs = tuple[tuple[str, Any], ...]
"""A JSON object."""
KeyPath = tuple[str, ...]
"""The keys that lead from an object to a value in it."""

_decode = json.JSONDecoder(object_pairs_hook=tuple).decode


def json_tables(file: TextFile, *, named_as_lines: bool) -> list[tuple[str, Columnar]]:
    """List the file's tables: its lines, the array that it is, or each array of objects inside its one object."""
    path = str(file.path)
    if not file.starts_with("[") and (named_as_lines or _has_several_values(file)):
        return [("", JsonTable(path, "line", partial(_parsed_lines, file)))]
    document = _parse(file.read(MAX_JSON_CHARACTERS, "Save it as JSON Lines, which is streamed."), path)
    arrays = dict(_arrays(path, document)) if isinstance(document, tuple) else {}
    tables = arrays or {"": document if isinstance(document, list) else [document]}
    return [(name, JsonTable(path, "item", partial(enumerate, items, 1))) for name, items in tables.items()]


class JsonTable(Columnar):
    """Objects, each of which is a row.

    Keys that differ only in case or spacing, such as "user_id" and "User ID", are one column, unless one object
    has both.
    """

    def __init__(self, file_name: str, unit: str, objects: Callable[[], Iterable[tuple[int, Any]]]) -> None:
        """`objects()` streams each object with its number. Errors call that number a `unit`, such as "line"."""
        self._file_name, self._unit, self._objects = file_name, unit, objects
        # For each key that some object has twice, the number of the first such object.
        self._repeated_in: dict[str, int] = {}

    @cached_property
    def _paths(self) -> dict[str, list[KeyPath]]:
        """The ways in which the objects spell each column, by its name. Finding them takes one pass over the file."""
        normal_form = cache(lambda path: column_key(".".join(path)))
        all_paths: dict[KeyPath, None] = {}
        spelt_twice: set[str] = set()
        previous: list[KeyPath] = []
        for number, pairs in self._objects():
            if not isinstance(pairs, tuple):
                raise UserError(f"{self._file_name}, {self._unit} {number}: each must be one JSON object.")
            if (paths := _key_paths(pairs)) == previous:
                continue
            previous = paths
            all_paths.update(dict.fromkeys(paths))
            if len(set(map(normal_form, paths))) < len(paths):
                spelt_twice.update(_repeats(map(normal_form, set(paths))))
                for name in _repeats(map(".".join, paths)):
                    self._repeated_in.setdefault(name, number)
        first_names: dict[str, str] = {}
        columns: dict[str, list[KeyPath]] = {}
        for path in all_paths:
            name, form = ".".join(path), normal_form(path)
            columns.setdefault(name if form in spelt_twice else first_names.setdefault(form, name), []).append(path)
        return columns

    @property
    def header(self) -> list[str]:
        """The keys, in the order in which they first occur."""
        return list(self._paths)

    def cells(self, positions: Sequence[int]) -> Iterator[Sequence[Any]]:
        """Stream each object's values for these columns. A column must not hold objects, nor be a repeated key."""
        header = self.header
        columns = [(header[position], self._paths[header[position]]) for position in positions]
        for _, paths in columns:
            self._refuse_repeated(paths)
        for number, pairs in self._objects():
            fields = dict(pairs)
            row = []
            for name, paths in columns:
                for path in paths:
                    if (cell := fields.get(path[0]) if len(path) == 1 else _value_at(pairs, path)) is not None:
                        break
                if isinstance(cell, tuple) and cell:
                    raise UnreadableColumn(
                        f"{self._file_name}, {self._unit} {number}: {name!r} holds an object. "
                        f"Name one of its parts: {list_names(f'{name}.{key}' for key, _ in cell)}."
                    )
                row.append(_joined_if_formatted(cell) if isinstance(cell, list) else cell)
            yield row

    @cached_property
    def blank_rows(self) -> set[int]:
        """The indices of the objects that hold nothing."""
        rows = enumerate(self._objects())
        return {index for index, (_, pairs) in rows if not any(as_text(value) for _, value in pairs)}

    def _refuse_repeated(self, paths: list[KeyPath]) -> None:
        """Refuse a column if some object has its key twice, or twice the key of an object around it."""
        for name in (".".join(path[:depth]) for path in paths for depth in range(1, len(path) + 1)):
            if name in self._repeated_in:
                raise UnreadableColumn(
                    f"{self._file_name}, {self._unit} {self._repeated_in[name]}, has several keys called {name!r}. "
                    "Rename all but one."
                )


def _parse(text: str, place: str) -> Any:
    try:
        return _decode(text)
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{place} is not JSON: {first_line(error)}. Give an array of objects, or one a line."
        ) from error


def _parsed_lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Stream the number and the parsed value of each line that is not blank."""
    path = str(file.path)
    for number, line in enumerate(file.lines(), 1):
        if not line.isspace():
            yield number, _parse(line, f"{path}, line {number},")


def _has_several_values(file: TextFile) -> bool:
    """Return whether the first line is a whole JSON value and more lines follow, as in JSON Lines."""
    try:
        lines = list(islice(filter(str.strip, file.lines()), 2))
        _decode("".join(lines[:1]))
    except (UserError, ValueError, RecursionError):
        return False
    return len(lines) == 2


def _arrays(file_name: str, pairs: Pairs, parents: KeyPath = ()) -> Iterator[tuple[str, list[Any]]]:
    """Stream the arrays of objects inside an object, each with its dotted name."""
    repeated = _repeats(key for key, _ in pairs)
    for key, value in pairs:
        path = (*parents, key)
        if isinstance(value, list) and value and isinstance(value[0], tuple):
            if key in repeated:
                raise UserError(f"{file_name} has several keys called {'.'.join(path)!r}. Rename all but one.")
            yield ".".join(path), value
        elif isinstance(value, tuple) and len(path) < MAX_DEPTH:
            yield from _arrays(file_name, value, path)


def _key_paths(pairs: Pairs, parents: KeyPath = ()) -> list[KeyPath]:
    """List the path to each value in an object, and in the objects inside it."""
    paths = []
    for key, value in pairs:
        paths.append(path := (*parents, key))
        if isinstance(value, tuple) and len(path) < MAX_DEPTH:
            paths += _key_paths(value, path)
    return paths


def _value_at(value: Any, path: KeyPath) -> Any:
    """Return the value that the keys lead to, or None if there is none."""
    for key in path:
        value = dict(value).get(key) if isinstance(value, tuple) else None
    return value


def _joined_if_formatted(items: list[Any]) -> list[Any] | str:
    """Join the pieces of one formatted text, as Telegram writes it: ["so ", {"type": "bold", "text": "tired"}].

    Any other list stays as it is. A list of objects alone may be the turns of several speakers.
    """
    objects = [dict(item) for item in items if isinstance(item, tuple)]
    if not objects or 1 < len(items) == len(objects) or not all("type" in fields for fields in objects):
        return items
    pieces = [dict(item).get("text") if isinstance(item, tuple) else item for item in items]
    texts = [piece for piece in pieces if isinstance(piece, str)]
    return "".join(texts) if len(texts) == len(pieces) else items


def _repeats(names: Iterable[str]) -> set[str]:
    """Return the names that occur more than once."""
    return {name for name, count in Counter(names).items() if count > 1}
