"""The figures that a fit has, whatever its estimator."""

import functools
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from climreg.core.arrays import Floats
from climreg.design.spec import TREND
from climreg.errors import OptionError
from climreg.models.regression.result import Fit
from climreg.results.figures import maps, picking
from climreg.results.figures.labels import period, place, refuse_blank, time_axis, y_label
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals, series
from climreg.show.charts.canvas import quantity
from climreg.show.charts.geography import Geography
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import diverging_for
from climreg.show.charts.series import Axis

AnyFit = TypeVar("AnyFit", bound=Fit)
_TERM_VARIABLES = ("stderr", "tvalue", "df", "pvalue")
_MOST_CONTRIBUTIONS = 8


class SeriesDesign(NamedTuple):
    """One series' fitted `cycle` (row,) and its `terms` (term, row), NaN at the rows it lacks."""

    cycle: Floats
    terms: Floats


def figures(fit: Fit) -> dict[str, Drawer]:
    """Give the figures of a fit, with the default first."""
    drawers: dict[str, Drawer] = {}
    if fit.status.size > 1:
        drawers["map"] = _map
    return drawers | {"fit": _fit, "contributions": _contributions, "coefficients": _coefficients}


def leading_terms(fit: Fit, most: int) -> list[str]:
    """List the slopes in order; of too many, those that are significant in the most cells."""
    if len(fit.slopes) <= most:
        return fit.slopes
    leading = sorted(fit.slopes, key=lambda term: -int(fit.significant(term).sum()))[:most]
    return [term for term in fit.slopes if term in leading]


def one_series(fit: AnyFit, options: FigureOptions) -> tuple[AnyFit, str]:
    """Give the fit of the cell asked for, and the end of its title."""
    if options.y is not None:
        fit = fit.with_y(options.y)
    at = picking.one_cell(fit.status, options.sel)
    cell = fit.isel(at)
    refuse_blank(cell.coef)
    return cell, place(fit.status, at) + period(fit.settings)


def series_design(fit: Fit) -> SeriesDesign:
    """Give the design of one series, at all of its rows."""
    n_cycle = fit.state.matrix.spec.cycle.size
    design = _on_all_rows(fit, fit.state.design_at({}))
    cycle = fit.state.cells["cycle_coef"].to_numpy() @ design[:n_cycle]
    return SeriesDesign(cycle, design[n_cycle:])


def _map(fit: Fit, options: FigureOptions) -> None:
    if options.variable and options.variable not in _TERM_VARIABLES:
        maps.draw_maps([maps.variable_layer(fit.dataset, options.variable)], options)
        return
    terms = options.chosen_terms(fit.terms, leading_terms(fit, options.most_panels))
    if options.variable:
        layers = [_statistic_layer(fit, term, options.variable) for term in terms]
        maps.draw_maps(layers, options)
        return
    layers = [_coefficient_layer(fit, term, options) for term in terms]
    maps.draw_maps(layers, options, out_of=0 if options.terms else len(fit.slopes))


def _statistic_layer(fit: Fit, term: str, variable: str) -> Layer:
    layer = maps.variable_layer(fit.dataset.sel(term=term), variable)
    return replace(layer, title=f"{layer.title} of {term}")


def _coefficient_layer(fit: Fit, term: str, options: FigureOptions) -> Layer:
    settings = fit.settings
    coef = fit[term]
    units = coef.attrs.get("units", "")
    if term == TREND:
        title = f"Trend of {settings.predictand}"
        label = quantity("trend", units)
    else:
        title = f"{settings.predictand}: coefficient of {term}"
        label = quantity("coefficient", units)
    layer = Layer(coef, title + period(settings), label, diverging_for(settings.predictand))
    # Stations without places are listed, which leaves room for their intervals.
    if fit.status.ndim == 1 and Geography.of(fit.status) is None:
        label += f", with {percent_level(settings.level)} interval"
        layer = replace(layer, label=label, bounds=fit.conf_int(terms=[term])[0])
    significant = functools.partial(fit.significant, term)
    dots = maps.stippling(options.stipple, significant, fit.pvalue.sel(term=term), settings.alpha)
    return maps.stippled(layer, dots)


