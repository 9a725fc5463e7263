"""What a figure is asked to show."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import xarray as xr

from climreg.errors import OptionError, listing
from climreg.results.figures import picking
from climreg.show.charts.canvas import Canvas
from climreg.show.charts.layers import Layer, MapStyle

# How many panels a figure has unless it is asked for more, and how many it may be asked for.
_USUAL_MOST_PANELS = 6
MOST_PANELS = 60


@dataclass(frozen=True, kw_only=True)
class FigureOptions:
    """The canvas to draw on, and the options that `climreg.plot` describes.

    Attributes
    ----------
    panels, panel_labels
        The dimension that has a panel for each label, and those labels if not all are wanted.
    status
        The result's, by which maps blank the cells that do not count.
    gathered
        Maps are added to it and not drawn, so that several can be set side by side.
    """

    canvas: Canvas
    terms: Sequence[str] = ()
    variable: str | None = None
    sel: Mapping[Hashable, Any] = field(default_factory=dict)
    panels: Hashable | None = None
    panel_labels: Sequence[Any] = ()
    stipple: str | bool = "fdr"
    mask: xr.DataArray | None = None
    style: MapStyle = field(default_factory=MapStyle)
    y: Any = None
    status: xr.DataArray | None = None
    gathered: list[Layer] = field(default_factory=list)

    @property
    def most_panels(self) -> int:
        """How many panels a figure may choose to have."""
        usual = MOST_PANELS if self.panels == "term" else _USUAL_MOST_PANELS
        return self.canvas.n_given_axes or usual

    def along(self, coordinate: xr.DataArray, usual: Sequence[int]) -> list[int]:
        """Give the positions that `sel` or `panels` asks for, or else the `usual` ones."""
        dim = coordinate.dims[0]
        if dim in self.sel:
            return [picking.position(coordinate, self.sel[dim])]
        if dim != self.panels:
            return list(usual)
        if self.panel_labels:
            return [picking.position(coordinate, label) for label in self.panel_labels]
        if len(coordinate) > MOST_PANELS:
            raise OptionError(
                f"{len(coordinate):,} panels along {dim} are too many to read. Choose up to "
                f"{MOST_PANELS}, as in sel={{{dim!r}: [first, second]}} (--sel {dim}=A,B)."
            )
        return list(range(len(coordinate)))

    def chosen_terms(self, known: Sequence[str], default: Sequence[str]) -> list[str]:
        """Give the terms that were named, or else the `default` ones."""
        for name in self.terms:
            if name not in known:
                raise OptionError(f"There is no term {name!r}. The terms are {listing(known)}.")
        return list(self.terms or default)

    def without(self, *dims: Hashable) -> Self:
        """Give the options once `sel` and `panels` have been applied along some dimensions."""
        sel = {dim: at for dim, at in self.sel.items() if dim not in dims}
        if self.panels in dims:
            return replace(self, sel=sel, panels=None, panel_labels=())
        return replace(self, sel=sel)

    def off_the_grid(self) -> Self:
        """Give the options for a map of something other than y's cells, such as a pool's."""
        return replace(self, sel={}, status=None)


# Draws one kind of figure of a computed result, or gathers its maps. A family's `figures(result)`
# gives one for each kind that the result has, with the default first.
Drawer = Callable[[Any, FigureOptions], None]
