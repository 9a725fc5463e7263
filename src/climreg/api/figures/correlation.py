"""Figures of a correlation."""

import itertools
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from climreg.api.correlation import OWN_DIMS, Correlation
from climreg.api.figures.request import Asked, period, place
from climreg.show.charts import intervals, series
from climreg.show.charts.canvas import PALETTE
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import Scale, diverging_for

_MOST_LAGS = 8


def kinds(corr: Correlation) -> dict[str, Callable[[Correlation, Asked], None]]:
    """Give the figures of a correlation, with the default first."""
    if "other" in corr.r.dims:
        return {"matrix": _matrix}
    found: dict[str, Callable[[Correlation, Asked], None]] = {}
    if any(size > 1 for dim, size in corr.r.sizes.items() if dim not in OWN_DIMS):
        found["map"] = _map
    return found | ({"lags": _lags} if "lag" in corr.r.dims else {"coefficients": _coefficients})


def _cell(corr: Correlation, asked: Asked) -> dict[Hashable, int]:
    return asked.one_cell(corr.r.isel({dim: 0 for dim in OWN_DIMS if dim in corr.r.dims}))


def _marks(corr: Correlation, asked: Asked) -> dict[str, Any]:
    """Give the significant values, which a figure of one series marks even without stippling."""
    always = replace(asked, stipple=asked.stipple or "fdr")
    return always.marks(corr.significant, corr.pvalue, corr.dataset.attrs["alpha"])


def _map(corr: Correlation, asked: Asked) -> None:
    settings, r = corr.dataset.attrs, corr.r
    own = [dim for dim in r.dims if dim in OWN_DIMS]
    named = {dim: at for dim, at in asked.positions(r).items() if dim in own}
    asked = replace(asked, sel={dim: each for dim, each in asked.sel.items() if dim not in own})
    panels = list(
        itertools.product(*([named[dim]] if dim in named else range(r.sizes[dim]) for dim in own))
    )
    # Too many lags are thinned evenly, and an odd number of panels keeps the middle one.
    count = (
        len(panels)
        if len(panels) <= (asked.canvas.room or _MOST_LAGS)
        else asked.most_panels - 1 | 1
    )
    shown = np.linspace(0, len(panels) - 1, count) if count > 1 else [len(panels) // 2]
    stipple, layers = asked.marks(corr.significant, corr.pvalue, settings["alpha"]), []
    for panel in np.round(shown).astype(int):
        at = dict(zip(own, panels[panel], strict=True))
        name = (
            r["predictor"].to_numpy()[at["predictor"]]
            if "predictor" in at
            else settings["predictor"]
        )
        title = f"{settings['predictand']} with {name}"
        title += place(r, {"lag": at["lag"]}) if "lag" in at else period(settings)
        marks = stipple | ({"marks": stipple["marks"].isel(at)} if stipple else {})
        colours = diverging_for(settings["predictand"])
        label = f"{settings['method'].capitalize()} correlation" + " at the best lag" * (
            "searched" in settings
        )
        if asked.variable in (None, "r"):
            layers.append(Layer(r.isel(at), title, label, colours, reach=1, **marks))
        else:
            layers.append(replace(asked.plain_layer(corr.dataset.isel(at)), title=title))
    if (
        "lag" in corr.dataset.data_vars
        and len(layers) == 1 < asked.most_panels
        and not asked.variable
    ):
        lag = corr.dataset["lag"].isel(at)
        label = f"lag, in steps of {settings.get('lag_step', 'one')}"
        layers.append(
            Layer(
                lag,
                f"Lead of {settings['predictor']}",
                label,
                scale=Scale.of_lags(lag.to_numpy()),
                **marks,
            )
        )
    asked.draw_maps(layers, len(panels))


def _lags(corr: Correlation, asked: Asked) -> None:
    settings, at = corr.dataset.attrs, _cell(corr, asked)
    stipple = _marks(corr, asked)
    table = corr._table().assign(marks=stipple["marks"]).isel(at).sortby("lag")
    table = (
        table if "predictor" in table.dims else table.expand_dims(predictor=[settings["predictor"]])
    )
    names = table["predictor"].to_numpy().tolist()
    table = table.sel(predictor=asked.chosen_terms(names, names)[: len(PALETTE)])
    series.by_lag(
        asked.canvas,
        f"Correlation of {settings['predictand']} by lag{place(corr.r, at)}{period(settings)}",
        f"lag in steps of {settings.get('lag_step', 'one')}; the predictor leads where it is "
        "positive",
        table,
        table["marks"],
        stipple["rule"],
    )


def _coefficients(corr: Correlation, asked: Asked) -> None:
    settings, at = corr.dataset.attrs, _cell(corr, asked)
    table = corr._table().isel(at)
    names = np.ravel(
        table["predictor"] if "predictor" in table.dims else settings["predictor"]
    ).tolist()
    shown = slice(intervals.MOST_ROWS)
    bounds = (
        np.array([np.ravel(table[end])[shown] for end in ("lower", "upper")])
        if "lower" in table
        else None
    )
    intervals.by_units(
        asked.canvas,
        f"Correlation with {settings['predictand']}{place(corr.r, at)}{period(settings)}",
        "r at the best lag" if bounds is None else f"r, with {100 * settings['level']:g}% interval",
        names[shown],
        [""] * len(names[shown]),
        np.ravel(table["r"])[shown],
        bounds,
    )


def _matrix(corr: Correlation, asked: Asked) -> None:
    at, settings = _cell(corr, asked), corr.dataset.attrs
    stipple = _marks(corr, asked)
    series.matrix(
        asked.canvas,
        f"{settings['method'].capitalize()} correlations{place(corr.r, at)}{period(settings)}",
        corr.r["variable"].to_numpy().tolist(),
        corr.r.isel(at).to_numpy(),
        stipple["marks"].isel(at).to_numpy(),
        stipple["rule"],
    )
