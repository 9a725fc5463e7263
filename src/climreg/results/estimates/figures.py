"""The maps of estimates, and their intervals."""

import functools
from dataclasses import replace
from typing import Any, TypeVar

from climreg.design.spec import BREAK_NAMES, TREND
from climreg.results.estimates.result import Estimates
from climreg.results.figures import maps, picking
from climreg.results.figures.labels import period, place, refuse_blank
from climreg.results.figures.options import FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals
from climreg.show.charts.canvas import quantity
from climreg.show.charts.geography import Geography
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import diverging_for

AnyEstimates = TypeVar("AnyEstimates", bound=Estimates[Any])
# The terms whose maps have a title of their own.
_TITLES = {
    TREND: "Trend of",
    BREAK_NAMES["bend"]: "Change in the trend of",
    BREAK_NAMES["jump"]: "Jump in",
}


def leading_terms(fit: Estimates[Any], most: int) -> list[str]:
    """List the slopes in order; of too many, those that are significant in the most cells."""
    if len(fit.slopes) <= most:
        return fit.slopes
    leading = sorted(fit.slopes, key=lambda term: -int(fit.significant(term).sum()))[:most]
    return [term for term in fit.slopes if term in leading]


def one_cell(fit: AnyEstimates, options: FigureOptions) -> tuple[AnyEstimates, str]:
    """Give the result at the cell asked for, and the end of its title."""
    grid = fit.status.isel(dict.fromkeys(fit.own_dims, 0), missing_dims="ignore", drop=True)
    at = picking.one_cell(grid, options.without(*fit.own_dims).sel)
    cell = fit.isel(at)
    refuse_blank(cell.coef)
    return cell, place(grid, at) + period(fit.settings)


def draw_map(fit: Estimates[Any], options: FigureOptions) -> None:
    """Map the leading terms with dots where they are significant, or another variable."""
    is_of_terms = options.variable in fit.dataset and "term" in fit.dataset[options.variable].dims
    if options.variable and not is_of_terms:
        maps.draw_maps([maps.variable_layer(fit.dataset, options.variable)], options)
        return
    terms = options.chosen_terms(fit.terms, leading_terms(fit, options.most_panels))
    if options.variable:
        layers = [_statistic_layer(fit, term, options.variable) for term in terms]
        maps.draw_maps(layers, options)
        return
    layers = [coefficient_layer(fit, term, options) for term in terms]
    maps.draw_maps(layers, options, out_of=0 if options.terms else len(fit.slopes))


def _statistic_layer(fit: Estimates[Any], term: str, variable: str) -> Layer:
    layer = maps.variable_layer(fit.dataset.sel(term=term), variable)
    return replace(layer, title=f"{layer.title} of {term}")


def coefficient_layer(fit: Estimates[Any], term: str, options: FigureOptions) -> Layer:
    """Give the map of one term."""
    settings = fit.settings
    coef = fit[term]
    units = coef.attrs.get("units", "")
    name = settings.predictand
    if "quantile" in fit.dataset.attrs:
        name = f"the {fit.dataset.attrs['quantile']:g} quantile of {name}"
    if term in _TITLES:
        title = f"{_TITLES[term]} {name}"
        label = quantity(term, units)
    else:
        title = f"{name}: coefficient of {term}"
        label = quantity("coefficient", units)
    layer = Layer(coef, title + period(settings), label, diverging_for(settings.predictand))
    # Stations without places are listed, which leaves room for their intervals.
    if fit.status.ndim == 1 and Geography.of(fit.status) is None:
        label += f", with {percent_level(settings.level)} interval"
        layer = replace(layer, label=label, bounds=fit.conf_int(terms=[term])[0])
    significant = functools.partial(fit.significant, term)
    dots = maps.stippling(options.stipple, significant, fit.pvalue.sel(term=term), settings.alpha)
    return maps.stippled(layer, dots)


def draw_coefficients(whole: Estimates[Any], options: FigureOptions) -> None:
    """Draw the estimates of one series, with their intervals."""
    fit, ending = one_cell(whole, options)
    settings = fit.settings
    terms = options.chosen_terms(fit.terms, fit.slopes[: intervals.MOST_ROWS])
    coef = fit.coef.sel(term=terms)
    intervals.by_units(
        options.canvas,
        f"{settings.predictand}: estimates and {percent_level(settings.level)} intervals{ending}",
        "coefficient",
        terms,
        coef["units"].to_numpy().tolist(),
        coef.to_numpy(),
        fit.conf_int().sel(term=terms).to_numpy().T,
    )
