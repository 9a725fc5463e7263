"""One value a year, from a run of months."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypedDict, Unpack, overload

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled import units
from climreg.labelled.derived import derived, from_series
from climreg.labelled.inputs import Predictand, along_time, numeric_variables
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, days_in_month, days_in_year
from climreg.labelled.time.season_rows import SeasonRows, is_enough
from climreg.labelled.time.seasons import Season, season_months, season_name

_REMEDY = "To allow gaps, lower min_valid= (--min-valid)."


class _Options(TypedDict, total=False):
    how: str
    weighted: bool
    min_valid: float
    dim: Hashable | None


@overload
def seasons(data: xr.Dataset, season: Season, **options: Unpack[_Options]) -> xr.Dataset: ...  # type: ignore[overload-overlap]
@overload
def seasons(data: Predictand, season: Season, **options: Unpack[_Options]) -> xr.DataArray: ...
def seasons(
    data: Predictand,
    season: Season,
    *,
    how: str = "mean",
    weighted: bool = False,
    min_valid: float = 1.0,
    dim: Hashable | None = None,
) -> xr.DataArray | xr.Dataset:
    """Reduce a run of months to one value a year, on an integer dimension `year`.

    A season belongs to the year of its last month, so DJF 2001 starts in December 2000. Seasons
    that lack a time step are left out, and one with a missing value is NaN in that cell. A note
    counts them.

    Parameters
    ----------
    data
        Monthly or finer.
    season
        "DJF", "JJAS", "Jun-Sep", "Jul", "annual", or month numbers such as [12, 1, 2].
    how
        "mean" or "sum". The sum of a rate, such as mm/day, is the amount: mm.
    weighted
        Weight each month of a mean by its length. By default all have the same weight.
    min_valid
        The share of a season that must have values. A sum is scaled up to the whole season.
    dim
        The dimension of time, if that is not evident.

    Examples
    --------
    >>> import pandas as pd
    >>> rain = pd.Series(range(24), pd.date_range("2000-01", periods=24, freq="MS"))
    >>> seasons(rain, "DJF", how="sum").to_series().to_dict()
    {2001: 36.0}
    """
    check_choice("how", how, ["mean", "sum"])
    check_choice("weighted", weighted, [True, False])
    if not (isinstance(min_valid, int | float | np.number) and 0 < min_valid <= 1):
        raise OptionError(f"min_valid={min_valid!r} is not a share of a season, such as 0.9 or 1.")
    months = season_months(season)
    if isinstance(data, xr.Dataset):
        parts = {
            name: seasons(each, season, how=how, weighted=weighted, min_valid=min_valid, dim=dim)
            for name, each in numeric_variables(data, dim).items()
        }
        return xr.Dataset(parts, attrs=data.attrs)
    samples, axis = along_time(data, dim)
    name = season_name(months)
    every = SeasonRows.of(axis, months, samples.name)
    found = every.covering(min_valid)
    if not len(found.years):
        raise ClimregError(
            f"{samples.name} ({axis.frequency}, {axis.span()}) has no complete {name} season. "
            f"Choose months that it has. {_REMEDY}"
        )
    if how == "sum":
        factors, attrs = _amounts(samples, axis.at(found.rows), found.seconds)
    else:
        factors, attrs = _weights(axis, found, weighted=weighted), {}
    reduce = _Reduction(found, factors, how == "mean", min_valid)
    notes = Notes()
    values = from_series(samples, found.rows, reduce, len(found.years) + 1, np.float64, notes)
    notes.lines += _dropped_note(samples.name, name, every, found)
    notes.counted(lambda count: _blank_note(samples, name, count), values.data[-1])
    coords = {**samples.grid.drop_vars("year", errors="ignore").coords, "year": found.years}
    yearly = xr.Variable(("year", *values.dims[1:]), values.data[:-1])
    step = f"{name} {'weighted mean' if weighted and how == 'mean' else how}"
    result = derived(samples, yearly, coords, step, notes)
    if attrs:
        result.attrs.pop("standard_name", None)
    return result.assign_attrs(attrs, season_months=months)


@dataclass(frozen=True)
class _Reduction:
    """Adds up each season's values times their `factors`, as a mean or as a sum."""

    seasons: SeasonRows
    factors: Floats
    is_mean: bool
    min_valid: float

    def __call__(self, series: Floats) -> Floats:
        """Give (cell, season), and in a last column the count of seasons lost to gaps."""
        total, share, factors = self.seasons.total, self.seasons.share, self.factors
        found = np.zeros((len(series), len(self.seasons.years) + 1))
        whole = total(factors) if self.is_mean else total(share).round(9)
        found[:, :-1] = total(series if (factors == 1).all() else series * factors) / whole
        ragged = np.flatnonzero(np.isnan(found).any(axis=1))
        known = ~np.isnan(series[ragged])
        covered = total(known * share)
        enough = is_enough(covered, self.min_valid)
        found[ragged, -1] = np.count_nonzero(~enough & (covered > 0), axis=1)
        if self.min_valid < 1:
            sums = total(np.where(known, series[ragged], 0) * factors)
            present = total(known * factors) if self.is_mean else covered
            found[ragged, :-1] = np.where(enough, sums / present, np.nan)
        return found


def _weights(axis: TimeAxis, found: SeasonRows, *, weighted: bool) -> Floats:
    """Give each row's weight in a mean. Only months and composites may ignore their length."""
    if axis.unit in ("month", "composite"):
        return found.seconds if weighted else np.ones(len(found.rows))
    return found.share / np.repeat(found.share[found.starts], found.counts)


def _amounts(samples: Samples, axis: TimeAxis, seconds: Floats) -> tuple[Floats, dict[str, str]]:
    """Give what turns each row into an amount, and the attributes of that."""
    # ERA5's monthly means of accumulations are amounts a day, though their units do not say so.
    is_daily_mean = samples.array.attrs.get("GRIB_stepType") == "avgad"
    rate = units.split_rate(samples.units)
    if is_daily_mean and axis.unit in ("month", "year") and not (rate and rate[1] == 1):
        return seconds / DAY, {"GRIB_stepType": "accum"}
    if rate is None:
        return np.ones(len(axis)), {}
    if not axis.step.regular:
        raise ClimregError(
            f"{samples.name} is a rate ({samples.units}) at irregular times, so the amount in a "
            "season is not known. Take its mean."
        )
    amount, per = rate
    dates = axis.dates
    length: AnyArray | float = per
    # UDUNITS has a month of 30.44 days, where publishers mean the calendar's.
    if 28 * DAY < per < 31 * DAY:
        length = 1.0 * DAY * days_in_month(dates.year, dates.month, axis.calendar)
    elif 365 * DAY <= per < 366 * DAY:
        length = 1.0 * DAY * days_in_year(dates.year, axis.calendar)
    return seconds / length, {"units": amount}


def _dropped_note(name: str, season: str, every: SeasonRows, kept: SeasonRows) -> list[str]:
    """Name the seasons that lack rows, but for those that the record's ends cut short."""
    lost = np.setdiff1d(every.years[1:-1], kept.years)
    if not len(lost):
        return []
    return [
        f"{len(lost):,} of the {len(every.years):,} {season} seasons of {name} lack time steps, "
        f"and are left out: {listing(lost, 6)}. {_REMEDY}"
    ]


def _blank_note(samples: Samples, season: str, count: int) -> list[str]:
    if not count:
        return []
    where = ", counted over its cells" if samples.array.ndim > 1 else ""
    lost = f"{count:,} {season} season{'s' * (count > 1)} of {samples.name}{where}"
    return [f"Missing values blank {lost}. {_REMEDY}"]
