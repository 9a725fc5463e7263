"""One variable as the rest of the package sees it: its values, its rows and its history."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

import numpy as np
import pandas as pd
import xarray as xr

from climreg.labelled.notes import known_lines, pending_of
from climreg.labelled.time.calendars import as_index, is_dated
from climreg.labelled.time.dates import ENGLISH_MONTHS, fields_of
from climreg.labelled.time.forecasts import ISSUED
from climreg.labelled.time.rows import Rows


@dataclass(frozen=True)
class Samples:
    """One variable: a series, a table of stations or a field.

    Attributes
    ----------
    name
        What messages and results call it.
    array : (sample, ...)
        The values. Any further dimensions are those of the cells.
    rows
        What is known of the samples' times and labels.
    bare
        Whether the array came without names for its dimensions.
    """

    name: str
    array: xr.DataArray
    rows: Rows
    bare: bool = False

    @property
    def dim(self) -> Hashable:
        """The dimension of the samples."""
        return self.array.dims[0]

    @property
    def units(self) -> str:
        """The declared units, or ""."""
        return str(self.array.attrs.get("units", "")).strip()

    @property
    def long_name(self) -> str | None:
        """The declared long name, or else the standard name in words, if there is either."""
        attrs = self.array.attrs
        standard_name = str(attrs.get("standard_name", "")).replace("_", " ")
        return str(attrs.get("long_name", "")).strip() or standard_name.strip() or None

    @property
    def notes(self) -> list[str]:
        """What was noted when the variable was read."""
        notes = known_lines(self.array.attrs.get("climreg_notes", ""), pending_of(self.array))
        if self.rows.may_be_end_stamped:
            notes.append(
                f"{self.name} names time bounds that it does not carry, and starts in February. "
                "If each stamp ends its month, let climreg.read open a file that has the bounds."
            )
        return notes

    @property
    def steps(self) -> str:
        """How it was prepared, such as "DJF mean"."""
        return str(self.array.attrs.get("climreg_steps", ""))

    @property
    def issue_times(self) -> pd.Index | None:
        """The time at which each row of a model's forecast was issued, if that is known."""
        issued = self.array.coords.get(ISSUED)
        if issued is None or issued.dims != (self.dim,) or self.rows.axis is None:
            return None
        times = as_index(issued.to_numpy())
        return times if is_dated(times) else None

    @property
    def issue_months(self) -> tuple[int, ...]:
        """The calendar months in which the forecasts of a season were issued, if any were."""
        times = self.issue_times if self.season else None
        return () if times is None else tuple(sorted(set(fields_of(times).month.tolist())))

    @property
    def season(self) -> tuple[int, ...]:
        """The months that each yearly value stands for, or () if they are not known."""
        return tuple(int(month) for month in np.ravel(self.array.attrs.get("season_months", [])))

    @property
    def stamped_month(self) -> str | None:
        """The month of all the dates of yearly rows, unless those plainly stand for more.

        That month may be what the rows hold, or only the middle of their years.
        """
        axis = self.rows.axis
        if axis is None or axis.unit != "year" or not axis.is_dated or self.season:
            return None
        bounds = self.array[self.dim].attrs.get("climreg_months", [0])
        month, *others = np.unique(axis.dates.month).tolist()
        starts_year = (axis.dates.day_of_year == 1).all()
        ends_year = month == 12 and (axis.dates.day >= 30).all()
        if others or np.ptp(bounds) or starts_year or ends_year:
            return None
        return ENGLISH_MONTHS.split()[int(month) - 1].capitalize()

    @property
    def declares_markers(self) -> bool:
        """Whether the user named its missing markers, so that no others are to be inferred."""
        return self.array.attrs.get("climreg_missing") == "declared"

    @property
    def files(self) -> list[str]:
        """The files that it was read from."""
        return str(self.array.encoding.get("source", "")).splitlines()

    @property
    def file_name(self) -> str:
        """The name of the first of `files`, without its folder; or ""."""
        return PurePath(self.files[0]).name if self.files else ""

    @cached_property
    def grid(self) -> xr.DataArray:
        """An empty map with the array's other dimensions and their coordinates."""
        cell_coords = None
        if self.array.coords:
            coords = self.array.coords.to_dataset()
            cell_coords = coords.drop_dims([self.dim], errors="ignore").coords
        empty = np.broadcast_to(np.nan, self.array.shape[1:])
        return xr.DataArray(empty, dims=self.array.dims[1:], coords=cell_coords)
