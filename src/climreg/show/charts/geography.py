"""Where the cells of a map lie."""

from typing import Any, Literal, NamedTuple, Self

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, as_slice
from climreg.labelled.grid.places import find_axis, on_sphere, wrapped

# Stands for the position of a cell where there is none.
NO_CELL = -1
# A map that spans more degrees of longitude than this goes round the globe.
_AROUND = 270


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
    def of(cls, data: xr.DataArray, middle: float | None = None) -> Self | None:
        """Place the cells, if all of the data's dimensions are geographic.

        Cells that go round the globe are put to both sides of any `middle` longitude.
        """
        lat = find_axis(data, "latitude")
        lon = find_axis(data, "longitude")
        if lat is None or lon is None or not data.ndim or {*lat.dims, *lon.dims} != {*data.dims}:
            return None
        # Cells along one meridian, or one parallel, make a profile.
        if not (lat.ndim and lon.ndim):
            return None
        if not (lat.ndim == lon.ndim == 1 and lat.dims != lon.dims):
            return cls._of_cells(data, lon, lat, middle)
        if min(data.shape) < 2:
            return None
        return cls._of_grid(lon, lat, middle)

    @classmethod
    def _of_grid(cls, lon: xr.DataArray, lat: xr.DataArray, middle: float | None) -> Self:
        lons, columns = np.unique(_eastward(lon.to_numpy(), middle), return_index=True)
        lats, rows = np.unique(lat.to_numpy().astype(np.float64), return_index=True)
        order = {lat.dims[0]: as_slice(rows), lon.dims[0]: as_slice(columns)}
        return cls("grid", order, lons, lats, x=_longitude_edges(lons), y=edges(lats).clip(-90, 90))

    @classmethod
    def _of_cells(
        cls, data: xr.DataArray, lon: xr.DataArray, lat: xr.DataArray, middle: float | None
    ) -> Self | None:
        """Place cells that each have a longitude and a latitude of their own."""
        lats = lat.variable.set_dims(data.sizes).values.astype(float)
        lons = lon.variable.set_dims(data.sizes).values.astype(float)
        # Cells with no place may hold a missing marker instead.
        placed = (np.abs(lats) <= 90) & (np.abs(lons) <= 720)
        if not placed.any():
            return None
        lats = np.where(placed, lats, np.nan)
        lons = _eastward(np.where(placed, lons, np.nan), middle)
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
    def goes_round(self) -> bool:
        """Whether the cells go round the globe, or most of the way."""
        west, east, _, _ = self.extent
        return bool(east - west > _AROUND)

    @property
    def stretch(self) -> float:
        """The length of a degree of latitude on the page, over that of one of longitude."""
        west, east, south, north = self.extent
        if self.goes_round:
            # A band around the globe is drawn at most six times as wide as it is high.
            return float(max(1, (east - west) / (north - south) / 6))
        # A region has its true shape at its middle latitude, unless that lies near a pole.
        return float(1 / max(0.4, np.cos(np.radians((south + north) / 2))))

    @property
    def aspect(self) -> float:
        """The map's height over its width."""
        west, east, south, north = self.extent
        return self.stretch * (north - south) / (east - west)

    def centres(self, cells: Integers) -> tuple[Floats, Floats]:
        """Give the longitudes and latitudes of some cells, from their flat positions."""
        if self.kind == "grid":
            rows, columns = np.divmod(cells, len(self.lon))
            return self.lon[columns], self.lat[rows]
        return self.lon.ravel()[cells], self.lat.ravel()[cells]

    def cell_at(self, lon: Floats, lat: Floats) -> Integers:
        """Find the cell of a grid that lies under each place, as a flat position or `NO_CELL`."""
        if self.kind != "grid":
            return self._nearest_cell(lon, lat)
        west = self.x[0]
        with np.errstate(invalid="ignore"):
            return cell_between(self.x, self.y, west + (lon - west) % 360, lat)

    def _nearest_cell(self, lon: Floats, lat: Floats) -> Integers:
        """Find the nearest centre, unless the place lies farther from it than its corners do."""
        from scipy.spatial import KDTree

        centres = on_sphere(self.lat, self.lon).reshape(-1, 3)
        corners = on_sphere(self.y[1:, 1:], self.x[1:, 1:]).reshape(-1, 3)
        radii = np.linalg.norm(corners - centres, axis=1)
        placed = np.flatnonzero(np.isfinite(radii))
        found = np.full(lon.shape, NO_CELL)
        if placed.size:
            is_place = np.isfinite(lon) & np.isfinite(lat)
            tree = KDTree(centres[placed], balanced_tree=False)
            distances, nearest = tree.query(on_sphere(lat[is_place], lon[is_place]))
            cells = placed[nearest]
            found[is_place] = np.where(distances <= radii[cells], cells, NO_CELL)
        return found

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


def position_between(bounds: Floats, points: Floats) -> Integers:
    """Find the cell of each point, from the cells' rising or falling bounds."""
    if bounds[0] > bounds[-1]:
        return position_between(-bounds, -points)
    positions = np.searchsorted(bounds, points, side="right") - 1
    return np.where(positions < len(bounds) - 1, positions, NO_CELL)


def cell_between(x_bounds: Floats, y_bounds: Floats, x: Floats, y: Floats) -> Integers:
    """Find the cell of each point in a grid (y, x), as a position in the flattened grid."""
    columns = position_between(x_bounds, x)
    rows = position_between(y_bounds, y)
    is_outside = (columns == NO_CELL) | (rows == NO_CELL)
    return np.where(is_outside, NO_CELL, rows * (len(x_bounds) - 1) + columns)


def _range(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def _longitude_edges(lons: Floats) -> Floats:
    """Give the bounds of columns. Outer ones that overlap, or nearly touch, meet halfway."""
    bounds = edges(lons)
    gap = 360 - (bounds[-1] - bounds[0])
    if gap < np.diff(bounds).min() / 2:
        bounds[-1] = (lons[-1] + lons[0] + 360) / 2
        bounds[0] = bounds[-1] - 360
    return bounds


def _eastward(lon: AnyArray, middle: float | None) -> Floats:
    """Start the longitudes after their widest gap; on a whole globe, opposite the `middle`."""
    lon = lon.astype(np.float64)
    circle = np.unique(lon[~np.isnan(lon)] % 360)
    gaps = np.diff(circle, append=circle[0] + 360)
    regional = len(circle) < 3 or gaps.max() > max(2.5 * np.median(gaps), 10)
    if regional:
        after_widest_gap = circle[(gaps.argmax() + 1) % len(circle)]
        start = float(wrapped(after_widest_gap))
    elif middle is None:
        start = np.nanmin(lon)
    else:
        start = middle - 180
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
