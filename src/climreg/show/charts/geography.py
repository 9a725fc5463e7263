"""Where the cells of a map lie, its coastlines, and its frame."""

import functools
from importlib import resources
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import FuncFormatter, MaxNLocator

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.labelled.grid.places import find_axis
from climreg.show.charts.canvas import INK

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
        The edges of a grid, or the corners of curvilinear cells.
    """

    kind: str
    order: dict[Any, Integers | slice]
    lon: Floats
    lat: Floats
    x: Floats
    y: Floats

    @classmethod
    def of(cls, data: xr.DataArray) -> Self | None:
        """Place the cells, if all of the data's dimensions are geographic."""
        lat, lon = find_axis(data, "latitude"), find_axis(data, "longitude")
        if lat is None or lon is None or not data.ndim or {*lat.dims, *lon.dims} != {*data.dims}:
            return None
        if lat.ndim == lon.ndim == 1 and lat.dims != lon.dims:
            if min(data.shape) < 2:
                return None
            lons, columns = np.unique(_eastward(lon.to_numpy()), return_index=True)
            lats, rows = np.unique(lat.to_numpy().astype(np.float64), return_index=True)
            order = {lat.dims[0]: _run(rows), lon.dims[0]: _run(columns)}
            return cls("grid", order, lons, lats, edges(lons), edges(lats).clip(-90, 90))
        lats, lons = (
            each.variable.set_dims(data.sizes).values.astype(float) for each in (lat, lon)
        )
        lats[~((np.abs(lats) <= 90) & (np.abs(lons) <= 720))] = np.nan
        if np.isnan(lats).all():
            return None
        lons, whole = _eastward(np.where(np.isnan(lats), np.nan, lons)), slice(None)
        if data.ndim == 2 and min(data.shape) > 1:
            return cls(
                "curvilinear", dict.fromkeys(data.dims, whole), lons, lats, *_corners(lons, lats)
            )
        margin = 0.08 * max(_range(lons), _range(lats), 10) * np.array([-1, 1])
        x, y = (np.array([np.nanmin(each), np.nanmax(each)]) + margin for each in (lons, lats))
        return cls("points", dict.fromkeys(data.dims, whole), lons, lats, x, y.clip(-90, 90))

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
            return float(max(1, (east - west) / (north - south) / 6))
        return float(1 / max(0.4, np.cos(np.radians((south + north) / 2))))

    @property
    def shape(self) -> float:
        """The map's height over its width."""
        west, east, south, north = self.extent
        return self.stretch * (north - south) / (east - west)

    def torn(self, projected: object) -> Booleans:
        """Find the curvilinear cells that have no place, or cross the edge of plain axes."""
        corners = np.array([self.x[1:, 1:], self.x[1:, :-1], self.x[:-1, 1:], self.x[:-1, :-1]])
        return np.asarray(~(np.ptp(corners, axis=0) < (np.inf if projected else 180)))


def edges(centres: AnyArray) -> Floats:
    """Give the bounds of cells along the first axis: midway, and as far again at the ends."""
    middles = (centres[1:] + centres[:-1]) / 2
    return np.concatenate([2 * centres[:1] - middles[:1], middles, 2 * centres[-1:] - middles[-1:]])


def placing(ax: Axes) -> dict[str, Any]:
    """Give what tells cartopy's axes that coordinates are degrees; and nothing for plain ones."""
    if not hasattr(ax, "projection"):
        return {}
    from cartopy.crs import PlateCarree

    return {"transform": PlateCarree()}


def frame(ax: Any, where: Geography, inches: float, *, coastlines: bool) -> None:
    """Set a map's limits, and its ticks for a width of so many `inches`, and draw its coast."""
    (west, east, south, north), projected = where.extent, placing(ax)
    if coastlines:
        lon, lat = _coast("coarse" if east - west > _WIDE else "fine")
        style = {"color": INK, "linewidth": 0.5, "zorder": 2, **projected}
        if projected:
            lines = np.split(np.column_stack([lon, lat]), 1 + np.flatnonzero(np.isnan(lon))[:-1])
            ax.add_collection(LineCollection([each[:-1] for each in lines], **style), autolim=False)
        for turn in () if projected else (-360, 0, 360):
            if west - 180 < turn < east + 180:
                ax.plot(lon + turn, lat, scalex=False, scaley=False, **style)
    if projected:
        return
    ax.set(xlim=(west, east), ylim=(south, north), aspect=where.stretch)
    ax.spines[:].set_visible(True)
    counts = 1.4 * inches, 2.8 * inches * where.shape
    for axis, name, count in zip(
        (ax.xaxis, ax.yaxis), (_longitude, _latitude), counts, strict=True
    ):
        axis.set_major_locator(MaxNLocator(int(np.clip(count, 2, 8)), steps=[1, 1.5, 2, 3, 6, 10]))
        axis.set_major_formatter(FuncFormatter(name))
    ax.tick_params(labelsize=9)


def _longitude(degrees: float, _: object) -> str:
    degrees = (degrees + 180) % 360 - 180
    return f"{abs(degrees):g}°{'' if degrees in (0, -180) else 'E' if degrees > 0 else 'W'}"


def _latitude(degrees: float, _: object) -> str:
    return f"{abs(degrees):g}°{'N' if degrees > 0 else 'S' if degrees else ''}"


@functools.cache
def _coast(detail: str) -> Floats:
    with (resources.files(__package__) / "coastlines.npz").open("rb") as file:
        points = np.load(file)[detail].T
    return np.where(points == _BREAK, np.nan, points / 100)


def _range(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def _run(positions: Integers) -> Integers | slice:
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
    start = (
        (circle[(gaps.argmax() + 1) % len(circle)] + 180) % 360 - 180
        if regional
        else np.nanmin(lon)
    )
    return np.asarray(start + (lon - start + 1e-6) % 360 - 1e-6)


def _corners(lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
    """Find the corners on the sphere, where the date line and the poles are nothing special."""
    east, north = np.radians(lon), np.radians(lat)
    points = np.stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1
    )
    x, y, z = edges(edges(points).swapaxes(0, 1)).transpose(2, 1, 0)
    middle = (np.nanmin(lon) + np.nanmax(lon)) / 2
    corners = (np.degrees(np.arctan2(y, x)) - middle + 180) % 360 + middle - 180
    return corners, np.degrees(np.arctan2(z, np.hypot(x, y)))
