"""Where the cells of a map lie, its coastlines, and its frame."""

import functools
from collections.abc import Callable
from importlib import resources
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.labelled.grid.places import find_axis, on_sphere, wrapped
from climreg.show.charts.canvas import INK

# The coastlines are stored in hundredths of a degree, with this value after each line.
_BREAK = np.iinfo(np.int16).max
# Maps that are wider than this, in degrees, get the coarse coastline.
_WIDE = 130


class Geography(NamedTuple):
    """The cells of a map, with longitudes that rise eastward without a jump.

    Attributes
    ----------
    kind
        "grid", "curvilinear" or "points".
    order
        The positions that put the data in drawing order, by dimension: northward first.
    lon, lat
        The centres: an axis each for a grid, and else one for each cell.
    x, y
        The edges of a grid, the corners of curvilinear cells, or the limits of a map of points.
    """

    kind: Literal["grid", "curvilinear", "points"]
    order: dict[Any, Integers | slice]
    lon: Floats
    lat: Floats
    x: Floats
    y: Floats

    @classmethod
    def of(cls, data: xr.DataArray) -> Self | None:
        """Place the cells, if all of the data's dimensions are geographic."""
        lat = find_axis(data, "latitude")
        lon = find_axis(data, "longitude")
        if lat is None or lon is None or not data.ndim or {*lat.dims, *lon.dims} != {*data.dims}:
            return None
        if not (lat.ndim == lon.ndim == 1 and lat.dims != lon.dims):
            return cls._of_cells(data, lon, lat)
        if min(data.shape) < 2:
            return None
        return cls._of_grid(lon, lat)

    @classmethod
    def _of_grid(cls, lon: xr.DataArray, lat: xr.DataArray) -> Self:
        lons, columns = np.unique(_eastward(lon.to_numpy()), return_index=True)
        lats, rows = np.unique(lat.to_numpy().astype(np.float64), return_index=True)
        order = {lat.dims[0]: _as_slice(rows), lon.dims[0]: _as_slice(columns)}
        return cls("grid", order, lons, lats, x=edges(lons), y=edges(lats).clip(-90, 90))

    @classmethod
    def _of_cells(cls, data: xr.DataArray, lon: xr.DataArray, lat: xr.DataArray) -> Self | None:
        """Place cells that each have a longitude and a latitude of their own."""
        lats = lat.variable.set_dims(data.sizes).values.astype(float)
        lons = lon.variable.set_dims(data.sizes).values.astype(float)
        # Cells with no place may hold a missing marker instead.
        placed = (np.abs(lats) <= 90) & (np.abs(lons) <= 720)
        if not placed.any():
            return None
        lats = np.where(placed, lats, np.nan)
        lons = _eastward(np.where(placed, lons, np.nan))
        order: dict[Any, Integers | slice] = dict.fromkeys(data.dims, slice(None))
        if data.ndim == 2 and min(data.shape) > 1:
            x, y = _corners(lons, lats)
            return cls("curvilinear", order, lons, lats, x, y)
        margins = 0.08 * max(_range(lons), _range(lats), 10) * np.array([-1, 1])
        x = np.array([np.nanmin(lons), np.nanmax(lons)]) + margins
        y = np.array([np.nanmin(lats), np.nanmax(lats)]) + margins
        return cls("points", order, lons, lats, x, y.clip(-90, 90))

    def arranged(self, data: xr.DataArray) -> AnyArray:
        """Give values in drawing order."""
        return data.variable.isel(self.order).transpose(*self.order).to_numpy()

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """West, east, south and north."""
        return np.nanmin(self.x), np.nanmax(self.x), np.nanmin(self.y), np.nanmax(self.y)

    @property
    def stretch(self) -> float:
        """The length of a degree of latitude on the page, over that of one of longitude."""
        west, east, south, north = self.extent
        if east - west > 270:
            # A band around the globe is drawn at most six times as wide as it is high.
            return float(max(1, (east - west) / (north - south) / 6))
        # A region has its true shape at its middle latitude, unless that lies near a pole.
        return float(1 / max(0.4, np.cos(np.radians((south + north) / 2))))

    @property
    def aspect(self) -> float:
        """The map's height over its width."""
        west, east, south, north = self.extent
        return self.stretch * (north - south) / (east - west)

    def torn(self, *, projected: bool) -> Booleans:
        """Find the curvilinear cells that have no place, or cross the edge of plain axes."""
        corners = np.array([self.x[1:, 1:], self.x[1:, :-1], self.x[:-1, 1:], self.x[:-1, :-1]])
        widths = np.ptp(corners, axis=0)
        if projected:
            return np.asarray(np.isnan(widths))
        return np.asarray(np.isnan(widths) | (widths >= 180))


def edges(centres: AnyArray) -> Floats:
    """Give the bounds of cells along the first axis: midway, and as far again at the ends."""
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([2 * centres[:1] - middles[:1], middles, 2 * centres[-1:] - middles[-1:]])


def transform_options(ax: Axes) -> dict[str, Any]:
    """Give what tells cartopy's axes that coordinates are degrees; and nothing for plain ones."""
    if not hasattr(ax, "projection"):
        return {}
    from cartopy.crs import PlateCarree

    return {"transform": PlateCarree()}


