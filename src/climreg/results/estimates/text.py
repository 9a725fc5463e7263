"""The tables of estimates and their tests."""

from typing import Any

import xarray as xr

from climreg.results import summary
from climreg.results.area import MapDigest
from climreg.results.estimates.result import Estimates
from climreg.show import text

# Up to this many stations are listed one by one.
LISTED_CELLS = 24


def tables(fit: Estimates[Any]) -> text.Text:
    """List the terms of a series with their tests, or sum up the map of each."""
    names = summary.term_columns(fit.dataset)
    if not fit.status.ndim:
        return text.table(names | columns_of_tests(fit.tabulated(), fit), left=len(names))
    digests = [digest(fit, term) for term in fit.terms]
    return text.blocks(
        text.table(names | summary.map_columns(digests), left=len(names)),
        summary.map_legend(digests[0], fit.settings.alpha),
        *_station_tables(fit),
    )


def digest(fit: Estimates[Any], term: str) -> MapDigest:
    """Sum up the map of one term."""
    return MapDigest.of(
        fit.dataset.sel(term=term), "coef", fit.significant(term), fit.settings.alpha
    )


def _station_tables(fit: Estimates[Any]) -> list[text.Text]:
    """List a few stations one by one, in a table for each term."""
    if fit.status.ndim != 1 or fit.status.size > LISTED_CELLS:
        return []
    table = fit.tabulated()
    stations = table[fit.status.dims[0]].values
    return [
        text.table(
            {f"{term} at": list(stations), "n": list(table["nobs"].values)}
            | columns_of_tests(table.sel(term=term), fit)
        )
        for term in fit.slopes
    ]


def columns_of_tests(table: xr.Dataset, fit: Estimates[Any]) -> dict[str, list[str]]:
    """Give the columns of a table whose variables lie along one dimension, and have bounds."""
    intervals = map(summary.number_range, table["lower"].values, table["upper"].values)
    columns = {
        "estimate": [text.number(value) for value in table["coef"].values],
        "std err": [text.number(value, 3) for value in table["stderr"].values],
        f"{summary.percent_level(fit.settings.level)} interval": list(intervals),
        "t": [text.number(value, 3) for value in table["tvalue"].values],
        "df": [text.number(value, 3) for value in table["df"].values],
        "p": [text.pvalue(value) for value in table["pvalue"].values],
    }
    if "pvalue_classical" in table:
        columns["classical p"] = [text.pvalue(value) for value in table["pvalue_classical"].values]
    return columns
