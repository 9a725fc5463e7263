"""Figures of one series."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts.canvas import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    VERMILION,
    Canvas,
    short,
    zero_line,
)  # fmt: skip
from climreg.show.charts.scales import Scale

# Beyond this many values, marks are small and are drawn as pixels even in a PDF.
_MANY = 200
_MARKERS = "osD^vP"


class Axis(NamedTuple):
    """What a series is drawn against. Only along time are the observations joined."""

    values: AnyArray
    label: str
    joined: bool = True
    breaks: tuple[int, ...] = ()

    def broken(self, values: Floats) -> tuple[AnyArray, Floats]:
        """Give x and y for a line that stops where rows are absent."""
        at = np.array(self.breaks, np.int64)
        return np.insert(self.values, at, self.values[at]), np.insert(values, at, np.nan)


def against(
    canvas: Canvas,
    title: str,
    x: Axis,
    label: str,
    observed: Floats | None,
    lines: Mapping[str, Floats],
    bands: Mapping[str, tuple[Floats, Floats]],
) -> None:
    """Draw observations, a model's lines, and its bands, widest first."""
    (ax,) = canvas.panels(1, 3.9)
    entries: list[tuple[Any, str]] = []
    many = len(x.values) > _MANY
    if observed is not None:
        style: Any = {"marker": "" if many and x.joined else "o", "markersize": 1.5 if many else 3}
        style |= {"linewidth": 0.5 if many else 0.7, "linestyle": "-" if x.joined else ""}
        (drawn,) = ax.plot(
            *x.broken(observed),
            color=GREY if many else INK,
            rasterized=many and not x.joined,
            **style,
        )
        entries.append((drawn, "observed"))
    for (name, values), colour, dashes in zip(
        lines.items(), (BLUE, VERMILION), ("-", "--"), strict=False
    ):
        marker = "o" if np.isfinite(values).sum() < 3 else ""
        entries.append(
            (
                ax.plot(
                    x.values, values, dashes, color=colour, marker=marker, linewidth=1.4, zorder=3
                )[0],
                name,
            )
        )
    for (name, (lower, upper)), alpha in zip(bands.items(), (0.13, 0.35), strict=False):
        if np.isfinite(lower).sum() == 1:
            entries.append(
                (
                    ax.vlines(x.values, lower, upper, color=BLUE, alpha=alpha + 0.1, linewidth=14),
                    name,
                )
            )
        elif np.isfinite(lower).any():
            entries.append(
                (
                    ax.fill_between(
                        x.values,
                        lower,
                        upper,
                        color=BLUE,
                        alpha=alpha,
                        linewidth=0,
                        rasterized=many,
                    ),
                    name,
                )
            )
    whole_ticks(ax, x)
    canvas.label(ax, title, x.label, label)
    canvas.legend(ax, entries)


def contributions(
    canvas: Canvas, title: str, x: Axis, label: str, parts: Mapping[str, Floats]
) -> None:
    """Draw each part of a fit in a panel of its own, all on one scale."""
    axes = canvas.panels(len(parts), 1.15 + 0.8 / len(parts), sharex=True, sharey=True)
    for ax, (name, values) in zip(axes, parts.items(), strict=True):
        ax.plot(*x.broken(values), color=GREY if name == "residuals" else BLUE, linewidth=0.9)
        zero_line(ax)
        canvas.label(ax, f"{title}\n{name}" if ax is axes[0] else name, x.label * (ax is axes[-1]))
    whole_ticks(axes[-1], x)
    if canvas.room:
        canvas.label(axes[0], f"{title}\n{next(iter(parts))}", y=label)
    else:
        canvas.figure.supylabel(short(label, 12 * len(parts) + 10), fontsize=10)


def residuals(
    canvas: Canvas,
    x: Axis,
    other: Axis,
    values: Floats,
    quantiles: Floats,
    acf: Floats,
    noise: float,
) -> None:
    """Draw studentised residuals along `x`, against an `other` measure, and in two summaries."""
    axes, label = canvas.panels(4, 2.7, columns=2), "studentised residual"
    many = len(values) > _MANY
    dots: Any = {"color": BLUE, "markersize": 1.5 if many else 3, "rasterized": many}
    for ax, along, title in zip(
        axes,
        (x, other),
        (
            "Drift and outliers",
            "Curvature and spread" if other.label != "leverage" else "Influence",
        ),
        strict=False,
    ):
        ax.plot(along.values, values, "o", **dots)
        zero_line(ax)
        if along.values.dtype.kind == "M":
            dates = AutoDateLocator(minticks=2, maxticks=5)
            ax.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))
        else:
            ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        canvas.label(ax, title, along.label, label)
    axes[2].plot(quantiles, np.sort(values[~np.isnan(values)]), "o", **dots)
    axes[2].axline((0, 0), slope=1, color=GREY, linewidth=0.8)
    canvas.label(axes[2], "Normality", "normal quantile", label)
    axes[3].axhspan(-noise, noise, color=GREY, alpha=0.25, linewidth=0)
    axes[3].vlines(np.arange(1, len(acf) + 1), 0, acf, color=BLUE, linewidth=2)
    axes[3].xaxis.set_major_locator(MaxNLocator(5, integer=True))
    zero_line(axes[3])
    canvas.label(
        axes[3], "Serial correlation", "lag, in rows (grey: white noise)", "autocorrelation"
    )


