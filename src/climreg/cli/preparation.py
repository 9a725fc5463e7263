"""Preparing a source as the command line asks: its region, anomalies, area mean and season."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.cli import values
from climreg.cli.source_options import UNNAMED, Y_ALONE, SourceOptions
from climreg.errors import ClimregError, OptionError
from climreg.labelled.grid.areas import cell_areas
from climreg.labelled.grid.places import find_axis
from climreg.labelled.inputs import as_predictand
from climreg.labelled.time.forecasts import is_by_start
from climreg.labelled.time.seasons import season_months, season_name, several_seasons
from climreg.preprocess.anomalies import anomalies
from climreg.preprocess.area_mean import area_mean
from climreg.preprocess.regions import crop
from climreg.preprocess.seasons import seasons
from climreg.preprocess.splice import experiment_dimension, splice
from climreg.preprocess.valid import valid


class Preparation:
    """Prepares each source in turn, and remembers what was done.

    Attributes
    ----------
    applied
        The options, such as "region" and "season", that have acted on some source.
    responses
        The names on the left of a formula, which are y.
    year_lags
        For each source that was reduced to a season, the years by which that season leads y's.
    """

    def __init__(self, options: SourceOptions, dim: Hashable | None) -> None:
        self._options = options
        self._dim = dim
        self.applied: set[str] = set()
        self.responses: list[str] = []
        self.year_lags: dict[str, int] = {}

    def prepare_as_y(self, data: xr.DataArray) -> xr.DataArray:
        """Prepare y, or a control run that must be prepared alike."""
        options = self._options
        if Y_ALONE in {*options.seasons, *options.regions, *options.leads, *options.starts}:
            return self.prepare(data, Y_ALONE)
        return self.prepare(data, UNNAMED)

    def prepare(self, data: xr.DataArray, name: str) -> xr.DataArray:
        """Apply the options given for `name` and, where they suit the data, those given for all."""
        # The names under which a region or an area mean applies, the more specific first.
        spatial_names = []
        if name != UNNAMED:
            spatial_names.append(name)
        if _has_places(data):
            spatial_names.append(UNNAMED)

        if self._options.splice and experiment_dimension(data) is not None:
            data = splice(data, self._options.splice)
            self.applied.add("splice")
        is_forecast = is_by_start(data)
        if is_forecast:
            data = self._date_by_target(data, name)
        data = self._crop(data, name, spatial_names)
        if self._options.anomalies:
            data = anomalies(data, base=self._options.base, dim=self._dim)
        if any(each in self._options.area_means for each in spatial_names):
            data = area_mean(data, dim=self._dim)
            self.applied.add("area-mean")
        if is_forecast:
            return data
        return self._reduce_to_season(data, name)

    def _date_by_target(self, data: xr.DataArray, name: str) -> xr.DataArray:
        """Take the lead, the start and the season that are given for `name`, or else for all."""
        options = self._options
        keywords: dict[str, Any] = {}
        if lead := _given_for(name, options.leads):
            keywords["lead"] = values.lead(lead)
        if start := _given_for(name, options.starts):
            keywords["start"] = start
        if options.members:
            keywords["members"] = True
        self.applied.update(keywords)
        if _given_for(name, options.seasons):
            keywords |= self._season_keywords(name, name if name in options.seasons else UNNAMED)
        return valid(data, **keywords)

    def _crop(self, data: xr.DataArray, name: str, spatial_names: Sequence[str]) -> xr.DataArray:
        """Cut out the region of the first of `spatial_names` that has one."""
        regions = self._options.regions
        region = next((regions[each] for each in spatial_names if each in regions), None)
        if not region:
            return data
        try:
            box = values.region(region)
            cropped = crop(data, lat=box.lat, lon=box.lon)
        except ClimregError as error:
            message = str(error)
            if name != UNNAMED and name not in regions:
                message += " To crop y alone, write --region y=BOX."
            raise type(error)(message) from None
        self.applied.add("region")
        return cropped

    def _reduce_to_season(self, data: xr.DataArray, name: str) -> xr.DataArray:
        """Take the season given for `name` or, from data finer than yearly, that given for all."""
        by_name = self._options.seasons
        if name != UNNAMED and name in by_name:
            given_for = name
        elif UNNAMED in by_name and self._is_finer_than_yearly(data):
            given_for = UNNAMED
        else:
            given_for = None
        text = _given_for(name, by_name)
        if text and _is_that_season(data, text):
            self._season_keywords(name, name if name in by_name else UNNAMED)
            return data
        if given_for is None:
            is_y = name in (UNNAMED, *self.responses)
            return self._noted_as_uncut(data, text) if text and is_y else data
        yearly: xr.DataArray = seasons(
            data, dim=self._dim, **self._season_keywords(name, given_for)
        )
        return yearly

    def _noted_as_uncut(self, data: xr.DataArray, text: str) -> xr.DataArray:
        """Note that a season was asked of a y that has one value a year already."""
        samples = as_predictand(data, self._dim if self._dim in data.dims else None)
        axis = samples.rows.axis
        months = values.season(text).months
        if axis is None or axis.unit != "year" or several_seasons(months):
            return data
        asked = season_name(season_months(months))
        month = samples.stamped_month
        # A yearly value is what "annual" asks for, and a July what "Jul" does.
        if month is None and len(season_months(months)) == 12:
            return data
        if month is not None and month[:3] == asked:
            return data
        note = (
            f"--season {text} was not applied to {samples.name}, which has one value a year "
            "already."
        )
        if month:
            note += f" All are dated in {month}, and may be of that month or of the whole year."
        notes = [*str(data.attrs.get("climreg_notes", "")).splitlines(), note]
        return data.assign_attrs(climreg_notes="\n".join(notes))

    def _season_keywords(self, name: str, given_for: str) -> dict[str, Any]:
        """Give the arguments of `seasons` for a source, and remember that it has had them."""
        season = values.season(self._options.seasons[given_for])
        if season.year_offset and given_for in (UNNAMED, Y_ALONE):
            raise OptionError("Only a predictor's season takes a year offset: --season NAME=OND-1.")
        how = season.how
        is_y = name in (UNNAMED, Y_ALONE, *self.responses)
        if how in ("max", "min", "count") and given_for == UNNAMED and not is_y:
            # The hottest day is related to the warmth of its season, not to the warmest month.
            how = "mean"
        keywords = {
            **self._options.season_keywords,
            **(self._options.count_keywords if how == "count" else {}),
        }
        self.year_lags[name] = -season.year_offset
        self.applied.add("season")
        return {"season": season.months, "how": how, **keywords}

    def _is_finer_than_yearly(self, data: xr.DataArray) -> bool:
        dim = self._dim if self._dim in data.dims else None
        axis = as_predictand(data, dim).rows.axis
        return axis is not None and axis.unit not in ("year", "step")


def _given_for(name: str, by_name: Mapping[str, str]) -> str | None:
    """Give an option's text for one source, or else that for all."""
    return by_name.get(name, by_name.get(UNNAMED))


def _is_that_season(data: xr.DataArray, text: str) -> bool:
    """Tell whether data hold just the season that is asked for already, as a CPT file's may."""
    own_months = np.ravel(data.attrs.get("season_months", [])).tolist()
    season = values.season(text)
    if not own_months or season.how not in ("mean", "sum") or several_seasons(season.months):
        return False
    return bool(season_months(season.months) == own_months)


def _has_places(data: xr.DataArray) -> bool:
    """Tell a field or a set of stations from a single series."""
    latitude = find_axis(data, "latitude")
    if latitude is not None and latitude.ndim > 0:
        return True
    return cell_areas(data) is not None
