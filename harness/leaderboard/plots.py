"""Draws the two plots of a ranked table, as SVG of any width."""

import math
from collections.abc import Collection, Sequence
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from ..output.cells import without_control_characters
from ..output.figures import COLOURS, STYLE, WIDE, rendered
from .columns import size_text
from .table import Standing, TableRow

UNBEATEN = "nothing cheaper beats it"
STANDING_COLOURS = {Standing.BEST: COLOURS[1], Standing.TIED: COLOURS[0]}
GREY, UNBEATEN_TEXT = "#8c959f", "#00684c"
# The height of a line of a label, in inches.
LINE_HEIGHT = 0.17
MAX_COST_LABELS = 16
LETTERS_PER_INCH = 12
MAX_LABEL_LENGTH = 120


def interval_plot(rows: Sequence[TableRow], axis: str, width: float) -> bytes:
    """Draw each row's score and interval on a line of its own. `axis` names the score, and `width` is in inches.

    In a wide plot the rows' labels stand on the left. In a narrow one each stands above its line, which then has the
    whole width.
    """
    wide = width >= WIDE
    labels = [_wrapped(row.label, width / 2 if wide else width) for row in rows]
    label_lines = max(label.count("\n") + 1 for label in labels)
    row_height = 0.1 + 0.16 * label_lines if wide else 0.24 + 0.14 * label_lines
    with matplotlib.rc_context(STYLE):
        canvas = Canvas(figsize=(width, 1.4 + row_height * len(rows)), layout="constrained")
        axes = canvas.subplots()
        legend: dict[str, Any] = {}
        for y, (row, label) in enumerate(zip(rows, labels, strict=True)):
            colour = STANDING_COLOURS.get(row.standing, GREY)
            legend[row.standing] = axes.errorbar(row.score.value or 0, y, xerr=_error_bar(row), fmt="o", color=colour)
            if not wide:
                axes.annotate(label, (0, y), (3, 6), ("axes fraction", "data"), "offset points", fontsize=9)
        axes.set_yticks(range(len(rows)) if wide else [], labels if wide else [], fontsize=9)
        axes.set(xlabel=axis, ylim=(len(rows) - 0.5, -0.6 if wide else -0.9))
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.grid(axis="x")
        canvas.legend(legend.values(), legend, loc="outside upper right", ncols=3 if wide else 1, fontsize=9)
        return rendered(canvas, "svg")


def cost_plot(rows: Sequence[TableRow], unbeaten: Collection[str], axis: str, width: float) -> bytes:
    """Draw each row's score against its cost, which must be known, with the better scores higher up.

    `unbeaten` holds the labels of the rows that nothing cheaper beats, which a line joins. Many methods cost the same
    and score alike, so labels beside their points would overprint. They stand in a column on the right instead. In a
    narrow plot that column has only the ranks, and a list below gives their names.
    """
    wide = width >= WIDE
    labelled = sorted(rows, key=lambda row: row.label not in unbeaten)[:MAX_COST_LABELS]
    labelled.sort(key=lambda row: row.rank)
    names = [_wrapped(f"{row.rank}. {row.encoder}", 0.42 * width if wide else 1.1 * width) for row in labelled]
    labels = names if wide else [str(row.rank) for row in labelled]
    # The sizes of the figure's parts are in inches.
    label_heights = [LINE_HEIGHT * (label.count("\n") + 1) + 0.05 for label in labels]
    # The lines from the points fan out to the labels in this gap, so that each can be followed.
    gap = 0.8 if wide else 0.2
    plot_height, left, right, top = max(3, sum(label_heights)), 0.9, gap + (0.39 * width if wide else 0.3), 0.4
    label_start = 1 + gap / (width - left - right)
    bottom = 0.6 if wide else 0.7 + LINE_HEIGHT * sum(name.count("\n") + 1 for name in names)
    height = bottom + plot_height + top
    with matplotlib.rc_context(STYLE):
        canvas = Canvas(figsize=(width, height))
        axes = canvas.add_axes((left / width, bottom / height, 1 - (left + right) / width, plot_height / height))
        points = _draw_costs(axes, rows, unbeaten)
        axes.set_ylabel(axis)
        lowest, highest = axes.get_ylim()
        wanted = [plot_height * ((row.score.value or 0) - lowest) / (highest - lowest) for row in labelled]
        for row, label, y in zip(labelled, labels, _stacked(wanted, label_heights, plot_height), strict=True):
            _draw_label(
                axes, label, points[row.label], (label_start, y / plot_height), is_unbeaten=row.label in unbeaten
            )
        if not wide:
            canvas.text(0.02, (bottom - 0.62) / height, "\n".join(names), va="top", fontsize=9)
        canvas.legend(loc="upper left", ncols=2, fontsize=9, handletextpad=0.4, columnspacing=1)
        return rendered(canvas, "svg")


