"""Charts of forecasts against what happened."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts.canvas import BLUE, GREY, INK, PALE, VERMILION, Canvas, LegendEntry
from climreg.show.charts.series import Axis, whole_ticks


class _Category(NamedTuple):
    name: str
    colour: str
    marker: str


_CATEGORIES = {
    "below": _Category("below normal", BLUE, "v"),
    "normal": _Category("near normal", GREY, "s"),
    "above": _Category("above normal", VERMILION, "^"),
}
# Up to this many bars are wide enough to have their percentages written in them.
_FEW_BARS = 3


def scatter(canvas: Canvas, title: str, label: str, observed: Floats, predicted: Floats) -> None:
    """Draw each prediction against what happened."""
    (ax,) = canvas.panels(1, 4.8, width=4.8)
    ax.plot(predicted, observed, "o", color=BLUE, markersize=4 if len(observed) < 400 else 1.5)
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    _diagonal(ax, limits.min(), limits.max())
    ax.set_aspect(1)
    canvas.label(ax, title, f"predicted {label}", f"observed {label}")


def reliability(canvas: Canvas, title: str, curve: xr.Dataset) -> None:
    """Draw what happened against what was forecast and, below, how often each was forecast.

    `curve` has the mean `probability`, the observed `frequency` and the `count` of forecasts, each
    along `category` and `bin`.
    """
    axes = canvas.panels(canvas.at_most(2), 2.9, width=5.2, sharex=True, height_ratios=[3, 1])
    ax = axes[0]
    entries: list[LegendEntry] = []
    for key, category in _categories(curve).items():
        points = curve.sel(category=key).dropna("bin")
        (line,) = ax.plot(
            points["probability"],
            points["frequency"],
            color=category.colour,
            marker=category.marker,
            clip_on=False,
        )
        entries.append((line, category.name))
    _diagonal(ax, 0, 1)
    if len(axes) == 1:
        canvas.label(ax, title, "forecast probability", "observed frequency")
    else:
        canvas.label(ax, y="observed frequency")
        _forecast_counts(axes[1], curve)
        canvas.label(axes[1], x="forecast probability", y="forecasts")
        canvas.heading(title)
    canvas.legend(ax, entries)


def _categories(curve: xr.Dataset) -> dict[str, Any]:
    """Give the styles of the terciles, or that of one event."""
    if curve.sizes["category"] > 1:
        return _CATEGORIES
    return {"event": _CATEGORIES["above"]._replace(name="the event")}


def _forecast_counts(ax: Axes, curve: xr.Dataset) -> None:
    """Draw the three categories' bars side by side in each bin."""
    categories = _categories(curve)
    width = 1 / curve.sizes["bin"] / (len(categories) + 1)
    for shift, (key, category) in enumerate(categories.items(), start=-(len(categories) // 2)):
        counts = curve["count"].sel(category=key)
        ax.bar(curve["bin"] + shift * width, counts, width, color=category.colour)


def roc(canvas: Canvas, title: str, curve: xr.Dataset, areas: Mapping[str, str]) -> None:
    """Draw the `hit_rate` against the `false_alarm_rate` of two categories of `curve`.

    `areas` names those categories, and gives the words for the area under each one's curve.
    """
    (ax,) = canvas.panels(1, 5.3, width=4.8)
    entries: list[LegendEntry] = []
    for (key, area), dashes in zip(areas.items(), ("-", "-."), strict=False):
        category = _categories(curve)[key]
        rates = curve.sel(category=key)
        (line,) = ax.plot(
            rates["false_alarm_rate"],
            rates["hit_rate"],
            dashes,
            color=category.colour,
            clip_on=False,
        )
        entries.append((line, f"{category.name}: {area}"))
    _diagonal(ax, 0, 1)
    ax.set_aspect(1)
    canvas.label(ax, title, "false-alarm rate", "hit rate")
    canvas.legend(ax, entries)


def terciles(
    canvas: Canvas, title: str, x: Axis, probability: Floats, happened: AnyArray | None, cmap: str
) -> None:
    """Stack each time's probabilities (time, category), and dot the category that `happened`."""
    (ax,) = canvas.panels(1, 3.6)
    colours = [mpl.colormaps[cmap](0.17), PALE, mpl.colormaps[cmap](0.83)]
    heights = 100 * probability
    tops = 100 * probability.cumsum(axis=1)
    width = 0.85 * _least_spacing(x)
    entries: list[LegendEntry] = []
    for column, category in enumerate(_CATEGORIES.values()):
        bottoms = tops[:, column] - heights[:, column]
        bars = ax.bar(x.values, heights[:, column], width, bottoms, color=colours[column])
        entries.append((bars, category.name))
    if happened is not None:
        times, columns = np.nonzero(happened & ~np.isnan(tops))
        middles = (tops - heights / 2)[times, columns]
        dots = ax.scatter(
            x.values[times], middles, s=14, c="white", edgecolors=INK, linewidths=0.7, zorder=3
        )
        entries.append((dots, "observed"))
    few = len(x.values) <= _FEW_BARS
    if few:
        ax.margins(x=0.8)
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        for bars, _ in entries[: len(_CATEGORIES)]:
            ax.bar_label(bars, fmt="{:.0f}%", label_type="center", bbox=box)
    if few and not x.is_dated:
        ax.set_xticks(x.values)
    else:
        whole_ticks(ax, x)
    ax.set_ylim(0, 100)
    canvas.label(ax, title, x.label, "probability (%)")
    canvas.legend(ax, entries)


def _least_spacing(x: Axis) -> Any:
    """Give the least distance between two rows, or a distance that suits a single one."""
    if len(x.values) > 1:
        return np.diff(np.sort(x.values)).min()
    return np.timedelta64(20, "D") if x.is_dated else 1


def _diagonal(ax: Axes, low: float, high: float) -> None:
    """Give both axes the same limits, and draw the line on which x equals y."""
    ax.plot([low, high], [low, high], color=GREY, linewidth=0.8, linestyle="--", zorder=0)
    ax.set(xlim=(low, high), ylim=(low, high))
