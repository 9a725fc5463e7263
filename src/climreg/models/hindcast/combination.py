"""The equal-weight mean of several calibrated models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np
import xarray as xr

from climreg.core.given_forecast.combined import combined_scores
from climreg.core.status import UNFITTED
from climreg.errors import ClimregError, OptionError
from climreg.models.hindcast.forecasts import ISSUED
from climreg.models.hindcast.result import Hindcast
from climreg.models.hindcast.settings import HindcastSettings
from climreg.results.origin import Origin
from climreg.results.report.methods import and_joined

# The settings that make two hindcasts' forecasts those of the same thing, verified alike.
_SHARED = ("validation", "leave_out", "gap", "min_years", "level", "base", "has_probabilities")


@overload
def combine(models: Sequence[Hindcast] | Mapping[str, Hindcast]) -> Hindcast: ...
@overload
def combine(models: Sequence[xr.Dataset], *, hindcast: Hindcast | None = None) -> xr.Dataset: ...
def combine(models: Any, *, hindcast: Hindcast | None = None) -> Hindcast | xr.Dataset:
    """Average several hindcasts of one y with equal weights, and verify that; or their forecasts.

    Predictions and probabilities are averaged, and so are the ends of intervals and any quantiles.

    Parameters
    ----------
    models
        Hindcasts of the same years and folds, in a list or by name; or what their `forecast` gave.
    hindcast
        With forecasts: the combination of their hindcasts, which tells where there is skill.

    Returns
    -------
    Hindcast or xarray.Dataset
        Hindcasts give a `Hindcast` with no terms and no `crps`, and forecasts give their mean.

    Examples
    --------
    Each model knows half of the signal, so their mean beats either one.

    >>> import numpy as np
    >>> import climreg as cr
    >>> first, second, noise = np.random.default_rng(0).normal(size=(3, 40))
    >>> y = first + second + noise / 2
    >>> models = [cr.hindcast(y, x, replicates=0) for x in (first, second)]
    >>> bool(cr.combine(models).r > max(model.r for model in models))
    True
    """
    members = list(models.values() if isinstance(models, Mapping) else models)
    if len(members) >= 2 and all(isinstance(member, Hindcast) for member in members):
        names = list(models) if isinstance(models, Mapping) else map(_name, members)
        return _of_hindcasts([member.compute() for member in members], list(map(str, names)))
    if len(members) >= 2 and all(map(_is_a_forecast, members)):
        return _of_forecasts(members, hindcast)
    raise OptionError("combine takes a list of two or more hindcasts, or of their forecasts.")


def _is_a_forecast(member: object) -> bool:
    return isinstance(member, xr.Dataset) and "in_sample" in member


def _name(check: Hindcast) -> str:
    return ", ".join(check.predictors + check.state.field_names) or "a trend"


def _mean(datasets: Sequence[xr.Dataset], remedy: str) -> xr.Dataset:
    """Give the first dataset, with the mean of what the models issue."""
    first, *others = datasets
    for other in others:
        is_alike = set(first.data_vars) & set(ISSUED) == set(other.data_vars) & set(ISSUED)
        for name in {"observed", "climatology", "threshold"} & set(first.data_vars):
            is_alike = is_alike and first[name].shape == other[name].shape
            is_alike = is_alike and np.allclose(first[name], other[name], equal_nan=True)
        dims = {dim for name in ISSUED if name in first for dim in first[name].dims}
        if not (is_alike and all(first[dim].variable.equals(other[dim].variable) for dim in dims)):
            raise ClimregError(f"The models differ in their times, cells or values of y. {remedy}")
    means = {
        name: first[name].copy(data=np.mean([each[name] for each in datasets], axis=0))
        for name in ISSUED
        if name in first
    }
    return first.assign(means)


def _of_forecasts(forecasts: Sequence[xr.Dataset], hindcast: Hindcast | None) -> xr.Dataset:
    mean = _mean(forecasts, "Give each hindcast the same period=, and ask each the same.")
    extrapolated = np.any([each["extrapolated"] for each in forecasts], axis=0)
    mean["extrapolated"] = mean["extrapolated"].copy(data=extrapolated)
    if hindcast is None:
        return mean.drop_vars("has_skill")
    settings = replace(hindcast.settings, level=mean.attrs["level"])
    mean = mean.drop_attrs(deep=False).assign_attrs(settings.to_attrs())
    return mean.assign(has_skill=hindcast.has_skill().variable)


def _of_hindcasts(members: Sequence[Hindcast], names: Sequence[str]) -> Hindcast:
    first = members[0]
    for name in _SHARED:
        if len({getattr(member.settings, name) for member in members}) > 1:
            raise OptionError(f"The hindcasts differ in their {name}. Verify them alike.")
    dataset = _mean([member.dataset for member in members], "Give each the same period=.")
    shape = first.status.shape
    by_cell = {
        str(name): array.to_numpy().reshape(*array.shape[: array.ndim - len(shape)], -1)
        for name, array in dataset.data_vars.items()
    }
    scores = combined_scores(by_cell, first.state.matrix.shared_design(), first.state.plan)
    dataset = dataset.drop_vars(["components", "crps"], errors="ignore")
    dataset = dataset.assign(
        {
            name: dataset[name].copy(data=values.reshape(shape))
            for name, values in scores.items()
            if name in dataset
        }
    )
    unfitted = np.bitwise_or.reduce([member.status.to_numpy() & UNFITTED for member in members])
    dataset["status"] = dataset["status"] | unfitted.astype(first.status.dtype)
    dataset = dataset.isel(term=[0])
    for name in ("coef", "frequency"):
        dataset[name] = xr.full_like(dataset[name], np.nan)

    def joined(setting: str, separator: str) -> str | None:
        words = (getattr(member.settings, setting) for member in members)
        return separator.join(dict.fromkeys(filter(None, words))) or None

    settings: HindcastSettings = replace(
        first.settings,
        method="combination",
        combined=and_joined(list(names)) if len(set(names)) > 1 else f"{len(names)} hindcasts",
        lead=joined("lead", "; "),
        late=joined("late", " "),
    )
    notes = dict.fromkeys(note for member in members for note in member.notes)
    dataset = dataset.drop_attrs(deep=False).assign_attrs(
        settings.to_attrs(), notes="\n".join(notes)
    )
    state = replace(first.state, pools=(), plan=replace(first.state.plan, modes={}))
    origins = [member.origin for member in members]
    calls = [origin.call for origin in origins]
    origin = Origin(
        call=f"cr.combine([{', '.join(calls)}])" if first.origin.is_python else calls[0],
        files=", ".join(dict.fromkeys(name for each in origins for name in each.files.split(", "))),
        paths=tuple(path for each in origins for path in each.paths),
    )
    return Hindcast(dataset, state, origin)
