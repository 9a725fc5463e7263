"""The map of any labelled array, such as the difference of two slopes."""

from dataclasses import replace

import numpy as np
import xarray as xr

from climreg.errors import ClimregError, OptionError
from climreg.results.figures import maps, picking
from climreg.results.figures.options import FigureOptions
from climreg.show.charts.canvas import quantity
from climreg.show.charts.scales import diverging_for


def draw_map(array: xr.DataArray, options: FigureOptions) -> None:
    """Map an array, under its long name and in its units."""
    if options.variable:
        raise OptionError("An array has no other variable. Leave variable= out.")
    if array.dtype.kind not in "iufb":
        raise ClimregError(f"This array holds {array.dtype} values. Map one of real numbers.")
    if array.size < 2:
        raise ClimregError("This array has one value at most, which makes no map. Pass a field.")
    if options.terms:
        if "term" not in array.dims:
            raise OptionError("This array has no terms. Leave term= out.")
        places = [picking.position(array["term"], term) for term in options.terms]
        array = array.isel(term=places)
        if options.panels is None:
            options = replace(options, panels="term")

    name = "" if array.name is None else str(array.name)
    title = str(array.attrs.get("long_name", name))
    values = array.astype(np.float64)
    if options.panels == "term" and "units" in array.coords:
        # Each of a result's terms has units of its own.
        layers = []
        for position in options.along(array["term"], usual=[0]):
            of_term = values.isel(term=position)
            layer = maps.plain_layer(of_term, title, quantity(name, of_term["units"].item()))
            layers.append(replace(layer, parts=(str(of_term["term"].item()),)))
        options = options.without("term")
    else:
        label = quantity(name or "value", str(array.attrs.get("units", "")))
        layers = [maps.plain_layer(values, title, label)]
    colours = diverging_for(f"{name} {title}" if title != name else name)
    maps.draw_maps(
        [layer if layer.centre is None else replace(layer, cmap=colours) for layer in layers],
        options,
    )
