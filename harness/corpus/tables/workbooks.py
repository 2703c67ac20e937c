"""Streams the sheets of a spreadsheet. Empty rows are kept, so that errors give the row numbers that the user sees."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from .sizes import refuse_too_large

# calamine builds a grid out to a sheet's farthest cell, at 32 bytes a cell. A grid of this many cells is always fine.
SMALL_GRID = 2_000_000
BLOCK = 1 << 22


def sheets(path: Path) -> list[tuple[str, Callable[[], Iterator[Sequence[Any]]]]]:
    """List each sheet's name, with a function that streams its rows."""
    sparse = False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            refuse_too_large(path, sum(member.file_size for member in archive.infolist()))
            sparse = any(_is_sparse(archive, member) for member in archive.infolist())
    book = CalamineWorkbook.from_path(path)
    read = partial(_streamed_rows, path) if sparse else partial(_grid_rows, book)
    return [(name, partial(read, name)) for name in book.sheet_names]


def _is_sparse(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Return whether a part of an .xlsx file is a sheet whose grid would be large and mostly empty."""
    if not re.search(r"worksheets/[^/]+\.xml$", member.filename):
        return False
    height, column_letters = 0, {b""}
    with archive.open(member) as sheet:
        for block in iter(partial(sheet.read, BLOCK), b""):
            height = max([height, *map(int, re.findall(rb' r="(\d{1,9})"', block))])
            column_letters.update(re.findall(rb' r="([A-Z]{1,3})\d', block))
    # A column's letters are a number in base 26, with A for 1.
    width = max(sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in column_letters)
    return bool(height * width > max(SMALL_GRID, member.file_size))


def _grid_rows(book: CalamineWorkbook, name: str) -> Iterator[Sequence[Any]]:
    sheet = book.get_sheet_by_name(name)
    if sheet.height:
        yield from sheet.iter_rows()


def _streamed_rows(path: Path, name: str) -> Iterator[Sequence[Any]]:
    """Read a sheet with openpyxl, which is much slower than calamine for each cell, but builds no grid."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    try:
        # openpyxl warns of the styles and extensions that it would lose in saving.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with closing(book):
            sheet = book[name]
            # Otherwise every row is padded out to the farthest cell.
            sheet.reset_dimensions()
            for row in sheet.values:
                yield [unescape(cell) if isinstance(cell, str) else cell for cell in row]
    except Exception as error:  # openpyxl has no exception class to catch.
        raise OSError(error) from error
