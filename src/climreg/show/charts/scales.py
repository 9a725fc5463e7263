"""Colour scales."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import matplotlib as mpl
import numpy as np
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import OptionError
from climreg.show.charts.canvas import GREY, PALETTE

_WET = re.compile(r"precip|rain|^(pr|tp|prcp|prate|pre)$", re.IGNORECASE)
# A scale is fitted to about this many of a large field's values.
_SAMPLE = 50_000
# Levels are multiples of these, times a power of ten.
_ROUND_STEPS = [1, 2, 2.5, 5, 10]
# The width of the band that holds zero alone.
ZERO_BAND = 1e-300
# The probabilities, in percent, at which a tercile map's colours deepen.
TERCILE_STEPS = (40, 50, 60, 70)


def diverging_for(predictand: str) -> str:
    """Name the colours of a change in y: brown to green for rain, and else blue to red."""
    return "BrBG" if _WET.search(predictand) else "RdBu_r"


class Scale(NamedTuple):
    """Colours for the bands between `levels`.

    Attributes
    ----------
    extend
        The ends at which the colour bar has an arrow, in matplotlib's words.
    ticks
        Names to write at values along the bar, in place of the levels.
    """

    colours: Colormap
    levels: Floats
    extend: Any
    ticks: dict[float, str] | None = None

    @property
    def style(self) -> dict[str, Any]:
        """The arguments that apply it."""
        return {
            "cmap": self.colours,
            "norm": BoundaryNorm(self.levels, self.colours.N, extend=self.extend),
        }

    @classmethod
    def fitting(
        cls, values: AnyArray, name: Any, centre: float | None, reach: float | None
    ) -> Self:
        """Cover nearly all the values, in the colours of the map `name`.

        With a `centre` the levels lie evenly about it, and `reach` fixes how far they go from it.
        With none, `reach` fixes the top.
        """
        if not isinstance(name, Colormap) and name not in mpl.colormaps:
            raise OptionError(
                f"cmap={name!r} is not one of matplotlib's colour maps, such as 'BrBG'."
            )
        sample = _finite_sample(values)
        if centre is None:
            levels = _rising_levels(sample, reach)
        else:
            levels = _levels_about(centre, sample, reach)
        extend = _extension(values, levels, symmetric=centre is not None)
        # The darkest ends would hide the stippling.
        shades = mpl.colormaps.get_cmap(name)(np.linspace(0.06, 0.94, 256))
        # A value on the top level belongs to the band below it.
        levels[-1] += 1e-9 * (levels[-1] - levels[0])
        return cls(ListedColormap(shades), levels, extend)

    def with_white_zero(self) -> Self:
        """Add a band, too narrow to see in the bar, that holds zero alone."""
        n_shades = len(self.levels) + 1
        if self.extend == "both":
            n_shades += 2
        shades = list(self.colours(np.linspace(0, 1, n_shades)))
        # White takes the place of the two palest shades.
        half = n_shades // 2
        colours = ListedColormap([*shades[: half - 1], "white", *shades[half + 1 :]])
        zero = len(self.levels) // 2
        return self._replace(colours=colours, levels=np.insert(self.levels, zero + 1, ZERO_BAND))

    @classmethod
    def of_names(cls, names: Sequence[str]) -> Self:
        """Colour the codes 0, 1, ... of some names. A "|" in a name breaks its line."""
        colours = [PALETTE[code % len(PALETTE)] for code in range(len(names))]
        return cls._of_codes(colours, [name.replace("|", "\n") for name in names])

    @classmethod
    def of_lags(cls, lags: AnyArray) -> Self:
        """Give each whole number a colour, evenly about zero."""
        longest = int(np.fmax.reduce(np.abs(lags), None, initial=1))
        shades = mpl.colormaps["PuOr_r"](np.linspace(0.1, 0.9, 2 * longest + 1))
        levels = np.arange(-longest - 0.5, longest + 1, dtype=np.float64)
        tick_step = math.ceil(longest / 4)
        last_tick = longest // tick_step * tick_step
        ticks = {float(lag): str(lag) for lag in range(-last_tick, last_tick + 1, tick_step)}
        return cls(ListedColormap(shades), levels, "neither", ticks)

    @classmethod
    def of_terciles(cls, name: str) -> Self:
        """Colour the codes of `tercile_codes`, from the two ends of the colour map `name`."""
        shades = mpl.colormaps[name]
        below = shades(np.linspace(0.05, 0.38, len(TERCILE_STEPS)))
        above = shades(np.linspace(0.62, 0.95, len(TERCILE_STEPS)))
        percents = [str(percent) for percent in TERCILE_STEPS]
        names = [*reversed(percents), "-", "near", *percents]
        return cls._of_codes([*below, "white", GREY, *above], names)

    @classmethod
    def _of_codes(cls, colours: list[Any], names: Sequence[str]) -> Self:
        """Give each of the codes 0, 1, ... a colour and a name."""
        levels = np.arange(-0.5, len(names), dtype=np.float64)
        return cls(ListedColormap(colours), levels, "neither", dict(enumerate(names)))


def tercile_codes(probability: AnyArray) -> Floats:
    """Code the likeliest of three categories (category, ...) and its probability, from dry to wet.

    The first codes are for below normal, surest first. The next is for no category that reaches the
    first of `TERCILE_STEPS`, and the next for near normal. The last are for above normal.
    """
    no_favourite = len(TERCILE_STEPS)
    near_normal = no_favourite + 1
    highest = probability.max(axis=0)
    steps_reached = np.searchsorted(TERCILE_STEPS, 100 * highest, side="right")
    by_category = [no_favourite - steps_reached, near_normal, near_normal + steps_reached]
    codes = np.choose(probability.argmax(axis=0), by_category)
    codes = np.where(steps_reached == 0, no_favourite, codes)
    return np.where(np.isnan(highest), np.nan, codes)


def _finite_sample(values: AnyArray) -> AnyArray:
    """Give some of the finite values, or a single zero if there are none."""
    # An odd stride is less likely to keep to a few columns of a grid.
    stride = max(1, values.size // _SAMPLE) | 1
    sample = values.ravel()[::stride]
    sample = sample[np.isfinite(sample)]
    return sample if sample.size else np.zeros(1)


def _rising_levels(sample: AnyArray, top: float | None) -> Floats:
    low, high = np.percentile(sample, [1, 99])
    if top is not None:
        high = top
    return np.asarray(MaxNLocator(10, steps=_ROUND_STEPS).tick_values(low, high))


def _levels_about(centre: float, sample: AnyArray, reach: float | None) -> Floats:
    locator = MaxNLocator(6, steps=_ROUND_STEPS)
    if reach:
        offsets = np.asarray(locator.tick_values(0, reach))
        offsets = offsets * (reach / offsets[-1])
    else:
        distances = np.abs(sample - centre)
        farthest = 1.0
        if distances.any():
            farthest = np.percentile(distances[distances > 0], 98)
        offsets = np.asarray(locator.tick_values(0, farthest))
    return np.asarray(centre + np.concatenate([-offsets[:0:-1], offsets]))


def _extension(values: AnyArray, levels: Floats, *, symmetric: bool) -> str:
    """Name the ends of a scale that some values pass. A symmetric scale extends both or neither."""
    below = np.fmin.reduce(values, None) < levels[0]
    above = np.fmax.reduce(values, None) > levels[-1]
    if not (below or above):
        return "neither"
    if symmetric or (below and above):
        return "both"
    return "min" if below else "max"
