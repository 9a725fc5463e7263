"""A hindcast's scores and curves over its whole area."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from climreg.api.result import cell_weights
from climreg.core.arrays import AnyArray, Floats
from climreg.core.hindcast.scores import outcomes
from climreg.core.significance import discoveries
from climreg.labelled.metadata import described

_ROC_STEPS = 100


def area_scores(dataset: xr.Dataset) -> xr.Dataset:
    """Pool the skill scores, and average the others. `Hindcast.area_scores` describes them."""
    weights = cell_weights(dataset["status"])[0].ravel()
    maps = {
        str(name): each.to_numpy().ravel()
        for name, each in dataset.data_vars.items()
        if each.dims == dataset["status"].dims and each.dtype.kind == "f"
    }

    def mean(values: AnyArray) -> float:
        known = np.isfinite(values)
        return float(np.dot(values[known], weights[known]) / weights[known].sum())

    def pooled(error: Floats, skill: Floats, reference: Floats) -> float:
        return mean(skill * reference) / mean(np.where(np.isnan(skill + error), np.nan, reference))

    with np.errstate(all="ignore"):
        found = {name: mean(values) for name, values in maps.items()}
        squared = maps["rmse"] ** 2
        found["rmse"] = mean(squared) ** 0.5
        for name in ("msss", "msss_trend"):
            found[name] = pooled(squared, maps[name], squared / (1 - maps["msss"]))
        if "rps" in maps:
            found["rpss"] = pooled(maps["rps"], maps["rpss"], maps["rps"] / (1 - maps["rpss"]))
        scores = xr.Dataset(
            {name: ((), value, dataset[name].attrs) for name, value in found.items()}
        )
        for name in maps.keys() & {"pvalue", "pvalue_detrended"}:
            tested = ~np.isnan(maps[name])
            ordered = np.sort(maps[name][tested])
            simes = ordered * len(ordered) / np.arange(1, len(ordered) + 1)
            scores[name] = scores[name].copy(data=np.fmin.reduce(simes, initial=np.nan))
            share = mean(np.where(tested, discoveries(maps[name], dataset.attrs["alpha"]), np.nan))
            scores[name.replace("pvalue", "significant")] = (
                (),
                share,
                described("share with significant skill"),
            )
    return scores if dataset["status"].ndim else dataset[list(maps)].reset_coords(drop=True)


def reliability_curve(dataset: xr.Dataset, bins: int) -> xr.Dataset:
    """Give, for each category and bin of probability, what was forecast and what happened."""
    sums = np.array(
        [
            [
                _binned(probability, bins, each)
                for each in (weight, weight * probability, weight * event, None)
            ]
            for probability, event, weight in _events(dataset)
        ]
    )
    total, dims = np.where(sums[:, 0] > 0, sums[:, 0], np.nan), ("category", "bin")
    variables = {
        "probability": (dims, sums[:, 1] / total, described("mean forecast probability")),
        "frequency": (dims, sums[:, 2] / total, described("observed frequency")),
        "count": (dims, sums[:, 3].astype(np.int64), described("number of forecasts")),
    }
    return xr.Dataset(
        variables, {"category": dataset["category"].variable, "bin": (np.arange(bins) + 0.5) / bins}
    )


def roc_curve(dataset: xr.Dataset) -> xr.Dataset:
    """Give the rates of hits and false alarms, for a warning issued at each probability."""
    sums = np.array(
        [
            [_binned(probability, _ROC_STEPS, weight * each) for each in (event, ~event)]
            for probability, event, weight in _events(dataset)
        ]
    )
    warned = np.pad(sums[..., ::-1].cumsum(axis=-1), [(0, 0), (0, 0), (1, 0)])
    rates, dims = (
        warned / np.where(warned[..., -1:] > 0, warned[..., -1:], np.nan),
        ("category", "warning"),
    )
    variables = {
        "hit_rate": (dims, rates[:, 0], described("hit rate")),
        "false_alarm_rate": (dims, rates[:, 1], described("false-alarm rate")),
    }
    return xr.Dataset(
        variables,
        {"category": dataset["category"].variable, "warning": np.linspace(1, 0, _ROC_STEPS + 1)},
    )


def _events(dataset: xr.Dataset) -> Iterator[tuple[Floats, AnyArray, Floats]]:
    """Give each category's probabilities, whether it happened, and the cells' weights."""
    observed, probability = dataset["observed"].to_numpy(), dataset["probability"].to_numpy()
    happened = outcomes(observed, dataset["threshold"].to_numpy())
    known = ~np.isnan(observed + probability[:, 0] + dataset["rpss"].to_numpy())
    weight = np.broadcast_to(cell_weights(dataset["status"])[0], known.shape)[known]
    for category in range(probability.shape[1]):
        yield probability[:, category][known], happened[:, category][known], weight


def _binned(probability: Floats, bins: int, weights: Floats | None) -> AnyArray:
    return np.bincount(np.minimum(probability * bins, bins - 1).astype(np.int64), weights, bins)
