"""The maps of estimates, and their intervals."""

import functools
from dataclasses import replace
from typing import Any, TypeVar

from climreg.design.spec import BREAK_NAMES, TREND, Part
from climreg.results.estimates.result import Estimates
from climreg.results.figures import maps, picking
from climreg.results.figures.labels import place, refuse_blank, season_and_period, y_name
from climreg.results.figures.options import FigureOptions
from climreg.results.modelled import Modelled
from climreg.results.result import Result
from climreg.results.summary import percent_level
from climreg.show.charts import intervals
from climreg.show.charts.canvas import quantity
from climreg.show.charts.geography import Geography
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import diverging_for

AnyEstimates = TypeVar("AnyEstimates", bound=Estimates[Any])
# The terms whose maps have a title of their own.
_TITLES = {
    TREND: "Trend of",
    BREAK_NAMES["bend"]: "Change in the trend of",
    BREAK_NAMES["jump"]: "Jump in",
}
_IN_TERMS_UNITS = ("coef", "stderr")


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
    return cell, place(grid, at) + season_and_period(fit)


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
    if variable not in _IN_TERMS_UNITS:
        return replace(layer, parts=(term_in_words(fit, term),))
    label = quantity(variable, fit.units_in_words().get(term, ""))
    return replace(
        layer, parts=(term_in_words(fit, term),), label=label, measure=measure_of(fit, term)
    )


def term_in_words(fit: Result[Any], term: str) -> str:
    """Name a term. For a lagged predictor, say which of the two leads, and by how long."""
    part = _only_part(fit, term)
    if part is None or not isinstance(fit, Modelled):
        return term
    clock = fit.state.matrix.spec.clock
    predictor = replace(part, lag=0).name
    if clock is None or term != f"lag({predictor}, {part.lag})":
        return term
    if not part.lag:
        return f"{predictor}, no lag"
    leader = predictor if part.lag > 0 else y_name(fit.settings)
    lead = f"{leader} leads by {clock.duration(abs(part.lag))}"
    return lead if part.lag > 0 else f"{predictor}; {lead}"


def _only_part(fit: Result[Any], term: str) -> Part | None:
    """Give the one variable of which a term is made, where the result still knows that."""
    if not isinstance(fit, Modelled):
        return None
    for each in fit.state.matrix.spec.terms:
        if each.name == term and len(each.parts) == 1:
            part: Part = each.parts[0]
            return part
    return None


def measure_of(fit: Result[Any], term: str) -> str | None:
    """Set a term apart if its predictor has no units, since indices differ widely in size."""
    part = _only_part(fit, term)
    if part is None or not isinstance(fit, Modelled):
        return term
    if part.variable in fit.state.matrix.spec.units or part.variable is None:
        return None
    return replace(part, lag=0).name


def coefficient_layer(fit: Estimates[Any], term: str, options: FigureOptions) -> Layer:
    """Give the map of one term."""
    settings = fit.settings
    coef = fit[term].assign_coords(term=term)
    units = fit.units_in_words(named=options.panels != "term").get(term, "")
    name = y_name(settings)
    parts = []
    if term in _TITLES and len(options.terms or fit.slopes) == 1:
        title = f"{_TITLES[term]} {name}"
    else:
        title = f"Regression of {name}"
        parts.append(term_in_words(fit, term))
    if "quantile" in fit.dataset.attrs:
        parts.append(f"{fit.dataset.attrs['quantile']:g} quantile")
    label = quantity(term if term in _TITLES else "coefficient", units)
    layer = Layer(
        coef,
        title + season_and_period(fit),
        label,
        diverging_for(settings.predictand),
        parts=tuple(parts),
        measure=None if options.panels == "term" else measure_of(fit, term),
    )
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
    # Terms in the same units may share an axis, and each row has its predictor's name.
    units = fit.units_in_words(named=False)
    intervals.by_units(
        options.canvas,
        f"{y_name(settings)}: estimates and {percent_level(settings.level)} intervals{ending}",
        "coefficient",
        terms,
        [units.get(term, "") for term in terms],
        coef.to_numpy(),
        fit.conf_int().sel(term=terms).to_numpy().T,
    )
