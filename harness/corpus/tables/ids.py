"""Checks people's ids. Ids are compared as text, so two spellings of one id would quietly make two people."""

import re

import pandas as pd

from ...base.errors import UserError
from .cells import EXACT_INTEGERS, NestedCell, shown

# A long number is saved as, for example, 1.23457E+17, 1.23457e+017 or 1.23457E17.
_SCIENTIFIC = re.compile(r"[+-]?\d++(?:[.,](?P<decimals>\d*+))?[eE](?P<sign>[+-]?)0*(?P<exponent>\d{1,3})")
# Spreadsheets write a number in full up to this exponent. R writes 100000 as 1e+05, but only if that is exact.
MAX_EXPONENT_IN_FULL = 10
_WHOLE_NUMBER = re.compile(r"(\d+)[.,]0+")


def checked_id(cell: str, table: str, row: object) -> str:
    """Return the cell as an id, or refuse it if it is blank or was rounded. Errors name the `table` and the `row`."""
    if not cell or isinstance(cell, NestedCell):
        raise UserError(f"{table}, row {row}, has no id. Fill it in, or delete the row.")
    return unrounded_id(cell, table, row) if "e" in cell or "E" in cell else cell


def unrounded_id(cell: str, table: str, row: object) -> str:
    """Return the cell, or refuse it if it is a number whose last digits were lost."""
    if (number := _SCIENTIFIC.fullmatch(cell)) and _lacks_digits(number):
        raise UserError(
            f"{table}, row {row}: the id {cell} was rounded by a spreadsheet, so different ids may have merged. "
            "Export the ids as text."
        )
    return cell


def _lacks_digits(number: re.Match[str]) -> bool:
    """Tell whether an id that reads as a number with an exponent may stand for several ids."""
    decimals, sign, exponent = number["decimals"], number["sign"], int(number["exponent"])
    if decimals is None:
        # Without a decimal mark or a plus sign, it is a code such as 12e4, as hexadecimal ids often are.
        return sign == "+" and exponent > MAX_EXPONENT_IN_FULL
    return sign == "-" or len(decimals) < exponent or 10**exponent >= EXACT_INTEGERS


def loose_id(name: str) -> str:
    """Return what all spellings of an id share. "7", "007" and "7.0" give the same, and so do "p1" and "P1"."""
    whole = _WHOLE_NUMBER.fullmatch(name)
    return (whole[1] if whole else name).casefold().lstrip("0")


def refuse_respelt_within(ids: pd.Series, table: str) -> None:
    """Refuse a table that has two spellings of one id. `ids` is indexed by row number."""
    first_seen: dict[str, tuple[object, str]] = {}
    for row, name in ids.drop_duplicates().items():
        earlier_row, earlier_name = first_seen.setdefault(loose_id(name), (row, name))
        if earlier_name != name:
            raise UserError(
                f"{table} has the id {shown(earlier_name)} in row {earlier_row} and {shown(name)} in row {row}. "
                "If they are one person, spell them alike; if two, pass --set corpus.exact_ids=true."
            )


def refuse_respelt_between(writers: pd.Series, scored: pd.Series, messages_table: str, outcomes_table: str) -> None:
    """Refuse an id that is spelt one way among the `writers` of messages, and another among those who are `scored`."""
    unscored = {loose_id(name): name for name in writers[~writers.isin(scored)]}
    for row, name in scored[~scored.isin(writers)].items():
        if other := unscored.get(loose_id(name)):
            raise UserError(
                f"{messages_table} has the id {shown(other)} where {outcomes_table} has {shown(name)}, in row {row}. "
                "Ids are text: spell them alike in both."
            )
