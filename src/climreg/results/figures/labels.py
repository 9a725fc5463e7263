"""The titles and axes that figures share."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError
from climreg.labelled.grid.places import axis_of
from climreg.labelled.time.rows import rows_of_index
from climreg.labelled.time.seasons import season_name
from climreg.results.modelled import Modelled
from climreg.results.result import Result
from climreg.results.settings import Settings
from climreg.show import text
from climreg.show.charts import frames
from climreg.show.charts.canvas import quantity
from climreg.show.charts.series import Axis

# A record of so many years or more is drawn against years, and a shorter one against dates.
_YEARS_AS_NUMBERS = 5
# A line breaks where rows are further apart than this many usual steps.
_BREAKING_GAP = 1.5


def place(data: xr.DataArray | xr.Dataset, at: Mapping[Hashable, int]) -> str:
    """Write where a figure is taken, to follow its title."""
    return "".join(f", {position_name(data[dim], position)}" for dim, position in at.items())


def position_name(coordinate: xr.DataArray, position: int) -> str:
    """Write one label of a coordinate, as in "level 850 hPa", "40°N" or "DJF"."""
    label = coordinate.to_numpy()[position]
    if coordinate.name == "season":
        return str(label)
    if coordinate.dtype.kind not in "iuf":
        return f"{coordinate.name} {text.label(coordinate.to_index()[position])}"
    axis = axis_of(coordinate)
    if axis == "latitude":
        return frames.latitude_name(float(label))
    if axis == "longitude":
        return frames.longitude_name(float(label))
    units = coordinate.attrs.get("units", "")
    number = f"{label:g}" if coordinate.dtype.kind == "f" else str(label)
    return f"{coordinate.name} {number} {'' if units == '1' else units}".rstrip()


def period(settings: Settings) -> str:
    """Write the period, to follow a title."""
    return f", {settings.period}" if settings.period else ""


def season_and_period(result: Result[Any]) -> str:
    """Write the period, after the season if y has one and the result still knows it."""
    months = result.state.matrix.spec.season if isinstance(result, Modelled) else ()
    season = f", {season_name(months)}" if 0 < len(months) < 12 else ""
    return season + period(result.settings)


def y_name(settings: Settings) -> str:
    """Give the name by which figures call y."""
    return settings.predictand_long_name or settings.predictand


def y_label(settings: Settings) -> str:
    """Write y's name and units."""
    return quantity(y_name(settings), settings.predictand_units)


def time_axis(labels: pd.Index | None, n_rows: int) -> Axis:
    """Give dates, years of any calendar, or else the rows' numbers."""
    numbered = Axis(np.arange(1, n_rows + 1), "row", joined=False)
    if labels is None:
        return numbered
    rows = rows_of_index(labels)
    axis = rows.axis
    if axis is None or not (rows.timed or rows.look_like_years):
        return numbered

    breaks: tuple[int, ...] = ()
    if n_rows > 2:
        gaps = np.diff(axis.steps)
        after_gap = 1 + np.flatnonzero(gaps > _BREAKING_GAP * np.median(gaps))
        breaks = tuple(after_gap.tolist())
    if labels.dtype.kind == "M" and axis.unit != "year" and np.ptp(axis.times) < _YEARS_AS_NUMBERS:
        return Axis(labels.to_numpy(), "time", breaks=breaks)
    if axis.unit == "step":
        return Axis(axis.times, str(labels.name or "time"), breaks=breaks)
    return Axis(axis.times, "year", breaks=breaks)


def refuse_blank(values: Any) -> None:
    """Raise where there is nothing to draw."""
    if not np.isfinite(values).any():
        raise ClimregError(
            "There is nothing to draw: this series has no such values. See its status and notes."
        )
