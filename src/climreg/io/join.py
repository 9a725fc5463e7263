"""Joining the files of one record."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.stored import concatenated, is_stored
from climreg.errors import ClimregError, listing
from climreg.labelled import units
from climreg.labelled.grid.identity import identities
from climreg.labelled.grid.matching import GridsDifferError, match_grid
from climreg.labelled.grid.places import axis_named
from climreg.labelled.time import calendars
from climreg.labelled.time.rows import rows_of_array, sample_dimension

# These tell how a file was made, and nothing of where its values lie.
_OF_THE_FILE = ("expver", "step", "forecast_period", "leadtime", "reftime")
# A projection continues its historical run.
_MAY_DIFFER = (*_OF_THE_FILE, "experiment", "experiment_id", "scenario")
# A station's place may be rounded otherwise, or surveyed again.
_SAME_PLACE = 0.01


class _Piece(NamedTuple):
    """One file's part of a variable."""

    file: Path
    array: xr.DataArray


def join(parts: Sequence[xr.Dataset], labels: Sequence[Path]) -> xr.Dataset:
    """Join files that hold different times, or different variables, of one set of cells."""
    by_variable: dict[Hashable, list[_Piece]] = {}
    # A table that does not name its variable has lent it the name of its file.
    lent = next(filter(None, (part.attrs.get("climreg_lent_name") for part in parts)), None)
    for label, part in zip(labels, parts, strict=True):
        part = _along_its_scalar_time(part)
        for name, each in part.data_vars.items():
            own = lent if name == part.attrs.get("climreg_lent_name") else name
            by_variable.setdefault(own, []).append(_Piece(label, each.rename(own)))
    try:
        joined = [_joined(pieces) for pieces in by_variable.values()]
        return _merged(joined).assign_attrs(parts[0].attrs)
    except ClimregError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise ClimregError(
            f"The files {listing((label.name for label in labels), 3)} cannot be joined along time "
            f"({error}). Narrow the pattern to files of one grid and calendar."
        ) from error


def _along_its_scalar_time(part: xr.Dataset) -> xr.Dataset:
    """Give the file of one time step a dimension for it."""
    name = next((each for each in ("time", "valid_time") if each in part.variables), None)
    if sample_dimension(part) is not None or name is None or part[name].ndim:
        return part
    fields = [
        key for key, each in part.data_vars.items() if key != name and each.dtype.kind in "iuf"
    ]
    return part.set_coords(name)[fields].expand_dims(name)


def _merged(variables: Sequence[xr.DataArray]) -> xr.Dataset:
    """Put variables together. One that is stamped otherwise than the first gets its own times."""
    dataset = xr.Dataset()
    for each in variables:
        dim = sample_dimension(each)
        if dim in dataset.indexes and not dataset.indexes[dim].equals(each.indexes.get(dim)):
            each = each.rename({dim: f"{each.name}/{dim}"}).rename(f"{each.name}/{each.name}")
        dataset = dataset.merge(each.to_dataset(), join="exact", compat="override")
    return dataset


def _joined(pieces: list[_Piece]) -> xr.DataArray:
    first = pieces[0].array
    dim = sample_dimension(first) or ("sample" if "sample" in first.dims else None)
    if len(pieces) == 1:
        return first
    if dim is None:
        return _without_time(pieces)
    for piece in pieces[1:]:
        _refuse_unlike(pieces[0], piece)
    if dim in first.indexes and dim != "sample":
        pieces = _in_time_order(pieces, dim)
    arrays = _on_one_grid(pieces, dim)
    variables = [
        each.variable.transpose(*first.dims) if each.dims != first.dims else each.variable
        for each in arrays
    ]
    if all(map(is_stored, variables)):
        values = concatenated(variables, dim)
    else:
        values = xr.Variable.concat(variables, dim)
    along = [name for name, each in first.coords.items() if each.dims == (dim,)]
    coords = {
        name: each for name, each in arrays[0].coords.variables.items() if dim not in each.dims
    }
    for name in (name for name in along if all(name in each.coords for each in arrays)):
        labels = np.concatenate([each[name].to_numpy() for each in arrays])
        coords[name] = xr.Variable(dim, labels, first[name].attrs, first[name].encoding)
    joined = xr.DataArray(values, coords, name=first.name, attrs=_attributes(pieces))
    joined.encoding = dict(first.encoding)
    if dim == "sample" or dim not in joined.indexes:
        return joined
    _refuse_overlap(joined, dim, pieces)
    return joined


def _without_time(pieces: list[_Piece]) -> xr.DataArray:
    """Give a variable that every file repeats, such as a mask. If they differ, it is refused."""
    first = pieces[0]
    if first.array.ndim and not first.array.variable.equals(pieces[-1].array.variable):
        problem = (
            f"{first.array.name} differs between {first.file.name} and {pieces[-1].file.name}, "
            "and has no time to join them along. Give each file a time coordinate."
        )
        return first.array.assign_attrs(climreg_problem=problem)
    return first.array


