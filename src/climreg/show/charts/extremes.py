"""Return levels against their periods."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import ScalarFormatter

from climreg.core.arrays import Floats
from climreg.show.charts.canvas import BLUE, INK, VERMILION, Canvas, LegendEntry


def return_levels(
    canvas: Canvas,
    title: str,
    labels: tuple[str, str],
    periods: Floats,
    curves: Mapping[str, Floats],
    observed: Floats,
    event: float,
) -> None:
    """Draw up to two `curves` (estimate and bounds, period), and any `event` as a level.

    The `observed` values belong to the first curve's climate, and are in order of their rarity.
    """
    (ax,) = canvas.panels(1, 4.6)
    entries: list[LegendEntry] = []
    for (name, (level, lower, upper)), colour in zip(
        curves.items(), (VERMILION, BLUE), strict=False
    ):
        ax.fill_between(periods, lower, upper, color=colour, alpha=0.15, linewidth=0)
        entries.append((ax.plot(periods, level, color=colour)[0], name))
    # Gringorten's positions suit the extreme-value laws.
    rarities = (len(observed) + 0.12) / (np.arange(len(observed), 0, -1) - 0.44)
    (points,) = ax.plot(rarities, observed, "o", color=VERMILION, markersize=3.5)
    entries.append((points, "observed, moved to that climate" if len(curves) > 1 else "observed"))
    entries.insert(1, entries.pop())
    shown = np.concatenate([observed, [event], *(curve[0] for curve in curves.values())])
    if np.isfinite(event):
        entries.append(
            (ax.axhline(event, color=INK, linestyle="--", linewidth=1), f"the event, {event:.4g}")
        )
    # An upper bound can run far beyond all that is of interest.
    margin = 0.3 * (np.nanmax(shown) - np.nanmin(shown))
    bottom, top = ax.get_ylim()
    ax.set_ylim(max(bottom, np.nanmin(shown) - margin), min(top, np.nanmax(shown) + margin))
    ax.set_xscale("log")
    ax.set_xlim(1, periods[-1])
    ax.xaxis.set_major_formatter(ScalarFormatter())
    canvas.label(ax, title, *labels)
    canvas.legend(ax, entries)
