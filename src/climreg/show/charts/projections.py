"""Maps in a projection. Cartopy gives the axes and the formulae, and the coast is our own."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.errors import ClimregError, OptionError, listing
from climreg.show.charts import frames
from climreg.show.charts.canvas import INK
from climreg.show.charts.frames import Frame
from climreg.show.charts.geography import NO_CELL, Geography

# The names of projections, and those of their classes in cartopy.
NAMES = {
    "robinson": "Robinson",
    "north_polar": "NorthPolarStereo",
    "south_polar": "SouthPolarStereo",
    "equal_earth": "EqualEarth",
    "mollweide": "Mollweide",
    "plate_carree": "PlateCarree",
    "mercator": "Mercator",
    "lambert_conformal": "LambertConformal",
    "orthographic": "Orthographic",
}
# A polar map of the whole globe ends at this latitude.
_POLAR_RIM = 30
# Data that go round the globe, and span more degrees of latitude than this, get a whole globe.
_POLE_TO_POLE = 120
_MERCATOR_END = 80
_PIXELS_PER_INCH = 300
# Below this many cells, a mesh is quick enough, and stays sharp if the caller zooms in.
_FEW_CELLS = 20_000
_POINTS_ON_A_SIDE = 181
# Keeps the edge of a map from falling on the other side of the projection's seam, in degrees.
_INSIDE_SEAM = 1e-4
# A step along a line that is longer than this share of the projection has crossed its seam.
_JUMP = 0.1
# The least distances between the middles of two labels of degrees, in inches.
_LABEL_WIDTH = 0.48
_LABEL_HEIGHT = 0.16
# From the edge to a label, in points; and the step by which the edge's slope is found, in degrees.
_LABEL_OFFSET = 4
_STEP_SOUTH = 0.1


class _Label(NamedTuple):
    """The name of a line of the grid, and where that meets the edge."""

    name: str
    lon: float
    lat: float


class _Box(NamedTuple):
    """The part of the globe that is shown, in degrees."""

    west: float
    east: float
    south: float
    north: float


def known_name(projection: object) -> str:
    """Give the name of a projection as `NAMES` spells it, or raise if it cannot be drawn."""
    name = str(projection).lower().replace("-", "_").replace(" ", "_")
    if name not in NAMES:
        raise OptionError(
            f"projection={projection!r} is not known. Use {listing(map(repr, NAMES))}, or one "
            "of cartopy.crs."
        )
    _cartopy()
    return name


def chosen_crs(projection: Any, central_longitude: float | None, where: Geography) -> Any:
    """Give cartopy's projection for a name, centred on the data; or the caller's own."""
    crs = _cartopy()
    if isinstance(projection, crs.Projection):
        if central_longitude is not None:
            raise OptionError(
                "A projection of cartopy's has a central longitude of its own. Set it there."
            )
        return projection
    name = known_name(projection)
    west, east, south, north = where.extent
    if central_longitude is None:
        central_longitude = 0.0 if where.goes_round else (west + east) / 2
    options: dict[str, Any] = {"central_longitude": 180 - (180 - central_longitude) % 360}
    middle = (south + north) / 2
    if name == "orthographic":
        options["central_latitude"] = middle
    if name == "lambert_conformal":
        # A cone cannot touch the equator, or a pole.
        parallel = math.copysign(np.clip(abs(middle), 10, 80), middle)
        options |= {"central_latitude": parallel, "standard_parallels": (parallel, parallel)}
        options["cutoff"] = -math.copysign(30, parallel)
    return getattr(crs, NAMES[name])(**options)


class ProjectedFrame(Frame):
    """Puts a map's cells on cartopy's axes. The caller's own keep their shape, and get no grid."""

    def __init__(self, where: Geography, crs: Any, *, is_callers: bool = False) -> None:
        super().__init__(where)
        self.crs = crs
        self._is_callers = is_callers
        self._degrees = _cartopy().PlateCarree()
        self._pixels: dict[tuple[Any, ...], Integers] = {}
        parameters = crs.proj4_params
        # 1 or -1 if the middle of the map is the north or the south pole, and else 0.
        self._pole = int(float(parameters.get("lat_0", 0)) / 90)
        self._middle = float(parameters.get("lon_0", 0)) + float(parameters.get("pm", 0))
        self._box = self._shown_box()
        self._outline = self._outline_of_box()
        if self._outline is None and isinstance(crs, _cartopy().Mercator):
            south, north = np.clip(
                [self._box.south, self._box.north], -_MERCATOR_END, _MERCATOR_END
            )
            self._box = self._box._replace(south=south, north=north)
            self._outline = self._outline_of_box()

    @property
    def aspect(self) -> float:
        """The map's height over its width."""
        left, right, bottom, top = self._limits
        return (top - bottom) / (right - left)

    @property
    def has_gaps(self) -> bool:
        """Whether some of the map lies outside the cells."""
        west, east, south, north = self.where.extent
        box = self._box
        is_covered = east - west >= box.east - box.west - 1e-3
        is_covered &= south <= box.south and box.north <= north
        is_whole = self.where.goes_round or (self._outline is not None and not self._is_callers)
        return super().has_gaps or not (is_covered and is_whole)

    def to_axes(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Project degrees. A place that the projection does not show gets NaN."""
        return _transformed(self._degrees, self.crs, lon, lat)

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Undo `to_axes`."""
        return _transformed(self.crs, self._degrees, x, y)

    def in_view(self, values: AnyArray) -> AnyArray:
        """Blank the values beyond the rim of a polar map, so that the scale suits the others."""
        if not self._pole or self._is_callers:
            return values
        lat = self.where.lat[:, None] if self.where.kind == "grid" else self.where.lat
        return np.where((self._box.south <= lat) & (lat <= self._box.north), values, np.nan)

    def set_up(self, ax: Any, inches: float) -> None:
        """Set the extent, unless the caller has. Axes of our own get its shape and a grid too."""
        if self._is_callers and not ax.get_autoscale_on():
            return
        left, right, bottom, top = self._limits
        ax.set(xlim=(left, right), ylim=(bottom, top))
        if self._is_callers:
            return
        if self._outline is not None:
            ax.set_boundary(Path(np.column_stack(self._outline), closed=True), ax.transData)
        self._draw_graticule(ax, inches)

    def name_edges(self, ax: Axes, inches: float, *, left: bool, bottom: bool) -> None:
        """Write the degrees where the grid meets the edge, leaving out any that would collide."""
        if self._is_callers or self._outline is None:
            return
        box = self._box
        meridians, parallels = self._graticule(inches)
        labels = []
        if self.is_round:
            rim = box.south if self._pole > 0 else box.north
            labels += [_Label(frames.longitude_name(lon), lon, rim) for lon in meridians]
        if left and not self.is_round:
            labels += [_Label(frames.latitude_name(lat), box.west, lat) for lat in parallels]
        if bottom and not self.is_round and (box.south > -90 or self._has_flat_poles):
            labels += [_Label(frames.longitude_name(lon), lon, box.south) for lon in meridians]
        self._write_outside(ax, labels, inches)
        if self.is_round:
            self._name_parallels_inside(ax, parallels, self._middle + 45)

    def paint(self, ax: Axes, values: Floats, style: dict[str, Any], inches: float) -> None:
        """Give each pixel the colour of the cell under it, which is far quicker than a mesh."""
        if self.where.kind != "grid" or (self._is_callers and values.size < _FEW_CELLS):
            self._paint_mesh(ax, values, style | {"transform": self._degrees})
            return
        extent = (*ax.get_xlim(), *ax.get_ylim())
        if (extent, inches) not in self._pixels:
            self._pixels[extent, inches] = self._cells_under_pixels(extent, inches)
        cells = self._pixels[extent, inches]
        pixels = np.where(cells == NO_CELL, np.nan, values.ravel()[cells])
        frames.show_image(ax, pixels, extent, style | {"transform": self.crs})

    @functools.cached_property
    def _coast(self) -> tuple[Floats, Floats]:
        is_large = self.where.goes_round and self._box.north - self._box.south > 45
        lon, lat = frames.coast(fine=not is_large)
        return self._line(lon, lat)

    @property
    def is_round(self) -> bool:
        """Whether the map is a disc about a pole."""
        return bool(self._pole) and self.where.goes_round

    @functools.cached_property
    def _limits(self) -> tuple[float, float, float, float]:
        if self._outline is None:
            return (*self.crs.x_limits, *self.crs.y_limits)
        x, y = self._outline
        return x.min(), x.max(), y.min(), y.max()

    def _shown_box(self) -> _Box:
        west, east, south, north = self.where.extent
        if self.where.goes_round:
            west = self._middle - 180 + _INSIDE_SEAM
            east = self._middle + 180 - _INSIDE_SEAM
        if self._pole:
            farthest, nearest = sorted([self._pole * south, self._pole * north])
            if nearest <= 0:
                raise OptionError(
                    "These data lie in the other hemisphere. Use the other polar projection."
                )
            if farthest < 0:
                is_global = self.where.goes_round and nearest > 2 * _POLAR_RIM
                farthest = _POLAR_RIM if is_global else max(farthest, -_POLAR_RIM)
            if self.where.goes_round:
                nearest = 90
            south, north = sorted([self._pole * farthest, self._pole * nearest])
        elif self.where.goes_round and north - south > _POLE_TO_POLE:
            south = -90
            north = 90
        return _Box(west, east, south, north)

    def _outline_of_box(self) -> tuple[Floats, Floats] | None:
        """Project the edge of the box. Gives None if the projection does not show it whole."""
        west, east, south, north = self._box
        along = np.linspace(west, east, _POINTS_ON_A_SIDE)
        up = np.linspace(south, north, _POINTS_ON_A_SIDE)
        if self.is_round:
            lon = along
            lat = np.full_like(along, south if self._pole > 0 else north)
        else:
            lon = np.concatenate(
                [along, np.full_like(up, east), along[::-1], np.full_like(up, west)]
            )
            lat = np.concatenate([np.full_like(up, south), up, np.full_like(up, north), up[::-1]])
        x, y = self._line(lon, lat)
        bottom, top = self.crs.y_limits
        slack = 1e-3 * (top - bottom)
        is_whole = np.isfinite(x).all() and bottom - slack <= y.min() and y.max() <= top + slack
        return (x, y) if is_whole else None

    def _line(self, lon: Floats, lat: Floats) -> tuple[Floats, Floats]:
        """Project a line, and break it where it crosses the projection's seam."""
        x, y = self.to_axes(lon, lat)
        steps = np.hypot(np.diff(x), np.diff(y))
        jumps = 1 + np.flatnonzero(steps > _JUMP * np.ptp(self.crs.x_limits))
        return np.insert(x, jumps, np.nan), np.insert(y, jumps, np.nan)

    def _graticule(self, inches: float) -> tuple[Floats, Floats]:
        """Give the longitudes and the latitudes of the lines of the grid."""
        west, east, south, north = self._box
        if self.where.goes_round:
            meridians = np.arange(-360.0, 361, 60)
            # The meridian on the seam of a round map is drawn once.
            west -= 2 * _INSIDE_SEAM * self.is_round
        else:
            meridians = _round_degrees(west, east, max(3, 1.2 * inches))
        parallels = _round_degrees(
            south, north, 4 if self.is_round else float(np.clip(4 * inches * self.aspect, 3.1, 6))
        )
        return (
            meridians[(west < meridians) & (meridians < east)].round(6),
            parallels[(south < parallels) & (parallels < north)].round(6),
        )

    def _draw_graticule(self, ax: Axes, inches: float) -> None:
        west, east, south, north = self._box
        meridians, parallels = self._graticule(inches)
        along = np.append(np.linspace(west, east, _POINTS_ON_A_SIDE), np.nan)
        up = np.append(np.linspace(south, north, _POINTS_ON_A_SIDE), np.nan)
        lon = np.concatenate([np.repeat(meridians, len(up)), np.tile(along, len(parallels))])
        lat = np.concatenate([np.tile(up, len(meridians)), np.repeat(parallels, len(along))])
        style: dict[str, Any] = {"color": INK, "alpha": 0.25, "linewidth": 0.3, "zorder": 1.5}
        ax.plot(*self._line(lon, lat), scalex=False, scaley=False, transform=ax.transData, **style)

    def _write_outside(self, ax: Axes, labels: list[_Label], inches: float) -> None:
        left, right, _, top = self._limits
        clearance = np.array([_LABEL_WIDTH, _LABEL_HEIGHT]) * (right - left) / inches
        taken: list[Floats] = []
        for label in labels:
            place = np.ravel(self.to_axes(np.array([label.lon]), np.array([label.lat])))
            meets_title = not self.is_round and top - place[1] < clearance[1] / 2
            if meets_title or any((np.abs(place - other) < clearance).all() for other in taken):
                continue
            taken.append(place)
            outward = self._outward(label, place)
            across, up = outward
            # The side of the text that faces the map is set against it.
            ax.annotate(
                label.name,
                (place[0], place[1]),
                xytext=tuple(_LABEL_OFFSET * outward),
                textcoords="offset points",
                ha=("right", "center", "left")[np.digitize(across, [-0.25, 0.25])],
                va=("top", "center", "bottom")[np.digitize(up, [-0.35, 0.6])],
                fontsize=frames.TICK_SIZE,
                annotation_clip=False,
            )

    def _outward(self, label: _Label, place: Floats) -> Floats:
        """Give the unit vector that points out of the map, at right angles to its edge."""
        # A short step along the edge, with the map on its left.
        step = np.array([_INSIDE_SEAM / 2, 0])
        if label.lon == self._box.west and not self.is_round:
            step = np.array([0, -_STEP_SOUTH])
        elif self._pole < 0 and self.is_round:
            step = -step
        lon, lat = (np.array([label.lon, label.lat]) + step)[:, None]
        across, up = np.ravel(self.to_axes(lon, lat)) - place
        return np.asarray(np.array([up, -across]) / np.hypot(across, up))

    @property
    def _has_flat_poles(self) -> bool:
        """Whether a pole is drawn as a line, along which the meridians can be named."""
        x, _ = self.to_axes(np.array([self._box.west, self._box.east]), np.full(2, -90.0))
        return bool(np.ptp(x) > _JUMP * np.ptp(self.crs.x_limits))

    def _name_parallels_inside(self, ax: Axes, parallels: Floats, lon: float) -> None:
        box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.6}
        x, y = self.to_axes(np.full_like(parallels, lon), parallels)
        for lat, across, up in zip(parallels, x, y, strict=True):
            style: dict[str, Any] = {"ha": "center", "va": "center", "bbox": box, "zorder": 5}
            ax.text(across, up, frames.latitude_name(lat), fontsize=frames.TICK_SIZE - 1, **style)

    def _cells_under_pixels(self, extent: tuple[float, ...], inches: float) -> Integers:
        left, right, bottom, top = extent
        n_columns = round(_PIXELS_PER_INCH * inches)
        n_rows = max(2, round(n_columns * abs(top - bottom) / abs(right - left)))
        x = left + (right - left) * (np.arange(n_columns) + 0.5) / n_columns
        y = bottom + (top - bottom) * (np.arange(n_rows) + 0.5) / n_rows
        return self.where.cell_at(*self.to_degrees(*np.meshgrid(x, y)))


def _round_degrees(low: float, high: float, count: float) -> Floats:
    step = frames.degree_step(high - low, count)
    return step * np.arange(math.floor(low / step), math.ceil(high / step) + 1, dtype=np.float64)


def _transformed(source: Any, target: Any, x: Floats, y: Floats) -> tuple[Floats, Floats]:
    # Cartopy writes zeros over any NaN that it is given.
    is_given = np.isfinite(x) & np.isfinite(y)
    points = target.transform_points(source, np.where(is_given, x, 0), np.where(is_given, y, 0))
    new_x = points[..., 0]
    new_y = points[..., 1]
    is_lost = ~(is_given & np.isfinite(new_x) & np.isfinite(new_y))
    return np.where(is_lost, np.nan, new_x), np.where(is_lost, np.nan, new_y)


def _cartopy() -> Any:
    try:
        from cartopy import crs
    except ImportError as error:
        raise ClimregError("A projection needs cartopy. Run: pip install cartopy") from error
    return crs