def _attributes(pieces: Sequence[_Piece]) -> dict[str, object]:
    """Give the first file's attributes, with what was noted of any."""
    attrs = dict(pieces[0].array.attrs)
    for key in ("climreg_notes", "climreg_problem"):
        if said := [piece.array.attrs[key] for piece in pieces if key in piece.array.attrs]:
            attrs[key] = "\n".join(dict.fromkeys(said[:1] if key == "climreg_problem" else said))
    return attrs


def _refuse_unlike(first: _Piece, other: _Piece) -> None:
    name, ours, theirs = first.array.name, first.array, other.array
    declared = [str(each.attrs.get("units", "")) for each in (ours, theirs)]
    if units.differ(*declared) or any(declared) != all(declared):
        raise ClimregError(
            f"{name} is in {declared[0] or 'no units'!r} in {first.file.name} and in "
            f"{declared[1] or 'no units'!r} in {other.file.name}. Convert one before joining them."
        )
    for key, each in ours.coords.variables.items():
        if each.ndim or key in _MAY_DIFFER or key not in theirs.coords or each.dtype.kind in "Mm":
            continue
        here, there = each.to_numpy(), theirs[key].to_numpy()
        if calendars.is_encoded_time(each) or "grid_mapping_name" in each.attrs or there.ndim:
            continue
        slack = _SAME_PLACE if axis_named(key, each) else 0
        if not (
            np.isclose(here, there, 1e-6, slack, equal_nan=True)
            if each.dtype.kind == "f"
            else here == there
        ):
            raise ClimregError(
                f"{key} is {here} in {first.file.name} and {there} in {other.file.name}, so they "
                f"are not one record of {name}. Narrow the pattern to files of one {key}."
            )


def _in_time_order(pieces: list[_Piece], dim: Hashable) -> list[_Piece]:
    times = calendars.in_one_calendar([piece.array[dim].to_numpy() for piece in pieces])
    dated = [
        _Piece(
            file, array.assign_coords({dim: array[dim].variable.to_base_variable().copy(data=own)})
        )
        for (file, array), own in zip(pieces, times, strict=True)
        if len(own)
    ]
    return sorted(dated, key=lambda piece: piece.array[dim].to_numpy()[0])


def _on_one_grid(pieces: Sequence[_Piece], dim: Hashable) -> list[xr.DataArray]:
    """Put every file's cells in the order of the first's. Stations that a file lacks are gaps."""
    arrays = _with_every_station([piece.array for piece in pieces], dim)
    target = _grid(arrays[0], dim)
    placed = arrays[:1]
    for piece, array in zip(pieces[1:], arrays[1:], strict=True):
        grid = _grid(array, dim)
        try:
            if dict(grid.sizes) != dict(target.sizes):
                raise GridsDifferError(
                    "", f"their sizes are {dict(target.sizes)} and {dict(grid.sizes)}"
                )
            _, picks = match_grid(grid, target, piece.file.name)
        except GridsDifferError as error:
            raise ClimregError(
                f"{pieces[0].file.name} and {piece.file.name} cannot be joined along time: "
                f"{error.cause}. Narrow the pattern to files of one grid."
            ) from None
        moved = {key: pick for key, pick in picks.items() if (np.diff(pick) != 1).any()}
        placed.append(array.isel(moved))
    return placed


def _grid(array: xr.DataArray, dim: Hashable) -> xr.DataArray:
    sizes = {key: size for key, size in array.sizes.items() if key != dim}
    coords = {name: each for name, each in array.coords.variables.items() if dim not in each.dims}
    return xr.DataArray(np.broadcast_to(np.nan, tuple(sizes.values())), coords, list(sizes))


def _with_every_station(arrays: list[xr.DataArray], time_dim: Hashable) -> list[xr.DataArray]:
    for dim in set(arrays[0].dims) - {time_dim}:
        if not all(dim in each.indexes and identities(each, dim) for each in arrays):
            continue
        if arrays[0][dim].dtype.kind in "iuf" and not all(
            "index" in identities(each, dim) for each in arrays
        ):
            continue
        labels = [each[dim].coords.to_dataset() for each in arrays]
        every = xr.concat(labels, dim, coords="minimal", compat="override").drop_duplicates(dim)
        if any(each.sizes[dim] < every.sizes[dim] for each in arrays):
            described = {name: each for name, each in every.coords.items() if each.ndim}
            arrays = [
                each.reindex({dim: every[dim].to_numpy()}).assign_coords(described)
                for each in arrays
            ]
    return arrays


def _refuse_overlap(joined: xr.DataArray, dim: Hashable, pieces: Sequence[_Piece]) -> None:
    axis = rows_of_array(joined, dim).axis
    if axis is None or not len(axis.repeats):
        return
    owners = np.repeat(np.arange(len(pieces)), [piece.array.sizes[dim] for piece in pieces])
    earliest = pd.Series(owners).groupby(axis.keys).transform("first").to_numpy()
    if len(shared := np.flatnonzero(owners != earliest)):
        row = int(shared[0])
        more = f" and {len(shared) - 1:,} more times" if len(shared) > 1 else ""
        raise ClimregError(
            f"{pieces[earliest[row]].file.name} and {pieces[owners[row]].file.name} both hold "
            f"{joined.name} for {axis.label(row)}{more}. Narrow the pattern to files that do not "
            "overlap, or cut one of them."
        )
