"""Summing up the slopes of an ensemble's runs."""

import functools
import math
from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.coverage import Coverage
from climreg.core.linear.runs import Digest, digest
from climreg.core.status import Status, is_fitted
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.grid.joint_dims import is_member, is_model
from climreg.models.ensemble.result import Ensemble, EnsembleSettings
from climreg.results.estimates.pairing import check_same_model, like
from climreg.results.kernel import Arrays, Work
from climreg.results.modelled import Modelled
from climreg.results.settings import Settings
from climreg.results.statistics import STATUS, Statistic

# A fit, which this family knows only by what it shares with other results.
AnyFit = Any
# A run counts if it has this share of the period, with its first and last tenth, and this share of
# the values of the fullest run. Runs that are all masked like the observations thus all count.
_LEAST_OF_PERIOD = 0.7
_LEAST_OF_FULLEST = 0.95

_ESTIMATORS = {"sen": "the Theil-Sen method", "quantile": "quantile regression"}
_TERM = ("term",)
_STATISTICS = {
    "mean": Statistic("mean of the ensemble", "", _TERM),
    "spread": Statistic("standard deviation of the runs", "", _TERM),
    "agreement": Statistic("share of the ensemble that has the sign of the mean"),
    "observed": Statistic("observed coefficient", "", _TERM),
    "rank": Statistic("1 plus the number of runs below the observed value"),
    "percentile": Statistic("share of the ensemble below the observed value", "percent"),
    "runs": Statistic("coefficient of each run that counts", ""),
    "n_runs": Statistic("number of runs that count"),
    "n_models": Statistic("number of models that have such a run"),
    "n_partial": Statistic("number of runs left out for lacking part of the period"),
    "status": STATUS,
}


def summarise_runs(
    fit: AnyFit, dim: Hashable | Sequence[Hashable] | None, observed: Any
) -> Ensemble:
    """Do what `Fit.ensemble` describes."""
    dims = _run_dims(fit, dim)
    n_model_dims = sum(map(is_model, dims))
    spans_period = _spanning_runs(fit)
    nobs = fit.dataset["nobs"].where(spans_period, 0)
    counts = spans_period & (nobs >= _LEAST_OF_FULLEST * nobs.max(dims))
    runs = fit.dataset["coef"].sel(term=fit.slopes).where(counts)
    n_partial = ((fit.dataset["nobs"] > 0) & ~counts).sum(dims)
    value = _observed_values(fit, observed, n_partial)

    if runs.chunks:
        runs = runs.chunk(dict.fromkeys(dims, -1))
    found = xr.apply_ufunc(
        functools.partial(_digest, len(dims), n_model_dims),
        runs,
        value,
        input_core_dims=[dims, []],
        output_core_dims=[[]] * len(Digest._fields),
        dask="parallelized",
        output_dtypes=[np.float64] * len(Digest._fields),
    )
    variables = dict(zip(Digest._fields, found, strict=True))
    for name in ("n_runs", "n_models"):
        variables[name] = variables[name].max("term").astype(np.int32)
    flag = xr.where(n_partial > 0, Status.TOO_FEW_VALUES.value, Status.EMPTY.value)
    variables |= {
        "observed": variables["mean"].copy(data=value.broadcast_like(variables["mean"]).data),
        "runs": runs.transpose("term", *dims, ...),
        "n_partial": n_partial.astype(np.int32),
        "status": flag.where(variables["n_runs"] == 0, 0).astype(np.int16),
    }
    unwanted = {"observed", "rank", "percentile"} if observed is None else set()
    if not n_model_dims:
        unwanted.add("n_models")
    labelled = {
        name: variables[name].drop_attrs(deep=False).assign_attrs(statistic.attrs | _mapping(fit))
        for name, statistic in _STATISTICS.items()
        if name not in unwanted
    }
    settings = _settings(fit, dims, observed)
    attrs = {"Conventions": fit.dataset.attrs["Conventions"], **settings.to_attrs(), "notes": ""}
    origin = fit.origin.then("ensemble", getattr(observed, "origin", None))
    ensemble = Ensemble(xr.Dataset(labelled, attrs=attrs), origin).finished()
    if not ensemble.lazy:
        _check_has_runs(ensemble)
    return ensemble


def _run_dims(fit: AnyFit, dim: Hashable | Sequence[Hashable] | None) -> list[Hashable]:
    """Check the dimensions of the runs, and put any of models first."""
    if dim is None:
        dims = [name for name in fit.cell_dims if is_member(name) or is_model(name)]
    else:
        dims = list(dict.fromkeys(dim)) if isinstance(dim, list | tuple) else [dim]
    if not dims or not set(dims) <= set(fit.cell_dims):
        raise OptionError(
            f"Name the dimensions of the runs. The fit has {listing(fit.cell_dims) or 'none'}; "
            "read(..., along='member') (--along member) makes one from a pattern of files."
        )
    return sorted(dims, key=lambda name: not is_model(name))


