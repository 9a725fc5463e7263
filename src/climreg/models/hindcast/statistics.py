"""The variables of a hindcast and of a forecast, and their layout in files."""

import xarray as xr

from climreg.models.hindcast.settings import HindcastSettings
from climreg.results.statistics import STATUS, Statistic

CATEGORY_COORDS = {"category": ["below", "normal", "above"], "tercile": ["lower", "upper"]}
# In a file or a table, each of these has a variable for each label of its dimension.
_SPLIT = {"probability": "category", "threshold": "tercile"}
_SCORES = {
    "r": "correlation of predicted with observed",
    "spearman": "Spearman's correlation of predicted with observed",
    "two_afc": "share of pairs of observations that are ordered rightly (2AFC)",
    "generalised_roc": "generalised ROC area of the tercile probabilities",
    "msss": "mean squared skill score",
    "brier": "Brier score",
    "rps": "ranked probability score",
    "rpss": "ranked probability skill score",
    "roc_area": "ROC area, mean of below and above normal",
    "roc_area_below": "ROC area for below normal",
    "roc_area_above": "ROC area for above normal",
    "reliability": "reliability term of the Brier score, mean of the three categories",
    "coverage": "share of observations inside their intervals",
    "pvalue": "one-sided p-value of r",
    "r_climatology": "correlation of the folds' climatology with observed",
    "msss_trend": "mean squared skill score of a straight trend alone",
    "r_detrended": "correlation once both are detrended",
    "pvalue_detrended": "one-sided p-value of the detrended correlation",
}
_OF_AN_EVENT = {
    "msss": "Brier skill score",
    "roc_area": "ROC area",
    "reliability": "reliability term of the Brier score",
}


def forecast_statistics(settings: HindcastSettings, dim: str, level: float) -> dict[str, Statistic]:
    """Describe what a forecast gives for each row, along `dim`. A hindcast gives the same."""
    units = settings.predictand_units
    share = f"{100 * level:g}%"
    return {
        "predicted": Statistic(f"predicted {settings.predictand}", units, (dim,)),
        "lower": Statistic(f"lower {share} bound", units, (dim,)),
        "upper": Statistic(f"upper {share} bound", units, (dim,)),
        "probability": Statistic("probability of the tercile category", along=(dim, "category")),
        "climatology": Statistic("mean of the years learned from", units, (dim,)),
        "threshold": Statistic("tercile of the years learned from", units, (dim, "tercile")),
        "exceedance": Statistic("probability of a greater value", along=(dim, "exceeded")),
        "quantile": Statistic("quantile of the forecast", units, (dim, "share")),
        "extrapolated": Statistic("a predictor in use is outside its range", along=(dim,)),
    }


def hindcast_statistics(settings: HindcastSettings, dim: str) -> dict[str, Statistic]:
    """Describe every variable that a hindcast may have."""
    scores = _SCORES | (_OF_AN_EVENT if settings.is_of_an_event else {})
    units = settings.predictand_units
    return {
        "observed": Statistic(settings.predictand, units, (dim,)),
        **forecast_statistics(settings, dim, settings.level),
        "rmse": Statistic("root mean squared error", units),
        "crps": Statistic("continuous ranked probability score", units),
        **{name: Statistic(meaning) for name, meaning in scores.items()},
        "coef": Statistic("coefficient, from all years", units="", along=("term",)),
        "frequency": Statistic("share of folds that choose it", along=("term",)),
        "components": Statistic("number of components, from all years"),
        "nobs": Statistic("number of values verified"),
        "status": STATUS,
    }


def split_categories(dataset: xr.Dataset) -> xr.Dataset:
    """Give each category's probability and each tercile a variable, for tables and for CDO."""
    variables = {}
    for name, variable in dataset.data_vars.items():
        dim = _SPLIT.get(str(name))
        if dim is None:
            variables[name] = variable
            continue
        for label in CATEGORY_COORDS[dim]:
            meaning = f"{variable.attrs['long_name']}: {label}"
            one = variable.sel({dim: label}, drop=True)
            variables[f"{name}_{label}"] = one.assign_attrs(long_name=meaning)
    return xr.Dataset(variables, attrs=dataset.attrs)


def join_categories(dataset: xr.Dataset) -> xr.Dataset:
    """Undo `split_categories`, and put the variables back in their order."""
    row_dim = str(dataset["observed"].dims[0])
    for name, dim in _SPLIT.items():
        labels = CATEGORY_COORDS[dim]
        parts = [f"{name}_{label}" for label in labels]
        if parts[0] not in dataset:
            continue
        joined = xr.Variable.concat([dataset[part].variable for part in parts], dim)
        joined.attrs["long_name"] = joined.attrs["long_name"].removesuffix(f": {labels[0]}")
        dataset = dataset.drop_vars(parts).assign({name: joined.transpose(row_dim, ...)})
        dataset = dataset.assign_coords({dim: labels})
    order = hindcast_statistics(HindcastSettings.from_attrs(dataset.attrs), row_dim)
    variables = {name: dataset.variables[name] for name in order if name in dataset}
    return xr.Dataset(variables, dataset.coords, dataset.attrs)
