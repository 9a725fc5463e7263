"""One value a year, from a run of months."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import NamedTuple, TypedDict, Unpack, overload

import numpy as np
import xarray as xr

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled import units
from climreg.labelled.derived import derived, from_series
from climreg.labelled.inputs import Predictand, along_time, numeric_variables
from climreg.labelled.notes import PENDING, Notes, pending_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, days_in_month, days_in_year
from climreg.labelled.time.periods import Period
from climreg.labelled.time.season_rows import SeasonRows, is_enough
from climreg.labelled.time.seasons import Season, season_months, season_name, several_seasons
from climreg.preprocess.extremes import SeasonExtremes, Threshold
from climreg.show.text import counted

_REMEDY = "To allow gaps, lower min_valid= (--min-valid)."
_MOST_YEARS_LISTED = 6
# This allows stray days, and no whole month.
_ENOUGH_FOR_EXTREMES = 0.95
# The shares of a complete season must add to exactly one, or its sum would be scaled by rounding.
_SHARE_DECIMALS = 9


class _Options(TypedDict, total=False):
    how: str
    weighted: bool
    min_valid: float
    above: float | str | None
    below: float | str | None
    base: Period | None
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
    min_valid: float | None = None,
    above: float | str | None = None,
    below: float | str | None = None,
    base: Period | None = None,
    dim: Hashable | None = None,
) -> xr.DataArray | xr.Dataset:
    """Reduce a run of months to one value a year, on an integer dimension `year`.

    A season belongs to the year of its last month, so DJF 2001 starts in December 2000. Seasons
    that lack a time step are left out, and one with a missing value is NaN in that cell. A note
    counts them.

    Parameters
    ----------
    data
        A series, a table or a field, monthly or finer. Dask input stays lazy.
    season
        "DJF", "JJAS", "Jun-Sep", "Jul", "annual", or month numbers such as [12, 1, 2]. A list of
        names, such as ["DJF", "JJA"], adds a dimension `season`.
    how
        "mean", "sum", "max", "min" or "count". The sum of a rate in mm/day is an amount in mm, that
        of W m-2 is in J m-2, and ERA5's monthly `tp` gives the month's metres. A count of "tasmax"
        is named "tasmax_count".
    weighted
        Weight each month of a mean by its length. By default all have the same weight, as most
        publishers have it.
    min_valid
        The share of a season that must have values. A sum or a count is scaled up to the whole.
        By default all of it; or 0.95 for an extreme or a count, lest a lost day lose a record.
    above, below
        What a count is of: the values above or below a number, or a percentile such as "90%" of the
        cell's own values in that season. A value must pass the threshold, and not only reach it.
    base
        The period of that percentile, such as (1961, 1990). By default, the whole record.
    dim
        The dimension of time, if that is not evident.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        The seasons along `year`, followed by the other dimensions of `data`. A dataset gives a
        dataset of its numeric variables.

    Notes
    -----
    A record that changes its spacing counts as complete at each spacing. So does one that leaves 29
    February or 31 December out of every leap year, as Daymet does. Irregular samples need one value
    in each month.

    Examples
    --------
    Two calendar years hold one whole winter, and two whole summers.

    >>> import pandas as pd
    >>> import climreg as cr
    >>> rain = pd.Series(range(24), pd.date_range("2000-01", periods=24, freq="MS"))
    >>> cr.seasons(rain, "DJF", how="sum").to_series().to_dict()
    {2001: 36.0}
    >>> cr.seasons(rain, "Jun-Aug").to_series().to_dict()
    {2000: 6.0, 2001: 18.0}
    """
    check_choice("how", how, ["mean", "sum", "max", "min", "count"])
    threshold = Threshold.of(how, above, below, base)
    check_choice("weighted", weighted, [True, False])
    if min_valid is None:
        min_valid = 1.0 if how in ("mean", "sum") else _ENOUGH_FOR_EXTREMES
    if not (isinstance(min_valid, int | float | np.number) and 0 < min_valid <= 1):
        raise OptionError(f"min_valid={min_valid!r} is not a share of a season, such as 0.9 or 1.")
    options: _Options = {"how": how, "weighted": weighted, "min_valid": min_valid, "dim": dim}
    options |= {"above": above, "below": below, "base": base}
    if isinstance(data, xr.Dataset):
        variables = numeric_variables(data, dim)
        by_variable = {
            name: seasons(variable, season, **options) for name, variable in variables.items()
        }
        return xr.Dataset(by_variable, attrs=data.attrs)
    named = several_seasons(season)
    if named is not None:
        return _side_by_side({name: seasons(data, run, **options) for name, run in named.items()})

    months = season_months(season)
    samples, axis = along_time(data, dim)
    label = season_name(months)
    all_seasons = SeasonRows.of(axis, months, samples.name)
    kept_seasons = all_seasons.covering(min_valid)
    if not len(kept_seasons.years):
        raise ClimregError(
            f"{samples.name} ({axis.frequency}, {axis.span()}) has no complete {label} season. "
            f"Choose months that it has. {_REMEDY}"
        )

    reduction, step, attrs = _reduction(samples, axis, kept_seasons, options, threshold)
    step = f"{label} {step}"

    notes = Notes()
    n_years = len(kept_seasons.years)
    # A last row counts each cell's blanked seasons, so that one pass over lazy data gives both.
    reduced = from_series(samples, kept_seasons.rows, reduction, n_years + 1, np.float64, notes)
    yearly = xr.Variable(("year", *reduced.dims[1:]), reduced.data[:n_years])
    n_blanked = reduced.data[n_years]
    notes.lines += _left_out_note(samples.name, label, all_seasons.years, kept_seasons.years)
    notes.counted(lambda count: _blanked_note(samples, label, count), n_blanked)

    cell_coords = samples.grid.drop_vars("year", errors="ignore").coords
    result = derived(samples, yearly, {**cell_coords, "year": kept_seasons.years}, step, notes)
    if attrs:
        # The standard name is that of a rate that has become an amount, or of what was counted.
        result.attrs.pop("standard_name", None)
    if threshold is not None:
        result = result.rename(f"{samples.name.partition(' (')[0]}_count")
    return result.assign_attrs(attrs, season_months=months)


def _reduction(
    samples: Samples,
    axis: TimeAxis,
    rows: SeasonRows,
    options: _Options,
    threshold: Threshold | None,
) -> tuple[Callable[[Floats], Floats], str, dict[str, str]]:
    """Give what reduces each season, the words for that, and the attributes that it alters."""
    how = options["how"]
    min_valid = options["min_valid"]
    if threshold is not None:
        counting, words = threshold.counting(axis.at(rows.rows), samples.name)
        total = _Reduction(rows, np.ones(len(rows.rows)), is_mean=False, min_valid=min_valid)
        return (
            functools.partial(_rounded_total, total, counting),
            words,
            {"units": "1", "long_name": f"{words} of {samples.name}"},
        )
    if how in ("max", "min"):
        return SeasonExtremes(rows, how, min_valid), f"{how}imum", {}
    if how == "sum":
        scaling = _scaling_to_amounts(samples, axis.at(rows.rows), rows.seconds)
        return (
            _Reduction(rows, scaling.factors, is_mean=False, min_valid=min_valid),
            "sum",
            scaling.attrs,
        )
    weights = _weights_in_mean(axis, rows, weighted=options["weighted"])
    words = "weighted mean" if options["weighted"] else "mean"
    return _Reduction(rows, weights, is_mean=True, min_valid=min_valid), words, {}


def _rounded_total(
    total: Callable[[Floats], Floats], counting: Callable[[Floats], Floats], series: Floats
) -> Floats:
    return np.rint(total(counting(series)))


def _side_by_side(by_name: dict[str, xr.DataArray]) -> xr.DataArray:
    """Put the yearly values of several seasons along a dimension `season`, with all their notes."""
    parts = list(by_name.values())
    first = parts[0]
    if "season" in first.dims:
        raise ClimregError(f"{first.name} has a dimension 'season' already. Rename it.")
    index = xr.Variable("season", list(by_name))
    joined = xr.concat(parts, index, join="outer", coords="minimal", compat="override")
    earlier_steps, _, how = first.attrs["climreg_steps"].rpartition(next(iter(by_name)))
    notes = [line for part in parts for line in part.attrs.get("climreg_notes", "").splitlines()]
    joined.attrs = {key: value for key, value in first.attrs.items() if key != "season_months"}
    joined.attrs["climreg_steps"] = f"{earlier_steps}{', '.join(by_name)}{how}"
    joined.attrs["climreg_notes"] = "\n".join(dict.fromkeys(notes))
    pending = {line: text for part in parts for line, text in pending_of(part).items()}
    joined.encoding = first.encoding | ({PENDING: pending} if pending else {})
    return joined.transpose("year", ...)


class _Scaling(NamedTuple):
    """What each row (row,) is multiplied by in its season's total, and the attributes it alters."""

    factors: Floats
    attrs: dict[str, str]


