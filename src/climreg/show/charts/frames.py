"""The frame of a map on plain axes: its limits, its ticks and its coast."""

import functools
from collections.abc import Callable
from importlib import resources
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MultipleLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts import geography
from climreg.show.charts.canvas import INK
from climreg.show.charts.geography import Geography
from climreg.show.charts.marks import Cells

TICK_SIZE = 8
_DEGREE_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 20, 30, 60)
_WIDE_STEPS = (120, 180, 360)
# The coastlines are stored in hundredths of a degree, with this value after each line.
_BREAK = np.iinfo(np.int16).max
# Maps that are wider than this, in degrees, get the coarse coastline.
_WIDE = 130


class Frame:
    """Puts a map's cells on plain axes, whose coordinates are degrees.

    The panels of a figure share one frame, and whatever it has worked out.
    """

    # The `projection` with which its axes are made.
    crs: Any = None

    def __init__(self, where: Geography) -> None:
        self.where = where

    @property
    def aspect(self) -> float:
        """The map's height over its width."""
        return self.where.aspect

    @property
    def is_round(self) -> bool:
        """Whether the map is a disc, with labels all around it."""
        return False

    @property
    def has_gaps(self) -> bool:
        """Whether some of the map lies outside the cells."""
        return self.where.kind == "curvilinear"

    def to_axes(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Turn degrees into the coordinates of the axes."""
        return lon, lat

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Undo `to_axes`."""
        return x, y

    def in_view(self, values: AnyArray) -> AnyArray:
        """Blank the values, in drawing order, that the map leaves out."""
        return values

    def cells(self) -> Cells:
        """Tell marks where the cells lie on the axes."""
        return Cells(
            size=int(np.prod(self._shape)),
            at=lambda x, y: self.where.cell_at(*self.to_degrees(x, y)),
            centres=lambda cells: self.to_axes(*self.where.centres(cells)),
        )

    def set_up(self, ax: Axes, inches: float) -> None:
        """Set the limits, and ticks that suit a map so many `inches` wide."""
        west, east, south, north = self.where.extent
        ax.set(xlim=(west, east), ylim=(south, north), aspect=self.where.stretch)
        ax.spines[:].set_visible(True)
        height = inches * self.aspect
        # A small map has its ticks closer together, to keep three of them.
        _degree_ticks(
            ax.xaxis, east - west, max(1.5 * inches, min(3.1, 2 * inches)), longitude_name
        )
        _degree_ticks(ax.yaxis, north - south, max(3 * height, min(3.1, 6 * height)), latitude_name)
        ax.tick_params(labelsize=TICK_SIZE)

    def name_edges(self, ax: Axes, inches: float, *, left: bool, bottom: bool) -> None:
        """Write the degrees along those edges that no other panel adjoins."""
        ax.tick_params(labelleft=left, labelbottom=bottom)

    def paint(self, ax: Axes, values: Floats, style: dict[str, Any], inches: float) -> None:
        """Colour the cells of a plain or a curvilinear grid."""
        where = self.where
        if where.kind == "grid" and _is_even(where.lon) and _is_even(where.lat):
            # An image is drawn in a fraction of the time that a mesh takes.
            lat_edges = geography.edges(where.lat)
            show_image(ax, values, (where.x[0], where.x[-1], lat_edges[0], lat_edges[-1]), style)
        else:
            self._paint_mesh(ax, values, style)

    def draw_coast(self, ax: Axes, inches: float) -> None:
        """Draw the coastlines, without changing the limits of the axes."""
        width = float(np.interp(inches, [2, 5], [0.3, 0.5]))
        style: dict[str, Any] = {"color": INK, "linewidth": width, "zorder": 2}
        ax.plot(*self._coast, scalex=False, scaley=False, transform=ax.transData, **style)

    @functools.cached_property
    def _coast(self) -> tuple[Floats, Floats]:
        west, east, _, _ = self.where.extent
        lon, lat = coast(fine=east - west <= _WIDE)
        # The longitudes may run past 180, where the coast must be drawn again.
        turns = [turn for turn in (-360, 0, 360) if west - 180 < turn < east + 180]
        return np.concatenate([lon + turn for turn in turns]), np.tile(lat, len(turns))

    @property
    def _shape(self) -> tuple[int, ...]:
        if self.where.kind == "grid":
            return len(self.where.lat), len(self.where.lon)
        return self.where.lat.shape

    def _paint_mesh(self, ax: Axes, values: Floats, style: dict[str, Any]) -> None:
        where = self.where
        if where.kind == "curvilinear":
            values = np.where(where.torn(projected=self.crs is not None), np.nan, values)
        # A mesh must have all of its corners, even those of cells that are not shown.
        x = np.nan_to_num(where.x, nan=float(np.nanmean(where.x)))
        y = np.nan_to_num(where.y, nan=float(np.nanmean(where.y)))
        ax.pcolormesh(x, y, values, rasterized=True, **style)


def show_image(
    ax: Axes, values: Floats, extent: tuple[float, float, float, float], style: dict[str, Any]
) -> None:
    """Draw values (y, x) with sharp edges, and keep the limits and the shape of the axes."""
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    ax.imshow(
        values,
        extent=extent,
        origin="lower",
        aspect=ax.get_aspect(),
        interpolation="nearest",
        interpolation_stage="data",
        **style,
    )
    ax.set(**limits)


@functools.cache
def coast(*, fine: bool) -> Floats:
    """Give the longitudes and latitudes (2, point) of the coast, with NaN after each line."""
    with (resources.files(__package__) / "coastlines.npz").open("rb") as file:
        points = np.load(file)["fine" if fine else "coarse"].T
    return np.where(points == _BREAK, np.nan, points / 100)


def longitude_name(degrees: float) -> str:
    """Write 200 as "160°W"."""
    degrees = round((degrees + 180) % 360 - 180, 6)
    if degrees in (0, -180):
        return f"{abs(degrees):g}°"
    if degrees > 0:
        return f"{degrees:g}°E"
    return f"{-degrees:g}°W"


def latitude_name(degrees: float) -> str:
    """Write -30 as "30°S"."""
    if degrees > 0:
        return f"{degrees:g}°N"
    if degrees < 0:
        return f"{-degrees:g}°S"
    return "0°"


def degree_step(span: float, count: float) -> float:
    """Give a round number of degrees, of which about `count` at most make up a `span`."""
    least = min(span / min(count, 8), _WIDE_STEPS[-1])
    return next(step for step in (*_DEGREE_STEPS, *_WIDE_STEPS) if step >= least)


def _degree_ticks(axis: Axis, span: float, count: float, name: Callable[[float], str]) -> None:
    axis.set_major_locator(MultipleLocator(degree_step(span, count)))
    axis.set_major_formatter(FuncFormatter(lambda degrees, _: name(round(degrees, 6))))


def _is_even(centres: Floats) -> bool:
    even = np.linspace(centres[0], centres[-1], len(centres))
    return bool(np.abs(centres - even).max() < 0.02 * (even[1] - even[0]))
