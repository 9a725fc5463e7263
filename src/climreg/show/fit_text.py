"""The summary of a fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import xarray as xr

from climreg.show import text

ERROR_MODELS = {
    "serial": "Standard errors, df and p allow for serial correlation.",
    "classical": "The errors are taken as independent.",
    "neff": "The sample size is reduced for lag-1 autocorrelation (Santer).",
    "hac": "Newey-West standard errors, which reject too often in short or red records.",
    "hc3": "The errors are taken as independent, each with a variance of its own.",
    "gls": "Generalised least squares with AR(1) errors, which changes the estimates.",
    "control": "Standard errors, df and p rest on that noise, and not on the residuals.",
}
# Up to this many stations are listed one by one.
LISTED_CELLS = 24


def series(table: xr.Dataset, flags: Mapping[str, int], notes: Sequence[str]) -> text.Text:
    """Describe the fit of one series."""
    nobs, names = int(table["nobs"]), _names(table)
    return text.blocks(
        heading(table.attrs, table["term"].values, [("Flags", "; ".join(flags))], (nobs, nobs)),
        text.table(names | _tests(table), left=len(names)),
        _goodness(table) if "method" not in table.attrs else "",
        text.note_lines(notes),
    )


def field(
    table: xr.Dataset,
    digests: Sequence[Mapping[str, Any]],
    overall: Mapping[str, Any],
    flags: Mapping[str, int],
    notes: Sequence[str],
) -> text.Text:
    """Describe the fit of many cells."""
    status, terms = table["status"], table["term"].values
    more = cell_facts(status, overall["fitted"], flags)
    more.append(("Median R2", "method" not in table.attrs and text.number(overall["median_r2"], 3)))
    names, listed = _names(table), []
    if status.ndim == 1 and status.size <= LISTED_CELLS:
        for name in [name for name in terms if name != "intercept"] or terms:
            cells: dict[str, Any] = {
                f"{name} at": table[status.dims[0]].values,
                "n": table["nobs"].values,
            }
            listed.append(text.table(cells | _tests(table.sel(term=name))))
    return text.blocks(
        heading(table.attrs, terms, more, overall["nobs"]),
        text.table(names | map_columns(digests), left=len(names)),
        map_legend(digests[0]["by_area"], table.attrs["alpha"]),
        *listed,
        text.note_lines(notes),
    )


def heading(
    settings: Mapping[Any, Any],
    terms: Iterable[str],
    more: Sequence[tuple[str, object]],
    nobs: tuple[int, int],
) -> str:
    """Say what was fitted to what, and how."""
    only_trend = set(terms) - {"intercept"} == {"trend"}
    kind = (
        "Theil-Sen trend"
        if settings.get("method") == "sen"
        else "Trend"
        if only_trend
        else "Regression"
    )
    title = titled(f"{kind} of", settings)
    origin = settings.get("trend_origin")
    return text.heading(
        title,
        [
            *sample_facts(settings, nobs),
            ("Leads", settings.get("lags")),
            ("Origin", origin is not None and f"the trend is zero at {origin:.8g}"),
            *more,
        ],
    )


def titled(opening: str, settings: Mapping[Any, Any]) -> str:
    """Follow some words with y's name and units."""
    return f"{opening} {text.with_units(settings['predictand'], settings['predictand_units'])}"


def sample_facts(settings: Mapping[Any, Any], nobs: tuple[int, int]) -> list[tuple[str, object]]:
    """Say which rows were used, and what was assumed of them."""
    least, most = nobs
    count = text.counted(most, "value") if least == most else f"{least:,} to {most:,} values"
    count += f" in {settings['rows']:,} rows" * (least < settings["rows"])
    when = f"{settings['period']}, {settings['time_step']}, " if "period" in settings else ""
    errors, reason = settings["errors"], settings["errors_reason"]
    because = ", " if reason == "as asked" else ", because "
    return [
        ("Data", when + count + ", weighted" * settings.get("weighted", 0)),
        ("Prepared", settings.get("prepared")),
        ("Errors", f"{errors}{because}{reason}. {ERROR_MODELS[errors]}"),
        ("Bandwidth", "bandwidth" in settings and text.counted(settings["bandwidth"], "lag")),
        ("Cycle", "cycle" in settings and f"{settings['cycle']}, fitted with the model"),
    ]


def cell_facts(
    status: xr.DataArray, fitted: int, flags: Mapping[str, int]
) -> list[tuple[str, object]]:
    """Count the cells, and those that are flagged."""
    shape = " x ".join(f"{size} {dim}" for dim, size in status.sizes.items())
    flagged = "; ".join(f"{text.counted(count, 'cell')}: {flag}" for flag, count in flags.items())
    return [("Cells", f"{fitted:,} fitted of {status.size:,} ({shape})"), ("Flags", flagged)]


def map_columns(digests: Sequence[Mapping[str, Any]]) -> dict[str, list[str]]:
    """Give the columns that sum up maps."""
    return {
        "mean": [text.number(each["mean"]) for each in digests],
        "5% to 95% of cells": [_range(*each["range"]) for each in digests],
        "median df": [text.number(each["median_df"], 3) for each in digests],
        "significant": [text.percent(each["share_fdr"]) for each in digests],
        "pointwise": [text.percent(each["share_pointwise"]) for each in digests],
    }


def map_legend(by_area: bool, alpha: float) -> str:
    """Explain the columns of `map_columns`."""
    whole = "area" if by_area else "cells"
    return text.paragraph(
        "Means are weighted by area. "
        * by_area
        + f"'significant' is the share of the tested {whole} at a false discovery rate of "
        f"{alpha:g}; 'pointwise' is the share with p <= {alpha:g}."
    )


def _goodness(table: xr.Dataset) -> str:
    r2, adjusted = (text.number(float(table[name]), 3) for name in ("r2", "r2_adj"))
    loglik, aic, bic = (text.number(float(table[name]), 5) for name in ("loglik", "aic", "bic"))
    beyond = ", of the variance that the cycle leaves" * ("cycle" in table.attrs)
    beyond = beyond if "intercept" in table["term"] else ", about zero, as there is no intercept"
    return text.facts(
        [
            ("R2", f"{r2} (adjusted {adjusted}){beyond}"),
            ("Residual variance", text.number(float(table["sigma2"]))),
            ("Lag-1 correlation", "rho" in table and text.number(float(table["rho"]), 3)),
            ("Log-likelihood", f"{loglik} (AIC {aic}, BIC {bic})"),
        ]
    )


def _names(table: xr.Dataset) -> dict[str, Any]:
    units = table["units"].values
    return {"term": table["term"].values} | ({"units": units} if any(units) else {})


def _range(low: float, high: float) -> str:
    return "-" if low != low else f"{text.number(low)} to {text.number(high)}"


def _tests(table: xr.Dataset) -> dict[str, list[str]]:
    level = f"{100 * table.attrs['level']:g}% interval"
    columns = {
        "estimate": [text.number(each) for each in table["coef"].values],
        "std err": [text.number(each, 3) for each in table["stderr"].values],
        level: list(map(_range, table["lower"].values, table["upper"].values)),
        "t": [text.number(each, 3) for each in table["tvalue"].values],
        "df": [text.number(each, 3) for each in table["df"].values],
        "p": [text.pvalue(each) for each in table["pvalue"].values],
    }
    if "pvalue_classical" in table:
        columns["classical p"] = [text.pvalue(each) for each in table["pvalue_classical"].values]
    return columns
