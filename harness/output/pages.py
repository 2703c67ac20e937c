"""Self-contained HTML: no script or style from elsewhere, and every value escaped."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

import jinja2

from ..api.findings import Figure, Table
from ..results.record import NOTICE
from .cells import numeric_columns, table_text
from .figures import NARROW, WIDE, draw


class Picture(NamedTuple):
    """Drawn twice, so that a phone gets text of the same size."""

    title: str
    note: str
    wide: str
    narrow: str

    @classmethod
    def of(cls, title: str, note: str, svg: Callable[[float], bytes]) -> "Picture":
        wide, narrow = (f"data:image/svg+xml;base64,{base64.b64encode(svg(own)).decode()}" for own in (WIDE, NARROW))
        return cls(title, note, wide, narrow)


@dataclass(frozen=True, kw_only=True)
class Report:
    title: str = ""
    subtitle: str = ""
    question: str = ""
    answer: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    meanings: Mapping[str, str] = field(default_factory=dict)
    """Of the first table's rows."""
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    methods: str = ""
    references: str = ""

    def sections(self) -> list[tuple[Table | None, Picture | None]]:
        """A figure stands with the table that shares its name, and otherwise comes last."""
        drawn = {own.name: Picture.of(own.title, own.note, partial(draw, own, "svg")) for own in self.figures}
        paired = [(table, drawn.pop(table.name, None)) for table in self.tables]
        return [*paired, *((None, picture) for picture in drawn.values())]


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.output"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(notice=NOTICE, table_text=table_text, numeric_columns=numeric_columns)
    return environment


def render(template: str, **values: Any) -> str:
    return _templates().get_template(f"{template}.html.jinja").render(values)
