"""Forecasts by start, lead and member, dated by what they are for."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled.derived import with_step
from climreg.labelled.time import calendars
from climreg.labelled.time.dates import DAY, MONTH_NAMES, fields_of
from climreg.labelled.time.forecasts import ISSUED, ISSUED_ATTRS, Leads, coordinate_of, leads_of
from climreg.labelled.time.rows import rows_of_array
from climreg.labelled.time.seasons import Season, season_months, season_name
from climreg.preprocess.seasons import seasons
from climreg.show.text import counted

_START = "climreg_start"
_LEAD = "climreg_lead"


def valid(
    data: xr.DataArray | xr.Dataset,
    *,
    lead: float | Sequence[float] | None = None,
    season: Season | None = None,
    start: Season | None = None,
    members: bool = False,
    **options: Any,
) -> xr.DataArray:
    """Take one forecast from each start of a model, and date it by its target.

    Parameters
    ----------
    data
        Forecasts by start, lead and perhaps member, under CF's standard names, the IRI Data
        Library's S, L and M, or climpred's init, lead and member. Dask input stays lazy.
    lead
        One of the data's own leads; or a first and a last, such as (14.5, 20.5), for their mean.
        With `season`, it is instead the months from the start to the season's first month.
    season
        The months to reduce to one value a year, as for `seasons`. It is the first such season
        that begins at or after the start.
    start
        The month of the starts to use, such as "Nov". A season needs it, or `lead`, where the
        starts lie in several months.
    members
        Keep the members, along `member`. By default those that have a value are averaged.
    **options
        Those of `seasons`, such as how="sum".

    Returns
    -------
    xarray.DataArray
        Along `year` for a season or for leads in years, and otherwise along `time`. A mean of
        several leads is dated by the middle one. The coordinate `issued` has each row's start.

    Examples
    --------
    >>> import pandas as pd
    >>> import xarray as xr
    >>> import climreg as cr
    >>> starts = pd.to_datetime(["2000-11-01", "2001-11-01"])
    >>> leads = ("L", [0.5, 1.5, 2.5, 3.5], {"units": "months"})
    >>> gcm = xr.DataArray([[0, 1, 2, 3], [4, 5, 6, 7]], {"S": starts, "L": leads}, ("S", "L"))
    >>> cr.valid(gcm, season="DJF", start="Nov").to_series().to_dict()
    {2001: 2.0, 2002: 6.0}
    >>> cr.valid(gcm, lead=2.5).time.dt.strftime("%Y-%m").values.tolist()
    ['2001-01', '2002-01']
    """
    check_choice("members", members, [True, False])
    if options and season is None:
        raise OptionError(f"{listing(options)}= describes a season. Add season=, or leave it out.")
    forecasts = _Forecasts.of(_only_variable(data), members=bool(members))
    if start is not None:
        forecasts = forecasts.started_in(season_months(start))
    if season is None:
        dated = _at_leads(forecasts, lead)
    else:
        dated = _in_season(forecasts, season_months(season), lead, options)
    dated.encoding = forecasts.array.encoding | dated.encoding
    return dated


@dataclass(frozen=True)
class _Forecasts:
    """An `array` (start, lead, ...), its `starts` in order, and its `leads`.

    `n_undated` counts the starts that had no time. `averaged` tells whether members are to be.
    """

    array: xr.DataArray
    starts: pd.Index
    leads: Leads
    n_undated: int
    averaged: bool

    @classmethod
    def of(cls, data: xr.DataArray, *, members: bool) -> Self:
        """Find the start, the lead and the member, and give them names of our own."""
        start = coordinate_of(data, "start")
        lead = coordinate_of(data, "lead")
        if start not in data.coords or lead not in data.coords:
            raise ClimregError(
                f"{data.name or 'The data'} has no coordinates of start and lead, only "
                f"{listing(data.coords) or 'none'}. If it holds forecasts, name them init and lead."
            )
        array = data.expand_dims([name for name in (start, lead) if name not in data.dims])
        for name in (start, lead):
            array[name].attrs = dict(data[name].attrs)
        is_dated = array[start].notnull().to_numpy()
        array = array.isel({start: np.flatnonzero(is_dated)})
        starts = _start_dates(array, start)
        leads = leads_of(array[lead])

        along_those = [name for name in array.coords if {start, lead} & set(array[name].dims)]
        array = array.drop_vars(along_those).drop_vars(["time", "valid_time"], errors="ignore")
        array = array.rename({start: _START, lead: _LEAD})
        member = coordinate_of(array, "member")
        if member in array.dims:
            array = array.rename({member: "member"}).transpose("member", ...)
        elif members:
            array = array.drop_vars([member], errors="ignore").expand_dims(member=[1])
        array = array.transpose(_START, _LEAD, ...)
        array.encoding = {
            key: value for key, value in data.encoding.items() if key in ("source", "grid_mapping")
        }
        averaged = "member" in array.dims and not members
        unsorted = cls(array, starts, leads, int(np.count_nonzero(~is_dated)), averaged)
        return unsorted.at(starts.argsort())

    @property
    def name(self) -> str:
        """What messages call the data."""
        return str(self.array.name or "the forecast")

    @property
    def start_months(self) -> Integers:
        """The month of each start, counted from January of the year 0."""
        return _month_numbers(self.starts)

    def at(self, positions: AnyArray) -> Self:
        """Keep some starts."""
        array = self.array.isel({_START: positions})
        return replace(self, array=array, starts=self.starts[positions])

    def started_in(self, months: Sequence[int]) -> Self:
        """Keep the starts of some calendar months."""
        own_months = self.start_months % 12 + 1
        positions = np.flatnonzero(np.isin(own_months, months))
        if not len(positions):
            raise ClimregError(
                f"{self.name} has no start in {season_name(months)}. Its starts are in "
                f"{_month_names(own_months)}: choose one with start= (--start)."
            )
        return self.at(positions)

    def targets(self, offsets: Integers) -> AnyArray:
        """Give the dates (start, offset) that lie so long after each start."""
        if self.leads.in_months:
            since_1970 = self.start_months[:, np.newaxis] + offsets - 12 * 1970
            return np.asarray(since_1970.astype("datetime64[M]").astype("datetime64[us]"))
        starts = self.starts.to_numpy()[:, np.newaxis]
        durations = offsets.astype("timedelta64[s]")
        # The dates of cftime take only Python's timedeltas.
        return np.asarray(
            starts + (durations.astype(object) if starts.dtype == object else durations)
        )

    def along_time(self, values: xr.DataArray, times: AnyArray, step: str) -> xr.DataArray:
        """Date values (row, ...), average any members, and record the `step` that was taken."""
        attrs = self.array.attrs | {"climreg_steps": with_step(self.array, step)}
        if self.averaged:
            values = values.mean("member", dtype=np.float64)
            attrs["climreg_steps"] += "; ensemble mean"
        if self.n_undated:
            note = f"{self.name} has {counted(self.n_undated, 'start')} without a time, left out."
            attrs["climreg_notes"] = f"{attrs.get('climreg_notes', '')}\n{note}".strip()
        # However far apart the starts are, each row stands for one day or one month.
        unit = {(True, 1): "month", (False, DAY): "day"}.get(
            (self.leads.in_months, self.leads.width)
        )
        time = xr.Variable("time", times, {"climreg_step": unit} if unit else {})
        dated = values.rename({values.dims[0]: "time"}).assign_coords(time=time)
        return dated.drop_attrs(deep=False).assign_attrs(attrs)


def _only_variable(data: object) -> xr.DataArray:
    if isinstance(data, xr.Dataset) and len(data.data_vars) == 1:
        (data,) = data.data_vars.values()
    if not isinstance(data, xr.DataArray):
        raise OptionError(
            f"valid takes one variable with a start and a lead, and this is a "
            f"{type(data).__name__}. Pass a DataArray, as climreg.read gives."
        )
    return data


def _start_dates(array: xr.DataArray, start: Hashable) -> pd.Index:
    """Read the starts as dates. A bare year starts on 1 January."""
    labels = rows_of_array(array, start).labels
    if labels is not None and len(labels):
        if calendars.is_dated(labels):
            return labels
        if labels.dtype.kind in "iuf" and labels.isin(range(1600, 2600)).all():
            return pd.to_datetime(labels.astype(np.int64).astype(str), format="%Y")
    raise ClimregError(
        f"The starts {start!r} are neither dates nor years. Give them units such as "
        "'months since 1960-01-01'."
    )


def _month_numbers(dates: pd.Index) -> Integers:
    fields = fields_of(dates)
    return np.asarray(12 * fields.year + fields.month - 1, np.int64)


def _month_names(months: Integers) -> str:
    return listing(MONTH_NAMES[month - 1] for month in np.unique(months))


def _with_issue(dated: xr.DataArray, starts: pd.Index) -> xr.DataArray:
    issued = xr.Variable(dated.dims[0], starts.to_numpy(), ISSUED_ATTRS)
    return dated.assign_coords({ISSUED: issued})


def _at_leads(forecasts: _Forecasts, lead: object) -> xr.DataArray:
    """Take one lead, or the mean of a run of them."""
    leads = forecasts.leads
    positions = _lead_positions(forecasts, lead)
    values = forecasts.array.isel({_LEAD: positions})
    values = values.mean(_LEAD, skipna=False, dtype=np.float64)
    first, last = leads.labels[positions[[0, -1]]]
    step = f"lead {first:g} {leads.units}"
    if last != first:
        step = f"mean of leads {first:g} to {last:g} {leads.units}"

    offset = leads.offsets[positions[len(positions) // 2]]
    is_yearly = leads.in_months and leads.width % 12 == 0
    if leads.in_months and not is_yearly:
        offset += leads.width // 2
    times = forecasts.targets(np.array([offset]))[:, 0]
    dated = forecasts.along_time(values, times, step)
    if is_yearly:
        years = _month_numbers(pd.Index(times)) // 12
        dated = dated.drop_vars("time").rename(time="year").assign_coords(year=years)
    return _with_issue(dated, forecasts.starts)


def _lead_positions(forecasts: _Forecasts, lead: Any) -> Integers:
    """Find a lead, or those from a first to a last, earliest first."""
    labels = forecasts.leads.labels
    available = f"{listing((f'{label:g}' for label in labels), 6)} {forecasts.leads.units}"
    if len(labels) > 6:
        available += f", up to {labels.max():g}"
    if lead is None and len(labels) > 1:
        raise OptionError(
            f"{forecasts.name} has the leads {available}. Choose with lead= (--lead), or take a "
            "season with season= (--season)."
        )
    ends = np.atleast_1d(labels if lead is None else lead)
    if ends.dtype.kind not in "iuf" or ends.shape not in [(1,), (2,)] or ends[0] > ends[-1]:
        raise OptionError(f"lead={lead!r} is not a number, or a first and a last such as (7, 13).")
    matches = [np.flatnonzero(np.isclose(labels, end)) for end in ends]
    for end, match in zip(ends, matches, strict=True):
        if not len(match):
            raise ClimregError(
                f"{forecasts.name} has no lead {end:g}. Choose among its own: {available}."
            )
    within = np.flatnonzero((labels >= labels[matches[0][0]]) & (labels <= labels[matches[-1][0]]))
    return within[np.argsort(labels[within])]


def _in_season(
    forecasts: _Forecasts, months: list[int], lead: object, options: dict[str, Any]
) -> xr.DataArray:
    """Join each start's rows of the season into one record, and reduce that as `seasons` does."""
    forecasts, months_ahead = _one_start_a_year(forecasts, months, lead)
    leads = forecasts.leads
    if leads.width > (1 if leads.in_months else 7 * DAY):
        raise ClimregError(
            f"Each lead of {forecasts.name} covers several months, so no season can be made of "
            "them. Choose one with lead= (--lead) alone."
        )
    first_months = forecasts.start_months + months_ahead
    pieces = []
    times = []
    for row, targets in enumerate(forecasts.targets(leads.offsets)):
        into_season = _month_numbers(calendars.as_index(targets)) - first_months[row]
        positions = np.flatnonzero((into_season >= 0) & (into_season < len(months)))
        if len(np.unique(into_season[positions])) < len(months):
            raise ClimregError(
                f"The leads of {forecasts.name}, from {leads.labels.min():g} to "
                f"{leads.labels.max():g} {leads.units}, do not cover {season_name(months)} from a "
                f"start in {_month_names(forecasts.start_months % 12 + 1)}. Choose a nearer start "
                "or season."
            )
        pieces.append(forecasts.array.isel({_START: row, _LEAD: positions}))
        times.append(targets[positions])
    record = xr.concat(pieces, _LEAD, coords="minimal", compat="override", join="override")

    step = f"starts in {_month_names(forecasts.start_months % 12 + 1)}"
    if months_ahead >= 12:
        step += f", {months_ahead} months ahead"
    yearly = seasons(forecasts.along_time(record, np.concatenate(times), step), months, **options)
    years = (first_months + len(months) - 1) // 12
    return _with_issue(yearly, forecasts.starts[np.isin(years, yearly["year"])])


def _one_start_a_year(
    forecasts: _Forecasts, months: list[int], lead: object
) -> tuple[_Forecasts, int]:
    """Keep the starts that a season is taken from, and count the months from them to its first."""
    if lead is not None:
        if not isinstance(lead, int | float | np.number) or not 0 <= lead < np.inf:
            raise OptionError(
                f"lead={lead!r} is not the months from the start to the season, such as 1."
            )
        forecasts = forecasts.started_in([(months[0] - 1 - int(lead)) % 12 + 1])
    start_months = forecasts.start_months
    if len(np.unique(start_months % 12)) > 1:
        raise OptionError(
            f"{forecasts.name} has starts in {_month_names(start_months % 12 + 1)}. Choose the "
            f"month from which {season_name(months)} is forecast with start= (--start)."
        )
    if len(np.unique(start_months)) < len(start_months):
        raise ClimregError(
            f"{forecasts.name} has several starts in one month, and a season takes one a year. "
            "Select one of them first."
        )
    if lead is not None:
        return forecasts, int(lead)
    return forecasts, int(months[0] - 1 - start_months[0]) % 12
