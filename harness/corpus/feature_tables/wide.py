"""Reads a wide table of features, which has a row for each unit and a column for each feature."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ...api.context import Context
from ...base.errors import UserError, list_names
from ...base.names import column_key
from ..tables import values
from ..tables.cells import as_text
from ..tables.table import can_nest, raw_rows
from .choosing import Choice, choose
from .copied_columns import bookkeeping_positions, copies_of_corpus, liwc_start, refuse_unchosen_features
from .feature_table import FeatureTable
from .leaks import how_to_leave_out, refuse_items, refuse_outcome_by_values
from .matching import NO_ROW, match_rows
from .numbers import NumberReader
from .opening import FeatureFile

CELLS_AT_ONCE = 500_000
# A cell may hold a whole vector. Its numbers become the columns NAME[0], NAME[1] and so on.
VECTOR_INDEX = re.compile(r"\[\d+\]$")


def read_wide(file: FeatureFile, context: Context, model_columns: Sequence[str] | None) -> FeatureTable:
    """Read the columns that the options choose and that are features, or else exactly a saved model's columns."""
    if model_columns is None:
        choice, bookkeeping = _choose_columns(file)
    else:
        choice, bookkeeping = _columns_of_model(file, model_columns), []
    cells = _WideCells(file, choice.positions, context)
    if model_columns is None:
        kept = _features_among(cells, choice.named, bookkeeping, context)
    else:
        kept = _in_order_of_model(cells, model_columns)
    names = list(model_columns or [cells.names[column] for column in kept])
    matrix = cells.matrix if kept == list(range(len(cells.names))) else cells.matrix.take(kept, axis=1)
    has_row = cells.usable_rows(matrix, kept)
    if model_columns is not None:
        refuse_outcome_by_values(file, names, matrix, has_row)
    elif not {cells.origins[column] for column in kept} <= choice.named:
        refuse_items(file, names, matrix, has_row)
    return FeatureTable(name=file.name, columns=tuple(names), values=matrix, has_row=has_row, is_long=False)


