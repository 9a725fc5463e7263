"""The figures of a fit whose errors are not Gaussian."""

from dataclasses import replace

import numpy as np
import pandas as pd

from climreg.core.arrays import Floats
from climreg.models.diagnostics.figures import draw_checks
from climreg.models.regression import figures as of_any_fit
from climreg.models.scored.result import ScoredFit
from climreg.models.scored.text import per_unit
from climreg.results.estimates.figures import coefficient_layer, draw_map, leading_terms
from climreg.results.figures import maps
from climreg.results.figures.labels import time_axis, y_label, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import series
from climreg.show.charts.series import Axis

# More rows than these are drawn as means: sooner for events, whose line jumps from zero to one.
_MOST_EVENTS = 200
_MOST_VALUES = 3000
# A mean is drawn if it has this share of the usual number of values.
_NEARLY_WHOLE = 0.9


def figures(fit: ScoredFit) -> dict[str, Drawer]:
    """Give the figures, with the default first."""
    drawers = of_any_fit.figures(fit) | {"fit": _fit, "diagnostics": _diagnostics}
    if "map" in drawers:
        drawers["map"] = _map
    if fit.effect_kind != "plain":
        drawers = {
            kind: draw for kind, draw in drawers.items() if kind not in ("contributions", "scatter")
        }
    return drawers


def _map(fit: ScoredFit, options: FigureOptions) -> None:
    """Map the slopes, as percentages or odds ratios where they are read so."""
    if options.variable or fit.effect_kind in ("plain", "other") or fit.slopes == ["intercept"]:
        draw_map(fit, options)
        return
    effects = fit.effects()
    layers = []
    for term in options.chosen_terms(fit.slopes, leading_terms(fit, options.most_panels)):
        found = effects.sel(term=term)
        layer = coefficient_layer(fit, term, options)
        bounds = None if layer.bounds is None else found[["lower", "upper"]].to_dataarray("bound")
        layers.append(
            replace(
                layer,
                values=found["effect"],
                label=f"{fit.effect_kind} {per_unit(fit, term)}",
                bounds=bounds,
                centre=float(fit.effect_kind == "odds ratio"),
            )
        )
    maps.draw_maps(layers, options)


def _fit(whole: ScoredFit, options: FigureOptions) -> None:
    """Draw y and the fit with its intervals, along time or else along the one predictor."""
    fit, ending = of_any_fit.one_series(whole, options)
    settings = fit.settings
    matrix = fit.state.matrix
    curves = {
        str(name): of_any_fit.on_all_rows(fit, values.to_numpy())
        for name, values in fit.predict().items()
    }
    observed = (fit.fitted() + fit.residuals()).to_numpy() if fit.holds_y else None
    x = time_axis(matrix.labels, len(matrix.used))
    if not x.joined:
        x = of_any_fit.axis_without_time(fit, of_any_fit.series_design(fit), curves["mean"])
        order = np.argsort(x.values)[: np.isfinite(x.values).sum()]
        x = Axis(x.values[order], x.label, joined=False)
        curves = {name: values[order] for name, values in curves.items()}
        observed = None if observed is None else observed[order]
    periods = _periods_to_average(fit, x)
    if periods is not None and observed is not None:
        _means(fit, periods, observed, curves["mean"], ending, options)
        return
    level = percent_level(settings.level)
    line = "mean"
    title = f"Fit of {y_name(settings)}{ending}"
    if settings.quantile is not None:
        line = "fitted quantile"
        title += f"\n{settings.quantile:g} quantile"
    bands = {
        f"{level}, new value": (curves["lower"], curves["upper"]),
        f"{level}, {line}": (curves["mean_lower"], curves["mean_upper"]),
    }
    series.lines_and_bands(
        options.canvas, title, x, y_label(settings), observed, {line: curves["mean"]}, bands
    )


def _periods_to_average(fit: ScoredFit, x: Axis) -> Axis | None:
    """Give each row's year or month, if the rows are so many that they would fill the panel."""
    most = _MOST_EVENTS if fit.settings.method == "binomial" else _MOST_VALUES
    if not x.joined or len(x.values) <= most or fit.settings.quantile is not None:
        return None
    if x.is_dated:
        periods = Axis(x.values.astype("datetime64[M]").astype("datetime64[D]"), "month")
    elif x.label == "year":
        periods = Axis(np.floor(x.values), "year")
    else:
        return None
    n_periods = len(np.unique(periods.values))
    return periods if 2 < n_periods <= len(x.values) / 4 else None


def _means(
    fit: ScoredFit,
    periods: Axis,
    observed: Floats,
    fitted: Floats,
    ending: str,
    options: FigureOptions,
) -> None:
    """Draw the means of y and of the fit in each year or month."""
    settings = fit.settings
    rows = pd.DataFrame(
        {"observed": observed, "fitted": np.where(np.isnan(observed), np.nan, fitted)}
    )
    by_period = rows.groupby(periods.values)
    # The mean of part of a year would show the annual cycle, and not a change.
    counts = by_period["observed"].count()
    means = by_period.mean().where(counts >= _NEARLY_WHOLE * counts[counts > 0].median(), axis=0)
    series.lines_and_bands(
        options.canvas,
        f"Fit of {y_name(settings)}{ending}",
        periods._replace(values=means.index.to_numpy()),
        f"{y_label(settings)}, mean of each {periods.label}",
        means["observed"].to_numpy(),
        {"fit, over the same rows": means["fitted"].to_numpy()},
        bands={},
    )


def _diagnostics(whole: ScoredFit, options: FigureOptions) -> None:
    if whole.status.size > 1 and not options.sel:
        draw_checks(whole.diagnostics(options.y), options)
        return
    fit, _ = of_any_fit.one_series(whole, options)
    draw_checks(fit.diagnostics(), options)
