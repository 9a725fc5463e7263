"""Joining the files of one record. docs/reading.md gives the rules, under "Several files"."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.stored import concatenated, is_stored
from climreg.errors import ClimregError, GridsDifferError, listing
from climreg.labelled import units
from climreg.labelled.grid.identity import identities
from climreg.labelled.grid.matching import match_grid
from climreg.labelled.grid.places import axis_named
from climreg.labelled.time import calendars
from climreg.labelled.time.rows import rows_of_array, sample_dimension

# These scalar coordinates tell how a file was made, and nothing of where its values lie.
_OF_THE_FILE = ("expver", "step", "forecast_period", "leadtime", "reftime")
# The experiment may differ too, since a projection continues its historical run.
_MAY_DIFFER = (*_OF_THE_FILE, "experiment", "experiment_id", "scenario")
# A station's place may be rounded otherwise, or survey_cells again.
_SAME_PLACE_DEGREES = 0.01
# One file may store a level in single precision, and another in double.
_SAME_NUMBER_RTOL = 1e-6


class Piece(NamedTuple):
    """One file's part of a variable."""

    file: Path
    array: xr.DataArray


def join(parts: Sequence[xr.Dataset], labels: Sequence[Path]) -> xr.Dataset:
    """Join files that hold different times, or different variables, of one set of cells.

    `parts` are the files' datasets, and `labels` their names.
    """
    pieces_by_name = pieces_of_variables(parts, labels)
    try:
        variables = [_joined(pieces) for pieces in pieces_by_name.values()]
        return _merged(variables).assign_attrs(parts[0].attrs)
    except ClimregError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise ClimregError(
            f"The files {listing((label.name for label in labels), 3)} cannot be joined along time "
            f"({error}). Narrow the pattern to files of one grid and calendar."
        ) from error


def pieces_of_variables(
    parts: Sequence[xr.Dataset], labels: Sequence[Path]
) -> dict[Hashable, list[Piece]]:
    """Sort the files' parts by the name of their variable."""
    # A table that does not name its variable has lent it the name of its file. All such variables
    # are one, and take the first of those names.
    lent_names = [part.attrs.get("climreg_lent_name") for part in parts]
    first_lent_name = next(filter(None, lent_names), None)
    pieces: dict[Hashable, list[Piece]] = {}
    for label, part, lent_name in zip(labels, parts, lent_names, strict=True):
        for name, array in _along_its_scalar_time(part).data_vars.items():
            joined_name = first_lent_name if name == lent_name else name
            pieces.setdefault(joined_name, []).append(Piece(label, array.rename(joined_name)))
    return pieces


def _along_its_scalar_time(part: xr.Dataset) -> xr.Dataset:
    """Give the file of one time step a dimension for it."""
    time_name = next((name for name in ("time", "valid_time") if name in part.variables), None)
    if sample_dimension(part) is not None or time_name is None or part[time_name].ndim:
        return part
    fields = [
        name
        for name, array in part.data_vars.items()
        if name != time_name and array.dtype.kind in "iuf"
    ]
    return part.set_coords(time_name)[fields].expand_dims(time_name)


def _merged(arrays: Sequence[xr.DataArray]) -> xr.Dataset:
    """Put variables together. One that is stamped otherwise than the first gets its own times."""
    dataset = xr.Dataset()
    for array in arrays:
        dim = sample_dimension(array)
        if dim in dataset.indexes and not dataset.indexes[dim].equals(array.indexes.get(dim)):
            # It is named like the variable of a group, and is taken out again like one.
            group = array.name
            array = array.rename({dim: f"{group}/{dim}"}).rename(f"{group}/{array.name}")
        dataset = dataset.merge(array.to_dataset(), join="exact", compat="override")
    return dataset


def _joined(pieces: list[Piece]) -> xr.DataArray:
    """Join the pieces of one variable. It takes its description from the first that is given."""
    first = pieces[0].array
    if len(pieces) == 1:
        return first
    dim = sample_dimension(first)
    if dim is None:
        if "sample" not in first.dims:
            return _without_time(pieces)
        dim = "sample"
    for piece in pieces[1:]:
        refuse_other_units(pieces[0], piece)
        _refuse_other_scalars(pieces[0], piece)
    if dim != "sample" and dim in first.indexes:
        pieces = _in_time_order(pieces, dim)

    arrays = on_one_grid(pieces, dim)
    values = _joined_values(arrays, dim, like=first)
    coords = _joined_coords(arrays, dim, like=first)
    joined = xr.DataArray(values, coords, name=first.name, attrs=joined_attrs(pieces))
    joined.encoding = dict(first.encoding)
    if dim != "sample" and dim in joined.indexes:
        _refuse_overlap(joined, dim, pieces)
    return joined


