"""The parts of a fit's summary that every estimator has."""

import xarray as xr

from climreg.core.status import UNFITTED
from climreg.models.regression.result import Fit
from climreg.results import summary
from climreg.results.area import MapDigest
from climreg.show import text

# Up to this many stations are listed one by one.
_LISTED_CELLS = 24


def heading(fit: Fit, model: str, more: summary.Facts | None = None) -> text.Text:
    """Say what was fitted to what, and how. `model` opens the title."""
    settings = fit.settings
    counts = fit.dataset["nobs"].to_numpy()
    if fit.status.ndim:
        counts = counts[fit.status.to_numpy() & UNFITTED == 0]
    facts = summary.sample_facts(settings, counts, bandwidth=settings.bandwidth)
    facts["Leads"] = settings.lags
    if settings.trend_origin is not None:
        facts["Origin"] = f"the trend is zero at {settings.trend_origin:.8g}"
    facts |= summary.cell_facts(fit, n_fitted=counts.size)
    facts |= more or {}
    return text.heading(f"{model} of {summary.predictand(settings)}", facts.items())


def tables(fit: Fit) -> text.Text:
    """List the terms of a series with their tests, or sum up the map of each."""
    names = summary.term_columns(fit.dataset)
    if not fit.status.ndim:
        return text.table(names | _test_columns(fit.tabulated(), fit), left=len(names))
    digests = [digest(fit, term) for term in fit.terms]
    return text.blocks(
        text.table(names | summary.map_columns(digests), left=len(names)),
        summary.map_legend(digests[0], fit.settings.alpha),
        *_station_tables(fit),
    )


def digest(fit: Fit, term: str) -> MapDigest:
    """Sum up the map of one term."""
    return MapDigest.of(
        fit.dataset.sel(term=term), "coef", fit.significant(term), fit.settings.alpha
    )


def _station_tables(fit: Fit) -> list[text.Text]:
    """List a few stations one by one, in a table for each term."""
    if fit.status.ndim != 1 or fit.status.size > _LISTED_CELLS:
        return []
    table = fit.tabulated()
    stations = table[fit.status.dims[0]].values
    return [
        text.table(
            {f"{term} at": list(stations), "n": list(table["nobs"].values)}
            | _test_columns(table.sel(term=term), fit)
        )
        for term in fit.slopes
    ]


def _test_columns(table: xr.Dataset, fit: Fit) -> dict[str, list[str]]:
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
