"""The figures of an attribution."""

import numpy as np
import xarray as xr

from climreg.models.attribution.result import Attribution
from climreg.models.extremes import figures as of_extremes
from climreg.models.extremes.climates import Climates
from climreg.models.regression.figures import one_series
from climreg.results.figures import maps
from climreg.results.figures.labels import y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show.charts.canvas import quantity
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import diverging_for

# The scale of the ratio's map ends at this power of ten, which infinity is drawn beyond.
_DECADES = 2.0


def figures(found: Attribution) -> dict[str, Drawer]:
    """Give the figures, with the default first."""
    drawers = of_extremes.figures(found) | {"return_level": _return_levels}
    if "map" in drawers:
        return drawers | {"map": _map}
    return {"return_level": _return_levels} | drawers


def _return_levels(whole: Attribution, options: FigureOptions) -> None:
    found, ending = one_series(whole, options)
    settings = found.settings
    now, then = found.state.cells["climates"].to_numpy().reshape(2, -1, 1)
    climates = [
        Climates(now, {}, name=f"now: {settings.now}"),
        Climates(then, {}, name=f"then: {settings.then}"),
    ]
    of_extremes.draw_return_levels(found, climates, ending, options, float(found.dataset["event"]))


def _map(found: Attribution, options: FigureOptions) -> None:
    """Map the probability ratio and the change in intensity, or what else is asked for."""
    if options.variable or options.terms:
        of_extremes.figures(found)["map"](found, options)
        return
    settings = found.settings
    dataset = found.dataset
    title = f"Extremes of {y_name(settings)}, {settings.now} against {settings.then}"
    colours = diverging_for(settings.predictand)
    limit = 10 ** (_DECADES + 1)
    decades = xr.apply_ufunc(np.log10, dataset["probability_ratio"].clip(1 / limit, limit))
    layers = [
        Layer(
            decades,
            title,
            "times as likely now as then",
            colours,
            parts=("probability ratio",),
            reach=_DECADES,
            is_logarithm=True,
        ),
        Layer(
            dataset["intensity_change"],
            title,
            quantity("change", settings.predictand_units),
            colours,
            parts=("change in intensity",),
        ),
    ]
    if options.stipple:
        marks = (dataset["intensity_change_lower"] > 0) | (dataset["intensity_change_upper"] < 0)
        dots = maps.Stippling(marks, "significant, by the interval of that cell alone")
        layers = [maps.stippled(layer, dots) for layer in layers]
    maps.draw_maps(layers[: options.most_panels], options)
