"""Preparing a source as the command line asks: its region, anomalies, area mean and season."""

from collections.abc import Hashable, Sequence

import xarray as xr

from climreg.cli import values
from climreg.cli.source_options import UNNAMED, Y_ALONE, SourceOptions
from climreg.errors import ClimregError, OptionError
from climreg.labelled.grid.areas import cell_areas
from climreg.labelled.grid.places import find_axis
from climreg.labelled.inputs import as_predictand
from climreg.preprocess.anomalies import anomalies
from climreg.preprocess.area_mean import area_mean
from climreg.preprocess.regions import crop
from climreg.preprocess.seasons import seasons
from climreg.preprocess.splice import experiment_dimension, splice


class Preparation:
    """Prepares each source in turn, and remembers what was done.

    Attributes
    ----------
    applied
        Those of "splice", "region", "area-mean" and "season" that have acted on some source.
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
        if Y_ALONE in self._options.seasons or Y_ALONE in self._options.regions:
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
        data = self._crop(data, name, spatial_names)
        if self._options.anomalies:
            data = anomalies(data, base=self._options.base, dim=self._dim)
        if any(each in self._options.area_means for each in spatial_names):
            data = area_mean(data, dim=self._dim)
            self.applied.add("area-mean")
        return self._reduce_to_season(data, name)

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
            return data
        season = values.season(by_name[given_for])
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
        yearly = seasons(data, season.months, how=how, dim=self._dim, **keywords)
        self.year_lags[name] = -season.year_offset
        self.applied.add("season")
        return yearly

    def _is_finer_than_yearly(self, data: xr.DataArray) -> bool:
        dim = self._dim if self._dim in data.dims else None
        axis = as_predictand(data, dim).rows.axis
        return axis is not None and axis.unit not in ("year", "step")


def _has_places(data: xr.DataArray) -> bool:
    """Tell a field or a set of stations from a single series."""
    latitude = find_axis(data, "latitude")
    if latitude is not None and latitude.ndim > 0:
        return True
    return cell_areas(data) is not None
