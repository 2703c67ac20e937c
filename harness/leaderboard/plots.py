"""A board's two plots, as SVG."""

from textwrap import shorten
from typing import Any

import matplotlib
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ..output.cells import plain
from ..output.figures import COLOURS, STYLE, rendered
from .standings import BEST, TIED, Row, Standings, size_text

MARKERS = "osD^vP*"
GREY = "#8c959f"


def _short(text: str) -> str:
    return shorten(plain(text), 200)[:60]


def _errors(row: Row) -> list[list[float]]:
    score = row.entry.score
    return [[abs((score.value or 0) - end) if end is not None else 0] for end in (score.low, score.high)]


def _axis_label(standings: Standings) -> str:
    return f"{standings.metric} ({standings.rows[0].entry.score.better} is better)"


def interval_plot(standings: Standings) -> bytes:
    rows = standings.rows
    with matplotlib.rc_context(STYLE):
        canvas = Canvas(figsize=(8, 1.3 + 0.26 * len(rows)), layout="constrained")
        axes = canvas.subplots()
        handles: dict[str, Any] = {}
        for at, row in enumerate(rows):
            colour = {BEST: COLOURS[1], TIED: COLOURS[0]}.get(row.verdict, GREY)
            handles[row.verdict] = axes.errorbar(
                row.entry.score.value or 0, at, xerr=_errors(row), fmt="o", color=colour
            )
        axes.set_yticks(range(len(rows)), [_short(row.label) for row in rows])
        axes.set(xlabel=f"{_axis_label(standings)}, with its 95% interval", ylim=(len(rows) - 0.4, -0.6))
        axes.grid(axis="x")
        canvas.legend(handles.values(), handles, loc="outside upper right", ncols=3)
        return rendered(canvas, "svg")


def size_plot(standings: Standings) -> bytes | None:
    rows = sorted((row for row in standings.rows if row.entry.method.parameters), key=lambda row: row.label)
    if not rows:
        return None
    encoders = list(dict.fromkeys(str(row.entry.method.encoder) for row in rows))
    methods = list(dict.fromkeys(row.entry.method.layers or row.head for row in rows))
    with matplotlib.rc_context(STYLE):
        canvas = Canvas(figsize=(8, 4), layout="constrained")
        axes = canvas.subplots()
        colours = {name: COLOURS[at % len(COLOURS)] for at, name in enumerate(encoders)}
        markers = {name: MARKERS[at % len(MARKERS)] for at, name in enumerate(methods)}
        for row in rows:
            method = row.entry.method
            point = [method.parameters or 0], [row.entry.score.value or 0]
            axes.plot(*point, markers[method.layers or row.head], color=colours[str(method.encoder)])
        keys = [axes.plot([], [], color=colour, linewidth=6)[0] for colour in colours.values()]
        keys += [axes.plot([], [], marker, color=GREY)[0] for marker in markers.values()]
        axes.set(xscale="log", xlabel="parameters", ylabel=_axis_label(standings))
        sizes = [row.entry.method.parameters or 1 for row in rows]
        axes.set_xlim(min(sizes) / 1.7, max(sizes) * 1.7)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: size_text(int(value))))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(axis="y")
        canvas.legend(keys, list(map(_short, [*encoders, *methods])), loc="outside right upper")
        return rendered(canvas, "svg")
