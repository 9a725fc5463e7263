"""Return levels against their periods."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import ScalarFormatter

from climreg.core.arrays import Floats
from climreg.show.charts.canvas import BLUE, GREY, INK, VERMILION, Canvas, LegendEntry

# A bound can run far beyond all that is of interest. The axis follows it for this many times the
# range of the curves and the data.
_FARTHEST_BOUND = 1.0


def return_levels(
    canvas: Canvas,
    title: str,
    labels: tuple[str, str],
    periods: Floats,
    curves: Mapping[str, Floats],
    observed: Floats,
    event: float,
    band: str,
) -> None:
    """Draw up to two `curves` (estimate and bounds, period), and any `event` as a level.

    The `observed` values belong to the first curve's climate, and are in order of their rarity.
    `band` names the intervals.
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
        entries.append((ax.axhline(event, color=INK, linestyle="--", linewidth=1), "the event"))
        # Its value stands on the line, so that panels can share their legend.
        ax.annotate(f"{event:.4g}", (1, event), (3, 2), textcoords="offset points", fontsize=8)
    entries.append((Patch(color=GREY, alpha=0.3, linewidth=0), band))
    _limit_levels(ax, shown, np.concatenate([curve[1:] for curve in curves.values()]))
    ax.set_xscale("log")
    ax.set_xlim(1, periods[-1])
    ax.xaxis.set_major_formatter(ScalarFormatter())
    canvas.label(ax, title, *labels)
    canvas.legend(ax, entries)


def _limit_levels(ax: Axes, shown: Floats, bounds: Floats) -> None:
    """Show the bands whole, or else say how far they go."""
    margin = _FARTHEST_BOUND * (np.nanmax(shown) - np.nanmin(shown))
    lowest = np.nanmin(shown) - margin
    highest = np.nanmax(shown) + margin
    bottom, top = ax.get_ylim()
    ax.set_ylim(max(bottom, lowest), min(top, highest))
    beyond = bounds[(bounds < lowest) | (bounds > highest)]
    if beyond.size:
        farthest = beyond[np.abs(beyond - np.nanmean(shown)).argmax()]
        words = f"a band reaches {farthest:.3g}"
        ax.text(1, 0.02, words, transform=ax.transAxes, ha="right", va="bottom", fontsize=8)
