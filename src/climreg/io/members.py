"""The files of an ensemble, along new dimensions. See "Several files" in docs/reading.md."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.stored import Member, stacked, with_dim_first
from climreg.errors import ClimregError, OptionError, listing
from climreg.io import join
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.rows import rows_of_array, sample_dimension

Label = tuple[str, ...]
# A word of a file's name that may tell its times, as in 185001-201412.
_DATES = re.compile(r"(?P<year>\d{4})(\d\d){0,4}(-\d{4,12})?")
_SCENARIO = re.compile(r"(ssp|rcp)\d+", re.IGNORECASE)
_EPOCH_MONTH = 12 * 1970


def stack_members(parts: Sequence[xr.Dataset], files: Sequence[Path], along: object) -> xr.Dataset:
    """Stack the datasets of some files. Those of one member are first joined along time."""
    dims = [along] if isinstance(along, str) else along
    if not (
        isinstance(dims, list | tuple)
        and dims
        and all(isinstance(dim, str) and dim for dim in dims)
    ):
        raise OptionError(f"along={along!r} names no dimension. Write along='member'.")
    places_by_label: dict[Label, list[int]] = {}
    for place, label in enumerate(_labels(parts, files, len(dims))):
        places_by_label.setdefault(label, []).append(place)
    members = []
    for places in places_by_label.values():
        own = [parts[place] for place in places]
        members.append(
            own[0] if len(own) == 1 else join.join(own, [files[place] for place in places])
        )
    first_files = [files[places[0]] for places in places_by_label.values()]
    label_of = dict(zip(first_files, places_by_label, strict=True))
    coords = {
        dim: sorted({label[axis] for label in places_by_label}, key=_in_natural_order)
        for axis, dim in enumerate(dims)
    }

    variables = {}
    for name, pieces in join.pieces_of_variables(members, first_files).items():
        first = pieces[0].array
        if sample_dimension(first) is None:
            variables[name] = first
        elif first.dtype.kind in "iuf":
            labels = [label_of[piece.file] for piece in pieces]
            variables[name] = _stacked_variable(pieces, labels, coords)
        elif problem := first.attrs.get("climreg_problem"):
            raise ClimregError(problem)
    if not any(dims[0] in variable.dims for variable in variables.values()):
        raise ClimregError(
            f"{files[0].name} has no values along time, so it is no run of an ensemble."
        )
    return xr.Dataset(variables, attrs=parts[0].attrs)


def _in_natural_order(label: str) -> list[object]:
    """Sort r2 before r10."""
    return [
        int(word) if place % 2 else word for place, word in enumerate(re.split(r"(\d+)", label))
    ]


def _labels(parts: Sequence[xr.Dataset], files: Sequence[Path], n_dims: int) -> list[Label]:
    """Label each file by the words in which the files' paths differ, apart from their dates."""
    words = [_words(part, file) for part, file in zip(parts, files, strict=True)]
    scenarios = {word.lower() for own in words for word in own if _SCENARIO.fullmatch(word)}
    if len(scenarios) == 1:
        # The scenario continues the historical run, so their files are of one member.
        words = [
            [word for word in own if word.lower() not in {"historical", *scenarios}]
            for own in words
        ]
    common = set.intersection(*map(set, words))
    differing = [tuple(dict.fromkeys(word for word in own if word not in common)) for own in words]
    if n_dims == 1:
        return [("_".join(own) or files[0].stem,) for own in differing]
    for own, file in zip(differing, files, strict=True):
        if len(own) != n_dims:
            raise ClimregError(
                f"along= names {n_dims} dimensions, and the path of {file.name} differs from the "
                f"others in {len(own)}: {listing(own) or 'none'}. Name one for each, or one in all."
            )
    return differing


def _words(part: xr.Dataset, file: Path) -> list[str]:
    """Split a path into words, leaving out any that dates the file's own first time."""
    words = re.split(r"[_./\\\s]+", str(file))
    dim = sample_dimension(part)
    axis = None if dim is None else rows_of_array(part[dim], dim).axis
    if axis is None or not len(axis):
        return words
    first_year = axis.times.min()

    def is_own_date(word: str) -> bool:
        match = _DATES.fullmatch(word)
        return match is not None and abs(int(match["year"]) + 0.5 - first_year) <= 1.5

    return [word for word in words if not is_own_date(word)]


