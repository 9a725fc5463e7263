"""The data of one season or month."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.design.formula import names_in
from climreg.errors import ClimregError, OptionError
from climreg.labelled.derived import all_coords, with_step
from climreg.labelled.inputs import as_pandas, as_predictand, as_samples
from climreg.labelled.predictors import as_predictors
from climreg.labelled.samples import Samples
from climreg.labelled.time.seasons import season_name, several_seasons
from climreg.preprocess.seasons import seasons

_SEASONS = ["DJF", "MAM", "JJA", "SON"]
_EPOCH_YEAR = 1970


@dataclass(frozen=True)
class Grouping:
    """Which groups there are, and how data are brought to one. The names of the fields are saved.

    Attributes
    ----------
    dim, labels, months
        The groups' dimension, and the label and the months of each.
    keeps_months
        Whether the time step stays a month, so that lags count months. y then has one row a year,
        at its season's last month, and a predictor has the mean of as many months up to each month.
    season_options
        Further keywords of `seasons`.
    keeps_rows
        Whether y keeps all its rows in those months, since a mean would have another law.
    """

    dim: str
    labels: list[Any]
    months: list[list[int]]
    keeps_months: bool
    season_options: dict[str, Any]
    keeps_rows: bool = False

    @classmethod
    def of(cls, group: object, season_options: dict[str, Any]) -> Self:
        """Read the option `group`."""
        if isinstance(group, str) and group == "month":
            months = list(range(1, 13))
            return cls("month", months, [[month] for month in months], False, season_options)
        named = several_seasons(_SEASONS if isinstance(group, str) and group == "season" else group)
        if named is None:
            raise OptionError(
                f"group={group!r} is not known. Use 'season', 'month', or a list such as "
                "['JJAS', 'OND']."
            )
        return cls("season", list(named), list(named.values()), False, season_options)

    @property
    def names(self) -> list[str]:
        """The groups' names in text, such as "DJF" and "Jan"."""
        pairs = zip(self.labels, self.months, strict=True)
        return [season_name(months) if months else f"{label:g}" for label, months in pairs]

    def at(self, places: slice) -> Self:
        """Keep some groups."""
        return replace(self, labels=self.labels[places], months=self.months[places])

    def as_y(self, samples: Samples, months: list[int]) -> xr.DataArray:
        """Give y in a group: its one value a year, or else its rows there."""
        if self.keeps_rows and is_finer_than_yearly(samples):
            return _rows_in(samples, months)
        yearly = self._yearly(samples, months)
        if not self.keeps_months or "year" not in yearly.dims:
            return yearly
        return _stamped(yearly, months[-1])

    def as_x(self, samples: Samples, months: list[int]) -> xr.DataArray:
        """Give a predictor for a group."""
        if self.keeps_rows:
            return _labelled(samples)
        if self.season_options.get("how"):
            # Only y is an extreme.
            options = {name: value for name, value in self.season_options.items() if name != "how"}
            return replace(self, season_options=options).as_x(samples, months)
        if not (self.keeps_months and is_finer_than_yearly(samples)):
            return self.as_y(samples, months)
        if len(months) == 1:
            return _labelled(samples)
        runs = [[(month + shift - 1) % 12 + 1 for month in months] for shift in range(12)]
        means = [_stamped(self._yearly(samples, run), run[-1]) for run in runs]
        running = xr.concat(means, "time").sortby("time")
        step = with_step(samples.array, f"running mean of {len(months)} months")
        running.attrs = samples.array.attrs | {"climreg_steps": step, "climreg_missing": "declared"}
        return running

    def _yearly(self, samples: Samples, months: list[int]) -> xr.DataArray:
        """Give one value a year. Data that are yearly already serve every group."""
        axis = samples.rows.axis
        data = _labelled(samples)
        if axis is None or axis.unit == "step":
            raise ClimregError(f"{samples.name} has no dates, so it has no seasons. Give it some.")
        if axis.unit == "year":
            return _by_year(data, samples.dim, axis.keys)
        if axis.frequency == "monthly" and len(months) == 1:
            # A month of monthly data is there already, and evenly spaced rows need no copy.
            rows = np.flatnonzero(axis.dates.month == months[0])
            if len(rows) > 1 and (np.diff(rows) == 12).all():
                month = data.isel({samples.dim: slice(rows[0], rows[-1] + 1, 12)})
                steps = with_step(data, f"{season_name(months)} mean")
                month = month.assign_attrs(climreg_steps=steps, season_months=months)
                return _by_year(month, samples.dim, axis.dates.year[rows])
        if data.dtype.kind in "OUST" and samples.array.ndim == 1 and len(months) > 1:
            raise ClimregError(
                f"{samples.name} is a category, which has no mean over a season. Give it by year."
            )
        return seasons(data, months, dim=samples.dim, **self.season_options)


