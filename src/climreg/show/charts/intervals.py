"""Estimates, with their intervals or their spread."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts.canvas import (
    BLUE,
    INK,
    SKY,
    VERMILION,
    Canvas,
    LegendEntry,
    name_rows,
    quantity,
    zero_line,
)

MOST_ROWS = 100
# In inches.
ROW_HEIGHT = 0.22
# Indices that declare no units may still differ in size, so a few terms get an axis each.
_OWN_AXES = 6


def rows(
    ax: Axes,
    names: Sequence[object],
    values: Floats,
    bounds: Floats | None = None,
    filled: AnyArray | None = None,
) -> None:
    """Give each name a row, with a point, `filled` or open, and its `bounds` (2, row)."""
    y = np.arange(len(names))
    if bounds is not None:
        ax.hlines(y, bounds[0], bounds[1], color=BLUE, linewidth=1.5)
    faces = BLUE if filled is None else np.where(filled, BLUE, "white")
    ax.scatter(values, y, s=36, c=faces, edgecolors=BLUE, zorder=3)
    name_rows(ax, names)
    zero_line(ax, upright=True)


def profile(
    ax: Axes, x: AnyArray, values: Floats, bounds: Floats | None, marks: AnyArray | None
) -> None:
    """Draw a line in the order of x, in a band of its `bounds` (2, point), with dots at `marks`."""
    order = np.argsort(x)
    if bounds is not None:
        lower, upper = bounds[:, order]
        ax.fill_between(x[order], lower, upper, color=BLUE, alpha=0.2, linewidth=0)
    ax.plot(x[order], values[order], color=BLUE)
    if marks is not None:
        dotted = order[marks[order]]
        ax.plot(x[dotted], values[dotted], "o", color=BLUE, markersize=4)
    zero_line(ax)


def by_units(
    canvas: Canvas,
    title: str,
    label: str,
    names: Sequence[str],
    units: Sequence[str],
    values: Floats,
    bounds: Floats | None,
) -> None:
    """Draw values (name,) with their `bounds` (2, name). Only those in one unit share an axis."""
    every_row = list(range(len(names)))
    if len(names) <= _OWN_AXES and bounds is not None and any(units):
        groups = [[row] for row in every_row]
    else:
        groups = [[row for row in every_row if units[row] == unit] for unit in dict.fromkeys(units)]
    if canvas.at_most(len(groups)) < len(groups):
        groups = [every_row]
    heights = [0.45 + ROW_HEIGHT * len(group) for group in groups]
    sharing: dict[str, Any] = {}
    if len(groups) > 1:
        sharing["height_ratios"] = heights
    mean_height = float(np.mean(heights)) + 0.65 + 0.3 / len(groups)
    axes = canvas.panels(len(groups), mean_height, **sharing)
    for ax, group in zip(axes, groups, strict=True):
        # Units go on the axis where all of its rows share them, and else beside each name.
        if len({units[row] for row in group}) == 1:
            row_names = [names[row] for row in group]
            axis_units = units[group[0]]
        else:
            row_names = [quantity(names[row], units[row]) for row in group]
            axis_units = ""
        rows(ax, row_names, values[group], None if bounds is None else bounds[:, group])
        canvas.label(ax, x=quantity(label, axis_units))
    canvas.heading(title)


def ellipse(
    canvas: Canvas,
    title: str,
    labels: Sequence[str],
    centre: Floats,
    outline: Floats,
    bounds: Floats,
) -> None:
    """Draw the joint region of two estimates, and the interval of each through its `centre`.

    `outline` is (2, point), and `bounds` is (estimate, 2).
    """
    (ax,) = canvas.panels(1, 4.8, width=5.2)
    (region,) = ax.fill(*outline, facecolor=(BLUE, 0.2), edgecolor=BLUE)
    (interval,) = ax.plot(bounds[0], [centre[1]] * 2, color=VERMILION)
    ax.plot([centre[0]] * 2, bounds[1], color=VERMILION)
    (point,) = ax.plot(*centre, "o", color=INK)
    # The view stays on the region, however far away zero lies.
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    zero_line(ax)
    zero_line(ax, upright=True)
    ax.set(**limits)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    canvas.label(ax, title, *labels)
    canvas.legend(ax, [(point, "estimate"), (region, "joint region"), (interval, "each alone")])


def histogram(
    canvas: Canvas,
    title: str,
    label: str,
    values: Floats,
    weights: Floats,
    marks: Mapping[str, float],
) -> None:
    """Draw the shares of an ensemble's `weights` along its `values`, and up to two named marks."""
    (ax,) = canvas.panels(1, 3.6)
    n_bins = int(np.clip(1.5 * np.sqrt(len(values)), 3, 30))
    ax.hist(values, n_bins, weights=100 * weights / weights.sum(), color=SKY, edgecolor="white")
    ticks = ax.plot(values, np.zeros(len(values)), "|", color=INK, markersize=9, clip_on=False)
    entries: list[LegendEntry] = [(ticks[0], "a run")]
    for (name, value), colour in zip(marks.items(), (BLUE, VERMILION), strict=False):
        if np.isfinite(value):
            entries.append((ax.axvline(value, color=colour, linewidth=2), f"{name}, {value:.3g}"))
    canvas.label(ax, title, label, "share of the ensemble (%)")
    canvas.legend(ax, entries)
