"""A hindcast's scores and curves over its whole area."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from climreg.api.result import cell_weights, on_the_map
from climreg.core.arrays import AnyArray, Floats, spans
from climreg.core.hindcast.terciles import categories_of
from climreg.core.significance import discoveries
from climreg.labelled.metadata import described

_ROC_STEPS = 100
_BATCH_VALUES = 200_000


def area_scores(dataset: xr.Dataset) -> xr.Dataset:
    """Pool the skill scores, and average the others. `Hindcast.area_scores` describes them."""
    weights = cell_weights(dataset["status"])[0].ravel()
    maps = {
        str(name): on_the_map(each, dataset["status"]).to_numpy().ravel()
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
    sums = _binned(
        dataset, bins, lambda chance, event, weight: [weight, weight * chance, weight * event, None]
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
    sums = _binned(dataset, _ROC_STEPS, lambda _, event, weight: [weight * event, weight * ~event])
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


def _binned(
    dataset: xr.Dataset, bins: int, amounts: Callable[[Floats, AnyArray, Floats], list[Any]]
) -> Floats:
    """Sum amounts as (category, amount, bin), by each forecast's probability.

    `amounts` gets the probabilities, whether the category happened, and the cells' weights.
    """
    observed, probability, threshold = (
        dataset[name].to_numpy() for name in ("observed", "probability", "threshold")
    )
    rpss = on_the_map(dataset["rpss"], dataset["status"]).to_numpy()
    weights = cell_weights(dataset["status"])[0]

    def of_rows(span: slice) -> Floats:
        happened, sums = categories_of(observed[span], threshold[span]), []
        known = ~np.isnan(observed[span] + probability[span, 0] + rpss)
        weight = np.broadcast_to(weights, known.shape)[known]
        for category in range(probability.shape[1]):
            chance, event = probability[span, category][known], happened[:, category][known]
            places = np.minimum(chance * bins, bins - 1).astype(np.int64)
            sums.append(
                [np.bincount(places, each, bins) for each in amounts(chance, event, weight)]
            )
        return np.array(sums, np.float64)

    return np.asarray(sum(map(of_rows, spans(len(observed), max(1, _BATCH_VALUES // rpss.size)))))