def _stacked_variable(
    pieces: Sequence[join.Piece], labels: Sequence[Label], coords: dict[str, list[str]]
) -> xr.DataArray:
    first = pieces[0].array
    dim = sample_dimension(first)
    if taken := set(coords) & set(first.dims):
        raise ClimregError(
            f"{pieces[0].file.name} has a dimension {listing(taken)} already. Name another."
        )
    renamed = []
    for piece in pieces:
        join.refuse_other_units(pieces[0], piece)
        if problem := piece.array.attrs.get("climreg_problem"):
            raise ClimregError(problem)
        own_dim = sample_dimension(piece.array)
        array = piece.array if own_dim == dim else piece.array.rename({own_dim: dim})
        renamed.append(piece._replace(array=with_dim_first(array, dim)))
    axes = [_axis_of(piece) for piece in pieces]
    time_name, times, keys = _all_times(renamed, axes, dim)

    arrays = join.on_one_grid(renamed, dim)
    cell_coords = join.cell_coords(arrays[0], dim)
    members = {}
    for label, array, axis in zip(labels, arrays, axes, strict=True):
        place = tuple(names.index(name) for name, names in zip(label, coords.values(), strict=True))
        variable = array.variable
        if variable.dims != renamed[0].array.dims:
            variable = variable.transpose(*renamed[0].array.dims)
        members[place] = Member(
            variable, pd.Index(axis.keys).get_indexer(pd.Index(keys)).astype(np.int64)
        )
        cell_coords = _agreeing(cell_coords, array)
    values = stacked(members, {name: len(names) for name, names in coords.items()})
    result = xr.DataArray(
        values, {**cell_coords, **coords, dim: times}, attrs=join.joined_attrs(pieces)
    )
    result.encoding = first.encoding | values.encoding
    return result if time_name == dim else result.rename({dim: time_name})


def _agreeing(
    coords: dict[Hashable, xr.Variable], array: xr.DataArray
) -> dict[Hashable, xr.Variable]:
    """Drop the scalar coordinates in which a member differs, such as its own number."""
    return {
        name: coord
        for name, coord in coords.items()
        if coord.ndim or (name in array.coords and coord.equals(array[name].variable))
    }


def _axis_of(piece: join.Piece) -> TimeAxis:
    axis = rows_of_array(piece.array, sample_dimension(piece.array)).axis
    if axis is None:
        raise ClimregError(f"{piece.file.name} has no times to line its run up by. Give it some.")
    axis.refuse_repeats(piece.file.name)
    return axis


def _all_times(
    pieces: Sequence[join.Piece], axes: Sequence[TimeAxis], dim: Hashable
) -> tuple[Hashable, xr.Variable, np.typing.NDArray[np.int64]]:
    """Give the name of the time dimension, the times of all members, and those times' keys."""
    first = axes[0]
    for piece, axis in zip(pieces, axes, strict=True):
        if (axis.unit, axis.stride) != (first.unit, first.stride):
            raise ClimregError(
                f"{pieces[0].file.name} is {first.frequency} and {piece.file.name} is "
                f"{axis.frequency}. Narrow the pattern to files of one time step."
            )
    keys, first_places = np.unique(np.concatenate([axis.keys for axis in axes]), return_index=True)
    coordinate = pieces[0].array[dim].variable
    if np.array_equal(keys, first.keys):
        return dim, coordinate, keys
    # Years and months are the same in every calendar.
    if first.unit == "year":
        return "year", xr.Variable(dim, keys), keys
    if first.unit == "month":
        return dim, xr.Variable(dim, (keys - _EPOCH_MONTH).astype("M8[M]").astype("M8[s]")), keys
    if len({axis.calendar for axis in axes}) > 1:
        raise ClimregError(
            f"The runs are {first.frequency}, in the calendars "
            f"{listing(sorted({axis.calendar for axis in axes}))}. Take monthly means first, or "
            "narrow the pattern to one calendar."
        )
    labels = np.concatenate([axis.labels.to_numpy() for axis in axes])[first_places]
    return dim, xr.Variable(dim, labels, coordinate.attrs), keys
