"""Who is who. Ids are text, so two spellings of one would quietly make two people."""

import re
from collections.abc import Mapping

from ...base.errors import UserError
from .cells import Several, shown

_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
_WHOLE = re.compile(r"(\d+)[.,]0+")

FirstRows = Mapping[str, int]
"""Each id, and the row that it first stands in."""


def checked_id(cell: str, table: str, row: object) -> str:
    if not cell or isinstance(cell, Several):
        raise UserError(f"{table}, row {row}, has no id. Fill it in, or delete the row.")
    if _ROUNDED.fullmatch(cell):
        raise UserError(
            f"{table}, row {row}: the id {cell} was rounded by a spreadsheet, so people may have merged. "
            "Export the ids as text."
        )
    return cell


def loose_id(name: str) -> str:
    whole = _WHOLE.fullmatch(name)
    return (whole[1] if whole else name).casefold().lstrip("0")


def refuse_respelt_within(ids: FirstRows, table: str) -> None:
    seen: dict[str, str] = {}
    for name, row in ids.items():
        if (other := seen.setdefault(loose_id(name), name)) != name:
            raise UserError(
                f"{table} has the id {shown(other)} in row {ids[other]} and {shown(name)} in row {row}. If they are "
                "one person, spell them alike; if two, pass --set corpus.exact_ids=true."
            )


def refuse_respelt_between(writers: FirstRows, scored: FirstRows, messages: str, outcomes: str) -> None:
    unscored = {loose_id(name): name for name in writers if name not in scored}
    for name, row in scored.items():
        if name not in writers and (other := unscored.get(loose_id(name))):
            raise UserError(
                f"{messages} has the id {shown(other)} where {outcomes} has {shown(name)}, in row {row}. "
                "Ids are text: spell them alike in both."
            )
