"""A hindcast's scores over its whole area."""

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.significance import discoveries
from climreg.labelled.metadata import described
from climreg.results.area import cell_weights, on_the_map

# Each p-value, and the name of the share of the area where it is significant.
_TESTS = {"pvalue": "significant", "pvalue_detrended": "significant_detrended"}


def over_area(dataset: xr.Dataset, alpha: float) -> xr.Dataset:
    """Pool the skill scores, and average the others. `Hindcast.area_scores` describes them."""
    status = dataset["status"]
    names = [
        str(name)
        for name, variable in dataset.data_vars.items()
        if variable.dims == status.dims and variable.dtype.kind == "f"
    ]
    if not status.ndim:
        return dataset[names].reset_coords(drop=True)
    maps = {name: on_the_map(dataset[name], status).to_numpy().ravel() for name in names}
    weights = cell_weights(status).values.ravel()
    tests = [name for name in _TESTS if name in maps]

    with np.errstate(all="ignore"):
        scores = {name: _mean(values, weights) for name, values in maps.items()}
        scores |= _pooled_scores(maps, weights)
        scores |= {name: _field_pvalue(maps[name]) for name in tests}
        variables = {name: ((), score, dataset[name].attrs) for name, score in scores.items()}
        for name in tests:
            marks = np.where(np.isnan(maps[name]), np.nan, discoveries(maps[name], alpha))
            share = _mean(marks, weights)
            variables[_TESTS[name]] = ((), share, described("share with significant skill"))
    return xr.Dataset(variables)


def _mean(values: Floats, weights: Floats) -> float:
    known = np.isfinite(values)
    return float(np.dot(values[known], weights[known]) / weights[known].sum())


def _pooled_scores(maps: dict[str, Floats], weights: Floats) -> dict[str, float]:
    """Give the scores of the cells' errors taken together.

    A skill score is 1 - error / climatology's error. Pooling the errors is the same as weighting
    each cell's score by its climatology's error.
    """

    def pooled(skill: Floats, error: Floats, climatology_error: Floats) -> float:
        counted = np.where(np.isnan(skill + error), np.nan, climatology_error)
        return _mean(skill * climatology_error, weights) / _mean(counted, weights)

    squared_error = maps["rmse"] ** 2
    climatology_squared_error = squared_error / (1 - maps["msss"])
    scores = {"rmse": _mean(squared_error, weights) ** 0.5}
    for name in ("msss", "msss_trend"):
        scores[name] = pooled(maps[name], squared_error, climatology_squared_error)
    if "rps" in maps:
        scores["rpss"] = pooled(maps["rpss"], maps["rps"], maps["rps"] / (1 - maps["rpss"]))
    return scores


def _field_pvalue(pvalues: Floats) -> float:
    """Give Simes's p-value: the least false discovery rate at which any cell is significant."""
    ordered = np.sort(pvalues[~np.isnan(pvalues)])
    adjusted = ordered * len(ordered) / np.arange(1, len(ordered) + 1)
    return float(np.fmin.reduce(adjusted, initial=np.nan))
