"""Putting the correlations with several predictors, or at one lag, into their final shape."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from climreg.models.correlation.settings import CorrelationSettings

# These describe one predictor's rows, and are left out where the predictors' differ.
_MAY_DIFFER = ("cycle", "prepared", "least_coverage", "symmetric", "lag_step")


def side_by_side(parts: Mapping[str, xr.Dataset]) -> xr.Dataset:
    """Join the correlations with several predictors along a dimension `predictor`."""
    datasets = list(parts.values())
    if len(datasets) == 1:
        return datasets[0]
    index = pd.Index(np.array(list(parts), str), name="predictor")
    joined = xr.concat(datasets, index, data_vars="all", coords="minimal", compat="override")
    settings = _common_settings([CorrelationSettings.from_attrs(part.attrs) for part in datasets])
    notes = dict.fromkeys(note for part in datasets for note in part.attrs["notes"].splitlines())
    others = {key: value for key, value in joined.attrs.items() if key not in _MAY_DIFFER}
    joined.attrs = others | settings.to_attrs() | {"notes": "\n".join(notes)}
    # The least alike of the predictors' neighbouring lags gives a bound that holds for all.
    similarity = np.min([part["similarity"].to_numpy() for part in datasets], axis=0)
    return joined.assign_coords(similarity=("lag", similarity))


def at_one_lag(dataset: xr.Dataset) -> xr.Dataset:
    """Drop a dimension `lag` that has one value, and record that in the settings."""
    lag = int(dataset["lag"][0])
    settings = replace(CorrelationSettings.from_attrs(dataset.attrs), leads=lag or None)
    return dataset.isel(lag=0, drop=True).assign_attrs(settings.to_attrs())


def _common_settings(settings: Sequence[CorrelationSettings]) -> CorrelationSettings:
    """Give the settings of the longest record, less what does not hold for all."""
    longest = max(settings, key=lambda each: each.rows)
    differing = {
        name: None for name in _MAY_DIFFER if len({getattr(each, name) for each in settings}) > 1
    }
    names = ", ".join(each.predictor for each in settings)
    return CorrelationSettings.extending(longest, predictor=names, **differing)
