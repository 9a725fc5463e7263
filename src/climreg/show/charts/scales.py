"""Colour scales."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import matplotlib as mpl
import numpy as np
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import OptionError
from climreg.show.charts.canvas import PALETTE

_WET = re.compile(r"precip|rain|^(pr|tp|prcp|prate|pre)$", re.IGNORECASE)
# A scale is fitted to about this many of a large field's values.
_SAMPLE = 50_000
# Levels are multiples of these, times a power of ten.
_ROUND_STEPS = [1, 2, 2.5, 5, 10]
_USUAL_BANDS = 12
_MOST_BANDS = 256
# The share of a colour map that is left off each end, which is too dark to show a coast.
_DARK_END = 0.06
# The width of the band that holds zero alone.
_ZERO_BAND = 1e-300
# The probabilities, in percent, at which a tercile map's colours deepen.
TERCILE_STEPS = (40, 50, 60, 70)
# It is none of the colours for below or above normal, nor the grey of a cell with no value.
_NEAR_NORMAL = "#c9a3d4"


def diverging_for(predictand: str) -> str:
    """Name the colours of a change in y: brown to green for rain, and else blue to red."""
    return "BrBG" if _WET.search(predictand) else "RdBu_r"


@dataclass(frozen=True, kw_only=True)
class ScaleOptions:
    """What the caller has fixed of a scale. `climreg.plot` describes these."""

    levels: int | Sequence[float] | None = None
    vmin: float | None = None
    vmax: float | None = None
    cmap: Any = None

    def __post_init__(self) -> None:
        for name, end in {"vmin": self.vmin, "vmax": self.vmax}.items():
            if end is not None and not _is_finite_number(end):
                raise OptionError(f"{name}={end!r} is not a finite number.")
        if self.vmin is not None and self.vmax is not None and self.vmin >= self.vmax:
            raise OptionError(f"vmin={self.vmin:g} is not below vmax={self.vmax:g}. Swap them.")
        is_a_name = isinstance(self.cmap, str) and self.cmap in mpl.colormaps
        if not (self.cmap is None or is_a_name or isinstance(self.cmap, Colormap)):
            raise OptionError(
                f"cmap={self.cmap!r} is not one of matplotlib's colour maps, such as 'BrBG'."
            )
        if self.levels is not None:
            self._check_levels()

    @property
    def n_bands(self) -> int | None:
        """The number of bands, if that is what `levels` gives."""
        return int(self.levels) if isinstance(self.levels, Integral) else None

    @property
    def edges(self) -> Floats | None:
        """The edges of the bands, if those are what `levels` gives."""
        if self.levels is None or self.n_bands is not None:
            return None
        return np.array(self.levels, np.float64)

    def _check_levels(self) -> None:
        if self.n_bands is not None:
            are_usable = 2 <= self.n_bands <= _MOST_BANDS
        else:
            edges = np.array(self.levels, object)
            are_numbers = edges.ndim == 1 and all(map(_is_finite_number, edges))
            are_usable = are_numbers and 1 < len(edges) <= _MOST_BANDS and all(np.diff(edges) > 0)
        if not are_usable:
            raise OptionError(
                f"levels={self.levels!r} is neither a number of colours from 2 to {_MOST_BANDS}, "
                "nor their edges in rising order, such as [-1, -0.5, 0, 0.5, 1]."
            )
        if self.n_bands is None and (self.vmin is not None or self.vmax is not None):
            raise OptionError("These levels fix the ends of the scale. Leave vmin and vmax out.")


class Scale(NamedTuple):
    """Colours for the bands between `levels`, and for the values beyond them.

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
        edges = self.levels.copy()
        # A value on the top level belongs to the band below it.
        edges[-1] += 1e-9 * (edges[-1] - edges[0])
        return {"cmap": self.colours, "norm": BoundaryNorm(edges, self.colours.N)}

    @classmethod
    def fitting(
        cls,
        panels: Sequence[AnyArray],
        cmap: Any,
        centre: float | None,
        reach: float | None,
        asked: ScaleOptions,
    ) -> Self:
        """Cover nearly all the values of some panels, in what the caller has not fixed.

        With a `centre` the levels lie evenly about it, and `reach` is how far they go from it.
        """
        levels = asked.edges
        if levels is None:
            sample = np.concatenate([_finite_sample(values) for values in panels])
            levels = _chosen_levels(sample if sample.size else np.zeros(1), centre, reach, asked)
        extend = _extension(panels, levels, centre)
        if asked.cmap is not None:
            cmap = asked.cmap
            # The caller's own colours are all used on a scale that lies to one side.
            if centre is not None and not levels[0] < centre < levels[-1]:
                centre = None
        under, *bands, over = mpl.colormaps.get_cmap(cmap)(_shades(levels, centre, extend))
        colours = ListedColormap(bands).with_extremes(under=under, over=over)
        return cls(colours, levels, extend)

    def as_powers_of_ten(self) -> Self:
        """Name the levels -1, 0 and 1 as 0.1, 1 and 10: the whole ones, if there are enough."""
        named = self.levels[np.isclose(self.levels, self.levels.round())]
        if len(named) < 3:
            named = self.levels[:: math.ceil(len(self.levels) / 5)]
        return self._replace(ticks={float(level): f"{10**level:.3g}" for level in named})

    def with_white_zero(self) -> Self:
        """Add a band, too narrow to have any other value, in which zero is white."""
        bands = list(self.colours(np.arange(self.colours.N)))
        above = int(np.searchsorted(self.levels, 0, side="right"))
        if self.levels[above - 1] == 0:
            levels = np.insert(self.levels, above, _ZERO_BAND)
            bands.insert(above - 1, "white")
        else:
            levels = np.insert(self.levels, above, [0, _ZERO_BAND])
            bands[above:above] = ["white", bands[above - 1]]
        extremes: dict[str, Any] = {
            "under": self.colours.get_under(),
            "over": self.colours.get_over(),
        }
        return self._replace(colours=ListedColormap(bands).with_extremes(**extremes), levels=levels)

    @classmethod
    def of_names(cls, names: Sequence[str]) -> Self:
        """Colour the codes 0, 1, ... of some names. A "|" in a name breaks its line."""
        colours = [PALETTE[code % len(PALETTE)] for code in range(len(names))]
        return cls._of_codes(colours, [name.replace("|", "\n") for name in names])

    @classmethod
    def of_lags(cls, lags: AnyArray) -> Self:
        """Give each whole number a colour: evenly about zero, or rising if none is below it."""
        last = int(np.fmax.reduce(np.abs(lags), None, initial=1))
        first = -last if np.fmin.reduce(lags, None, initial=0) < 0 else 0
        colour_map = mpl.colormaps["PuOr_r" if first else "viridis"]
        shades = colour_map(np.linspace(0.1, 0.9, last - first + 1))
        levels = np.arange(first - 0.5, last + 1, dtype=np.float64)
        tick_step = math.ceil((last - first) / 8)
        written = [lag for lag in range(first, last + 1) if lag % tick_step == 0]
        ticks = {float(lag): str(lag).replace("-", "\N{MINUS SIGN}") for lag in written}
        return cls(ListedColormap(shades), levels, "neither", ticks)

    @classmethod
    def of_terciles(cls, name: str) -> Self:
        """Colour the codes of `tercile_codes`, from the two ends of the colour map `name`."""
        shades = mpl.colormaps[name]
        below = shades(np.linspace(0.05, 0.38, len(TERCILE_STEPS)))
        above = shades(np.linspace(0.62, 0.95, len(TERCILE_STEPS)))
        percents = [str(percent) for percent in TERCILE_STEPS]
        names = [*reversed(percents), "none", "near", *percents]
        return cls._of_codes([*below, "white", _NEAR_NORMAL, *above], names)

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


