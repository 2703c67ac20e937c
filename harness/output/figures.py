"""Draws a `Figure`. The same figure gives the same bytes."""

import io
import warnings
from textwrap import fill
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..api.findings import Figure, Series
from .cells import without_control_characters

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#555555")
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "pdf.fonttype": 42,
    "svg.hashsalt": "personbench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}
Format = Literal["svg", "png", "pdf"]
UNSTAMPED: dict[str, dict[str, None]] = {
    "svg": {"Date": None, "Creator": None},
    "png": {"Software": None},
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
}
# In inches. The narrow one is as wide as a phone, so that its text keeps its size there.
WIDE, NARROW = 6.8, 3.6
VECTOR_DOTS = 3000


def draw(figure: Figure, kind: Format, width: float = WIDE) -> bytes:
    with matplotlib.rc_context(STYLE):
        xs = [x for series in figure.series for x in series.x]
        categories = list(dict.fromkeys(map(str, xs))) if any(isinstance(x, str) for x in xs) else []
        sideways = figure.sideways and bool(categories)
        height = 1.1 + 0.22 * len(categories) if sideways else min(4, width)
        canvas = Canvas(figsize=(width, height), layout="constrained")
        axes = canvas.subplots()
        room = 0.7 / max(len(figure.series), 1)
        for at, series in enumerate(figure.series):
            x = np.array([categories.index(str(x)) for x in series.x] if categories else series.x, float)
            shift = (at + 0.5) * room - 0.35 if categories and series.style != "line" else 0
            if sideways:
                axes.errorbar(
                    _y(series),
                    x,
                    xerr=_errors(series),
                    fmt="o",
                    markersize=4.5,
                    color=COLOURS[at % len(COLOURS)],
                    label=without_control_characters(series.label),
                )
            else:
                _draw_series(axes, series, x + shift, room, COLOURS[at % len(COLOURS)])
        labels = [
            fill(without_control_characters(own), int(11 * length))
            for own, length in ((figure.x_label, width), (figure.y_label, width if sideways else height))
        ]
        names = [clipped(name, int(7 * width)) for name in categories]
        if sideways:
            axes.set_yticks(range(len(names)), names)
            axes.set(xlabel=labels[1], ylabel=labels[0], ylim=(len(names) - 0.4, -0.6))
            axes.axvline(0, color="#777777", linewidth=1)
        else:
            _label_x(axes, names, width, whole=all(isinstance(x, int) for x in xs))
            axes.set(xlabel=labels[0], ylabel=labels[1])
        axes.grid(axis="x" if sideways else "y")
        if len(figure.series) > 1 or not sideways:
            longest = max((len(series.label) for series in figure.series), default=0)
            canvas.legend(
                loc="outside upper center", ncols=max(min(len(figure.series), int(13 * width / (longest + 8))), 1)
            )
        return rendered(canvas, kind)


def clipped(name: str, most: int) -> str:
    return (
        without_control_characters(name)
        if len(name) <= most
        else without_control_characters(name)[: most - 1] + "\u2026"
    )


def _label_x(axes: Axes, names: list[str], width: float, *, whole: bool) -> None:
    if names:
        slant: dict[str, Any] = (
            {"rotation": 30, "ha": "right"} if len(names) * max(map(len, names)) > 11 * width else {}
        )
        axes.set_xticks(range(len(names)), names, **slant)
    elif whole:
        axes.xaxis.set_major_locator(MaxNLocator(int(1.8 * width), integer=True, steps=[1, 2, 5, 10]))


def rendered(canvas: Canvas, kind: Format) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # An SVG keeps its text as text, which the reader's own fonts then draw.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas.savefig(buffer, format=kind, dpi=200, metadata=UNSTAMPED[kind])
    return buffer.getvalue()


def _y(series: Series) -> NDArray[Any]:
    return np.array(series.y, float)


def _errors(series: Series) -> NDArray[Any] | None:
    return abs(np.array([series.low, series.high], float) - _y(series)) if series.low and series.high else None


def _draw_series(axes: Axes, series: Series, x: NDArray[Any], width: float, colour: str) -> None:
    y, label, errors = _y(series), without_control_characters(series.label), _errors(series)
    if series.style == "reference":
        axes.plot(x, y, "--", color="#777777", linewidth=1, label=label)
    elif series.style == "bars":
        axes.bar(x, y, width * 0.92, yerr=errors, color=colour, label=label)
        axes.axhline(0, color="black", linewidth=0.8)
    elif series.style == "points":
        axes.errorbar(x, y, errors, fmt="o", markersize=5, color=colour, label=label)
    elif series.style == "cloud":
        faint = min(max(12 / len(x) ** 0.5, 0.08), 0.8)
        axes.scatter(x, y, 14, colour, alpha=faint, linewidths=0, label=label, rasterized=len(x) > VECTOR_DOTS)
    else:
        axes.plot(x, y, "-" if series.style == "curve" else "o-", markersize=3.5, color=colour, label=label)
        if errors is not None:
            axes.fill_between(x, *np.array([series.low, series.high], float), color=colour, alpha=0.15, linewidth=0)
