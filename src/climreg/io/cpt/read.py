"""Joining the blocks of a CPT file into variables."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import Floats
from climreg.errors import ClimregError
from climreg.io.cpt.blocks import Block, blocks_of, numbers_in
from climreg.io.cpt.periods import Period, labels_of, period_of
from climreg.io.locate import File
from climreg.io.options import ReadOptions
from climreg.io.table.formats.text import as_text, read_bytes
from climreg.labelled.grid.places import DEGREES
from climreg.labelled.time.forecasts import ISSUED, ISSUED_ATTRS

CATEGORIES = ("below", "normal", "above")
# The attribute that keeps each category's share of the climate.
CLIMATE_SHARES = "climatological_probability"
# The attribute that keeps each of these tags.
KEPT_TAGS = {"units": "units", "standard_name": "standard_name", "z": "level", "l": "cpt_lead"}
_LATITUDE = {"standard_name": "latitude", "units": DEGREES["latitude"]}
_LONGITUDE = {"standard_name": "longitude", "units": DEGREES["longitude"]}


class _Record(NamedTuple):
    """The values of one field for one period, member and category. Any of those may be None."""

    block: Block
    period: Period | None
    issued: pd.Timestamp | None
    values: Floats

    @property
    def key(self) -> tuple[Period | None, str | None, str | None]:
        """What no other record of the field may share."""
        return self.period, self.block.tags.get("m"), self.block.tags.get("c")


def read_cpt(file: File, options: ReadOptions) -> xr.Dataset:
    """Read every field of a CPT file. docs/reading.md has the rules, under "CPT"."""
    text = as_text(read_bytes(file.path, file.label), file.label).decode()
    try:
        blocks = blocks_of(text.removeprefix("\ufeff"), options.missing_numbers)
        records = [record for block in blocks for record in _records(block)]
        arrays = [array for field in _fields(records) for array in _variables(field)]
    except ClimregError as error:
        raise ClimregError(f"{file.label} is in CPT's format, but {error}.") from None
    return _together(arrays).assign_attrs(climreg_form="CPT")


def _has_times_down(block: Block) -> bool:
    return block.tags["row"].upper() == "T"


def _is_grid(block: Block) -> bool:
    return {block.tags["row"].upper(), block.tags["col"].upper()} == {"X", "Y"}


def _records(block: Block) -> Iterator[_Record]:
    issued = _time_of_issue(block)
    if not _has_times_down(block):
        period = period_of(block.tags["t"], block.line) if "t" in block.tags else None
        yield _Record(block, period, issued, block.values)
        return
    periods = [period_of(label, block.line) for label in block.rows]
    for period, values in zip(periods, block.values, strict=True):
        yield _Record(block, period, _moved(issued, periods[0], period), values)


def _time_of_issue(block: Block) -> pd.Timestamp | None:
    if "s" not in block.tags:
        return None
    day, _, clock = block.tags["s"].partition("T")
    hours, *_ = clock.split(":")
    start = pd.Timestamp(period_of(day, block.line).first)
    return start + pd.Timedelta(hours=int(hours) if hours.isdecimal() else 0)


def _moved(issued: pd.Timestamp | None, first: Period, period: Period) -> pd.Timestamp | None:
    """Give a row the lead of its block's first row, for which cpt:S holds."""
    if issued is None:
        return None
    if period.unit == "day":
        return issued + (period.first - first.first)
    months = 12 * (period.first.year - first.first.year) + period.first.month - first.first.month
    return issued + pd.DateOffset(months=months)


def _fields(records: Sequence[_Record]) -> list[list[_Record]]:
    """Sort the records by field: by name, level and cells, or where those agree by season."""
    n_declared = records[0].block.tags.get("nfields")
    fields = _grouped(records, by_season=False)
    if n_declared is None or n_declared == str(len(fields)):
        return fields
    by_season = _grouped(records, by_season=True)
    if n_declared == str(len(by_season)):
        return by_season
    raise ClimregError(
        f"it declares cpt:nfields={n_declared}, and its blocks make {len(fields)}. The blocks of "
        "one field need the same name, rows and columns"
    )


def _grouped(records: Sequence[_Record], *, by_season: bool) -> list[list[_Record]]:
    fields: dict[Hashable, list[_Record]] = {}
    for record in records:
        block = record.block
        key: list[Hashable] = [block.tags.get("field"), block.tags.get("z"), block.columns]
        if not _has_times_down(block):
            key.append(block.rows)
        if by_season and record.period is not None:
            key += [record.period.first.month, record.period.length]
        if by_season and record.issued is not None:
            key.append(record.issued.month)
        fields.setdefault(tuple(key), []).append(record)
    return list(fields.values())


