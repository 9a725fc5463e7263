"""What a map is drawn from: a layer for each panel, and the style that they share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from climreg.show.charts.scales import Scale, ScaleOptions


@dataclass(frozen=True)
class Layer:
    """One panel.

    Attributes
    ----------
    values
        The statistic, in one or two dimensions.
    title, parts
        What the panel shows. Words that all panels have go above the figure, and the others, such
        as a season or a lag, above the panel.
    label
        What the values are, with their units.
    measure
        Panels share a scale if they have the same label and the same measure. It sets apart those
        whose units are not known to be the same.
    cmap, centre, reach
        A colour map of matplotlib's; the middle of a diverging scale, or None; and how far from
        there the scale goes, if that is fixed.
    is_logarithm
        Whether the values are powers of ten, for which the bar shows the numbers themselves.
    scale
        The colours of categories, in place of a scale that is fitted to the values.
    marks, rule
        The cells that pass a test, and the words for them, such as "significant".
    ringed
        The cells of a predictor field that a model uses.
    blank, zero
        What a cell with no value means, and one that is exactly zero.
    bounds
        Intervals, along a first dimension, for cells that make no map.
    """

    values: xr.DataArray
    title: str
    label: str
    cmap: Any = "RdBu_r"
    parts: tuple[str, ...] = ()
    measure: Hashable = None
    centre: float | None = 0.0
    reach: float | None = None
    is_logarithm: bool = False
    scale: Scale | None = None
    marks: xr.DataArray | None = None
    rule: str = ""
    ringed: xr.DataArray | None = None
    blank: str = "no value"
    zero: str = "exactly zero"
    bounds: xr.DataArray | None = None


@dataclass(frozen=True, kw_only=True)
class MapStyle:
    """The caller's choices for maps. `climreg.plot` describes them."""

    scale: ScaleOptions = field(default_factory=ScaleOptions)
    label: str | None = None
    projection: Any = None
    central_longitude: float | None = None
    hatch: bool = False
    coastlines: bool = True


def sharing_a_scale(layers: Sequence[Layer]) -> list[list[int]]:
    """Group the positions of the layers whose values are of one kind, in one unit."""
    groups: dict[Hashable, list[int]] = {}
    for position, layer in enumerate(layers):
        categories = None if layer.scale is None else str(layer.scale.ticks)
        kind = (layer.label, layer.measure, layer.centre, layer.reach, categories)
        groups.setdefault(kind, []).append(position)
    return list(groups.values())


def titles(layers: Sequence[Layer]) -> tuple[str, list[str]]:
    """Give the words that all panels have, and those that are each one's own."""
    phrases = [(layer.title, *layer.parts) for layer in layers]
    shared = [phrase for phrase in phrases[0] if all(phrase in own for own in phrases)]
    of_panels = [_joined([phrase for phrase in own if phrase not in shared]) for own in phrases]
    if layers[0].title in shared[:1]:
        return ": ".join(filter(None, [shared[0], _joined(shared[1:])])), of_panels
    return _joined(shared), of_panels


def _joined(phrases: Sequence[str]) -> str:
    return ", ".join(phrase for phrase in phrases if phrase)
