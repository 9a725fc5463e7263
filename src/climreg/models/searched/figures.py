"""The figures that a search adds: when the line breaks, and which lags were chosen."""

import functools

import numpy as np

from climreg.models.linear import figures as of_least_squares
from climreg.models.linear.breaks import when
from climreg.models.regression.figures import draw_fit, one_series
from climreg.models.searched.result import SearchedFit
from climreg.models.searched.text import significant_breaks
from climreg.results.figures import maps
from climreg.results.figures.labels import season_and_period, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show import text
from climreg.show.charts import series
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import Scale


def figures(fit: SearchedFit) -> dict[str, Drawer]:
    """Give the figures of a fit, with the default first."""
    drawers = of_least_squares.figures(fit)
    if "lags" in fit.dataset:
        return drawers | ({"lags": _lag_maps} if "map" in drawers else {})
    drawers["fit"] = _fit
    return drawers | ({"breaks": _time_map} if "map" in drawers else {})


def _fit(whole: SearchedFit, options: FigureOptions) -> None:
    """Draw the fit, and mark the time of each break with its interval."""
    draw_fit(whole, options)
    fit, _ = one_series(whole, options)
    names = ("break_time", "break_lower", "break_upper", "break_pvalue")
    times, lower, upper, pvalues = (np.ravel(fit.dataset[name]) for name in names)
    if np.isnan(times).all():
        return
    level = percent_level(fit.settings.level)
    labels = [
        f"{when(fit, time)}, p = {text.pvalue(pvalue)}"
        for time, pvalue in zip(times, pvalues, strict=True)
    ]
    series.mark_times(
        options.canvas, times, (lower, upper), labels, f"Orange: {level} interval of the time"
    )


def _time_map(fit: SearchedFit, options: FigureOptions) -> None:
    settings = fit.settings
    title = f"Time of the best break in {y_name(settings)}{season_and_period(fit)}"
    layer = Layer(fit.dataset["break_time"], title, "time", "viridis", centre=None)
    significant = functools.partial(significant_breaks, fit)
    dots = maps.stippling(options.stipple, significant, fit.dataset["break_pvalue"], settings.alpha)
    maps.draw_maps([maps.stippled(layer, dots)], options)


def _lag_maps(fit: SearchedFit, options: FigureOptions) -> None:
    settings = fit.settings
    title = f"Best lag for {y_name(settings)}{season_and_period(fit)}"
    clock = fit.state.matrix.spec.clock
    step = "one row" if clock is None else clock.duration(1)
    label = f"lead of the predictor, in steps of {step}"
    scale = Scale.of_lags(fit.lags.to_numpy())
    layers = []
    for term in options.chosen_terms(fit.searched_terms, fit.searched_terms[: options.most_panels]):
        lags = fit.lags.sel(term=term)
        layer = Layer(lags, title, label, parts=(term,), scale=scale)
        significant = functools.partial(fit.significant, term)
        dots = maps.stippling(
            options.stipple, significant, fit.pvalue.sel(term=term), settings.alpha
        )
        layers.append(maps.stippled(layer, dots))
    maps.draw_maps(layers, options)