def by_lag(
    canvas: Canvas, title: str, label: str, table: xr.Dataset, marks: xr.DataArray, rule: str
) -> None:
    """Draw `r` (predictor, lag), with its interval from `lower` to `upper`."""
    (ax,) = canvas.panels(1, 3.9)
    lags, entries = table["lag"].to_numpy(), []
    for place, name in enumerate(table["predictor"].to_numpy()):
        own, colour = table.isel(predictor=place), PALETTE[place]
        ax.fill_between(lags, own["lower"], own["upper"], color=colour, alpha=0.15, linewidth=0)
        entries.append(
            (
                ax.plot(
                    lags,
                    own["r"],
                    color=colour,
                    marker=_MARKERS[place],
                    markersize=4,
                    markerfacecolor="white",
                )[0],
                str(name),
            )
        )
        marked = marks.to_numpy()[place]
        ax.plot(
            lags[marked], own["r"].to_numpy()[marked], _MARKERS[place], color=colour, markersize=4
        )
    zero_line(ax)
    zero_line(ax, upright=True)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    canvas.label(
        ax, title, f"{label}\nFilled: {rule}", f"r, with {100 * table.attrs['level']:g}% interval"
    )
    canvas.legend(ax, entries)


def matrix(
    canvas: Canvas, title: str, names: Sequence[str], r: Floats, marks: AnyArray, rule: str
) -> None:
    """Draw the correlation of each pair, below the diagonal."""
    size = len(names) - 1
    side = float(np.clip(2.6 + 0.45 * size, 5.2, 6.5))
    (ax,) = canvas.panels(1, side + 0.7, width=side)
    shown = np.where(np.tri(size, dtype=bool), r[1:, :-1], np.nan)
    drawn = ax.imshow(shown, **Scale.fitting(shown, "RdBu_r", 0, 1).style)
    written = size <= 9
    for row, column in np.argwhere(~np.isnan(shown)):
        words = f"{shown[row, column]:z.2f}" * written + "•" * bool(marks[row + 1, column])
        if words and size <= 40:
            ax.text(
                column,
                row,
                words,
                ha="center",
                va="center",
                fontsize=8,
                color="white" if abs(shown[row, column]) > 0.6 else INK,
            )
    ticks = range(0, size, -(-size // 25))
    ax.set_xticks(
        ticks,
        [short(names[k], 20) for k in ticks],
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        fontsize=9,
    )
    ax.set_yticks(ticks, [short(names[k + 1], 20) for k in ticks], fontsize=9)
    canvas.label(ax, title)
    bar = canvas.figure.colorbar(drawn, ax=ax, location="bottom", shrink=0.9, ticks=[-1, 0, 1])
    bar.set_label(canvas.wrapped(f"r. Dots: {rule}", 0.8), fontsize=9)


def whole_ticks(ax: Axes, x: Axis) -> None:
    """Put ticks where they neither collide nor fall between two years, or two rows."""
    if x.values.dtype.kind == "M":
        dates = AutoDateLocator(
            minticks=3,
            maxticks=8,
            interval_multiples=bool(np.ptp(x.values) > np.timedelta64(70, "D")),
        )
        ax.xaxis.set(major_locator=dates, major_formatter=ConciseDateFormatter(dates))
    else:
        whole = (x.label == "year" and np.ptp(x.values) > 4) or not (x.values % 1).any()
        ax.xaxis.set_major_locator(
            MaxNLocator(6, integer=bool(whole), steps=[1, 2, 5, 10], min_n_ticks=1)
        )
    if len(x.values) == 1:
        reach = np.timedelta64(45, "D") if x.values.dtype.kind == "M" else 1.5
        ax.set_xlim(x.values[0] - reach, x.values[0] + reach)
