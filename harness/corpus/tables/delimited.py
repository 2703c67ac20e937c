"""Reads CSV and other delimited text strictly, so that a stray quote or a broken row is refused by its line."""

import csv
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from ...base.errors import UserError
from ..text_files import MAX_LINE, TextFile
from .broken_rows import RowPattern, shared_number_patterns

SEPARATORS = (",", "\t", ";", "|")
ADVICE = 'Put quotes around text with a ", which then has it doubled. If this file quotes nothing, pass --quoting off.'


class Delimited:
    """A delimited file with one particular separator. Each call streams its rows from the start."""

    def __init__(self, file: TextFile, separator: str, quoting: str | None) -> None:
        """`quoting` is "on", "off", or None. With "on", the user vouches that every text that needs quotes has them."""
        self._file, self._separator, self._quoting = file, separator, quoting

    def __call__(self) -> Iterator[list[str]]:
        """Stream the rows, without the empty lines."""
        return (row for _, _, row in self._rows_with_lines())

    def checked_rows(self, rows_above: int, pattern: RowPattern) -> Iterator[list[str]]:
        """Stream the rows below the first `rows_above`, and refuse one that is not exactly one row of the table."""
        width, starts_with_codes = pattern.width, pattern.starts_with_codes
        previous_line, previous_length = 0, width
        for first_line, last_line, row in islice(self._rows_with_lines(), rows_above, None):
            if last_line > first_line and self._quoting is None and self._swallows_rows(row, pattern):
                raise UserError(
                    f"{self._file.path}, lines {first_line} to {last_line}: a quoted cell holds lines that look like "
                    "the table's rows. If its quotes are part of the text, pass --quoting off; if it is one text, "
                    "--quoting on."
                )
            # Nearly every row has the header's width and starts with a plain id, and is looked at no further.
            if len(row) != width or previous_length < width or (starts_with_codes and " " in row[0]):
                if any(map(str.strip, row[width:])):
                    raise UserError(
                        f"{self._file.path}, line {first_line}, has more cells than its header has names. "
                        "Put quotes around text that holds the separator, or name the last column."
                    )
                if self._quoting != "on" and any(map(str.strip, row)) and pattern.is_cut(row, previous_length):
                    after_short_row = previous_length < width and previous_length + len(row) - 1 <= width
                    place = f"lines {previous_line} to {last_line}" if after_short_row else f"line {first_line}"
                    raise UserError(
                        f"{self._file.path}, {place}: a row seems to be cut by a line break in a text without quotes.\n"
                        "Put quotes around that text, or delete the line if it is no data. "
                        "If every line is a whole row, pass --quoting on."
                    )
                previous_line, previous_length = first_line, len(row)
            yield row

    def _rows_with_lines(self) -> Iterator[tuple[int, int, list[str]]]:
        """Stream the numbers of each row's first and last line, and its cells."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        reader = csv.reader(
            self._file.lines() if self._quoting == "off" else self._unpadded_lines(),
            delimiter=self._separator,
            quoting=csv.QUOTE_NONE if self._quoting == "off" else csv.QUOTE_MINIMAL,
            skipinitialspace=self._separator != " ",
            strict=True,
        )
        first_line = 1
        try:
            for row in reader:
                last_line = reader.line_num
                if row:
                    yield first_line, last_line, row
                first_line = last_line + 1
        except csv.Error as error:
            fault = "is closed before the cell ends" if "expected after" in str(error) else "is never closed"
            raise UserError(
                f"{self._file.path}, line {first_line}: a quote that opens a cell {fault}.\n{ADVICE}"
            ) from None

    def _unpadded_lines(self) -> Iterator[str]:
        """Stream the lines without any spaces after a closing quote, which the strict reader would refuse."""
        separator = re.escape(self._separator)
        # A closing quote stands alone, or follows doubled quotes that end a cell's text.
        padding = re.compile(rf'((?<!")"|(?<=[^" {separator}])(?:"")+") +(?={separator}|$)')
        return (padding.sub(r"\1", line) if '" ' in line else line for line in self._file.lines())

    def _swallows_rows(self, row: list[str], pattern: RowPattern) -> bool:
        """Return whether a row that spans several lines is really several rows of the table.

        Two stray quotes make one cell of all the rows between them, and that is valid CSV.
        """
        text = self._separator.join(row)
        rows = pattern.rows_among([line.split(self._separator) for line in text.split("\n") if line.strip()])
        if not rows or self._separator == "\t":
            return bool(rows)
        # Commas are common in writing, so more evidence is needed. Two lines with a number each may still be a text.
        patterns = shared_number_patterns(rows)
        if patterns and (patterns != ["0"] or len(rows) > 2):
            return True
        # In writing, a space follows a comma. And a program that quotes some texts leaves no quote astray.
        like_writing = any(cells[1].startswith(" ") for cells in rows)
        return (bool(patterns) or not like_writing) and not self._quotes_its_texts

    @cached_property
    def _quotes_its_texts(self) -> bool:
        """Whether some row of a single line has the separator inside a quoted cell."""
        return any(first == last and self._separator in "".join(row) for first, last, row in self._rows_with_lines())
