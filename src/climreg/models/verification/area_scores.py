"""A verification's scores over its whole area."""

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.labelled.metadata import described
from climreg.models.verification.statistics import SCORES
from climreg.results.area import cell_weights, on_the_map


def over_area(dataset: xr.Dataset, significant: xr.DataArray) -> xr.Dataset:
    """Do what `Verification.area_scores` describes."""
    status = dataset["status"]
    weights = cell_weights(status).values.ravel()
    names = [name for name in (*SCORES, "pvalue") if name in dataset]
    maps = {name: on_the_map(dataset[name], status).to_numpy().ravel() for name in names}
    is_tested = ~np.isnan(maps.pop("pvalue"))

    def mean(values: Floats, counted: Floats = weights) -> float:
        known = np.isfinite(values * counted)
        return float(np.dot(values[known], counted[known]) / counted[known].sum())

    def pooled(skill: Floats, error: Floats) -> float:
        """Weight each cell by climatology's error, which pools the errors of both."""
        score = mean(skill, weights * error / (1 - skill))
        # Where every forecast is perfect, climatology's error cannot be recovered.
        return mean(skill) if np.isnan(score) else score

    with np.errstate(all="ignore"):
        scores = {name: mean(values) for name, values in maps.items()}
        if "rmse" in maps:
            scores["rmse"] = mean(maps["rmse"] ** 2) ** 0.5
            scores["msss"] = pooled(maps["msss"], maps["rmse"] ** 2)
        if "rps" in maps:
            scores["rpss"] = pooled(maps["rpss"], maps["rps"])
        share = mean(np.where(is_tested, significant.to_numpy().ravel(), np.nan))
    variables = {name: ((), score, dataset[name].attrs) for name, score in scores.items()}
    variables["significant"] = ((), share, described("share with a significant correlation"))
    return xr.Dataset(variables)