@dataclass(frozen=True)
class Arguments:
    """The arguments of a call, with those that hold data read once for all groups."""

    values: Mapping[str, Any]

    @classmethod
    def of(cls, given: Mapping[str, Any], dim: Hashable | None) -> Self:
        """Read the data among some arguments, which are `given` by name."""
        values = dict(given)
        y = None
        if _holds_data(given.get("y")):
            several = isinstance(given["y"], Mapping) and len(given["y"]) > 1
            values["y"] = (
                as_predictors(given["y"], None, dim) if several else as_predictand(given["y"], dim)
            )
            y = None if several else values["y"]
        for name in ("x", "given"):
            if _holds_data(given.get(name)):
                variables = as_predictors(given[name], y, y.dim if y else dim, keep_time=False)
                values[name] = {key: _dated_like(x, y) for key, x in variables.items()}
        for name in ("pool", "noise", "weights"):
            value = as_pandas(given.get(name))
            if isinstance(value, dict):
                values[name] = {
                    key: _dated_like(as_samples(x, None, key), y) for key, x in value.items()
                }
            elif _holds_data(value):
                values[name] = _dated_like(as_samples(value, None, name), y)
        return cls(values)

    def variables(self, *names: str) -> dict[str, Samples]:
        """Give the variables in some arguments."""
        found: dict[str, Samples] = {}
        for name in names:
            value = self.values.get(name)
            if isinstance(value, Samples):
                found[value.name] = value
            elif isinstance(value, dict):
                found |= value
        return found

    def have_monthly_lags(self) -> bool:
        """Tell whether a predictor that is finer than yearly has a lag. Only months can be."""
        lags = self.values.get("lags")
        formula = self.values.get("y")
        lagged = self.variables("x", "pool")
        if isinstance(lags, Mapping):
            # A pool without a name of its own is known by another.
            lagged = {
                name: x
                for name, x in lagged.items()
                if name in lags or not lags.keys() <= lagged.keys()
            }
        elif lags is None and not (isinstance(formula, str) and re.search(r"\blag\s*\(", formula)):
            return False
        finer = [x for x in lagged.values() if is_finer_than_yearly(x)]
        for x in finer:
            assert x.rows.axis is not None
            if x.rows.axis.frequency != "monthly":
                raise OptionError(
                    f"With group=, a lag counts months, and {x.name} is {x.rows.axis.frequency}. "
                    "Average it over months first, as in data.resample(time='MS').mean()."
                )
        return bool(finer)

    def in_group(self, grouping: Grouping, months: list[int]) -> dict[str, Any]:
        """Give the arguments for one group."""
        formula = self.values.get("y")
        response = formula.partition("~")[0] if isinstance(formula, str) else ""

        def convert(argument: str, samples: Samples) -> xr.DataArray:
            if argument == "weights" and grouping.keeps_rows:
                return _labelled(samples)
            if argument == "weights":
                # The variance of a mean is the mean of the variances.
                with np.errstate(divide="ignore"):
                    return 1 / grouping.as_y(replace(samples, array=1 / samples.array), months)
            is_y = argument in ("y", "noise") or bool(names_in(response, [samples.name]))
            return (grouping.as_y if is_y else grouping.as_x)(samples, months)

        converted = dict(self.values)
        for argument, value in self.values.items():
            if isinstance(value, Samples):
                converted[argument] = convert(argument, value)
            elif isinstance(value, dict) and all(isinstance(x, Samples) for x in value.values()):
                converted[argument] = {name: convert(argument, x) for name, x in value.items()}
        return converted


def is_finer_than_yearly(samples: Samples) -> bool:
    """Tell whether a variable has seasons."""
    axis = samples.rows.axis
    return axis is not None and axis.unit not in ("year", "step")


def month_stamps(years: Any, month: int) -> pd.DatetimeIndex:
    """Give the first day of one month in some years."""
    months = 12 * (np.asarray(years, np.int64) - _EPOCH_YEAR) + month - 1
    return pd.DatetimeIndex(months.astype("datetime64[M]").astype("datetime64[s]"), name="time")


def _holds_data(value: object) -> bool:
    return value is not None and not isinstance(value, str)


def _dated_like(x: Samples, y: Samples | None) -> Samples:
    """Give y's times to a variable that would be paired with it by position."""
    if y is None or x.rows.timed or x.rows.look_like_years or x.rows.size != y.rows.size:
        return x
    return replace(x, rows=y.rows, array=x.array.drop_vars([x.dim], errors="ignore"))


def _labelled(samples: Samples) -> xr.DataArray:
    """Give a variable as one array that knows its name and its times."""
    return samples.array.assign_coords(all_coords(samples)).rename(samples.name)


def _rows_in(samples: Samples, months: list[int]) -> xr.DataArray:
    """Keep the rows of some months, with the time step that they had among the others."""
    axis = samples.rows.axis
    assert axis is not None
    rows = np.flatnonzero(np.isin(axis.dates.month, months))
    if not len(rows):
        raise ClimregError(
            f"{samples.name} has no rows in {season_name(months)}. Choose other groups."
        )
    data = _labelled(samples).isel({samples.dim: rows})
    if axis.frequency == "monthly":
        data = data.assign_coords(
            {samples.dim: data[samples.dim].assign_attrs(climreg_step="month")}
        )
    return data.assign_attrs(climreg_steps=with_step(data, f"{season_name(months)} values"))


def _by_year(data: xr.DataArray, dim: Hashable, years: Any) -> xr.DataArray:
    along_rows = [
        name for name, coord in data.coords.items() if dim in coord.dims or name == "year"
    ]
    return data.drop_vars(along_rows).swap_dims({dim: "year"}).assign_coords(year=years)


def _stamped(yearly: xr.DataArray, month: int) -> xr.DataArray:
    """Put yearly values at one month of a monthly axis."""
    stamps = xr.Variable("time", month_stamps(yearly["year"], month), {"climreg_step": "month"})
    monthly = yearly.drop_vars(["year", "time"], errors="ignore").swap_dims(year="time")
    monthly.attrs = {key: value for key, value in yearly.attrs.items() if key != "season_months"}
    return monthly.assign_coords(time=stamps)
