"""Each cell's strongest lag, with a p-value that allows for the search."""

from dataclasses import replace

import xarray as xr

from climreg.core.correlation import searched_pvalue
from climreg.errors import listing
from climreg.labelled.metadata import described
from climreg.models.correlation.settings import CorrelationSettings
from climreg.results.shared_trend import DETRENDED

_PVALUES = {"pvalue": "p-value", DETRENDED: "p-value beyond a shared trend"}
_MOST_LAGS_LISTED = 100


def best_lag(dataset: xr.Dataset) -> xr.Dataset:
    """Reduce the dimension `lag` to the one with the largest |r|: the first, where several tie."""
    strength = abs(dataset["r"]).fillna(-1)
    is_strongest = strength == strength.max("lag")
    chosen = is_strongest & (is_strongest.cumsum("lag") == 1)

    searched = listing(dataset["lag"].values, _MOST_LAGS_LISTED)
    settings = replace(CorrelationSettings.from_attrs(dataset.attrs), searched=searched)
    best = xr.Dataset(attrs=dataset.attrs | settings.to_attrs())
    pvalues = [name for name in _PVALUES if name in dataset]
    for name in ("r", *pvalues, "nobs", "status"):
        # A masked sum, unlike indexing, works on Dask arrays too.
        picked = dataset[name].where(chosen, 0).sum("lag", skipna=False)
        best[name] = picked.astype(dataset[name].dtype)
        best[name].attrs = dataset[name].attrs
    for name in pvalues:
        best[name] = xr.apply_ufunc(
            searched_pvalue,
            best[name],
            kwargs={"similarity": dataset["similarity"].to_numpy()[1:]},
            dask="parallelized",
            output_dtypes=[float],
        ).assign_attrs(described(f"{_PVALUES[name]}, allowing for the search"))

    lag = dataset["lag"].where(chosen, 0).sum("lag").where(best["r"].notnull())
    best["lag"] = lag.variable.transpose(*best["r"].dims).copy(deep=False)
    best["lag"].attrs = described("time steps by which x leads")
    if "lag" in best.coords:
        best = best.reset_coords("lag")
    best.encoding = dataset.encoding
    return best
