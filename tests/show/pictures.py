"""Reading a figure as it is drawn."""

import itertools

import cartopy.crs
import numpy as np
import pytest
from matplotlib.text import Text


def drawn_text(figure):
    """Give each piece of text that is drawn, with its box."""
    seen, draw = [], Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text():
            seen.append(text)
        draw(text, renderer)

    figure.canvas.draw()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.set_layout_engine("none")
        figure.canvas.draw()
    return [(text, text.get_window_extent()) for text in dict.fromkeys(seen)]


def assert_text_is_legible(figure):
    """Check that all text is in view, that none is mathematics, and that none overlaps."""
    boxes = drawn_text(figure)
    assert len(boxes) > 4
    for text, box in boxes:
        assert all(figure.bbox.padded(1).contains(*corner) for corner in box.corners()), text
        assert not text._preprocess_math(text.get_text())[1] or "mathdefault" in text.get_text()
    upright = [(text, box) for text, box in boxes if text.get_rotation() % 90 == 0]
    for (a, first), (b, second) in itertools.combinations(upright, 2):
        assert not first.padded(-1).overlaps(second), (a, b)


def written(figure):
    return [text.get_text().replace("\n", " ") for text in figure.findobj(Text)]


def map_axes(figure):
    return [ax for ax in figure.axes if ax.images]


def colour_bars(figure):
    return [ax for ax in figure.axes if hasattr(ax, "_colorbar")]


def painted(figure, lon, lat):
    """Give the colour of the picture at a place."""
    figure.canvas.draw()
    ax = figure.axes[0]
    degrees = (
        cartopy.crs.PlateCarree()._as_mpl_transform(ax)
        if hasattr(ax, "projection")
        else ax.transData
    )
    x, y = degrees.transform((lon, lat))
    return np.asarray(figure.canvas.buffer_rgba())[-int(y), int(x), :3].astype(int)