@dataclass(frozen=True)
class _Reduction:
    """Adds up each season's values times their `factors` (row,), as a mean or as a sum.

    A mean is divided by the total of the factors that were used. A sum is divided by the share of
    the season that it covers, which scales it up to the whole.
    """

    seasons: SeasonRows
    factors: Floats
    is_mean: bool
    min_valid: float

    def __call__(self, series: Floats) -> Floats:
        """Reduce (cell, row) to (cell, season + 1).

        The last column counts the seasons that have some values, but too few.
        """
        output = np.zeros((len(series), len(self.seasons.years) + 1))
        values = output[:, :-1]
        n_blanked = output[:, -1]
        values[:] = self._reduce_all_rows(series)

        gappy_cells = np.flatnonzero(np.isnan(values).any(axis=1))
        present = ~np.isnan(series[gappy_cells])
        coverage = self.seasons.total(present * self.seasons.share)
        is_covered = is_enough(coverage, self.min_valid)
        n_blanked[gappy_cells] = np.count_nonzero(~is_covered & (coverage > 0), axis=1)
        if self.min_valid < 1:
            of_present = self._reduce_present_rows(series[gappy_cells], present, coverage)
            values[gappy_cells] = np.where(is_covered, of_present, np.nan)
        return output

    def _reduce_all_rows(self, series: Floats) -> Floats:
        """Reduce (cell, row) to (cell, season), which is NaN wherever a value is missing."""
        total = self.seasons.total
        # Most factors are all one, and then the series need no copy.
        scaled = series if (self.factors == 1).all() else series * self.factors
        if self.is_mean:
            return total(scaled) / total(self.factors)
        return total(scaled) / total(self.seasons.share).round(_SHARE_DECIMALS)

    def _reduce_present_rows(self, series: Floats, present: Booleans, coverage: Floats) -> Floats:
        """Reduce the `present` values of (cell, row) to (cell, season).

        `coverage` (cell, season) is the share of each season that those values stand for.
        """
        total = self.seasons.total
        sums = total(np.where(present, series, 0) * self.factors)
        if self.is_mean:
            return sums / total(present * self.factors)
        return sums / coverage