def _is_finite_number(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _finite_sample(values: AnyArray) -> AnyArray:
    # An odd stride is less likely to keep to a few columns of a grid.
    stride = max(1, values.size // _SAMPLE) | 1
    sample = values.ravel()[::stride]
    return np.asarray(sample[np.isfinite(sample)])


def _chosen_levels(
    sample: AnyArray, centre: float | None, reach: float | None, asked: ScaleOptions
) -> Floats:
    """Give evenly spaced levels. One end of a diverging scale fixes the other."""
    low = asked.vmin
    high = asked.vmax
    if centre is not None:
        if low is None and high is None:
            if reach is None:
                return _levels_about(centre, sample, asked.n_bands or _USUAL_BANDS)
            high = centre + reach
        if low is None and high is not None and high > centre:
            low = 2 * centre - high
        if high is None and low is not None and low < centre:
            high = 2 * centre - low
    if low is None or high is None:
        locator = MaxNLocator(asked.n_bands or _USUAL_BANDS - 2, steps=_ROUND_STEPS)
        least, most = np.percentile(sample, [1, 99])
        bottom = least if low is None else low
        top = most if high is None else high
        if low is None and high is None:
            return np.asarray(locator.tick_values(bottom, top))
        if bottom >= top:
            raise OptionError(
                f"The values lie between {least:.3g} and {most:.3g}, which is off that scale. Give "
                "both vmin and vmax."
            )
        rounded = locator.tick_values(bottom, top)
        low = rounded[0] if low is None else low
        high = rounded[-1] if high is None else high
    n_bands = asked.n_bands or _round_count(low, high, centre)
    return np.linspace(low, high, n_bands + 1)


def _levels_about(centre: float, sample: AnyArray, n_bands: int) -> Floats:
    distances = np.abs(sample - centre)
    farthest = 1.0
    if distances.any():
        farthest = np.percentile(distances[distances > 0], 98)
    locator = MaxNLocator(math.ceil(n_bands / 2), steps=_ROUND_STEPS)
    offsets = np.asarray(locator.tick_values(0, farthest))
    return np.asarray(centre + np.concatenate([-offsets[:0:-1], offsets]))


def _round_count(low: float, high: float, centre: float | None) -> int:
    """Choose the number of bands whose levels are the roundest, with one on the centre."""

    def awkwardness(count: int) -> tuple[bool, bool, int, int]:
        levels = np.linspace(low, high, count + 1)
        step = levels[1] - levels[0]
        misses_centre = False
        if centre is not None and low < centre < high:
            misses_centre = bool(np.abs(levels - centre).min() > 1e-6 * step)
        mantissa = f"{step:.6e}".partition("e")[0].rstrip("0")
        is_odd = float(mantissa) not in _ROUND_STEPS
        return misses_centre, is_odd, is_odd * len(mantissa), abs(count - _USUAL_BANDS)

    return min(range(6, 17), key=awkwardness)


def _shades(levels: Floats, centre: float | None, extend: str) -> Floats:
    """Place in a colour map, from 0 to 1, the values below the levels, each band, and those above.

    Shades go by rank, so that uneven bands are as easy to tell apart as even ones.
    """
    n_bands = len(levels) - 1
    ranks = np.arange(-1.0, n_bands + 1)
    if extend not in ("min", "both"):
        ranks[0] = ranks[1]
    if extend not in ("max", "both"):
        ranks[-1] = ranks[-2]
    if centre is None:
        ranks -= (ranks[0] + ranks[-1]) / 2
    else:
        # The middle of the colour map goes to the level on the centre, or to the band around it.
        slack = 1e-9 * (levels[-1] - levels[0])
        n_below = np.count_nonzero(levels[1:] <= centre + slack)
        n_above = np.count_nonzero(levels[:-1] >= centre - slack)
        ranks -= (n_below + n_bands - n_above - 1) / 2
    return np.asarray(0.5 + (0.5 - _DARK_END) * ranks / max(np.abs(ranks).max(), 0.5))


def _extension(panels: Sequence[AnyArray], levels: Floats, centre: float | None) -> str:
    """Name the ends of a scale that some values pass. A symmetric scale extends both or neither."""
    below = any(np.fmin.reduce(values, None) < levels[0] for values in panels)
    above = any(np.fmax.reduce(values, None) > levels[-1] for values in panels)
    if not (below or above):
        return "neither"
    is_symmetric = centre is not None and math.isclose(centre - levels[0], levels[-1] - centre)
    if is_symmetric or (below and above):
        return "both"
    return "min" if below else "max"
