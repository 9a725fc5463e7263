"""The reliability and the ROC curve of a hindcast's probabilities, over its whole area."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, spans
from climreg.core.hindcast.terciles import categories_of
from climreg.labelled.metadata import described
from climreg.results.area import cell_weights, on_the_map

_ROC_STEPS = 100
# Rows are taken in batches of about so many forecasts, to keep the copies small.
_BATCH_VALUES = 200_000


class _Binned(NamedTuple):
    """Sums (category, bin) over the forecasts whose probability falls in each bin.

    Attributes
    ----------
    events, non_events
        The cells' weights, where the category happened and where it did not.
    probability
        The weights times the probabilities.
    n_forecasts
        Their plain number.
    """

    events: Floats
    non_events: Floats
    probability: Floats
    n_forecasts: Floats


def reliability_curve(dataset: xr.Dataset, bins: int) -> xr.Dataset:
    """Give, for each category and bin of probability, what was forecast and what happened."""
    sums = _binned(dataset, bins)
    total = _nan_if_zero(sums.events + sums.non_events)
    dims = ("category", "bin")
    variables = {
        "probability": (dims, sums.probability / total, described("mean forecast probability")),
        "frequency": (dims, sums.events / total, described("observed frequency")),
        "count": (dims, sums.n_forecasts.astype(np.int64), described("number of forecasts")),
    }
    centres = (np.arange(bins) + 0.5) / bins
    return xr.Dataset(variables, {"category": _categories(dataset), "bin": centres})


def roc_curve(dataset: xr.Dataset) -> xr.Dataset:
    """Give the rates of hits and false alarms, for a warning issued at each probability."""
    sums = _binned(dataset, _ROC_STEPS)
    dims = ("category", "warning")
    variables = {
        "hit_rate": (dims, _share_warned(sums.events), described("hit rate")),
        "false_alarm_rate": (dims, _share_warned(sums.non_events), described("false-alarm rate")),
    }
    warnings = np.linspace(1, 0, _ROC_STEPS + 1)
    return xr.Dataset(variables, {"category": _categories(dataset), "warning": warnings})


def _categories(dataset: xr.Dataset) -> xr.Variable:
    """Give the terciles' categories, or else the one of an event."""
    if "probability" in dataset:
        return dataset["category"].variable
    return xr.Variable("category", ["event"])


def _share_warned(weights: Floats) -> Floats:
    """Add up (category, bin) from the highest probability down, as shares from 0 to 1."""
    warned = np.pad(weights[:, ::-1].cumsum(axis=1), [(0, 0), (1, 0)])
    return np.asarray(warned / _nan_if_zero(warned[:, -1:]))


def _nan_if_zero(totals: Floats) -> Floats:
    return np.where(totals > 0, totals, np.nan)


def _binned(dataset: xr.Dataset, bins: int) -> _Binned:
    observed = dataset["observed"].to_numpy()
    is_of_terciles = "probability" in dataset
    if is_of_terciles:
        probability = dataset["probability"].to_numpy()
    else:
        probability = dataset["predicted"].to_numpy()[:, None]
    skill = dataset["rpss" if is_of_terciles else "msss"]
    is_scored = on_the_map(skill, dataset["status"]).notnull().to_numpy()
    areas = cell_weights(dataset["status"]).values
    n_categories = probability.shape[1]
    sums = _Binned(*np.zeros((len(_Binned._fields), n_categories, bins)))

    for rows in spans(len(observed), max(1, _BATCH_VALUES // is_scored.size)):
        if is_of_terciles:
            happened = categories_of(observed[rows], dataset["threshold"].to_numpy()[rows])
        else:
            happened = observed[rows, None] == 1
        verified = ~np.isnan(observed[rows] + probability[rows, 0]) & is_scored
        weights = np.broadcast_to(areas, verified.shape)[verified]
        for category in range(n_categories):
            chance = probability[rows, category][verified]
            event = happened[:, category][verified]
            bin_of = np.minimum(chance * bins, bins - 1).astype(np.int64)
            sums.events[category] += np.bincount(bin_of, weights * event, bins)
            sums.non_events[category] += np.bincount(bin_of, weights * ~event, bins)
            sums.probability[category] += np.bincount(bin_of, weights * chance, bins)
            sums.n_forecasts[category] += np.bincount(bin_of, minlength=bins)
    return sums