def _joined_values(
    arrays: Sequence[xr.DataArray], dim: Hashable, *, like: xr.DataArray
) -> xr.Variable:
    """Put values end to end. Those that are still in their files stay there."""
    variables = []
    for array in arrays:
        variable = array.variable
        if variable.dims != like.dims:
            variable = variable.transpose(*like.dims)
        variables.append(variable)
    if all(map(is_stored, variables)):
        return concatenated(variables, dim)
    in_memory: xr.Variable = xr.Variable.concat(variables, dim)
    return in_memory


def _joined_coords(
    arrays: Sequence[xr.DataArray], dim: Hashable, *, like: xr.DataArray
) -> dict[Hashable, xr.Variable]:
    """Give the cells' coordinates, and those along time that every file has."""
    coords = cell_coords(arrays[0], dim)
    for name, coord in like.coords.items():
        if coord.dims == (dim,) and all(name in array.coords for array in arrays):
            labels = np.concatenate([array[name].to_numpy() for array in arrays])
            coords[name] = xr.Variable(dim, labels, coord.attrs, coord.encoding)
    return coords


def joined_attrs(pieces: Sequence[Piece]) -> dict[str, object]:
    """Give the first file's attributes, with the notes of all files and the first problem."""

    def values_of(key: str) -> list[str]:
        return [piece.array.attrs[key] for piece in pieces if key in piece.array.attrs]

    attrs = dict(pieces[0].array.attrs)
    if notes := values_of("climreg_notes"):
        attrs["climreg_notes"] = "\n".join(dict.fromkeys(notes))
    if problems := values_of("climreg_problem"):
        attrs["climreg_problem"] = problems[0]
    return attrs


def _without_time(pieces: list[Piece]) -> xr.DataArray:
    """Give a variable that every file repeats, such as a mask.

    If the first file and the last differ in it, it is marked, and is refused when it is picked.
    """
    first = pieces[0]
    last = pieces[-1]
    if first.array.ndim and not first.array.variable.equals(last.array.variable):
        problem = (
            f"{first.array.name} differs between {first.file.name} and {last.file.name}, "
            "and has no time to join them along. Give each file a time coordinate."
        )
        return first.array.assign_attrs(climreg_problem=problem)
    return first.array


def refuse_other_units(first: Piece, other: Piece) -> None:
    """Raise if two files give one variable in other units."""
    first_units = str(first.array.attrs.get("units", ""))
    other_units = str(other.array.attrs.get("units", ""))
    if units.differ(first_units, other_units) or bool(first_units) != bool(other_units):
        raise ClimregError(
            f"{first.array.name} is in {first_units or 'no units'!r} in {first.file.name} and in "
            f"{other_units or 'no units'!r} in {other.file.name}. Convert one before joining them."
        )


def _refuse_other_scalars(first: Piece, other: Piece) -> None:
    """Raise if two files differ in a scalar coordinate, such as the level or the member."""
    for name, coord in first.array.coords.variables.items():
        if name not in other.array.coords or not _must_agree(name, coord):
            continue
        first_value = coord.to_numpy()
        other_value = other.array[name].to_numpy()
        if other_value.ndim:
            continue
        if coord.dtype.kind == "f":
            slack = _SAME_PLACE_DEGREES if axis_named(name, coord) else 0
            agree = np.isclose(
                first_value, other_value, rtol=_SAME_NUMBER_RTOL, atol=slack, equal_nan=True
            )
        else:
            agree = first_value == other_value
        if not agree:
            raise ClimregError(
                f"{name} is {first_value} in {first.file.name} and {other_value} in "
                f"{other.file.name}, so they are not one record of {first.array.name}. Narrow the "
                f"pattern to files of one {name}."
            )


def _must_agree(name: Hashable, coord: xr.Variable) -> bool:
    """Tell whether a coordinate is a scalar that says which record a file belongs to."""
    if coord.ndim or name in _MAY_DIFFER:
        return False
    is_time = coord.dtype.kind in "Mm" or calendars.is_encoded_time(coord)
    return not is_time and "grid_mapping_name" not in coord.attrs


