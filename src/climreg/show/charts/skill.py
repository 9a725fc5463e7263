"""Figures of a hindcast's skill."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts.canvas import BLUE, GREY, INK, PALE, VERMILION, Canvas
from climreg.show.charts.series import Axis, whole_ticks

_CATEGORIES = {
    "below": ("below normal", BLUE, "v"),
    "normal": ("near normal", GREY, "s"),
    "above": ("above normal", VERMILION, "^"),
}


def scatter(canvas: Canvas, title: str, label: str, observed: Floats, predicted: Floats) -> None:
    """Draw each prediction against what happened."""
    (ax,) = canvas.panels(1, 4.8, width=4.8)
    ax.plot(predicted, observed, "o", color=BLUE, markersize=4 if len(observed) < 400 else 1.5)
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    _square(ax, limits.min(), limits.max())
    canvas.label(ax, title, f"predicted {label}", f"observed {label}")


def reliability(canvas: Canvas, title: str, curve: xr.Dataset) -> None:
    """Draw what happened against what was forecast, over how often each was forecast."""
    sharing = {"sharex": True, "height_ratios": [3, 1]}
    ax, *counts = canvas.panels(min(2, canvas.room or 2), 2.9, width=5.2, **sharing)  # type: ignore[arg-type]
    entries, width = [], 1 / curve.sizes["bin"] / 4
    for place, (category, (name, colour, marker)) in enumerate(_CATEGORIES.items()):
        own = curve.sel(category=category)
        seen = own.dropna("bin")
        entries.append(
            (
                ax.plot(
                    seen["probability"],
                    seen["frequency"],
                    color=colour,
                    marker=marker,
                    clip_on=False,
                )[0],
                name,
            )
        )
        for each in counts:
            each.bar(own["bin"] + (place - 1) * width, own["count"], width, color=colour)
            canvas.label(each, "", "forecast probability", "forecasts")
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--", zorder=0)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    canvas.label(ax, title, "forecast probability" * (not counts), "observed frequency")
    canvas.legend(ax, entries)


def roc(canvas: Canvas, title: str, curve: xr.Dataset, areas: Mapping[str, str]) -> None:
    """Draw the curves of the outer categories."""
    (ax,), entries = canvas.panels(1, 5.3, width=4.8), []
    for (category, area), dashes in zip(areas.items(), ("-", "-."), strict=True):
        (name, colour, _), own = _CATEGORIES[category], curve.sel(category=category)
        (line,) = ax.plot(
            own["false_alarm_rate"], own["hit_rate"], dashes, color=colour, clip_on=False
        )
        entries.append((line, f"{name}: {area}"))
    _square(ax, 0, 1)
    canvas.label(ax, title, "false-alarm rate", "hit rate")
    canvas.legend(ax, entries)


def terciles(
    canvas: Canvas, title: str, x: Axis, probability: Floats, happened: AnyArray | None, cmap: str
) -> None:
    """Stack each time's probabilities (time, category), and dot the category that `happened`."""
    (ax,) = canvas.panels(1, 3.6)
    colours = [mpl.colormaps[cmap](0.17), PALE, mpl.colormaps[cmap](0.83)]
    tops, entries = 100 * probability.cumsum(axis=1), list[tuple[Any, str]]()
    steps = np.diff(np.sort(x.values))
    width = 0.85 * (
        steps.min() if len(steps) else np.timedelta64(20, "D") if x.values.dtype.kind == "M" else 1
    )
    for place, (name, _, _) in enumerate(_CATEGORIES.values()):
        heights = 100 * probability[:, place]
        entries.append(
            (ax.bar(x.values, heights, width, tops[:, place] - heights, color=colours[place]), name)
        )
    if happened is not None:
        times, category = np.nonzero(happened & ~np.isnan(tops))
        middles = tops[times, category] - 50 * probability[times, category]
        entries.append(
            (
                ax.scatter(
                    x.values[times], middles, 14, "white", edgecolors=INK, linewidths=0.7, zorder=3
                ),
                "observed",
            )
        )
    if len(x.values) < 4:
        ax.margins(x=0.8)
        for bars, _ in entries[:3]:
            ax.bar_label(
                bars,
                fmt="{:.0f}%",
                label_type="center",
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 1.5},
            )
    if len(x.values) < 4 and x.values.dtype.kind != "M":
        ax.set_xticks(x.values)
    else:
        whole_ticks(ax, x)
    ax.set_ylim(0, 100)
    canvas.label(ax, title, x.label, "probability (%)")
    canvas.legend(ax, entries)


def _square(ax: Axes, low: float, high: float) -> None:
    ax.plot([low, high], [low, high], color=GREY, linewidth=0.8, linestyle="--", zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high), aspect=1)
