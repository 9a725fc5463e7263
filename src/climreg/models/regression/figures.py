"""The figures that a fit has, whatever its estimator."""

from typing import NamedTuple, TypeVar

import numpy as np

from climreg.core.arrays import Floats
from climreg.design.spec import TREND
from climreg.errors import OptionError
from climreg.models.regression.result import Fit
from climreg.results.estimates.figures import draw_coefficients, draw_map, one_cell
from climreg.results.figures.labels import time_axis, y_label, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import series
from climreg.show.charts.canvas import quantity
from climreg.show.charts.series import Axis

AnyFit = TypeVar("AnyFit", bound=Fit)
_MOST_CONTRIBUTIONS = 8


class SeriesDesign(NamedTuple):
    """One series' fitted `cycle` (row,) and its `terms` (term, row), NaN at the rows it lacks."""

    cycle: Floats
    terms: Floats


def figures(fit: Fit) -> dict[str, Drawer]:
    """Give the figures of a fit, with the default first."""
    drawers: dict[str, Drawer] = {}
    if fit.status.size > 1:
        drawers["map"] = draw_map
    drawers |= {"fit": draw_fit, "contributions": _contributions, "coefficients": draw_coefficients}
    if _scattered_terms(fit):
        drawers["scatter"] = _scatter
    return drawers


def one_series(fit: AnyFit, options: FigureOptions) -> tuple[AnyFit, str]:
    """Give the fit of the cell asked for, and the end of its title."""
    if options.y is not None:
        fit = fit.with_y(options.y)
    return one_cell(fit, options)


def series_design(fit: Fit) -> SeriesDesign:
    """Give the design of one series, at all of its rows."""
    n_cycle = fit.state.matrix.spec.cycle.size
    design = on_all_rows(fit, fit.state.design_at({}))
    cycle = fit.state.cells["cycle_coef"].to_numpy() @ design[:n_cycle]
    return SeriesDesign(cycle, design[n_cycle:])


def _rows_axis(fit: Fit) -> Axis:
    matrix = fit.state.matrix
    return time_axis(matrix.labels, len(matrix.used))


def on_all_rows(fit: Fit, values: Floats) -> Floats:
    """Put values at the rows used on all rows, so that a line breaks at each gap."""
    used = fit.state.matrix.used
    spaced = np.full((*values.shape[:-1], len(used)), np.nan)
    spaced[..., used] = values
    return spaced


def draw_fit(whole: Fit, options: FigureOptions) -> None:
    """Draw y and the fit with its intervals, both less the cycle."""
    fit, ending = one_series(whole, options)
    settings = fit.settings
    columns = series_design(fit)
    curves = {
        str(name): on_all_rows(fit, values.to_numpy()) - columns.cycle
        for name, values in fit.predict().items()
    }
    if fit.holds_y:
        curves["observed"] = (fit.fitted() + fit.residuals()).to_numpy() - columns.cycle

    x = _rows_axis(fit)
    if not x.joined:
        x = axis_without_time(fit, columns, curves["mean"])
        order = np.argsort(x.values)[: np.isfinite(x.values).sum()]
        x = x._replace(values=x.values[order])
        curves = {name: values[order] for name, values in curves.items()}

    level = percent_level(settings.level)
    bands = {
        f"{level}, new value": (curves["lower"], curves["upper"]),
        f"{level}, {settings.model.removeprefix('the ')}": (
            curves["mean_lower"],
            curves["mean_upper"],
        ),
    }
    label = y_label(settings)
    if settings.cycle:
        label += ", less its cycle"
    title = _fit_title(fit, ending)
    lines = {"fit": curves["mean"]}
    series.lines_and_bands(options.canvas, title, x, label, curves.get("observed"), lines, bands)


def axis_without_time(fit: Fit, columns: SeriesDesign, fitted: Floats) -> Axis:
    """Give the one numeric predictor to draw against, or else the fitted values."""
    spec = fit.state.matrix.spec
    if len(spec.variables) == 1 and not spec.levels and TREND not in fit.terms:
        name = fit.slopes[0]
        return Axis(columns.terms[fit.terms.index(name)], name, joined=False)
    return Axis(fitted, "fitted value", joined=False)


def _fit_title(fit: Fit, ending: str) -> str:
    settings = fit.settings
    if fit.slopes != [TREND]:
        return f"Fit of {y_name(settings)}{ending}"
    lower, upper = fit.conf_int(terms=[TREND]).to_numpy()[0]
    interval = "not tested"
    if lower <= upper:
        interval = f"{percent_level(settings.level)} interval {lower:.3g} to {upper:.3g}"
    slope = quantity(f"{float(fit[TREND]):.3g}, {interval}", fit[TREND].attrs.get("units", ""))
    return f"Trend of {y_name(settings)}{ending}\n{slope}"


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
    title = f"Contributions to {y_name(fit.settings)}{ending}"
    label = quantity("about the mean", fit.settings.predictand_units)
    series.contributions(options.canvas, title, _rows_axis(fit), label, shown)


def _scattered_terms(fit: Fit) -> list[str]:
    """List the terms that are one numeric predictor each."""
    terms = fit.state.matrix.spec.terms
    plain = [term for term in terms if len(term.parts) == 1 and not term.is_timed]
    return [term.name for term in plain if term.parts[0].level is None and term.parts[0].power == 1]


def _scatter(whole: Fit, options: FigureOptions) -> None:
    """Draw y against one predictor, less what the other terms add, with its times as colours."""
    fit, ending = one_series(whole, options)
    known = _scattered_terms(fit)
    name, *more = options.chosen_terms(known, known[:1])
    if more:
        raise OptionError("A scatter has one predictor. Name it with term= (--term).")
    spec = fit.state.matrix.spec
    place = fit.terms.index(name)
    columns = series_design(fit)
    by_term = np.nan_to_num(fit.coef.to_numpy())[:, None] * columns.terms
    fitted = by_term.sum(axis=0) + columns.cycle
    # The powers and the other lags of a predictor: only the powers move with it.
    own = [
        other
        for other in spec.groups[spec.terms[place].group]
        if spec.terms[other].parts[0].lag == spec.terms[place].parts[0].lag
    ]
    curve = by_term[own].sum(axis=0)
    curve += np.nanmean(fitted - curve)

    label = y_label(fit.settings)
    if len(fit.slopes) > len(own):
        label += ", less the other terms"
    elif fit.settings.cycle:
        label += ", less its cycle"
    x = Axis(columns.terms[place], quantity(name, spec.units.get(name, "")), joined=False)
    title = f"{y_name(fit.settings)} against {name}{ending}"
    observed = curve + fit.residuals().to_numpy()
    series.scatter_in_time(options.canvas, title, x, label, observed, curve, _rows_axis(fit))