def _variables(records: Sequence[_Record]) -> list[xr.DataArray]:
    """Make a field's variable; or of a table of indices, a variable for each column."""
    block = records[0].block
    cell_dims, coords = _cells(block)
    attrs: dict[str, Any] = {
        name: block.tags[tag]
        for tag, name in KEPT_TAGS.items()
        if block.tags.get(tag, "") not in ("", "N/A")
    }
    values, (periods, members, categories) = _stacked(records)
    dims = ["time", "member", "category", *cell_dims]
    if periods[0] is not None:
        labels = labels_of(periods)
        dims[0] = labels.dim
        coords |= labels.coords
        attrs |= labels.attrs
        issued = {record.period: record.issued for record in records}
        if None not in issued.values():
            times = np.array([issued[period] for period in periods], "datetime64[us]")
            coords[ISSUED] = xr.Variable(labels.dim, times, ISSUED_ATTRS)
    if members[0] is not None:
        are_numbers = all(member.isdecimal() for member in members)
        coords["member"] = [int(member) for member in members] if are_numbers else members
    if categories[0] is not None:
        coords["category"] = list(CATEGORIES) if len(categories) == 3 else categories
        attrs |= _climate_shares(records, categories)
        if "%" in attrs.get("units", "%"):
            values /= 100
            attrs["units"] = "1"

    array = xr.DataArray(values, coords, dims, block.tags.get("field", "values"), attrs)
    array = array.squeeze([dim for dim in dims[:3] if dim not in coords])
    if _is_grid(block):
        return [array.transpose(..., "lat", "lon")]
    if "index" not in array.dims:
        return [array]
    return [array.isel(index=place).rename(name) for place, name in enumerate(block.columns)]


def _stacked(records: Sequence[_Record]) -> tuple[Floats, list[list[Any]]]:
    """Give the values (period, member, category, ...), and the labels of those three axes."""
    axes: list[list[Any]] = []
    for labels in zip(*(record.key for record in records), strict=True):
        distinct = list(dict.fromkeys(labels))
        if None in distinct and len(distinct) > 1:
            raise ClimregError(
                f"the block in line {records[0].block.line} lacks a cpt:T, cpt:M or cpt:C that "
                "later ones have. Add it"
            )
        axes.append(distinct)
    axes[0].sort()
    axes[2].sort(key=lambda category: str(category).zfill(4))
    places = [{label: place for place, label in enumerate(axis)} for axis in axes]
    values = np.full((*map(len, axes), *records[0].values.shape), np.nan)
    seen = set()
    for record in records:
        if record.key in seen:
            raise ClimregError(
                f"the block in line {record.block.line} repeats the period {record.period} of its "
                "field. Keep one, or give it its own cpt:T or cpt:field"
            )
        seen.add(record.key)
        position = tuple(place[label] for place, label in zip(places, record.key, strict=True))
        values[position] = record.values
    return values, axes


def _climate_shares(records: Sequence[_Record], categories: Sequence[str]) -> dict[str, Any]:
    shares = {record.block.tags["c"]: record.block.tags.get("clim_prob") for record in records}
    if None in shares.values():
        return {}
    words = [str(shares[category]) for category in categories]
    return {CLIMATE_SHARES: numbers_in(words, "cpt:clim_prob").round(12).tolist()}


def _cells(block: Block) -> tuple[list[str], dict[Hashable, Any]]:
    """Give the dimensions of a record's values, and their coordinates."""
    axes = [(block.tags["col"].lower(), block.columns)]
    if not _has_times_down(block):
        axes.insert(0, (block.tags["row"].lower(), block.rows))
    where = f"the block in line {block.line}"
    dims = []
    coords: dict[Hashable, Any] = {}
    for kind, labels in axes:
        dim = {"y": "lat", "x": "lon"}.get(kind, kind)
        dims.append(dim)
        if kind in ("x", "y"):
            attrs = _LATITUDE if kind == "y" else _LONGITUDE
            degrees = numbers_in(labels, where)
            if np.isnan(degrees).any():
                raise ClimregError(f"{where} lacks a {attrs['standard_name']}. Give it in degrees")
            coords[dim] = xr.Variable(dim, degrees, attrs)
        elif kind == "mode" and all(label.isdecimal() for label in labels):
            coords[dim] = [int(label) for label in labels]
        elif kind != "index":
            coords[dim] = list(labels)
    if dims[-1] == "station":
        coords |= _station_coordinates(block)
    return dims, coords


def _station_coordinates(block: Block) -> dict[Hashable, xr.Variable]:
    about = block.about_columns
    where = f"a station's place in the block in line {block.line}"
    marker = numbers_in([block.tags.get("missing", "")], where)
    coords: dict[Hashable, xr.Variable] = {}
    if "name" in about:
        coords["name"] = xr.Variable("station", about["name"])
    places = [("y", "lat", _LATITUDE), ("x", "lon", _LONGITUDE), ("elev", "elevation", {})]
    for tag, name, attrs in places:
        if tag in about:
            values = numbers_in(about[tag], where)
            # CPT's marker for probabilities is -1, which is also a place.
            is_missing = (values == marker) & (np.abs(values) > 360)
            coords[name] = xr.Variable("station", np.where(is_missing, np.nan, values), attrs)
    return coords


def _together(arrays: Sequence[xr.DataArray]) -> xr.Dataset:
    """Make one dataset. Fields with times or cells of their own become groups: field2/NAME."""
    names = [str(array.name) for array in arrays]
    first_coords = arrays[0].coords.to_dataset()
    are_alike = all(array.coords.to_dataset().equals(first_coords) for array in arrays)
    if are_alike and len(set(names)) == len(names) and not set(names) & set(first_coords.coords):
        return xr.Dataset(dict(zip(names, arrays, strict=True)))
    groups = {}
    for number, array in enumerate(arrays, 1):
        own_names = {name: f"field{number}/{name}" for name in {*array.coords, *array.dims}}
        groups[f"field{number}/{array.name}"] = array.rename(own_names)
    return xr.Dataset(groups)