class _WideCells:
    """Some columns of a wide table, converted to numbers and put in the order of the corpus's units.

    Attributes:
        names: The name of each column of `matrix`.
        origins: The position in the file's header of each column of `matrix`.
        matrix: A row for each unit. A cell that is empty or no number is NaN, and a unit without a row has zeros.
        has_row: Whether the file has each unit.
        reader: What converted the cells. It has counted the numbers and the texts in each column.
        counts_rows: Whether the first column of `matrix` only counts the file's rows.
    """

    def __init__(self, file: FeatureFile, positions: list[int], context: Context) -> None:
        self.file, self._positions = file, positions
        first_row = next((row for _, row in raw_rows(file.table, positions)), None)
        if first_row is None:
            raise UserError(f"{file.table.name} has a header and no rows.")
        self._lengths = [len(cell) if _is_vector(cell) else 0 for cell in first_row]
        header, lengths = file.table.columns, list(zip(positions, self._lengths, strict=True))
        self.origins = [position for position, length in lengths for _ in range(length or 1)]
        self.names = [
            name
            for position, length in lengths
            for name in [f"{header[position]}[{index}]" for index in range(length)] or [header[position]]
        ]
        file.refuse_too_large(len(file.reading.table), len(self.names))
        keys, blocks = self._read_blocks()
        steps = np.diff(np.concatenate([block[:, 0] for block in blocks]))
        self.counts_rows = bool(blocks[0][0, 0] in (0, 1) and len(steps) and (steps == 1).all())
        rows = match_rows(file, keys, context)
        self.has_row, self._row_numbers = rows != NO_ROW, keys.index.to_numpy()[rows]
        self.matrix = np.zeros((len(rows), len(self.names)), np.float32)
        end = len(keys)
        # Each block is freed once it is copied, so that the table is not held twice.
        while blocks:
            block = blocks.pop()
            units = np.flatnonzero((rows >= end - len(block)) & (rows < end))
            end -= len(block)
            self.matrix[units] = block[rows[units] - end]

    def usable_rows(self, matrix: np.ndarray, columns: list[int]) -> np.ndarray:
        """Refuse a cell of `matrix`, which has these `columns`, that is no value. Return which units have a row.

        A program may leave the row of someone who wrote nothing empty. They are not analysed, so the row is dropped.
        """
        reading, names = self.file.reading, [self.names[column] for column in columns]
        is_faulty = ~np.isfinite(matrix)
        for position, name in enumerate(names) if reading.card.missing else ():
            codes = np.array(values.as_floats(values.declared_for(name, reading.card.missing)), np.float32)
            is_faulty[:, position] |= np.isin(matrix[:, position], codes) & self.has_row
        has_fault = is_faulty.any(axis=1)
        if len(units := np.flatnonzero(has_fault & ~reading.left_out["without_text"])):
            unit = units[self._row_numbers[units].argmin()]
            position = is_faulty[unit].argmax()
            number, name = self._row_numbers[unit], names[position]
            if np.isfinite(code := matrix[unit, position]):
                fault = f"--missing says that {code:g} is no value. If it is one here, pass --missing COLUMN={code:g}."
            else:
                fault = self.reader.fault(next(row for at, _, row in self._rows() if at == number)[columns[position]])
            raise UserError(
                f"{self.file.table.name}, row {number}, column {name!r}: {fault}\n"
                f"To do without the column, pass {self.file.flag('exclude')}={VECTOR_INDEX.sub('', name)!r}."
            )
        matrix[has_fault] = 0
        return np.asarray(self.has_row & ~has_fault)

    def _read_blocks(self) -> tuple[pd.DataFrame, list[np.ndarray]]:
        """Return the ids of all the rows, indexed by row number, and their numbers in consecutive blocks."""
        keys: dict[int, list[str]] = {}
        blocks: list[np.ndarray] = []
        stream = self._rows()
        while chunk := list(islice(stream, max(CELLS_AT_ONCE // len(self.names), 1))):
            keys |= {number: list(map(as_text, ids)) for number, ids, _ in chunk}
            self.file.refuse_too_large(len(keys), len(self.names))
            rows = [row for *_, row in chunk]
            if not blocks:
                self.reader = NumberReader(rows, self.file.reading.card.decimal)
            blocks.append(self.reader.convert(rows))
        return pd.DataFrame(list(keys.values()), list(keys), dtype=object), blocks

    def _rows(self) -> Iterator[tuple[int, Sequence[Any], Sequence[Any]]]:
        """Stream each row's number, its ids, and its cells, with the numbers of a vector as cells of their own."""
        key_positions, has_vectors = self.file.key_positions, any(self._lengths)
        for number, row in raw_rows(self.file.table, [*key_positions, *self._positions]):
            ids, cells = row[: len(key_positions)], row[len(key_positions) :]
            yield number, ids, list(chain.from_iterable(self._spread(cells, number))) if has_vectors else cells

    def _spread(self, cells: Sequence[Any], number: int) -> Iterator[Sequence[Any]]:
        for position, length, cell in zip(self._positions, self._lengths, cells, strict=True):
            if not length or cell is None:
                yield [cell] * (length or 1)
            elif isinstance(cell, list | tuple | np.ndarray) and len(cell) == length:
                yield cell.tolist() if isinstance(cell, np.ndarray) else cell
            else:
                raise UserError(
                    f"{self.file.table.name}, row {number}, column {self.file.table.columns[position]!r}: it is not a "
                    f"list of {length:,} numbers, as the first row's is. Correct it."
                )


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, list | tuple | np.ndarray) and len(cell) > 0 and values.is_number(as_text(cell[0]))


def _choose_columns(file: FeatureFile) -> tuple[Choice, list[str]]:
    """Return the columns to read, and the names of those that are passed over as ids or row numbers."""
    refuse_unchosen_features(file)
    header = file.table.columns
    choice = choose(file, header)
    # A column of objects in JSON or Parquet is read by its parts, such as "liwc.WC".
    objects = {name.rpartition(".")[0] for name in header} if can_nest(file.table) else set()
    candidates = [at for at in choice.positions if at not in file.key_positions and header[at] not in objects]
    bookkeeping = bookkeeping_positions(file).intersection(candidates) - choice.named
    positions = [at for at in candidates if at not in bookkeeping]
    if not positions:
        raise _no_features(file)
    return Choice(positions, choice.named), [header[at] for at in sorted(bookkeeping) if header[at]]


def _features_among(cells: _WideCells, named: set[int], bookkeeping: list[str], context: Context) -> list[int]:
    """Return the columns that are features, and name the others. Those that the user `named` are all features."""
    file, names, origins, reader = cells.file, cells.names, cells.origins, cells.reader
    holds_numbers = (reader.numbers > reader.texts) | np.isin(origins, list(named))
    numeric = np.flatnonzero(holds_numbers).tolist()
    optional = {column for column in numeric if origins[column] not in named}
    _refuse_outcome_by_name(file, [names[column] for column in sorted(optional)])
    refuse_outcome_by_values(file, names, cells.matrix, cells.has_row)

    first_category = liwc_start(file.table.columns)
    copied = {column for column in optional if origins[column] < first_category}
    if 0 in optional and origins[0] == 0 and cells.counts_rows:
        copied.add(0)
    others = {names[column]: cells.matrix[:, column] for column in numeric if column not in copied}
    shared = copies_of_corpus(file, others, cells.has_row)
    copied |= {column for column in optional if names[column] in shared}
    kept = [column for column in numeric if column not in copied]
    if not kept:
        raise _no_features(file)
    _refuse_repeated_names(file, [names[column] for column in kept])

    if texts := [names[column] for column in np.flatnonzero(~holds_numbers)]:
        context.warn(f"Columns of {file.table.file_name} that hold text or nothing are left out: {list_names(texts)}.")
    if left_out := [*bookkeeping, *(names[column] for column in sorted(copied))]:
        context.warn(
            f"Columns of {file.table.file_name} that are ids, row or segment numbers, or copies of the input are "
            f"left out: {list_names(left_out)}. To use one, pass {file.flag('columns')}='*,COLUMN'."
        )
    return kept


def _refuse_outcome_by_name(file: FeatureFile, names: list[str]) -> None:
    outcome = file.reading.card.outcome
    for name in names:
        if outcome and column_key(name) == column_key(outcome):
            raise UserError(
                f"{file.table.name} has a column {name!r}, which is the outcome, so a model would only read the "
                f"answer.\n{how_to_leave_out(file, [name])} If it only has the same name, pass "
                f"{file.flag('columns')}='*,{name}'."
            )


def _refuse_repeated_names(file: FeatureFile, names: list[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        # LIWC2015 may put a header of its own above its input's, and then analyse that as if it were a text.
        advice = (
            f"If the header is a row further up, name its id column with {file.flag('id_column')}=COLUMN"
            if values.is_number(repeated[0])
            else "Rename all but one"
        )
        raise UserError(f"{file.table.name} has several columns called {repeated[0]!r}. {advice}.")


def _no_features(file: FeatureFile) -> UserError:
    return UserError(
        f"{file.table.name} has no column of numbers, other than ids and copies of the corpus's columns. "
        f"Name its features with {file.flag('columns')}=COLUMN,COLUMN."
    )


def _columns_of_model(file: FeatureFile, model_columns: Sequence[str]) -> Choice:
    """Find a saved model's columns, or the vectors that hold them, and refuse a table that lacks any."""
    table = file.table
    found = {name: name if table.has(name) else VECTOR_INDEX.sub("", name) for name in model_columns}
    if absent := [name for name, column in found.items() if not table.has(column)]:
        raise _lacks_columns(file, absent)
    positions = set(map(table.position, set(found.values())))
    return Choice(sorted(positions), positions)


def _in_order_of_model(cells: _WideCells, model_columns: Sequence[str]) -> list[int]:
    """Return the column of `cells.matrix` for each of a saved model's columns."""
    exact = {name: column for column, name in enumerate(cells.names)}
    alike = {column_key(name): column for name, column in exact.items()}
    if absent := [name for name in model_columns if column_key(name) not in alike]:
        raise _lacks_columns(cells.file, absent)
    if len(cells.names) > len(model_columns):
        raise UserError(f"{cells.file.table.name} has longer vectors than those that the model was trained on.")
    return [exact.get(name, alike[column_key(name)]) for name in model_columns]


def _lacks_columns(file: FeatureFile, absent: list[str]) -> UserError:
    return UserError(
        f"{file.table.name} lacks {len(absent):,} of the columns that the model was trained on: {list_names(absent)}. "
        "Make the table as that of the training people was made."
    )
