"""A table's two plots, as SVG of any width."""

from collections.abc import Sequence
from itertools import groupby
from textwrap import fill, shorten
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from ..output.cells import without_control_characters
from ..output.figures import COLOURS, STYLE, WIDE, rendered
from .standings import BEST, TIED, size_text

MARKERS = "osD^vP*"
GREY = "#8c959f"
LETTERS_AN_INCH = 12


class Dot(NamedTuple):
    rank: int
    label: str
    encoder: str
    parameters: int | None
    verdict: str
    value: float
    low: float | None
    high: float | None

    @property
    def errors(self) -> list[list[float]]:
        return [[0 if end is None else abs(self.value - end)] for end in (self.low, self.high)]


def _wrapped(text: str, inches: float) -> str:
    return fill(shorten(without_control_characters(text), 400)[:120], int(inches * LETTERS_AN_INCH))


def interval_plot(dots: Sequence[Dot], axis: str, width: float) -> bytes:
    """On a phone each name stands above its line, which then has the whole width."""
    wide = width >= WIDE
    labels = [_wrapped(dot.label, width / 2 if wide else width) for dot in dots]
    lines = max(label.count("\n") + 1 for label in labels)
    step = 0.1 + 0.16 * lines if wide else 0.24 + 0.14 * lines
    with matplotlib.rc_context(STYLE):
        canvas = Canvas(figsize=(width, 1.4 + step * len(dots)), layout="constrained")
        axes = canvas.subplots()
        handles: dict[str, Any] = {}
        for at, (dot, label) in enumerate(zip(dots, labels, strict=True)):
            colour = {BEST: COLOURS[1], TIED: COLOURS[0]}.get(dot.verdict, GREY)
            handles[dot.verdict] = axes.errorbar(dot.value, at, xerr=dot.errors, fmt="o", color=colour)
            if not wide:
                axes.annotate(label, (0, at), (3, 6), ("axes fraction", "data"), "offset points", fontsize=9)
        axes.set_yticks(range(len(dots)) if wide else [], labels if wide else [], fontsize=9)
        axes.set(xlabel=axis, ylim=(len(dots) - 0.5, -0.6 if wide else -0.9))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
        canvas.legend(handles.values(), handles, loc="outside upper right", ncols=3 if wide else 1, fontsize=9)
        return rendered(canvas, "svg")


def size_plot(dots: Sequence[Dot], axis: str, width: float) -> bytes:
    """Each of `dots` has a size."""
    encoders = list(dict.fromkeys(dot.encoder for dot in dots))
    styles: dict[str, dict[str, Any]] = {
        name: {"color": COLOURS[at % len(COLOURS)], "marker": MARKERS[(at + at // len(COLOURS)) % len(MARKERS)]}
        for at, name in enumerate(encoders)
    }
    labels = [_wrapped(name, width - 0.5) for name in encoders]
    with matplotlib.rc_context(STYLE):
        height = 3.4 + 0.2 * sum(label.count("\n") + 1 for label in labels)
        canvas = Canvas(figsize=(width, height), layout="constrained")
        axes = canvas.subplots()
        places = _spread(dots, 1.065 if width >= WIDE else 1.13)
        for dot, x in places.items():
            axes.errorbar(x, dot.value, yerr=dot.errors, linewidth=1, **styles[dot.encoder])
            top = dot.value if dot.high is None else dot.high
            axes.annotate(str(dot.rank), (x, top), (0, 2), textcoords="offset points", ha="center", fontsize=7)
        axes.set(xscale="log", xlabel="parameters", ylabel=axis)
        axes.set_xlim(min(places.values()) / 1.5, max(places.values()) * 1.5)
        axes.margins(y=0.1)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if width >= WIDE else (1, 3)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: size_text(int(value))))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(axis="y")
        keys = [Line2D([], [], linestyle="", **style) for style in styles.values()]
        canvas.legend(keys, labels, loc="outside lower left", fontsize=9)
        return rendered(canvas, "svg")


def _spread(dots: Sequence[Dot], step: float) -> dict[Dot, float]:
    """Rows of one size stand side by side, about that size."""
    places: dict[Dot, float] = {}
    for size, own in groupby(sorted(dots, key=lambda dot: dot.parameters or 0), lambda dot: dot.parameters or 1):
        alike = list(own)
        places |= {dot: size * step ** (at - (len(alike) - 1) / 2) for at, dot in enumerate(alike)}
    return places
