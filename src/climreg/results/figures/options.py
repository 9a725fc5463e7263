"""What a figure is asked to show."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import xarray as xr

from climreg.errors import OptionError, listing
from climreg.show.charts.canvas import Canvas
from climreg.show.charts.maps import Layer

_MOST_PANELS = 6


@dataclass(frozen=True, kw_only=True)
class FigureOptions:
    """The canvas to draw on, and the options that `climreg.plot` describes.

    `status` is the result's, by which maps blank the cells that do not count. Where `gathered` is
    a list, maps are added to it and not drawn, so that the caller can set several side by side.
    """

    canvas: Canvas
    terms: Sequence[str] = ()
    variable: str | None = None
    sel: Mapping[Hashable, Any] = field(default_factory=dict)
    stipple: str | bool = "fdr"
    coastlines: bool = True
    cmap: Any = None
    vmax: float | None = None
    y: Any = None
    status: xr.DataArray | None = None
    gathered: list[Layer] | None = None

    @property
    def most_panels(self) -> int:
        """How many panels a figure may choose to have."""
        return self.canvas.n_given_axes or _MOST_PANELS

    def chosen_terms(self, known: Sequence[str], default: Sequence[str]) -> list[str]:
        """Give the terms that were named, or else the `default` ones."""
        for name in self.terms:
            if name not in known:
                raise OptionError(f"There is no term {name!r}. The terms are {listing(known)}.")
        return list(self.terms or default)

    def without(self, *dims: Hashable) -> Self:
        """Give the options once `sel` has been applied along some dimensions."""
        return replace(self, sel={dim: at for dim, at in self.sel.items() if dim not in dims})

    def off_the_grid(self) -> Self:
        """Give the options for a map of something other than y's cells, such as a pool's."""
        return replace(self, sel={}, status=None)


# Draws one kind of figure of a computed result. A family's `figures(result)` gives one for each
# kind that the result has, with the default first.
Drawer = Callable[[Any, FigureOptions], None]
