"""Figures of a fit and of its diagnostics."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr
from scipy import special

from climreg.api.diagnostics import Diagnostics
from climreg.api.figures.request import Asked, period, place, refuse_blank, time_axis, y_label
from climreg.api.fit import Fit
from climreg.core.arrays import Floats
from climreg.design.spec import INTERCEPT, TREND
from climreg.errors import OptionError
from climreg.show.charts import choices, intervals, series
from climreg.show.charts.canvas import quantity
from climreg.show.charts.geography import Geography
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import diverging_for
from climreg.show.charts.series import Axis

_MOST_PARTS = 8
_MOST_LAGS = 36


def kinds(fit: Fit) -> dict[str, Callable[[Fit, Asked], None]]:
    """Give the figures of a fit, with the default first."""
    of_series: dict[str, Callable[[Fit, Asked], None]] = {
        "fit": _fit,
        "contributions": _contributions,
        "coefficients": _coefficients,
        "ellipse": _ellipse,
        "diagnostics": _diagnostics,
    }
    return {"map": _map, **of_series} if fit.status.size > 1 else of_series


def diagnostics_kinds(_: Diagnostics) -> dict[str, Callable[[Diagnostics, Asked], None]]:
    """Give the one figure of diagnostics."""
    return {"diagnostics": _checks}


def slopes(fit: Fit) -> list[str]:
    """List the terms but the intercept, unless it stands alone."""
    return [name for name in fit.terms if name != INTERCEPT] or fit.terms


def leading_terms(fit: Fit, most: int) -> list[str]:
    """List the slopes in order; of too many, those that are significant in the most cells."""
    names = slopes(fit)
    if len(names) <= most:
        return names
    top = sorted(names, key=lambda name: -int(fit.significant(name).sum()))[:most]
    return [name for name in names if name in top]


def _map(fit: Fit, asked: Asked) -> None:
    if asked.variable in ("stderr", "tvalue", "df", "pvalue"):
        terms = asked.chosen_terms(fit.terms, leading_terms(fit, asked.most_panels))
        layers = [asked.plain_layer(fit.dataset.sel(term=term)) for term in terms]
        return asked.draw_maps(
            [
                replace(each, title=f"{each.title} of {term}")
                for each, term in zip(layers, terms, strict=True)
            ]
        )
    if asked.variable:
        return asked.draw_maps([asked.plain_layer(fit.dataset)])
    settings, layers = fit.dataset.attrs, []
    names = asked.chosen_terms(fit.terms, leading_terms(fit, asked.most_panels))
    listed = fit.status.ndim == 1 and Geography.of(fit.status) is None
    for term in names:
        name, coef = settings["predictand"], fit[term]
        title = f"Trend of {name}" if term == TREND else f"{name}: coefficient of {term}"
        label = quantity("trend" if term == TREND else "coefficient", coef.attrs.get("units", ""))
        layers.append(
            Layer(
                coef,
                title + period(settings),
                label + f", with {100 * settings['level']:g}% interval" * listed,
                diverging_for(name),
                bounds=fit.conf_int(terms=[term])[0] if listed else None,
                **asked.marks(
                    partial(fit.significant, term), fit.pvalue.sel(term=term), settings["alpha"]
                ),
            )
        )
    return asked.draw_maps(layers, len(slopes(fit)) * (not asked.terms))


def _one(fit: Fit, asked: Asked) -> tuple[Fit, str]:
    """Give the fit of the cell asked for, and the end of its title."""
    fit = fit if asked.y is None else fit.with_y(asked.y)
    at = asked.one_cell(fit.status)
    own = fit.isel(at)
    refuse_blank(own.coef)
    return own, place(fit.status, at) + period(fit.dataset.attrs)


def _rows(fit: Fit) -> Axis:
    model = fit._fit_state.matrix
    return time_axis(model.labels, len(model.used))


def _spread_out(fit: Fit, values: Floats) -> Floats:
    """Put values at the rows used on all rows, so that a line breaks at each gap."""
    used = fit._fit_state.matrix.used
    full = np.full((*values.shape[:-1], len(used)), np.nan)
    full[..., used] = values
    return full


def _columns(fit: Fit) -> tuple[Floats, Floats]:
    """Give the cycle's part of a series, and the terms' columns (term, row)."""
    state, size = fit._fit_state, fit._fit_state.matrix.spec.cycle.size
    columns = state.matrix.columns.copy()
    for column, source in state.matrix.fields.items():
        columns[column] = source.at_cell({})
    columns = _spread_out(fit, np.where(state.present(), columns, np.nan))
    return state.cells["cycle_coef"].to_numpy() @ columns[:size], columns[size:]


def _fit(whole: Fit, asked: Asked) -> None:
    fit, ending = _one(whole, asked)
    settings, x, (cycle, columns) = fit.dataset.attrs, _rows(fit), _columns(fit)
    found = {
        name: _spread_out(fit, each.to_numpy()) - cycle for name, each in fit.predict().items()
    }
    observed = (fit.fitted() + fit.residuals()).to_numpy() - cycle if fit.holds_y else None
    if not x.joined:
        spec = fit._fit_state.matrix.spec
        plain = len(spec.variables) == 1 and not spec.levels and TREND not in fit.terms
        name = slopes(fit)[0]
        x = (
            Axis(columns[fit.terms.index(name)], name, False)
            if plain
            else Axis(found["mean"], "fitted value", False)
        )
        order = np.argsort(x.values)[: np.isfinite(x.values).sum()]
        x, found = x._replace(values=x.values[order]), {k: each[order] for k, each in found.items()}
        observed = None if observed is None else observed[order]
    level, name = f"{100 * settings['level']:g}%", settings["predictand"]
    title = f"Fit of {name}{ending}"
    if slopes(fit) == [TREND]:
        lower, upper = fit.conf_int(terms=[TREND]).to_numpy()[0]
        interval = (
            f"{level} interval {lower:.3g} to {upper:.3g}" if lower <= upper else "not tested"
        )
        slope = f"{float(fit[TREND]):.3g}, {interval}"
        title = f"Trend of {name}{ending}\n{quantity(slope, fit[TREND].attrs.get('units', ''))}"
    bands = {
        f"{level}, new value": (found["lower"], found["upper"]),
        f"{level}, mean": (found["mean_lower"], found["mean_upper"]),
    }
    label = y_label(settings) + ", less its cycle" * ("cycle" in settings)
    series.against(asked.canvas, title, x, label, observed, {"fit": found["mean"]}, bands)


def _contributions(whole: Fit, asked: Asked) -> None:
    fit, ending = _one(whole, asked)
    effects = np.nan_to_num(fit.coef.to_numpy())[:, None] * _columns(fit)[1]
    groups = fit._fit_state.matrix.spec.slope_groups
    parts = {name: effects[places].sum(axis=0) for name, places in groups.items()}
    largest = sorted(parts, key=lambda name: -np.nanvar(parts[name]))[:_MOST_PARTS]
    names = asked.chosen_terms(list(parts), [name for name in parts if name in largest])
    shown = {name: parts[name] - np.nanmean(parts[name]) for name in names}
    others = [each for name, each in parts.items() if name not in shown]
    if others and not asked.terms:
        total = np.sum(others, axis=0)
        shown[f"the other {len(others)}"] = total - np.nanmean(total)
    if fit.holds_y and (asked.canvas.room or np.inf) > len(shown):
        shown["residuals"] = fit.residuals().to_numpy()
    if not shown:
        raise OptionError("This fit has only an intercept, and so no contributions.")
    settings = fit.dataset.attrs
    title = f"Contributions to {settings['predictand']}{ending}"
    label = quantity("about the mean", settings["predictand_units"])
    series.contributions(asked.canvas, title, _rows(fit), label, shown)


def _coefficients(whole: Fit, asked: Asked) -> None:
    fit, ending = _one(whole, asked)
    names, settings = (
        asked.chosen_terms(fit.terms, slopes(fit)[: intervals.MOST_ROWS]),
        fit.dataset.attrs,
    )
    coef = fit.coef.sel(term=names)
    intervals.by_units(
        asked.canvas,
        f"{settings['predictand']}: estimates and {100 * settings['level']:g}% intervals{ending}",
        "coefficient",
        names,
        coef["units"].to_numpy().tolist(),
        coef.to_numpy(),
        fit.conf_int().sel(term=names).to_numpy().T,
    )


def _ellipse(whole: Fit, asked: Asked) -> None:
    fit, ending = _one(whole, asked)
    names = asked.chosen_terms(fit.terms, (slopes(fit) if len(slopes(fit)) > 1 else fit.terms)[:2])
    if len(names) != 2:
        raise OptionError("An ellipse needs two terms. Name them with term= (--term).")
    region = fit.region(names)
    outline = region.outline().to_numpy()
    refuse_blank(outline)
    intervals.ellipse(
        asked.canvas,
        f"{100 * region.level:g}% confidence region, {fit.dataset.attrs['predictand']}{ending}",
        [quantity(name, fit[name].attrs.get("units", "")) for name in region.terms],
        region.centre.to_numpy(),
        outline,
        fit.conf_int().sel(term=region.terms).to_numpy(),
    )


def _diagnostics(whole: Fit, asked: Asked) -> None:
    if whole.status.size > 1 and not asked.sel:
        return _checks(whole.diagnostics(asked.y), asked)
    fit, _ = _one(whole, asked)
    used, (cycle, _) = fit._fit_state.matrix.used, _columns(fit)
    fitted = Axis(
        (fit.fitted().to_numpy() - cycle)[used],
        "fitted value" + ", less the cycle" * ("cycle" in fit.dataset.attrs),
    )
    return _residuals(fit.diagnostics().dataset, asked, fitted)


def _checks(checks: Diagnostics, asked: Asked) -> None:
    dataset = checks.dataset
    if not checks.status.ndim and "leverage" in dataset:
        return _residuals(dataset, asked, Axis(dataset["leverage"].to_numpy(), "leverage"))
    shares = checks._shares_in_doubt()
    title = f"Assumptions in doubt, {dataset.attrs['predictand']}"
    return choices.shares(
        asked.canvas,
        title,
        "share of the cells",
        shares["check"].to_numpy().tolist(),
        shares.to_numpy(),
    )


def _residuals(checks: xr.Dataset, asked: Asked, other: Axis) -> None:
    values = checks["studentised"].to_numpy()
    refuse_blank(values)
    known = values[~np.isnan(values)] - np.nanmean(values)
    n = len(known)
    acf = np.array(
        [known[lag:] @ known[:-lag] for lag in range(1, max(2, min(_MOST_LAGS, n // 4) + 1))]
    )
    quantiles = special.ndtri((np.arange(n) + 0.5) / n)
    x = time_axis(checks.indexes.get(checks["studentised"].dims[0]), len(values))
    series.residuals(
        asked.canvas, x, other, values, quantiles, acf / (known @ known), 1.96 / n**0.5
    )