def draw_coast(ax: Axes, where: Geography) -> None:
    """Draw the coastlines, without changing the limits of the axes."""
    west, east, _, _ = where.extent
    lon, lat = _coast("coarse" if east - west > _WIDE else "fine")
    transform = transform_options(ax)
    style: dict[str, Any] = {"color": INK, "linewidth": 0.5, "zorder": 2, **transform}
    if transform:
        starts = 1 + np.flatnonzero(np.isnan(lon))[:-1]
        lines = [line[:-1] for line in np.split(np.column_stack([lon, lat]), starts)]
        ax.add_collection(LineCollection(lines, **style), autolim=False)
        return
    # On plain axes the longitudes may run past 180, where the coast must be drawn again.
    for turn in (-360, 0, 360):
        if west - 180 < turn < east + 180:
            ax.plot(lon + turn, lat, scalex=False, scaley=False, **style)


def frame_plain(ax: Axes, where: Geography, inches: float) -> None:
    """Set the limits of plain axes, and ticks that suit a map so many `inches` wide."""
    west, east, south, north = where.extent
    ax.set(xlim=(west, east), ylim=(south, north), aspect=where.stretch)
    ax.spines[:].set_visible(True)
    _degree_ticks(ax.xaxis, 1.4 * inches, _longitude_name)
    _degree_ticks(ax.yaxis, 2.8 * inches * where.aspect, _latitude_name)
    ax.tick_params(labelsize=9)


def frame_projected(ax: Any, where: Geography) -> None:
    """Set the extent of cartopy's axes, unless their owner has set one."""
    from cartopy.crs import PlateCarree

    if not ax.get_autoscale_on():
        return
    west, east, south, north = where.extent
    if east - west > 300 and north - south > 120:
        ax.set_global()
        return
    # Longitudes are counted from the middle of the map, so that it may cross the date line.
    centred = PlateCarree(central_longitude=(west + east) / 2)
    half_width = min(179.9, (east - west) / 2)
    ax.set_extent([-half_width, half_width, south, north], centred)


def _degree_ticks(axis: Axis, count: float, name: Callable[[float, object], str]) -> None:
    axis.set_major_locator(MaxNLocator(int(np.clip(count, 2, 8)), steps=[1, 1.5, 2, 3, 6, 10]))
    axis.set_major_formatter(FuncFormatter(name))


def _longitude_name(degrees: float, _position: object) -> str:
    degrees = (degrees + 180) % 360 - 180
    if degrees in (0, -180):
        return f"{abs(degrees):g}°"
    if degrees > 0:
        return f"{degrees:g}°E"
    return f"{-degrees:g}°W"


def _latitude_name(degrees: float, _position: object) -> str:
    if degrees > 0:
        return f"{degrees:g}°N"
    if degrees < 0:
        return f"{-degrees:g}°S"
    return "0°"


@functools.cache
def _coast(detail: str) -> Floats:
    """Give the longitudes and latitudes (2, point) of the coast, with NaN after each line."""
    with (resources.files(__package__) / "coastlines.npz").open("rb") as file:
        points = np.load(file)[detail].T
    return np.where(points == _BREAK, np.nan, points / 100)


def _range(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def _as_slice(positions: Integers) -> Integers | slice:
    """Turn a run of neighbours, up or down, into a slice, which copies nothing."""
    step = int(positions[1] - positions[0]) if len(positions) > 1 else 1
    if abs(step) != 1 or (np.diff(positions) != step).any():
        return positions
    stop = int(positions[-1]) + step
    return slice(int(positions[0]), stop if stop >= 0 else None, step)


def _eastward(lon: AnyArray) -> Floats:
    """Start the longitudes after their widest gap or, on a whole globe, where the data do."""
    lon = lon.astype(np.float64)
    circle = np.unique(lon[~np.isnan(lon)] % 360)
    gaps = np.diff(circle, append=circle[0] + 360)
    regional = len(circle) < 3 or gaps.max() > max(2.5 * np.median(gaps), 10)
    if regional:
        after_widest_gap = circle[(gaps.argmax() + 1) % len(circle)]
        start = wrapped(after_widest_gap)
    else:
        start = np.nanmin(lon)
    # The slack keeps rounding from sending the first longitude a whole turn on.
    return np.asarray(start + (lon - start + 1e-6) % 360 - 1e-6)


def _corners(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    """Give the longitudes and latitudes (y + 1, x + 1) of the corners of cells centred at (y, x).

    They are found on the sphere, where the date line and the poles are nothing special.
    """
    between_rows = edges(on_sphere(lat, lon))
    corners = edges(between_rows.swapaxes(0, 1)).swapaxes(0, 1)
    x, y, z = np.moveaxis(corners, -1, 0)
    middle = (np.nanmin(lon) + np.nanmax(lon)) / 2
    corner_lon = middle + wrapped(np.degrees(np.arctan2(y, x)) - middle)
    corner_lat = np.degrees(np.arctan2(z, np.hypot(x, y)))
    return corner_lon, corner_lat
