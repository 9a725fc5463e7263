"""Describing the arrays that a kernel gives, so that they can become labelled variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from climreg.labelled.metadata import STATUS_ATTRS, described, labelled_result
from climreg.labelled.samples import Samples


@dataclass(frozen=True)
class Statistic:
    """What an array means.

    Attributes
    ----------
    units
        "1" for a pure number, and "" where they are not known or differ from term to term.
    along
        Its dimensions before those of y's grid.
    """

    long_name: str
    units: str = "1"
    along: tuple[str, ...] = ()
    more_attrs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def attrs(self) -> dict[str, Any]:
        """The attributes of its variable."""
        return described(self.long_name, self.units) | dict(self.more_attrs)


STATUS = Statistic(str(STATUS_ATTRS["long_name"]), units="", more_attrs=STATUS_ATTRS)
NOBS = Statistic("number of values used")


def on_grid_of(
    y: Samples,
    values: Mapping[str, Any],
    statistics: Mapping[str, Statistic],
    coords: Mapping[str, Any],
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """Make a variable on y's grid of each of the `statistics` that is among the `values`."""
    variables = {
        name: (statistic.along, values[name], statistic.attrs)
        for name, statistic in statistics.items()
        if name in values
    }
    return labelled_result(y, variables, coords, attrs)


def with_bounds(dataset: xr.Dataset, interval: xr.DataArray) -> xr.Dataset:
    """Add the two ends of an interval along `bound` as the variables `lower` and `upper`."""
    return dataset.assign(
        lower=interval.sel(bound="lower", drop=True).variable,
        upper=interval.sel(bound="upper", drop=True).variable,
    )


def either_side() -> xr.DataArray:
    """Give -1 and 1 along a dimension `bound`, to turn a half-width into an interval."""
    return xr.DataArray([-1, 1], coords={"bound": ["lower", "upper"]})


def of_term(values: xr.DataArray, term: str, predictand: str) -> xr.DataArray:
    """Give one term of a statistic that is in the terms' units, with those as an attribute."""
    one = values.sel(term=term)
    attrs = described(f"{term} of {predictand}", one["units"].item())
    return one.drop_vars(["term", "units"]).assign_attrs(attrs).rename(term)
