"""Figures of one series."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALETTE,
    VERMILION,
    Canvas,
    LegendEntry,
    name_columns,
    short,
    zero_line,
)
from climreg.show.charts.scales import Scale, ScaleOptions

# Beyond this many values, marks are small and are drawn as pixels even in a PDF.
_MANY = 200
_MARKERS = "osD^vP"
# The cells of a matrix have space for their values up to one size, and for a dot up to another.
_MOST_WITH_VALUES = 9
_MOST_WITH_DOTS = 40
_MOST_NAMES = 25
_DAYS_IN_YEAR = 365.2425
# Ticks fall on multiples of these, times a power of ten.
_ROUND_STEPS = [1, 2, 5, 10]


class Axis(NamedTuple):
    """What a series is drawn against.

    Attributes
    ----------
    values, label
        The x of each row, as dates or numbers, and the name of the axis.
    joined
        Whether a line joins the observations, as it does only along time.
    breaks
        The rows before which that line stops, because some are absent there.
    """

    values: AnyArray
    label: str
    joined: bool = True
    breaks: tuple[int, ...] = ()

    @property
    def is_dated(self) -> bool:
        """Whether the values are dates."""
        return self.values.dtype.kind == "M"

    def broken(self, values: Floats) -> tuple[AnyArray, Floats]:
        """Give x and y for a line that stops where rows are absent."""
        breaks = np.array(self.breaks, np.int64)
        x = np.insert(self.values, breaks, self.values[breaks])
        y = np.insert(values, breaks, np.nan)
        return x, y


def lines_and_bands(
    canvas: Canvas,
    title: str,
    x: Axis,
    label: str,
    observed: Floats | None,
    lines: Mapping[str, Floats],
    bands: Mapping[str, tuple[Floats, Floats]],
) -> None:
    """Draw observations, up to two lines, and up to two bands (lower, upper), widest first."""
    (ax,) = canvas.panels(1, 3.9)
    entries: list[LegendEntry] = []
    if observed is not None:
        entries.append((_observations(ax, x, observed), "observed"))
    line_styles = [(BLUE, "-"), (VERMILION, "--")]
    for (name, values), (colour, dashes) in zip(lines.items(), line_styles, strict=False):
        # One or two points make no line that can be seen.
        marker = "o" if np.isfinite(values).sum() < 3 else ""
        (line,) = ax.plot(
            x.values, values, dashes, color=colour, marker=marker, linewidth=1.4, zorder=3
        )
        entries.append((line, name))
    for (name, (lower, upper)), alpha in zip(bands.items(), (0.13, 0.35), strict=False):
        if np.isfinite(lower).any():
            entries.append((_band(ax, x, lower, upper, alpha), name))
    whole_ticks(ax, x)
    canvas.label(ax, title, x.label, label)
    canvas.legend(ax, entries)


def mark_times(
    canvas: Canvas,
    times: Floats,
    bounds: tuple[Floats, Floats],
    labels: Sequence[str],
    meaning: str,
) -> None:
    """Mark some years on a series that has been drawn, each with a label and in a band."""
    ax = canvas.first
    # A record of under five years is drawn against dates.
    x = np.array([times, *bounds])
    if ax.xaxis.have_units():
        x = date2num(np.datetime64("1970")) + (x - 1970) * _DAYS_IN_YEAR
    for time, lower, upper, label in zip(*x, labels, strict=True):
        ax.axvline(time, color=VERMILION, linewidth=1)
        if np.isfinite(lower):
            ax.axvspan(lower, upper, color=ORANGE, alpha=0.15, linewidth=0, zorder=0)
        style: dict[str, Any] = {"rotation": 90, "ha": "right", "va": "top", "fontsize": 9}
        ax.text(time, 0.98, label, color=VERMILION, transform=ax.get_xaxis_transform(), **style)
    ax.set_xlabel(f"{ax.get_xlabel()}. {meaning}")


def _observations(ax: Axes, x: Axis, observed: Floats) -> Any:
    style: dict[str, Any]
    if len(x.values) <= _MANY:
        style = {"color": INK, "marker": "o", "markersize": 3, "linewidth": 0.7}
    elif x.joined:
        style = {"color": GREY, "marker": "", "linewidth": 0.5}
    else:
        style = {"color": GREY, "marker": "o", "markersize": 1.5, "rasterized": True}
    (line,) = ax.plot(*x.broken(observed), linestyle="-" if x.joined else "", **style)
    return line


def _band(ax: Axes, x: Axis, lower: Floats, upper: Floats, alpha: float) -> Any:
    if np.isfinite(lower).sum() == 1:
        # A band at a single row would have no width.
        return ax.vlines(x.values, lower, upper, color=BLUE, alpha=alpha + 0.1, linewidth=14)
    many = len(x.values) > _MANY
    return ax.fill_between(
        x.values, lower, upper, color=BLUE, alpha=alpha, linewidth=0, rasterized=many
    )


def scatter_in_time(
    canvas: Canvas, title: str, x: Axis, label: str, observed: Floats, curve: Floats, time: Axis
) -> None:
    """Draw observations against x, coloured by any `time` that they have, and a curve."""
    (ax,) = canvas.panels(1, 4.6, width=5.8)
    many = len(observed) > _MANY
    style: dict[str, Any] = {"s": 7 if many else 22, "linewidths": 0, "rasterized": many}
    if time.joined and not time.is_dated:
        points = ax.scatter(x.values, observed, c=time.values, cmap="viridis", **style)
        ticks = MaxNLocator(6, integer=True, steps=_ROUND_STEPS)
        canvas.figure.colorbar(points, ax=ax, label=short(time.label), ticks=ticks, shrink=0.8)
    elif time.joined:
        points = ax.scatter(x.values, observed, c=date2num(time.values), cmap="viridis", **style)
        bar = canvas.figure.colorbar(points, ax=ax, label=short(time.label), shrink=0.8)
        dates = AutoDateLocator(minticks=3, maxticks=7)
        bar.ax.yaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))
    else:
        ax.scatter(x.values, observed, color=BLUE, **style)
    order = np.argsort(x.values)
    ax.plot(x.values[order], curve[order], color=VERMILION, linewidth=1.6)
    canvas.label(ax, title, x.label, label)


def contributions(
    canvas: Canvas, title: str, x: Axis, label: str, parts: Mapping[str, Floats]
) -> None:
    """Draw each part of a series in a panel of its own, all on one scale."""
    axes = canvas.panels(len(parts), 1.15 + 0.8 / len(parts), sharex=True, sharey=True)
    for ax, (name, values) in zip(axes, parts.items(), strict=True):
        ax.plot(*x.broken(values), color=GREY if name == "residuals" else BLUE, linewidth=0.9)
        zero_line(ax)
        canvas.label(ax, name, x.label if ax is axes[-1] else "")
    whole_ticks(axes[-1], x)
    if canvas.n_given_axes:
        # The figure is the caller's, so only its axes are labelled.
        canvas.label(axes[0], next(iter(parts)), axes[0].get_xlabel(), label)
    else:
        canvas.figure.supylabel(short(label, 12 * len(parts) + 10), fontsize=10)
    canvas.heading(title if len(parts) > 1 else f"{title}\n{next(iter(parts))}")


def residuals(
    canvas: Canvas,
    title: str,
    x: Axis,
    other: Axis,
    values: Floats,
    quantiles: Floats,
    acf: Floats,
    noise: float,
) -> None:
    """Draw studentised residuals along `x`, against an `other` measure, and in two summaries.

    Parameters
    ----------
    values : (row,)
        The residuals, with NaN in the gaps.
    quantiles : (row with a value,)
        The normal quantile of each rank.
    acf : (lag,)
        The autocorrelation, from lag 1.
    noise
        The size that the autocorrelation of white noise seldom passes.
    """
    along_x, along_other, normality, serial = canvas.panels(4, 2.8, columns=2)
    label = "studentised residual"
    dots: dict[str, Any] = {"color": BLUE, "markersize": 3}
    if len(values) > _MANY:
        dots.update(markersize=1.5, rasterized=True)

    def scatter(ax: Axes, along: Axis, title: str) -> None:
        ax.plot(along.values, values, "o", **dots)
        zero_line(ax)
        if along.is_dated:
            _date_ticks(ax, AutoDateLocator(minticks=2, maxticks=5))
        else:
            ax.xaxis.set_major_locator(MaxNLocator(4, steps=_ROUND_STEPS))
        canvas.label(ax, title, along.label, label)

    scatter(along_x, x, "Drift and outliers")
    scatter(
        along_other, other, "Influence" if other.label == "leverage" else "Curvature and spread"
    )

    normality.plot(quantiles, np.sort(values[~np.isnan(values)]), "o", **dots)
    normality.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    canvas.label(normality, "Normality", "normal quantile", label)

    serial.axhspan(-noise, noise, color=GREY, alpha=0.25, linewidth=0)
    serial.vlines(np.arange(1, len(acf) + 1), 0, acf, color=BLUE, linewidth=2)
    serial.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    zero_line(serial)
    canvas.label(
        serial, "Serial correlation", "lag, in rows (grey: white noise)", "autocorrelation"
    )
    canvas.heading(title)


def by_lag(
    canvas: Canvas, title: str, label: str, table: xr.Dataset, marks: xr.DataArray, rule: str
) -> None:
    """Draw a curve against the lag for each predictor.

    Parameters
    ----------
    table
        `r`, `lower` and `upper` (predictor, lag), and the intervals' `level` as an attribute.
    marks, rule
        Which points (predictor, lag) are filled, and what that means.
    """
    (ax,) = canvas.panels(1, 3.9)
    lags = table["lag"].to_numpy()
    entries: list[LegendEntry] = []
    for position, name in enumerate(table["predictor"].to_numpy()):
        curve = table.isel(predictor=position)
        r = curve["r"].to_numpy()
        colour = PALETTE[position]
        style: dict[str, Any] = {"color": colour, "marker": _MARKERS[position], "markersize": 4}
        ax.fill_between(lags, curve["lower"], curve["upper"], color=colour, alpha=0.15, linewidth=0)
        (line,) = ax.plot(lags, r, markerfacecolor="white", **style)
        entries.append((line, str(name)))
        filled = marks.to_numpy()[position]
        ax.plot(lags[filled], r[filled], linestyle="", **style)
    zero_line(ax)
    zero_line(ax, upright=True)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    percent = 100 * table.attrs["level"]
    canvas.label(ax, title, f"{label}\nFilled: {rule}", f"r, with {percent:g}% interval")
    canvas.legend(ax, entries)


def lower_triangle(
    canvas: Canvas, title: str, names: Sequence[str], r: Floats, marks: AnyArray, rule: str
) -> None:
    """Draw `r` (name, name) below its diagonal, with dots at `marks`, which `rule` explains."""
    size = len(names) - 1
    side = float(np.clip(2.6 + 0.45 * size, 5.2, 6.5))
    (ax,) = canvas.panels(1, side + 0.7, width=side)
    # The first row and the last column have nothing below the diagonal.
    shown = np.where(np.tri(size, dtype=bool), r[1:, :-1], np.nan)
    image = ax.imshow(shown, **Scale.fitting([shown], "RdBu_r", 0, 1, ScaleOptions()).style)
    if size <= _MOST_WITH_DOTS:
        _write_in_cells(ax, shown, marks[1:, :-1])
    ticks = range(0, size, math.ceil(size / _MOST_NAMES))
    name_columns(ax, ticks, [short(names[column], 20) for column in ticks])
    ax.set_yticks(ticks, [short(names[row + 1], 20) for row in ticks], fontsize=9)
    canvas.label(ax, title)
    bar = canvas.figure.colorbar(image, ax=ax, location="bottom", shrink=0.9, ticks=[-1, 0, 1])
    bar.set_label(canvas.wrapped(f"r. Dots: {rule}", 0.8), fontsize=9)


def _write_in_cells(ax: Axes, values: Floats, marks: AnyArray) -> None:
    for row, column in np.argwhere(~np.isnan(values)):
        value = values[row, column]
        words = ""
        if len(values) <= _MOST_WITH_VALUES:
            words += f"{value:z.2f}"
        if marks[row, column]:
            words += "•"
        if words:
            colour = "white" if abs(value) > 0.6 else INK
            ax.text(column, row, words, ha="center", va="center", fontsize=8, color=colour)


def whole_ticks(ax: Axes, x: Axis) -> None:
    """Put ticks where they neither collide nor fall between two years, or two rows."""
    half_width: np.timedelta64 | float
    if x.is_dated:
        # Round days of the month would collide where one month meets the next.
        spans_months = bool(np.ptp(x.values) > np.timedelta64(70, "D"))
        _date_ticks(ax, AutoDateLocator(minticks=3, maxticks=8, interval_multiples=spans_months))
        half_width = np.timedelta64(45, "D")
    else:
        spans_years = x.label == "year" and np.ptp(x.values) > 4
        whole = bool(spans_years or not (x.values % 1).any())
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=whole, steps=_ROUND_STEPS, min_n_ticks=1))
        half_width = 1.5
    if len(x.values) == 1:
        ax.set_xlim(x.values[0] - half_width, x.values[0] + half_width)


def _date_ticks(ax: Axes, locator: AutoDateLocator) -> None:
    ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
