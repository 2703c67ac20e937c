"""Reads CSV and other delimited text strictly, so that a stray quote or a broken row is refused by its line."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from ...base.errors import UserError
from ..text_files import MAX_LINE, TextFile
from .broken_rows import RowPattern

SEPARATORS = (",", "\t", ";", "|")
# This many rows show whether a file has spaces after its separators.
PADDING_WITHIN = 20
ADVICE = 'Put quotes around text with a ", which then has it doubled. If this file quotes nothing, pass --quoting off.'


class Delimited:
    """A delimited file with one particular separator. Each call streams its rows from the start."""

    def __init__(self, file: TextFile, separator: str, quoting: str | None) -> None:
        """`quoting` is "on", "off", or None. With "on", the user vouches that every text that needs quotes has them."""
        self._file, self._separator, self._quoting = file, separator, quoting

    def __call__(self) -> Iterator[list[str]]:
        """Stream the rows, without the empty lines."""
        return (row for _, _, row, _ in self._rows_with_lines())

    def checked_rows(self, rows_above: int, pattern: RowPattern) -> Iterator[list[str]]:
        """Stream the rows below the first `rows_above`, and refuse one that is not exactly one row of the table."""
        # A file is padded if most of its rows have a space after the separator.
        sample = [spaced for *_, spaced in islice(self._rows_with_lines(), rows_above, rows_above + PADDING_WITHIN)]
        padded = 2 * sum(sample) > len(sample)
        width = pattern.width
        previous_line, previous_length = 0, width
        for first_line, last_line, row, spaced in islice(self._rows_with_lines(), rows_above, None):
            if last_line > first_line and self._quoting is None and pattern.are_rows(self._lines(row), padded=padded):
                raise UserError(
                    f"{self._file.path}, lines {first_line} to {last_line}: a quoted cell holds lines that look like "
                    "the table's rows. If its quotes are part of the text, pass --quoting off; if it is one text, "
                    "--quoting on."
                )
            spaced = spaced and (not padded or " " in row[0].strip())
            # Nearly every row has the header's width and does not start like a sentence, and is looked at no further.
            if spaced or len(row) != width or previous_length < width:
                if any(map(str.strip, row[width:])):
                    raise UserError(
                        f"{self._file.path}, line {first_line}, has more cells than its header has names. "
                        "Put quotes around text that holds the separator, or name the last column."
                    )
                may_be_cut = self._quoting != "on" and any(map(str.strip, row))
                if may_be_cut and pattern.is_cut(row, previous_length, spaced=spaced):
                    after_short_row = previous_length < width and previous_length + len(row) - 1 <= width
                    place = f"lines {previous_line} to {last_line}" if after_short_row else f"line {first_line}"
                    raise UserError(
                        f"{self._file.path}, {place}: a row seems to be cut by a line break in a text without quotes.\n"
                        "Put quotes around that text, or delete the line if it is no data. "
                        "If every line is a whole row, pass --quoting on."
                    )
                previous_line, previous_length = first_line, len(row)
            yield row

    def _rows_with_lines(self) -> Iterator[tuple[int, int, list[str], bool]]:
        """Stream each row's first and last line number, its cells, and whether a space follows its first separator.

        That space counts only in a row of one line whose first cell has no quotes.
        """
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        line, gap = "", f"{self._separator} "
        # This matches spaces after a closing quote, which the strict reader would refuse. A closing quote stands alone,
        # or follows doubled quotes that end a cell's text.
        separator = re.escape(self._separator)
        padding = re.compile(rf'((?<!")"|(?<=[^" {separator}])(?:"")+") +(?={separator}|$)')
        has_quotes = self._quoting != "off"
        reader = csv.reader(
            (line := padding.sub(r"\1", read) if '" ' in read and has_quotes else read for read in self._file.lines()),
            delimiter=self._separator,
            quoting=csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE,
            skipinitialspace=self._separator != " ",
            strict=True,
        )
        first_line = 1
        try:
            for row in reader:
                last_line = reader.line_num
                if row:
                    spaced = line.startswith(gap, len(row[0])) and first_line == last_line and line[0] != '"'
                    yield first_line, last_line, row, spaced
                first_line = last_line + 1
        except csv.Error as error:
            fault = "is closed before the cell ends" if "expected after" in str(error) else "is never closed"
            raise UserError(
                f"{self._file.path}, line {first_line}: a quote that opens a cell {fault}.\n{ADVICE}"
            ) from None

    def _lines(self, row: list[str]) -> list[list[str]]:
        """Split a row of several lines as if it had no quotes, since two stray ones make one cell of many rows."""
        return [line.split(self._separator) for line in self._separator.join(row).split("\n") if line.strip()]
