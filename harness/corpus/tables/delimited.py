"""Delimited text, read strictly: a quote that goes wrong is refused by its line, and never swallows people."""

import csv
import re
from collections.abc import Iterator

from ...api.context import log
from ...base.errors import UserError
from ..text_files import MAX_LINE, TextFile

SEPARATORS = (",", "\t", ";", "|")
MEND = 'Put quotes around text with a ", which then has it doubled. If this file quotes nothing, pass --quoting off.'


class Delimited:
    def __init__(self, file: TextFile, separator: str, quoting: str | None) -> None:
        self._file, self._separator, self._quoting = file, separator, quoting
        self._warned = False

    def __call__(self) -> Iterator[list[str]]:
        """Empty lines are left out."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        reader = csv.reader(
            self._file.lines() if self._quoting == "off" else self._unpadded_lines(),
            delimiter=self._separator,
            quoting=csv.QUOTE_NONE if self._quoting == "off" else csv.QUOTE_MINIMAL,
            skipinitialspace=self._separator != " ",
            strict=True,
        )
        start = 1
        try:
            for row in reader:
                if reader.line_num > start and self._quoting is None:
                    self._check_swallowed(row, start, reader.line_num)
                start = reader.line_num + 1
                if row:
                    yield row
        except csv.Error as error:
            fault = "is closed before the cell ends" if "expected after" in str(error) else "is never closed"
            raise UserError(f"{self._file.path}, line {start}: a quote that opens a cell {fault}.\n{MEND}") from None

    def _unpadded_lines(self) -> Iterator[str]:
        """The strict reader would take the spaces between a closing quote and its separator for a fault."""
        mark = re.escape(self._separator)
        padding = re.compile(rf'((?<!")"|(?<=[^" {mark}])(?:"")+") +(?={mark}|$)')
        return (padding.sub(r"\1", line) if '" ' in line else line for line in self._file.lines())

    def _check_swallowed(self, row: list[str], first: int, last: int) -> None:
        """Two stray quotes make one cell of all the rows between them, and that is valid CSV."""
        lines = [line.split(self._separator) for line in self._separator.join(row).split("\n") if line.strip()]
        if self._warned or len(row) < 2 or len(lines) < 2 or any(len(cells) < len(row) for cells in lines):
            return
        said = (
            f"{self._file.path}, lines {first} to {last}: a quoted cell holds lines that look like the table's rows. "
            "If its quotes are part of the text, pass --quoting off; if it is one text, --quoting on."
        )
        if self._separator == "\t":
            raise UserError(said)
        # Commas are common in writing, so a column must also have numbers of one pattern in every line.
        patterns = ({re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*lines, strict=False))
        if any(len(own) == 1 and "0" in next(iter(own)) for own in patterns):
            self._warned = True
            log.warning("%s", said)
