"""Telling values, members and probabilities apart."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import xarray as xr

from climreg.core.given_forecast.run import MEMBERS, PROBABILITIES, VALUES
from climreg.errors import ClimregError, listing
from climreg.labelled import units
from climreg.labelled.inputs import as_predictand
from climreg.labelled.regridding import on_places_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.steps import Step
from climreg.models.hindcast.statistics import CATEGORY_COORDS
from climreg.results.result import Result

_CATEGORIES = CATEGORY_COORDS["category"]
_MEMBER_DIMS = ("member", "realization", "number", "M")


class Forecast(NamedTuple):
    """A forecast, taken apart.

    Attributes
    ----------
    samples
        All of it.
    parts
        Its values alone, or each member, or each category from below normal up.
    """

    kind: str
    samples: Samples
    parts: list[Samples]

    @property
    def whole(self) -> float:
        """What probabilities sum to."""
        return 100.0 if self.samples.units.lower() in ("%", "percent") else 1.0


def read_forecast(forecast: Any, y: Samples, regrid: str | None) -> Forecast:
    """Find the kind of a forecast of y, from its dimensions."""
    forecast = _one_variable(forecast)
    dim = y.dim if y.dim in getattr(forecast, "dims", ()) else None
    samples = as_predictand(forecast, dim, "the forecast")
    samples = on_places_of(y, {samples.name: samples}, regrid)[samples.name]
    samples = _in_steps_of(y, samples)
    category_dim = _category_dim(samples)
    if category_dim is not None:
        positions = _category_positions(samples, category_dim)
        return Forecast(PROBABILITIES, samples, _parts(samples, category_dim, positions))
    if units.differ(samples.units, y.units):
        raise ClimregError(
            f"The forecast is in {samples.units} and the observations are in {y.units}, so their "
            "differences mean nothing. Convert one, and its attribute `units`."
        )
    for name in _MEMBER_DIMS:
        if name in samples.array.dims[1:] and name not in y.array.dims:
            positions = list(range(samples.array.sizes[name]))
            return Forecast(MEMBERS, samples, _parts(samples, name, positions))
    return Forecast(VALUES, samples, [samples])


def _one_variable(forecast: Any) -> Any:
    """Take the probabilities, or else the values, of a hindcast or of what it forecast."""
    if isinstance(forecast, Result):
        forecast = forecast.dataset
    if not isinstance(forecast, xr.Dataset):
        return forecast
    if set(forecast.data_vars) == set(_CATEGORIES):
        return forecast.to_dataarray("category", name="probability")
    for name in ("probability", "predicted"):
        if name in forecast:
            return forecast[name]
    return forecast


def _in_steps_of(y: Samples, forecast: Samples) -> Samples:
    """Give a forecast y's time step, where its own dates cannot tell what it stands for.

    One date has no step. Nor do dates some days apart, since models are started every few days
    whatever they forecast. What the data declare overrules this.
    """
    rows = forecast.rows
    if rows.axis is None or y.rows.axis is None or rows.declared_step:
        return forecast
    if rows.size == 1 and rows.axis.is_dated and y.rows.axis.unit != "step":
        return replace(forecast, rows=replace(rows, declared_step=y.rows.axis.step))
    is_days_apart = rows.axis.unit in ("day", "composite") and rows.axis.frequency != "daily"
    if y.rows.axis.frequency != "daily" or not is_days_apart or rows.names_bounds:
        return forecast
    note = (
        "Each forecast is taken to be for the one day of its date. If it is a mean of several "
        "days, average the observations likewise."
    )
    array = forecast.array.assign_attrs(climreg_notes="\n".join([*forecast.notes, note]))
    return replace(forecast, array=array, rows=replace(rows, declared_step=Step("day")))


def _category_dim(samples: Samples) -> Hashable | None:
    """Find the categories by their name, or by their labels, as in the columns of a table."""
    for dim in samples.array.dims[1:]:
        if dim == "category" or set(_labels(samples, dim)) == set(_CATEGORIES):
            return dim
    return None


def _labels(samples: Samples, dim: Hashable) -> list[str]:
    return [str(label).lower() for label in samples.array[dim].to_numpy()]


def _category_positions(samples: Samples, dim: Hashable) -> list[int]:
    labels = _labels(samples, dim)
    if sorted(labels) == sorted(_CATEGORIES):
        return [labels.index(category) for category in _CATEGORIES]
    numbers = samples.array[dim].to_numpy()
    if len(labels) == len(_CATEGORIES) and numbers.dtype.kind in "iuf":
        return [int(position) for position in numbers.argsort()]
    raise ClimregError(
        f"The forecast has the categories {listing(labels)}. Give three, and label them below, "
        "normal and above."
    )


def _parts(samples: Samples, dim: Hashable, positions: list[int]) -> list[Samples]:
    return [replace(samples, array=samples.array.isel({dim: at}, drop=True)) for at in positions]
