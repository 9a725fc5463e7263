"""One value a year, from a run of months."""

from collections.abc import Hashable
from typing import TypedDict, Unpack, overload

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled.derived import derived, from_strips
from climreg.labelled.inputs import Predictand, along_time, numeric_variables
from climreg.labelled.notes import PENDING, Notes, pending_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.periods import Period
from climreg.labelled.time.season_rows import SeasonRows
from climreg.labelled.time.seasons import Season, season_months, season_name, several_seasons
from climreg.preprocess.amounts import scaling_to_amounts
from climreg.preprocess.reductions import (
    Reduction,
    SeasonCounts,
    SeasonExtremes,
    SeasonMeans,
    SeasonSums,
)
from climreg.preprocess.thresholds import Threshold
from climreg.show.text import counted

_REMEDY = "To allow gaps, lower min_valid= (--min-valid)."
_MOST_YEARS_LISTED = 6
# This allows stray days, and no whole month.
_ENOUGH_FOR_EXTREMES = 0.95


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
    reduced = from_strips(samples, kept_seasons.rows, reduction, n_years + 1, np.float64, notes)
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
) -> tuple[Reduction, str, dict[str, str]]:
    """Give what reduces each season, the words for that, and the attributes that it alters."""
    how = options["how"]
    min_valid = options["min_valid"]
    if threshold is not None:
        counting, words = threshold.counting(axis.at(rows.rows), samples.name)
        attrs = {"units": "1", "long_name": f"{words} of {samples.name}"}
        return SeasonCounts(rows, min_valid, counting), words, attrs
    if how in ("max", "min"):
        return SeasonExtremes(rows, min_valid, how), f"{how}imum", {}
    if how == "sum":
        scaling = scaling_to_amounts(samples, axis.at(rows.rows), rows.seconds)
        return SeasonSums(rows, min_valid, scaling.factors), "sum", scaling.attrs
    weights = _weights_in_mean(axis, rows, weighted=options["weighted"])
    words = "weighted mean" if options["weighted"] else "mean"
    return SeasonMeans(rows, min_valid, weights), words, {}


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