def _draw_costs(axes: Axes, rows: Sequence[TableRow], unbeaten: Collection[str]) -> dict[str, tuple[float, float]]:
    """Draw the rows' points on a log axis of cost. Return each point by its row's label."""
    costs = [row.cost for row in rows if row.cost]
    # A log axis has no zero, so the methods that run no model stand apart on its left.
    no_model = min(costs) / max(2.5, (max(costs) / min(costs)) ** 0.4)
    points = {row.label: (row.cost or no_model, row.score.value or 0) for row in rows}
    front = np.array(sorted(point for label, point in points.items() if label in unbeaten)).reshape(-1, 2)
    axes.plot(*front.T, "D-", color=COLOURS[2], drawstyle="steps-post", label=UNBEATEN, zorder=4)
    if others := [point for label, point in points.items() if label not in unbeaten]:
        axes.plot(*np.transpose(others), "o", color=GREY, markersize=5, label="others")
    ticks = {cost: size_text(cost) for cost in _cost_ticks(min(costs), max(costs))}
    has_baseline = len(costs) < len(rows)
    axes.set(xscale="log", xlabel="cost: operations for each token")
    axes.set_xlim((no_model if has_baseline else min(costs)) / 1.3, max(costs) * 1.3)
    axes.set_xticks([no_model] * has_baseline + list(ticks), ["0"] * has_baseline + list(ticks.values()), fontsize=9)
    axes.minorticks_off()
    axes.margins(y=0.08)
    axes.yaxis.set_inverted(rows[0].score.better == "lower")
    return points


def _cost_ticks(cheapest: int, dearest: int) -> list[int]:
    """Choose up to four round costs in this range, whose labels fit side by side on a phone."""
    costs = [cost for power in range(15) for cost in (10**power, 3 * 10**power) if cheapest <= cost <= dearest]
    if len(costs) < 2:
        return [cheapest, dearest] if dearest > 1.5 * cheapest else [cheapest]
    return costs[:: math.ceil(len(costs) / 4)]


def _draw_label(
    axes: Axes, label: str, point: tuple[float, float], place: tuple[float, float], *, is_unbeaten: bool
) -> None:
    """Write a label at `place`, in shares of the axes' width and height, with a dotted line from its point."""
    edge = axes.get_xlim()[1]
    axes.plot([point[0], edge], [point[1]] * 2, ":", color=GREY, linewidth=0.8, zorder=1)
    line = {"arrowstyle": "-", "linestyle": ":", "color": GREY, "linewidth": 0.8, "relpos": (0, 0.5), "shrinkB": 0}
    colour = UNBEATEN_TEXT if is_unbeaten else "black"
    axes.annotate(
        label, (edge, point[1]), place, "data", "axes fraction", line, False, va="center", size=9, color=colour
    )


def _stacked(wanted: Sequence[float], heights: Sequence[float], room: float) -> list[float]:
    """Place the middles of labels, given from the top down, near where they are `wanted` and clear of each other.

    All stay between 0 and `room`, which must be at least the sum of their `heights`.
    """
    middles, ceiling = [], room
    for middle, height in zip(wanted, heights, strict=True):
        middles.append(min(middle, ceiling - height / 2))
        ceiling = middles[-1] - height / 2
    floor = 0.0
    for index in reversed(range(len(middles))):
        middles[index] = max(middles[index], floor + heights[index] / 2)
        floor = middles[index] + heights[index] / 2
    return middles


def _error_bar(row: TableRow) -> list[list[float]]:
    """Return how far a row's interval reaches below and above its score, in the form that matplotlib takes."""
    return [[0 if end is None else abs((row.score.value or 0) - end)] for end in (row.score.low, row.score.high)]


def _wrapped(text: str, inches: float) -> str:
    """Cut a label short, and wrap it to this width."""
    return fill(without_control_characters(text)[:MAX_LABEL_LENGTH], int(inches * LETTERS_PER_INCH))
