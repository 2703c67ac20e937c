"""Draws a `Figure`. The same figure gives the same bytes."""

import io
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from ..api.findings import Figure, Series
from .cells import plain

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#555555")
STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.parse_math": False,
    "svg.hashsalt": "personbench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
}
Format = Literal["svg", "png"]


def draw(figure: Figure, kind: Format) -> bytes:
    with matplotlib.rc_context(STYLE):
        canvas = Canvas(figsize=(6.8, 4), layout="constrained")
        axes = canvas.subplots()
        xs = [x for series in figure.series for x in series.x]
        categories = list(dict.fromkeys(map(str, xs))) if any(isinstance(x, str) for x in xs) else []
        width = 0.7 / max(len(figure.series), 1)
        for at, series in enumerate(figure.series):
            x = np.array([categories.index(str(x)) for x in series.x] if categories else series.x, float)
            shift = (at + 0.5) * width - 0.35 if categories and series.style != "line" else 0
            _draw_series(axes, series, x + shift, width, COLOURS[at % len(COLOURS)])
        if categories:
            crowded = len(categories) * max(map(len, categories)) > 85
            slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if crowded else {}
            axes.set_xticks(range(len(categories)), [plain(name)[:40] for name in categories], **slant)
        elif all(isinstance(x, int) for x in xs):
            axes.xaxis.set_major_locator(MaxNLocator(12, integer=True, steps=[1, 2, 5, 10]))
        axes.set(xlabel=plain(figure.x_label), ylabel=plain(figure.y_label))
        axes.grid(axis="y")
        canvas.legend(loc="outside upper center", ncols=min(len(figure.series), 4))
        return rendered(canvas, kind)


def rendered(canvas: Canvas, kind: Format) -> bytes:
    buffer = io.BytesIO()
    unstamped = {"Date": None, "Creator": None} if kind == "svg" else {"Software": None}
    canvas.savefig(buffer, format=kind, dpi=200, metadata=unstamped)
    return buffer.getvalue()


def _draw_series(axes: Axes, series: Series, x: NDArray[Any], width: float, colour: str) -> None:
    y, label = np.array(series.y, float), plain(series.label)
    bounds = np.array([series.low, series.high], float) if series.low and series.high else None
    errors = None if bounds is None else abs(bounds - y)
    if series.style == "reference":
        axes.plot(x, y, "--", color="#777777", linewidth=1, label=label)
    elif series.style == "bars":
        axes.bar(x, y, width * 0.92, yerr=errors, color=colour, label=label)
        axes.axhline(0, color="black", linewidth=0.8)
    elif series.style == "points":
        axes.errorbar(x, y, errors, fmt="o", markersize=5, color=colour, label=label)
    else:
        axes.plot(x, y, "o-", markersize=3.5, color=colour, label=label)
        if bounds is not None:
            axes.fill_between(x, bounds[0], bounds[1], color=colour, alpha=0.15, linewidth=0)
