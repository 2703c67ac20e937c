"""Renders HTML pages that are self-contained: they load no script or style, and escape every value."""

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
    """A plot as two data URLs, for wide and for narrow screens, so that its text keeps its size on a phone."""

    title: str
    note: str
    wide: str
    narrow: str

    @classmethod
    def of(cls, title: str, note: str, svg: Callable[[float], bytes]) -> "Picture":
        """Draw a plot at both widths. `svg` takes a width in inches and returns the drawing."""
        encoded = (base64.b64encode(svg(width)).decode() for width in (WIDE, NARROW))
        wide, narrow = (f"data:image/svg+xml;base64,{text}" for text in encoded)
        return cls(title, note, wide, narrow)


@dataclass(frozen=True, kw_only=True)
class Report:
    """All that a page or a notebook shows of a result. Parts that are empty are left out."""

    title: str = ""
    subtitle: str = ""
    question: str = ""
    answer: str = ""
    facts: Mapping[str, str] = field(default_factory=dict)
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    meanings: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each row of the first table, by the row's label."""
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    methods: str = ""
    references: str = ""

    def sections(self) -> list[tuple[Table | None, Picture | None]]:
        """Pair each table with the figure of the same name, if there is one. The other figures come last."""
        drawn = {
            figure.name: Picture.of(figure.title, figure.note, partial(draw, figure, "svg")) for figure in self.figures
        }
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
    """Fill the template of this name with `values`, and return the HTML."""
    return _templates().get_template(f"{template}.html.jinja").render(values)
