"""Colour scales."""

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
_SAMPLE = 50_000
# The probabilities, in percent, at which a tercile map's colours deepen.
TERCILE_STEPS = (40, 50, 60, 70)


def diverging_for(predictand: str) -> str:
    """Name the colours of a change in y: brown to green for rain, and else blue to red."""
    return "BrBG" if _WET.search(predictand) else "RdBu_r"


class Scale(NamedTuple):
    """Colours for the bands between `levels`, and the ticks of their bar."""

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
        """Cover nearly all the values: evenly about a `centre`, if there is one."""
        known = values.ravel()[:: max(1, values.size // _SAMPLE) | 1]
        known = known[np.isfinite(known)] if np.isfinite(known).any() else np.zeros(1)
        steps = [1, 2, 2.5, 5, 10]
        if centre is None:
            low, high = np.percentile(known, [1, 99])
            levels = np.asarray(
                MaxNLocator(10, steps=steps).tick_values(low, high if reach is None else reach)
            )
        else:
            sizes = np.abs(known - centre)
            most = reach or np.percentile(sizes[sizes > 0], 98) if reach or sizes.any() else 1
            half = np.asarray(MaxNLocator(6, steps=steps).tick_values(0, most))
            half = half * (reach / half[-1] if reach else 1)
            levels = centre + np.concatenate([-half[:0:-1], half])
        below, above = (
            np.fmin.reduce(values, None) < levels[0],
            np.fmax.reduce(values, None) > levels[-1],
        )
        both = (below or above) if centre is not None else below and above
        extend = "both" if both else "min" if below else "max" if above else "neither"
        if not isinstance(name, Colormap) and name not in mpl.colormaps:
            raise OptionError(
                f"cmap={name!r} is not one of matplotlib's colour maps, such as 'BrBG'."
            )
        # The darkest ends would hide the stippling.
        shades = mpl.colormaps.get_cmap(name)(np.linspace(0.06, 0.94, 256))
        # A value on the top level belongs to the band below it.
        levels[-1] += 1e-9 * (levels[-1] - levels[0])
        return cls(ListedColormap(shades), levels, extend)

    def with_white_zero(self) -> Self:
        """Add a band, too narrow to see in the bar, that holds zero alone."""
        middle, ends = len(self.levels) // 2, 2 * (self.extend == "both")
        shades = list(self.colours(np.linspace(0, 1, len(self.levels) + ends + 1)))
        half = len(shades) // 2
        colours = ListedColormap([*shades[: half - 1], "white", *shades[half + 1 :]])
        return self._replace(colours=colours, levels=np.insert(self.levels, middle + 1, 1e-300))

    @classmethod
    def of_names(cls, names: Sequence[str]) -> Self:
        """Colour the codes 0, 1, ... of some names."""
        colours = [PALETTE[place % len(PALETTE)] for place in range(len(names))]
        ticks: dict[float, str] = {
            place: name.replace("|", "\n") for place, name in enumerate(names)
        }
        return cls(
            ListedColormap(colours), np.arange(-0.5, len(names), dtype=np.float64), "neither", ticks
        )

    @classmethod
    def of_lags(cls, lags: AnyArray) -> Self:
        """Give each whole number a colour, evenly about zero."""
        most = int(np.fmax.reduce(np.abs(lags), None, initial=1))
        step, shades = -(-most // 4), mpl.colormaps["PuOr_r"](np.linspace(0.1, 0.9, 2 * most + 1))
        ticks = {float(each): str(each) for each in range(-(most // step) * step, most + 1, step)}
        return cls(
            ListedColormap(shades),
            np.arange(-most - 0.5, most + 1, dtype=np.float64),
            "neither",
            ticks,
        )

    @classmethod
    def of_terciles(cls, name: str) -> Self:
        """Colour the codes of `tercile_codes`."""
        shades, n = mpl.colormaps[name], len(TERCILE_STEPS)
        colours = [
            *shades(np.linspace(0.05, 0.38, n)),
            "white",
            GREY,
            *shades(np.linspace(0.62, 0.95, n)),
        ]
        names = [*map(str, TERCILE_STEPS[::-1]), "none", "near", *map(str, TERCILE_STEPS)]
        return cls(
            ListedColormap(colours),
            np.arange(-0.5, len(names), dtype=np.float64),
            "neither",
            dict(enumerate(names)),
        )


def tercile_codes(probability: AnyArray) -> Floats:
    """Code the likeliest category of (category, ...) and its probability, from dry to wet."""
    n, likeliest, most = len(TERCILE_STEPS), probability.argmax(axis=0), probability.max(axis=0)
    step = np.searchsorted(TERCILE_STEPS, 100 * most, side="right")
    codes = np.where(step == 0, n, np.choose(likeliest, [n - step, n + 1, n + 1 + step]))
    return np.where(np.isnan(most), np.nan, codes)