def _weights_in_mean(axis: TimeAxis, season_rows: SeasonRows, *, weighted: bool) -> Floats:
    """Give each row's weight (row,) in its season's mean.

    Months and composites count equally unless `weighted`. Finer rows always count by the time
    that they stand for, relative to the first row of their season.
    """
    if axis.unit not in ("month", "composite"):
        first_share = season_rows.share[season_rows.starts]
        return season_rows.share / np.repeat(first_share, season_rows.counts)
    if weighted:
        return season_rows.seconds
    return np.ones(len(season_rows.rows))


def _scaling_to_amounts(samples: Samples, axis: TimeAxis, row_seconds: Floats) -> _Scaling:
    """Give what turns each row into an amount: for a rate, the row's length in the rate's unit.

    `axis` and `row_seconds` (row,) are the times and the lengths of the rows that are summed.
    """
    rate = units.split_rate(samples.units)
    # ERA5's monthly means of accumulations are amounts a day, though their units do not say so.
    is_daily_mean = samples.array.attrs.get("GRIB_stepType") == "avgad"
    if is_daily_mean and axis.unit in ("month", "year") and not _is_per_second(rate):
        return _Scaling(row_seconds / DAY, {"GRIB_stepType": "accum"})
    if rate is None:
        return _Scaling(np.ones(len(axis)), attrs={})
    if not axis.step.regular:
        raise ClimregError(
            f"{samples.name} is a rate ({samples.units}) at irregular times, so the amount in a "
            "season is not known. Take its mean."
        )
    amount_units, unit_seconds = rate
    return _Scaling(row_seconds / _calendar_seconds(unit_seconds, axis), {"units": amount_units})


def _is_per_second(rate: tuple[str, float] | None) -> bool:
    """Tell whether units that `units.split_rate` has split are so much a second."""
    if rate is None:
        return False
    _, unit_seconds = rate
    return unit_seconds == 1


def _calendar_seconds(unit_seconds: float, axis: TimeAxis) -> Floats | float:
    """Give the true length of a rate's unit of time: for a month or a year, at each row (row,).

    UDUNITS has a month of 30.44 days, where publishers mean the calendar's; and so for a year.
    """
    dates = axis.dates
    if 28 * DAY < unit_seconds < 31 * DAY:
        days = days_in_month(dates.year, dates.month, axis.calendar)
    elif 365 * DAY <= unit_seconds < 366 * DAY:
        days = days_in_year(dates.year, axis.calendar)
    else:
        return unit_seconds
    return DAY * days.astype(np.float64)


def _left_out_note(name: str, season: str, all_years: Integers, kept_years: Integers) -> list[str]:
    """Name the seasons that lack rows, but for those that the record's ends cut short."""
    lost_years = np.setdiff1d(all_years[1:-1], kept_years)
    if not len(lost_years):
        return []
    return [
        f"{len(lost_years):,} of the {len(all_years):,} {season} seasons of {name} lack time "
        f"steps, and are left out: {listing(lost_years, _MOST_YEARS_LISTED)}. {_REMEDY}"
    ]


def _blanked_note(samples: Samples, season: str, count: int) -> list[str]:
    """Say how many seasons are NaN because too many of their values are missing, if any are."""
    if not count:
        return []
    blanked = counted(count, f"{season} season") + f" of {samples.name}"
    if samples.array.ndim > 1:
        blanked += ", counted over its cells"
    return [f"Missing values blank {blanked}. {_REMEDY}"]
