"""The titles and axes that figures share."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError
from climreg.labelled.time.rows import rows_of_index
from climreg.results.settings import Settings
from climreg.show import text
from climreg.show.charts.canvas import quantity
from climreg.show.charts.series import Axis

# A record of so many years or more is drawn against years, and a shorter one against dates.
_YEARS_AS_NUMBERS = 5
# A line breaks where rows are further apart than this many usual steps.
_BREAKING_GAP = 1.5


def place(data: xr.DataArray | xr.Dataset, at: Mapping[Hashable, int]) -> str:
    """Write where a figure is taken, to follow its title."""
    written = ""
    for dim, position in at.items():
        label = data[dim].to_numpy()[position]
        if isinstance(label, np.floating):
            written += f", {dim} {label:g}"
        else:
            written += f", {dim} {text.label(label)}"
    return written


def period(settings: Settings) -> str:
    """Write the period, to follow a title."""
    return f", {settings.period}" if settings.period else ""


def y_label(settings: Settings) -> str:
    """Write y's name and units."""
    return quantity(settings.predictand, settings.predictand_units)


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
