"""Dots on the cells that pass a test, or hatching over those that do not.

Both are spaced on the page, and so look alike on any grid and in any projection.
"""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.show.charts.canvas import INK
from climreg.show.charts.geography import NO_CELL

# A white rim shows a dot on a dark colour.
DOT: dict[str, Any] = {"linestyle": "", "marker": "o", "color": INK, "markeredgecolor": "white"}
RING: dict[str, Any] = {"linestyle": "", "marker": "o", "color": INK, "markerfacecolor": "none"}
SLASH: dict[str, Any] = {"linestyle": "", "marker": (2, 2, -45), "color": INK}
HATCH_COLOUR = "#4d4d4d"

# In inches: from one dot to the next, from one line of the hatching to the next along a row, and
# between the places at which such a line looks for the edge of its cells.
_DOT_SPACING = 0.06
_HATCH_SPACING = 0.07
_HATCH_STEP = 0.005
# Cells get a dot each if nearly all are farther apart than this share of the dots' spacing.
_ROOM_FOR_A_DOT = 0.8


class Cells(NamedTuple):
    """Where a panel's cells lie, in the coordinates of its axes. They go by flat positions.

    Attributes
    ----------
    at
        Finds the cell under each (x, y), or `NO_CELL`.
    centres
        Gives the x and the y of some cells.
    """

    size: int
    at: Callable[[Floats, Floats], Integers]
    centres: Callable[[Integers], tuple[Floats, Floats]]


class Page:
    """A panel of some `size`, on which places are measured in inches from the lower left."""

    def __init__(self, ax: Axes, cells: Cells, size: tuple[float, float]) -> None:
        self.size = np.array(size)
        self._ax = ax
        self._cells = cells
        limits = np.array([ax.get_xlim(), ax.get_ylim()])
        self._origin = limits[:, 0]
        self._per_inch = (limits[:, 1] - limits[:, 0]) / self.size

    @property
    def n_cells(self) -> int:
        """How many cells there are, whether in view or not."""
        return self._cells.size

    def holds(self, across: Floats, up: Floats) -> Booleans:
        """Tell which places lie on the panel."""
        width, height = self.size
        return np.asarray((across >= 0) & (across < width) & (up >= 0) & (up < height))

    def is_on(self, chosen: Booleans, places: Floats) -> Booleans:
        """Tell which places (..., 2) lie on one of the `chosen` cells."""
        x, y = np.moveaxis(self._origin + places * self._per_inch, -1, 0)
        cells = self._cells.at(x, y)
        return np.asarray((cells != NO_CELL) & chosen.ravel()[cells])

    def centres(self, cells: Integers) -> Floats:
        """Give the places (cell, 2) of those of some cells that are in view."""
        x, y = self._cells.centres(cells)
        across = (x - self._origin[0]) / self._per_inch[0]
        up = (y - self._origin[1]) / self._per_inch[1]
        is_held = self.holds(across, up)
        return np.column_stack([across[is_held], up[is_held]])

    def plot(self, places: Floats, **style: Any) -> None:
        """Draw a line, or markers, through some places (point, 2)."""
        x, y = (self._origin + places * self._per_inch).T
        self._ax.plot(x, y, scalex=False, scaley=False, transform=self._ax.transData, **style)


def dot(page: Page, marked: Booleans) -> None:
    """Dot each marked cell, or on a fine grid those under a lattice and those far from any dot."""
    spacing = _spacing_of_cells(page)
    if spacing >= _ROOM_FOR_A_DOT * _DOT_SPACING:
        places = page.centres(np.flatnonzero(marked))
    else:
        spacing = _DOT_SPACING
        columns, rows = (np.arange(spacing / 2, side, spacing) for side in page.size)
        lattice = np.stack(np.meshgrid(columns, rows), axis=-1)
        places = _with_lone_cells(page, marked, lattice[page.is_on(marked, lattice)])
    # Dots that lie farther apart than they need to are drawn larger.
    size = float(np.clip(1.15 * (spacing / _DOT_SPACING) ** 0.6, 1.1, 4.5))
    rim = 0.2 + 0.08 * size
    page.plot(places, markersize=size + rim, markeredgewidth=rim, zorder=2.5, **DOT)


def ring(page: Page, chosen: Booleans) -> None:
    """Draw a ring around each of a few cells, however small they are."""
    page.plot(page.centres(np.flatnonzero(chosen)), markersize=7, markeredgewidth=0.7, **RING)


def hatch(page: Page, chosen: Booleans) -> None:
    """Rule slanting lines over some cells. They are ordinary lines, and so alike in any format."""
    width, height = page.size
    y = np.arange(0, height, _HATCH_STEP)
    x = np.arange(-height, width, _HATCH_SPACING)[:, None] + y
    places = np.stack(np.broadcast_arrays(x, y), axis=-1)
    is_ruled = page.holds(x, y)
    is_ruled[is_ruled] = page.is_on(chosen, places[is_ruled])
    # Only the two ends of each stroke are kept, with a gap after them.
    changes = np.diff(np.pad(is_ruled, [(0, 0), (1, 1)]).astype(np.int8))
    starts = places[changes[:, :-1] == 1] - _HATCH_STEP / 2
    ends = places[changes[:, 1:] == -1] + _HATCH_STEP / 2
    strokes = np.stack([starts, ends, np.full_like(starts, np.nan)], axis=1)
    halo = patheffects.withStroke(linewidth=0.9, foreground="white", alpha=0.5)
    style = {"linewidth": 0.4, "solid_capstyle": "butt", "path_effects": [halo], "zorder": 1.8}
    page.plot(strokes.reshape(-1, 2), color=HATCH_COLOUR, **style)


def _spacing_of_cells(page: Page) -> float:
    """Give the distance to a neighbour that nearly all cells have, or zero if they are many."""
    from scipy.spatial import KDTree

    if page.n_cells * (_ROOM_FOR_A_DOT * _DOT_SPACING) ** 2 > page.size.prod():
        return 0.0
    centres = page.centres(np.arange(page.n_cells))
    if len(centres) < 2:
        return math.inf
    distances, _ = KDTree(centres).query(centres, k=[2])
    return float(np.percentile(distances, 5))


def _with_lone_cells(page: Page, marked: Booleans, dots: Floats) -> Floats:
    """Add a dot on each marked cell that has none in its square of the lattice, or in the next."""
    from scipy.ndimage import binary_dilation

    shape = tuple(np.ceil(page.size / _DOT_SPACING).astype(int) + 1)

    def squares(places: Floats) -> tuple[Any, ...]:
        return tuple((places / _DOT_SPACING).astype(np.int64).T)

    # One of the marked cells in each square stands for them all.
    centres = page.centres(np.flatnonzero(marked))
    candidates = np.full(shape, NO_CELL)
    candidates[squares(centres)] = np.arange(len(centres))
    has_dot = np.zeros(shape, bool)
    has_dot[squares(dots)] = True
    # The squares of one turn never adjoin, so all of them can be decided at once.
    for column, row in itertools.product(range(2), repeat=2):
        turn = (slice(column, None, 2), slice(row, None, 2))
        is_near_a_dot = binary_dilation(has_dot, np.ones((3, 3), bool))
        is_lone = ~is_near_a_dot[turn] & (candidates[turn] != NO_CELL)
        has_dot[turn] |= is_lone
        dots = np.concatenate([dots, centres[candidates[turn][is_lone]]])
    return dots
