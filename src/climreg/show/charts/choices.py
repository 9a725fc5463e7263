"""Figures of a selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.colors import ListedColormap
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import Booleans, Floats
from climreg.show import text
from climreg.show.charts.canvas import (
    BLUE,
    GREY,
    INK,
    PALE,
    PALETTE,
    VERMILION,
    Canvas,
    short,
    zero_line,
)  # fmt: skip
from climreg.show.charts.intervals import ROW_HEIGHT

_DASHES = ("-", "--", "-.", "-", "--", "-.")
_MOST_TRACES = 200


def penalty_path(
    canvas: Canvas,
    title: str,
    path: xr.Dataset,
    scaled: Floats,
    chosen: float,
    labels: tuple[str, str],
) -> None:
    """Draw the coefficients `scaled` (step, term) against the penalty, over its criterion."""
    top, *below = canvas.panels(min(2, canvas.room or 2), 2.9, sharex=True)
    penalty, names, entries = (
        path["penalty"].to_numpy(),
        path["term"].to_numpy(),
        list[tuple[Any, str]](),
    )
    at_choice = np.abs(scaled[np.abs(np.log(penalty / chosen)).argmin()])
    order = np.lexsort((-np.abs(scaled).sum(axis=0), -at_choice))[:_MOST_TRACES]
    order = order[scaled[:, order].any(axis=0)]
    if len(others := order[len(PALETTE) :]):
        rest = top.plot(penalty, scaled[:, others], color=PALE, linewidth=0.8)
    for place, colour, dashes in zip(order, PALETTE, _DASHES, strict=False):
        entries.append((top.plot(penalty, scaled[:, place], dashes, color=colour)[0], names[place]))
    entries += [(rest[0], "others")] if len(others) else []
    zero_line(top)
    canvas.label(top, title, "penalty" * (not below), labels[0])
    for ax in below:
        score, stderr = path["score"].to_numpy(), path["score_stderr"].to_numpy()
        ax.plot(penalty, score, color=INK)
        if np.isfinite(stderr).any():
            band = ax.fill_between(
                penalty, score - stderr, score + stderr, color=GREY, alpha=0.25, linewidth=0
            )
            entries.append((band, "± 1 standard error"))
        canvas.label(ax, "", "penalty", labels[1])
    for ax in (top, *below):
        ax.set_xscale("log")
        mark = ax.axvline(chosen, color=INK, linestyle=":")
    canvas.legend(top, [*entries, (mark, "chosen")])


def models(
    canvas: Canvas,
    title: str,
    names: Sequence[str],
    members: Booleans,
    scores: Floats,
    best: Booleans,
    label: str,
) -> None:
    """Draw a table with a row for each model (model, term), the `best` in a colour of its own."""
    longest = min(24, max(map(len, names)))
    (ax,) = canvas.panels(1, 1.5 + ROW_HEIGHT * len(members) + 0.06 * longest)
    colours = ListedColormap(["#f2f2f2", BLUE, VERMILION])
    ax.pcolormesh(
        members * (1 + best[:, None]),
        cmap=colours,
        vmin=0,
        vmax=2,
        edgecolors="white",
        linewidth=1.5,
    )
    ax.set_xticks(
        np.arange(len(names)) + 0.5,
        [short(name, 24) for name in names],
        rotation=45,
        ha="right",
        rotation_mode="anchor",
        fontsize=9,
    )
    written = [text.number(score, 5) for score in scores]
    ax.set_yticks(
        np.arange(len(scores)) + 0.5,
        [f"chosen: {each}" if mark else each for each, mark in zip(written, best, strict=True)],
        fontsize=9,
    )
    ax.invert_yaxis()
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    canvas.label(ax, title, "terms in the model", label)


def shares(
    canvas: Canvas,
    title: str,
    label: str,
    names: Sequence[str],
    values: Floats,
    chance: Floats | None = None,
) -> None:
    """Draw a bar of each share, and mark what chance alone would give."""
    (ax,) = canvas.panels(1, 1.6 + ROW_HEIGHT * len(names))
    places = np.arange(len(names))
    bars = ax.barh(places, 100 * values, color=BLUE, height=0.7)
    ax.set_yticks(places, [short(name) for name in names])
    ax.set(xlim=(0, 100), ylim=(len(names) - 0.4, -0.6))
    ax.xaxis.set_major_locator(MaxNLocator(5))
    canvas.label(ax, title, f"{label} (%)")
    if chance is not None:
        marks = ax.scatter(
            100 * chance, places, 30, "white", marker="D", edgecolors=INK, zorder=3, clip_on=False
        )
        canvas.legend(ax, [(bars, "in the data"), (marks, "by chance")])
