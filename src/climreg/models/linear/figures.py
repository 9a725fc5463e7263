"""The figures that least squares adds to those of every fit."""

from dataclasses import replace

from climreg.errors import OptionError
from climreg.models.diagnostics.figures import draw_checks, draw_residuals
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression import figures as of_any_fit
from climreg.results.estimates.figures import coefficient_layer, draw_map, leading_terms
from climreg.results.figures import maps
from climreg.results.figures.labels import refuse_blank, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals
from climreg.show.charts.canvas import quantity
from climreg.show.charts.series import Axis


def figures(fit: LeastSquaresFit) -> dict[str, Drawer]:
    """Give the figures of a fit, with the default first."""
    drawers = of_any_fit.figures(fit)
    if "map" in drawers:
        drawers["map"] = _map
    if len(fit.terms) > 1 and not fit.searched_terms:
        drawers["ellipse"] = _ellipse
    drawers["diagnostics"] = _diagnostics
    return drawers


def _map(fit: LeastSquaresFit, options: FigureOptions) -> None:
    if options.variable != "per_sd":
        draw_map(fit, options)
        return
    slopes = fit.per_sd()["coef"]
    label = quantity("for one standard deviation of the term", fit.settings.predictand_units)
    layers = []
    for term in options.chosen_terms(fit.slopes, leading_terms(fit, options.most_panels)):
        layer = coefficient_layer(fit, term, options)
        values = slopes.sel(term=term)
        layers.append(replace(layer, values=values, label=label, measure=None, bounds=None))
    maps.draw_maps(layers, options)


def _ellipse(whole: LeastSquaresFit, options: FigureOptions) -> None:
    fit, ending = of_any_fit.one_series(whole, options)
    usual = fit.slopes if len(fit.slopes) > 1 else fit.terms
    terms = options.chosen_terms(fit.terms, usual[:2])
    if len(terms) != 2:
        raise OptionError("An ellipse needs two terms. Name them with term= (--term).")
    region = fit.region(terms)
    outline = region.outline().to_numpy()
    refuse_blank(outline)
    intervals.ellipse(
        options.canvas,
        f"{percent_level(region.level)} confidence region, {y_name(fit.settings)}{ending}",
        [quantity(term, fit[term].attrs.get("units", "")) for term in region.terms],
        region.centre.to_numpy(),
        outline,
        fit.conf_int().sel(term=region.terms).to_numpy(),
    )


def _diagnostics(whole: LeastSquaresFit, options: FigureOptions) -> None:
    if whole.status.size > 1 and not options.sel:
        draw_checks(whole.diagnostics(options.y), options)
        return
    fit, _ = of_any_fit.one_series(whole, options)
    fitted = fit.fitted().to_numpy() - of_any_fit.series_design(fit).cycle
    label = "fitted value, less the cycle" if fit.settings.cycle else "fitted value"
    draw_residuals(fit.diagnostics(), Axis(fitted[fit.state.matrix.used], label), options)