def _rows_axis(fit: Fit) -> Axis:
    matrix = fit.state.matrix
    return time_axis(matrix.labels, len(matrix.used))


def _on_all_rows(fit: Fit, values: Floats) -> Floats:
    """Put values at the rows used on all rows, so that a line breaks at each gap."""
    used = fit.state.matrix.used
    spaced = np.full((*values.shape[:-1], len(used)), np.nan)
    spaced[..., used] = values
    return spaced


def _fit(whole: Fit, options: FigureOptions) -> None:
    """Draw y and the fit with its intervals, both less the cycle."""
    fit, ending = one_series(whole, options)
    settings = fit.settings
    columns = series_design(fit)
    curves = {
        str(name): _on_all_rows(fit, values.to_numpy()) - columns.cycle
        for name, values in fit.predict().items()
    }
    if fit.holds_y:
        curves["observed"] = (fit.fitted() + fit.residuals()).to_numpy() - columns.cycle

    x = _rows_axis(fit)
    if not x.joined:
        x = _axis_without_time(fit, columns, curves["mean"])
        order = np.argsort(x.values)[: np.isfinite(x.values).sum()]
        x = x._replace(values=x.values[order])
        curves = {name: values[order] for name, values in curves.items()}

    level = percent_level(settings.level)
    bands = {
        f"{level}, new value": (curves["lower"], curves["upper"]),
        f"{level}, mean": (curves["mean_lower"], curves["mean_upper"]),
    }
    label = y_label(settings)
    if settings.cycle:
        label += ", less its cycle"
    title = _fit_title(fit, ending)
    lines = {"fit": curves["mean"]}
    series.lines_and_bands(options.canvas, title, x, label, curves.get("observed"), lines, bands)


def _axis_without_time(fit: Fit, columns: SeriesDesign, fitted: Floats) -> Axis:
    """Give the one numeric predictor to draw against, or else the fitted values."""
    spec = fit.state.matrix.spec
    if len(spec.variables) == 1 and not spec.levels and TREND not in fit.terms:
        name = fit.slopes[0]
        return Axis(columns.terms[fit.terms.index(name)], name, joined=False)
    return Axis(fitted, "fitted value", joined=False)


def _fit_title(fit: Fit, ending: str) -> str:
    settings = fit.settings
    if fit.slopes != [TREND]:
        return f"Fit of {settings.predictand}{ending}"
    lower, upper = fit.conf_int(terms=[TREND]).to_numpy()[0]
    interval = "not tested"
    if lower <= upper:
        interval = f"{percent_level(settings.level)} interval {lower:.3g} to {upper:.3g}"
    slope = quantity(f"{float(fit[TREND]):.3g}, {interval}", fit[TREND].attrs.get("units", ""))
    return f"Trend of {settings.predictand}{ending}\n{slope}"


def _contributions(whole: Fit, options: FigureOptions) -> None:
    """Draw what each group of terms adds to the fit, about its mean."""
    fit, ending = one_series(whole, options)
    by_term = np.nan_to_num(fit.coef.to_numpy())[:, None] * series_design(fit).terms
    groups = fit.state.matrix.spec.slope_groups
    effects = {name: by_term[places].sum(axis=0) for name, places in groups.items()}
    largest = sorted(effects, key=lambda name: -np.nanvar(effects[name]))[:_MOST_CONTRIBUTIONS]
    names = options.chosen_terms(list(effects), [name for name in effects if name in largest])

    shown = {name: effects[name] for name in names}
    others = [effect for name, effect in effects.items() if name not in shown]
    if others and not options.terms:
        shown[f"the other {len(others)}"] = np.sum(others, axis=0)
    shown = {name: effect - np.nanmean(effect) for name, effect in shown.items()}
    if fit.holds_y and (options.canvas.n_given_axes or np.inf) > len(shown):
        shown["residuals"] = fit.residuals().to_numpy()
    if not shown:
        raise OptionError("This fit has only an intercept, and so no contributions.")
    title = f"Contributions to {fit.settings.predictand}{ending}"
    label = quantity("about the mean", fit.settings.predictand_units)
    series.contributions(options.canvas, title, _rows_axis(fit), label, shown)


def _coefficients(whole: Fit, options: FigureOptions) -> None:
    fit, ending = one_series(whole, options)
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
