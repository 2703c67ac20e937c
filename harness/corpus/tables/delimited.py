"""Reads CSV and other delimited text strictly, so that a stray quote is refused by its line and loses no rows."""

import csv
import re
from collections.abc import Iterator

from ...base.errors import UserError
from ..file_warnings import warn_of_file
from ..text_files import MAX_LINE, TextFile

SEPARATORS = (",", "\t", ";", "|")
ADVICE = 'Put quotes around text with a ", which then has it doubled. If this file quotes nothing, pass --quoting off.'


class Delimited:
    """A delimited file with one particular separator. Each call streams its rows from the start."""

    def __init__(self, file: TextFile, separator: str, quoting: str | None) -> None:
        """`quoting` is "on", "off", or None. None is like "on", but also looks for quotes that swallow rows."""
        self._file, self._separator, self._quoting = file, separator, quoting
        self._warned = False

    def __call__(self) -> Iterator[list[str]]:
        """Stream the rows, without the empty lines."""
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
                if reader.line_num > first_line and self._quoting is None:
                    self._check_for_swallowed_rows(row, first_line, reader.line_num)
                first_line = reader.line_num + 1
                if row:
                    yield row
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

    def _check_for_swallowed_rows(self, row: list[str], first_line: int, last_line: int) -> None:
        """Object to a row that spans several lines, if each of those lines looks like a row of the table.

        Two stray quotes make one cell of all the rows between them, and that is valid CSV. With tabs this is an
        error. With any other separator it is a warning, given once, because the cell may be a real text.
        """
        lines = [line.split(self._separator) for line in self._separator.join(row).split("\n") if line.strip()]
        if self._warned or len(row) < 2 or len(lines) < 2 or any(len(cells) < len(row) for cells in lines):
            return
        problem = (
            f", lines {first_line} to {last_line}: a quoted cell holds lines that look like the "
            "table's rows. If its quotes are part of the text, pass --quoting off; if it is one text, --quoting on."
        )
        if self._separator == "\t":
            raise UserError(f"{self._file.path}{problem}")
        # Commas are common in writing, so a column must also have numbers of one pattern, such as "p0", in every line.
        column_patterns = ({re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*lines, strict=False))
        if any(len(patterns) == 1 and "0" in patterns.pop() for patterns in column_patterns):
            self._warned = True
            warn_of_file(self._file.path, problem)