def _in_time_order(pieces: list[Piece], dim: Hashable) -> list[Piece]:
    """Date all pieces in one calendar, drop the empty ones, and sort by the first time."""
    times_by_piece = calendars.in_one_calendar([piece.array[dim].to_numpy() for piece in pieces])
    dated = []
    for piece, times in zip(pieces, times_by_piece, strict=True):
        if len(times):
            coord = piece.array[dim].variable.to_base_variable().copy(data=times)
            dated.append(Piece(piece.file, piece.array.assign_coords({dim: coord})))
    return sorted(dated, key=lambda piece: piece.array[dim].to_numpy()[0])


def on_one_grid(pieces: Sequence[Piece], dim: Hashable) -> list[xr.DataArray]:
    """Put every file's cells in the order of the first's. Stations that a file lacks are gaps."""
    arrays = _with_every_station([piece.array for piece in pieces], dim)
    target = _empty_grid(arrays[0], dim)
    matched = [arrays[0]]
    for piece, array in zip(pieces[1:], arrays[1:], strict=True):
        grid = _empty_grid(array, dim)
        try:
            if dict(grid.sizes) != dict(target.sizes):
                raise GridsDifferError(
                    "", f"their sizes are {dict(target.sizes)} and {dict(grid.sizes)}"
                )
            _, picks = match_grid(grid, target, piece.file.name)
        except GridsDifferError as error:
            raise ClimregError(
                f"{pieces[0].file.name} and {piece.file.name} cannot be joined: "
                f"{error.cause}. Narrow the pattern to files of one grid."
            ) from None
        reordered = {name: pick for name, pick in picks.items() if (np.diff(pick) != 1).any()}
        matched.append(array.isel(reordered))
    return matched


def cell_coords(array: xr.DataArray, time_dim: Hashable) -> dict[Hashable, xr.Variable]:
    """Give the coordinates that do not lie along time."""
    return {
        name: coord for name, coord in array.coords.variables.items() if time_dim not in coord.dims
    }


def _empty_grid(array: xr.DataArray, time_dim: Hashable) -> xr.DataArray:
    """Give an array's cells and their coordinates, without reading any value."""
    sizes = {dim: size for dim, size in array.sizes.items() if dim != time_dim}
    gaps = np.broadcast_to(np.nan, tuple(sizes.values()))
    return xr.DataArray(gaps, cell_coords(array, time_dim), list(sizes))


def _with_every_station(arrays: list[xr.DataArray], time_dim: Hashable) -> list[xr.DataArray]:
    """Extend each array to the stations of all of them."""
    for dim in set(arrays[0].dims) - {time_dim}:
        if not _is_indexed_by_stations(arrays, dim):
            continue
        labels = [array[dim].coords.to_dataset() for array in arrays]
        union = xr.concat(labels, dim, coords="minimal", compat="override").drop_duplicates(dim)
        if any(array.sizes[dim] < union.sizes[dim] for array in arrays):
            station_coords = {name: coord for name, coord in union.coords.items() if coord.ndim}
            arrays = [
                array.reindex({dim: union[dim].to_numpy()}).assign_coords(station_coords)
                for array in arrays
            ]
    return arrays


def _is_indexed_by_stations(arrays: Sequence[xr.DataArray], dim: Hashable) -> bool:
    """Tell whether a dimension's index names its cells in every file, and does not just count."""
    if not all(dim in array.indexes and identities(array, dim) for array in arrays):
        return False
    if arrays[0][dim].dtype.kind in "iuf":
        return all("index" in identities(array, dim) for array in arrays)
    return True


def _refuse_overlap(joined: xr.DataArray, dim: Hashable, pieces: Sequence[Piece]) -> None:
    """Raise if two files hold one time. A time that repeats within a file is left to others."""
    axis = rows_of_array(joined, dim).axis
    if axis is None or not len(axis.repeats):
        return
    piece_of_row = np.repeat(np.arange(len(pieces)), [piece.array.sizes[dim] for piece in pieces])
    first_piece_of_row = pd.Series(piece_of_row).groupby(axis.keys).transform("first").to_numpy()
    overlapping = np.flatnonzero(piece_of_row != first_piece_of_row)
    if not len(overlapping):
        return
    row = int(overlapping[0])
    earlier = pieces[first_piece_of_row[row]].file
    later = pieces[piece_of_row[row]].file
    times = axis.label(row)
    if len(overlapping) > 1:
        times += f" and {len(overlapping) - 1:,} more times"
    raise ClimregError(
        f"{earlier.name} and {later.name} both hold {joined.name} for {times}. Narrow the pattern "
        "to files that do not overlap, or cut one of them. If they are the runs of an ensemble, "
        "read them with along='member' (--along member)."
    )