def _mapping(fit: AnyFit) -> dict[str, str]:
    attrs = fit.status.attrs
    return {"grid_mapping": attrs["grid_mapping"]} if "grid_mapping" in attrs else {}


def _spanning_runs(fit: AnyFit) -> xr.DataArray:
    """Mark the runs that have a fit, and enough of the period to stand for it."""
    kept = {name: fit.dataset.variables[name] for name in ("nobs", "status")}
    least = min(_LEAST_OF_PERIOD, fit.settings.least_coverage or _LEAST_OF_PERIOD)
    spanning: xr.DataArray = fit.status.copy(
        data=fit.state.revisit(functools.partial(_span_the_period, least), kept)["spans"]
    )
    return spanning


def _span_the_period(least_share: float, work: Work) -> Arrays:
    design = work.design
    coverage = Coverage(design.n_rows, work.kept["nobs"].astype(np.int64), work.kept["present"])
    falls_short = coverage.falls_short(least_share, design.steps)
    return {"spans": is_fitted(work.kept["status"]) & ~falls_short}


def _observed_values(fit: AnyFit, observed: Any, grid: xr.DataArray) -> xr.DataArray:
    """Give the observed slopes, to be broadcast over terms and cells, or else NaN."""
    if observed is None:
        return xr.DataArray(np.nan)
    if isinstance(observed, Real) and len(fit.slopes) == 1:
        return xr.DataArray(float(observed))
    if not (isinstance(observed, Modelled) and "coef" in observed.dataset):
        raise OptionError(
            "observed= takes the same fit of the observations; or a number, where there is one "
            "slope."
        )
    check_same_model(fit, observed)
    periods = [fit.settings.period, observed.settings.period]
    if all(periods) and _years(periods[0]) != _years(periods[1]):
        raise ClimregError(
            f"The runs were fitted for {periods[0]}, and the observations for {periods[1]}. Give "
            "both the same period= (--period)."
        )
    spans_period = _spanning_runs(observed)
    if not (observed.lazy or spans_period.any()):
        raise ClimregError(
            f"{observed.settings.predictand} has too little of {periods[1] or 'the rows'} to be "
            "ranked among the runs. Choose a period that it covers."
        )
    slopes = observed.dataset["coef"].sel(term=fit.slopes).where(spans_period)
    return xr.DataArray(like(slopes, grid))


def _years(period: Sequence[str]) -> list[str]:
    """Give the years of a period's ends, which may be negative."""
    return [end[0] + end[1:].partition("-")[0] for end in period]


def _digest(
    n_run_dims: int, n_model_dims: int, runs: Floats, observed: Floats
) -> tuple[Floats, ...]:
    """Sum up runs whose last axes are those of any models, and then the others."""
    cells = runs.shape[:-n_run_dims]
    n_models = math.prod(runs.shape[-n_run_dims:][:n_model_dims])
    found = digest(runs.reshape(*cells, n_models, -1), np.broadcast_to(observed, cells))
    return tuple(np.asarray(values, np.float64) for values in found)


def _settings(fit: AnyFit, dims: Sequence[Hashable], observed: Any) -> EnsembleSettings:
    observed_name = None
    if isinstance(observed, Real):
        observed_name = "the value given"
    elif observed is not None:
        observed_name = observed.settings.prepared or observed.settings.predictand
        if observed.origin.files:
            observed_name += f", from {observed.origin.files}"
    shared = Settings.from_attrs(fit.dataset.attrs)
    return EnsembleSettings.extending(
        shared,
        run_dims=listing(dims),
        by_model=any(map(is_model, dims)),
        observed_name=observed_name,
        fitted_by=_estimator_in_words(fit.settings),
    )


def _estimator_in_words(settings: Any) -> str:
    if settings.method is not None:
        return _ESTIMATORS.get(settings.method, f"maximum likelihood ({settings.method})")
    if settings.errors == "gls":
        return "generalised least squares"
    return "weighted least squares" if settings.weighted else "ordinary least squares"


def _check_has_runs(ensemble: Ensemble) -> None:
    if ensemble.dataset["n_runs"].any() or not ensemble.dataset["n_partial"].any():
        return
    raise ClimregError(
        f"No run covers {ensemble.settings.period}. Choose a period that they have. Where a "
        "scenario continues the historical runs, join the two first, with splice (--splice rcp45)."
    )
