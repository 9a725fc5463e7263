"""Setting out a figure of maps: everything is measured, and the figure is cut to fit.

Matplotlib's own layouts start from the size of the figure, and leave gaps around maps, whose shape
is fixed.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from climreg.show.charts.canvas import WIDTH

# All lengths are in inches.
BAR_THICKNESS = 0.12
_MARGIN = 0.07
_GAP = 0.1
# What a column's labels take beside its maps, and a row's title or colour bar above or below them.
_LABELS_WIDTH = 0.5
_TITLE_HEIGHT = 0.35
_BAR_HEIGHT = 0.65
# The most height that all the rows may take, and that one map may.
_TALLEST_SHEET = 7.6
_TALLEST_MAP = 4.4
# More columns are preferred, unless their maps are smaller than this share of the largest.
_NEARLY_AS_LARGE = 0.8


class Plan(NamedTuple):
    """The rows of a figure, each with the positions of its panels, and the size of one panel."""

    rows: list[list[int]]
    size: tuple[float, float]

    @property
    def n_columns(self) -> int:
        """The length of the longest row."""
        return max(map(len, self.rows))


class Piece(NamedTuple):
    """Axes with their size, and how far their labels stand out on each side."""

    ax: Axes
    width: float
    height: float
    left: float
    right: float
    below: float
    above: float


def plan(groups: Sequence[Sequence[int]], aspect: float, *, labels_around: bool) -> Plan:
    """Choose the columns that give the largest maps. Each group of panels has a colour bar."""
    plans = []
    for n_columns in range(max(6, math.isqrt(sum(map(len, groups))) + 1), 0, -1):
        rows = _rows(groups, n_columns)
        n_columns = max(map(len, rows))
        ends = {group[-1] for group in groups}
        n_bar_rows = sum(row[-1] in ends for row in rows)
        labels = _LABELS_WIDTH + (n_columns - 1) * 2 * _GAP
        if labels_around:
            labels = n_columns * (1.6 * _LABELS_WIDTH + _GAP)
        height = (_TALLEST_SHEET - n_bar_rows * _BAR_HEIGHT) / len(rows) - _TITLE_HEIGHT
        width = min((WIDTH - 2 * _MARGIN - labels) / n_columns, min(height, _TALLEST_MAP) / aspect)
        # So many panels that they fit no page still get a size that can be read.
        width = max(width, 0.7)
        plans.append(Plan(rows, (width, width * aspect)))
    largest = max(each.size[0] for each in plans)
    fitting = [each for each in plans if each.size[0] >= _NEARLY_AS_LARGE * largest]
    return min(fitting, key=lambda each: each.n_columns * len(each.rows))


def arrange(
    figure: Figure,
    rows: Sequence[Sequence[Axes]],
    bars: Sequence[tuple[Axes, Sequence[Axes]]],
    heading: Text | None,
    key: Legend | None,
) -> None:
    """Put panels in rows, each colour bar under its panels, the heading above and the key below."""
    renderer = RendererAgg(1, 1, figure.dpi)  # type: ignore[no-untyped-call]
    pieces = {ax: _measured(ax, renderer) for row in rows for ax in row}
    bar_pieces = [(_measured(bar, renderer), owners) for bar, owners in bars]
    middles = _columns(rows, pieces, bar_pieces)
    heading_width, heading_height = _size_of(heading, renderer)
    key_width, key_height = _size_of(key, renderer)

    # Each piece gets the x of its middle, and the depth of its top below that of the figure.
    placed: list[tuple[Piece, float, float]] = []
    depth = _MARGIN + heading_height + _GAP * bool(heading)
    for row in rows:
        depth += max(pieces[ax].above for ax in row)
        placed += [(pieces[ax], middles[ax], depth) for ax in row]
        depth += max(pieces[ax].height + pieces[ax].below for ax in row) + _GAP
        under_row = [(bar, owners) for bar, owners in bar_pieces if owners[-1] in row]
        for bar, owners in under_row:
            spanned = [middles[ax] for ax in owners]
            placed.append((bar, (min(spanned) + max(spanned)) / 2, depth + bar.above))
        depth += max((bar.above + bar.height + bar.below + _GAP for bar, _ in under_row), default=0)
    height = depth + key_height + _MARGIN - _GAP * (key is None)

    left = min(middle - piece.width / 2 - piece.left for piece, middle, _ in placed)
    right = max(middle + piece.width / 2 + piece.right for piece, middle, _ in placed)
    width = max(right - left, heading_width, key_width) + 2 * _MARGIN
    shift = (width - left - right) / 2
    figure.set_size_inches(width, height)
    for piece, middle, top in placed:
        corner = (shift + middle - piece.width / 2, height - top - piece.height)
        inches = np.array([*corner, piece.width, piece.height])
        piece.ax.set_position(tuple(inches / [width, height, width, height]))
    if heading is not None:
        heading.set(x=0.5, y=1 - _MARGIN / height, va="top")
    if key is not None:
        key.borderaxespad = 0
        key.set_bbox_to_anchor((0.5, _MARGIN / height))


def _rows(groups: Sequence[Sequence[int]], n_columns: int) -> list[list[int]]:
    """Give each group rows of its own. Panels that have a bar each stand side by side."""
    runs: list[list[int]] = []
    follows_a_single = False
    for group in groups:
        if len(group) == 1 and follows_a_single:
            runs[-1] += group
        else:
            runs.append(list(group))
        follows_a_single = len(group) == 1
    return [
        run[start : start + n_columns] for run in runs for start in range(0, len(run), n_columns)
    ]


def _columns(
    rows: Sequence[Sequence[Axes]],
    pieces: dict[Axes, Piece],
    bars: Sequence[tuple[Piece, Sequence[Axes]]],
) -> dict[Axes, float]:
    """Give the x of each panel's middle, so that nothing in one column reaches into the next."""
    middles: dict[Axes, float] = {}
    edge = 0.0
    for column in range(max(map(len, rows))):
        panels = [row[column] for row in rows if column < len(row)]
        stacked = [pieces[ax] for ax in panels]
        stacked += [bar for bar, owners in bars if len(owners) == 1 and owners[0] in panels]
        middle = edge + max(piece.width / 2 + piece.left for piece in stacked)
        middles |= dict.fromkeys(panels, middle)
        edge = middle + max(piece.width / 2 + piece.right for piece in stacked) + 1.5 * _GAP
    return middles


def _measured(ax: Axes, renderer: RendererAgg) -> Piece:
    dpi = renderer.dpi
    # Only text stands out, and to ask a map's lines for their extent would be slow.
    outer = ax.get_tightbbox(renderer, bbox_extra_artists=[*ax.texts, *ax.patches])
    assert outer is not None
    inner = ax.get_position(original=True).transformed(ax.figure.transFigure)
    return Piece(
        ax,
        width=inner.width / dpi,
        height=inner.height / dpi,
        left=max(0, inner.x0 - outer.x0) / dpi,
        right=max(0, outer.x1 - inner.x1) / dpi,
        below=max(0, inner.y0 - outer.y0) / dpi,
        above=max(0, outer.y1 - inner.y1) / dpi,
    )


def _size_of(artist: Artist | None, renderer: RendererAgg) -> tuple[float, float]:
    if artist is None:
        return 0.0, 0.0
    box = artist.get_window_extent(renderer)
    return box.width / renderer.dpi, box.height / renderer.dpi
