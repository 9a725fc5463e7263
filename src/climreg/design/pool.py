"""A field, or a wide table, whose cells are candidate predictors. They are handled as one array."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.design import stored_precision
from climreg.core.markers import without_markers
from climreg.design.columns import Columns
from climreg.design.spec import Part
from climreg.errors import ClimregError, OptionError, plural
from climreg.labelled.align import on_grid
from climreg.labelled.inputs import Predictand, as_predictand
from climreg.labelled.notes import computed, marker_note
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows

Pools = Predictand | Mapping[str, Predictand]


def as_pools(pools: Pools | None, dim: Hashable | None, *, screen: bool) -> dict[str, Samples]:
    """Read one pool, or several in a dict or a list, into memory."""
    by_name = {}
    for name, data in _listed(pools):
        pool = as_predictand(data, dim if dim in getattr(data, "dims", ()) else None, "pool")
        if name:
            pool = replace(pool, name=name)
        if pool.name in by_name:
            raise OptionError(f"Two pools are named {pool.name!r}. Name them in a dict.")
        by_name[pool.name] = screened_pool(pool, screen=screen)
    return by_name


def _listed(pools: Pools | None) -> list[tuple[str | None, Any]]:
    """List each pool with the name that a dict gives it, or None."""
    if pools is None:
        return []
    if isinstance(pools, Mapping) and not isinstance(pools, xr.Dataset):
        return [(str(name), data) for name, data in pools.items()]
    if isinstance(pools, list | tuple) and pools and isinstance(pools[0], xr.DataArray):
        return [(None, data) for data in pools]
    return [(None, pools)]


def pools_to_dataset(pools: Sequence["Pool"]) -> xr.Dataset:
    """Give the arrays of pools, for a saved result."""
    parts = [pool.to_dataset(_key(position)) for position, pool in enumerate(pools)]
    return xr.merge(parts, combine_attrs="no_conflicts")


def pools_from_dataset(state: xr.Dataset) -> tuple["Pool", ...]:
    """Undo `pools_to_dataset`."""
    pools: list[Pool] = []
    while _key(len(pools)) in state.attrs:
        pools.append(Pool.from_dataset(state, _key(len(pools))))
    return tuple(pools)


def _key(position: int) -> str:
    """Name a pool in a saved result: "pool", "pool2", "pool3" and so on."""
    return f"pool{position + 1}" if position else "pool"


def screened_pool(pool: Samples, *, screen: bool) -> Samples:
    """Read a pool into memory, and blank its undeclared markers."""
    if pool.array.ndim < 2:
        raise ClimregError(f"The pool {pool.name} is a single series. Pass it as x.")
    if pool.array.chunks:
        pool = replace(pool, array=computed(pool.array))
    array = pool.array
    notes = pool.notes
    if screen and not pool.declares_markers:
        values, n_markers = without_markers(np.moveaxis(array.to_numpy(), 0, -1))
        array = array.copy(deep=False, data=np.moveaxis(values, -1, 0))
        notes += marker_note(pool.name, n_markers)
    array = array.assign_attrs(climreg_notes="\n".join(notes), climreg_missing="declared")
    return replace(pool, array=array)


def pool_rows(columns: Columns, part: Part) -> Booleans:
    """Tell at which rows of the timeline any cell of the pool has a value."""
    values = columns.predictors[str(part.variable)].array.to_numpy()
    values = values.reshape(len(values), -1)
    # One cell that has every row saves reading the rest.
    any_value = values[:, 0]
    if np.isnan(any_value).any():
        any_value = np.fmax.reduce(values, axis=1)
    positions = columns.positions(part)
    return np.asarray((positions >= 0) & ~np.isnan(any_value[positions]))


@dataclass(frozen=True)
class Pool:
    """The cells of a pool that have every row used.

    Attributes
    ----------
    part
        The pool's name and lag.
    kept
        On the pool's grid: which cells those are. Its attributes are the pool's `units`, `bare`
        where its dimensions came without names, and `plain` where the cells are the columns of x,
        and named as such.
    columns : (kept cell, used row)
        Their values.
    precision
        The relative rounding error of the values, as they were stored.
    """

    part: Part
    kept: xr.DataArray
    columns: Floats
    precision: float

    @property
    def plain(self) -> bool:
        """Whether the cells are the columns of x, rather than those of a field."""
        return bool(self.kept.attrs["plain"])

    @classmethod
    def of(
        cls, pool: Samples, part: Part, rows: Integers, *, plain: bool
    ) -> tuple[Self, list[str]]:
        """Take a `cleaned` pool at some of its rows. Also gives a note of the cells left out."""
        values = pool.array.to_numpy().reshape(pool.rows.size, -1)
        if not np.array_equal(rows, np.arange(len(values))):
            values = values[rows]
        complete = np.isfinite(values.sum(axis=0, dtype=np.float64))
        if not complete.any():
            raise ClimregError(
                f"No cell of the pool {pool.name} has all {len(rows):,} rows. Choose a period that "
                "it covers."
            )
        notes = []
        if not complete.all():
            # Cells with no value at all, such as land in an ocean field, need no note.
            n_partial = int(np.count_nonzero(~np.isnan(values[:, ~complete]).all(axis=0)))
            if n_partial:
                cells = f"{n_partial:,} {plural('cell', n_partial)}"
                notes.append(f"Gaps rule out {cells} of {pool.name} as candidates.")
            values = values[:, complete]
        kept = pool.grid.copy(data=complete.reshape(pool.grid.shape))
        kept.attrs = {"units": pool.units, "plain": int(plain), "bare": int(pool.bare)}
        columns = values.T.astype(np.float64, copy=False)
        return cls(part, kept, columns, stored_precision(values.dtype)), notes

    @cached_property
    def names(self) -> list[str]:
        """The name of each kept cell, such as "sst[lat=5, lon=190]"."""
        kept = self.kept
        if self.plain:
            if kept.attrs["bare"]:
                return [f"x{number}" for number in range(1, kept.size + 1)]
            return list(kept[kept.dims[0]].to_numpy().tolist())
        labels_by_dim = [
            [_cell_label(dim, value) for value in kept[dim].to_numpy()[positions].tolist()]
            for dim, positions in zip(kept.dims, np.nonzero(kept.to_numpy()), strict=True)
        ]
        cells = zip(*labels_by_dim, strict=True)
        return [f"{self.part.variable}[{', '.join(labels)}]" for labels in cells]

    def at_rows(self, columns: Columns) -> Floats:
        """Give the kept cells of a new pool, as (kept cell, row), at the rows of a timeline."""
        name = str(self.part.variable)
        new_pool = columns.predictors[name]
        positions = columns.positions(self.part)
        if new_pool.array.ndim != self.kept.ndim + 1:
            raise ClimregError(
                f"The new {name} has the sizes {dict(new_pool.array.sizes)}. It needs "
                f"rows, and the cells {dict(self.kept.sizes)}."
            )
        # One empty row on the old pool's grid stands in for y, to match the new cells with.
        empty = np.broadcast_to(np.nan, (1, *self.kept.shape))
        grid = xr.DataArray(empty, self.kept.coords, ("climreg_row", *self.kept.dims))
        old_pool = Samples(f"the model's {name}", grid, Rows(1), bare=bool(self.kept.attrs["bare"]))
        try:
            source = on_grid(new_pool, old_pool, np.maximum(positions, 0), screen=False)
            cells = source.view(self.kept.sizes)
        except ClimregError as error:
            raise ClimregError(
                f"The new {name} lacks cells of the pool that the model was made "
                f"on, of sizes {dict(self.kept.sizes)}. Pass the same grid and region."
            ) from error
        return np.where(positions < 0, np.nan, cells.gather(np.flatnonzero(self.kept.to_numpy())))

    def on_grid(self, values: xr.DataArray) -> xr.DataArray:
        """Put values (kept cell, ...) on the pool's grid, with NaN elsewhere."""
        taken = {*self.kept.dims, *self.kept.coords} & {*values.dims, *values.coords}
        grid = self.kept.rename({name: f"pool_{name}" for name in taken})
        full = np.full((grid.size, *values.shape[1:]), np.nan)
        full[grid.to_numpy().ravel()] = values
        return xr.DataArray(
            full.reshape(*grid.shape, *values.shape[1:]),
            coords={**grid.coords, **values.coords},
            dims=(*grid.dims, *values.dims[1:]),
            name=values.name,
            attrs=values.attrs,
        )

    def to_dataset(self, key: str) -> xr.Dataset:
        """Give arrays whose names and dimensions clash with none of y's.

        Their true names are written as JSON, in the attribute `key`.
        """
        saved_dims = {dim: f"climreg_{key}_{axis}" for axis, dim in enumerate(self.kept.dims)}
        coords = [
            coordinate
            for coordinate in self.kept.coords.values()
            if coordinate.ndim and coordinate.dtype.kind in "iufUO"
        ]
        arrays = {}
        coord_attrs = {}
        for number, coordinate in enumerate(coords):
            dims = [saved_dims[dim] for dim in coordinate.dims]
            dtype = str if coordinate.dtype.kind == "O" else coordinate.dtype
            arrays[f"{key}_coord_{number}"] = (dims, coordinate.to_numpy().astype(dtype))
            coord_attrs[str(coordinate.name)] = {
                name: value for name, value in coordinate.attrs.items() if isinstance(value, str)
            }
        arrays[f"{key}_kept"] = (list(saved_dims.values()), self.kept.to_numpy().astype(np.int8))
        arrays[f"{key}_columns"] = ([f"climreg_{key}_cell", "climreg_used_row"], self.columns)
        header = {
            "name": self.part.variable,
            "lag": self.part.lag,
            "precision": self.precision,
            "attrs": self.kept.attrs,
            "dims": list(map(str, self.kept.dims)),
            "coords": coord_attrs,
        }
        return xr.Dataset(arrays, attrs={key: json.dumps(header)})

    @classmethod
    def from_dataset(cls, state: xr.Dataset, key: str) -> Self:
        """Undo `to_dataset`."""
        header = json.loads(state.attrs[key])
        saved_kept = state[f"{key}_kept"]
        true_dims = dict(zip(saved_kept.dims, header["dims"], strict=True))
        coords = {}
        for number, (name, attrs) in enumerate(header["coords"].items()):
            saved = state[f"{key}_coord_{number}"]
            coords[name] = ([true_dims[dim] for dim in saved.dims], saved.to_numpy(), attrs)
        kept = xr.DataArray(
            saved_kept.to_numpy() == 1, coords, header["dims"], attrs=header["attrs"]
        )
        return cls(
            part=Part(header["name"], header["lag"]),
            kept=kept,
            columns=state[f"{key}_columns"].to_numpy(),
            precision=header["precision"],
        )


def _cell_label(dim: Hashable, value: object) -> str:
    # Seven digits hide the rounding of a coordinate in single precision.
    if isinstance(value, float):
        return f"{dim}={value:.7g}"
    return f"{dim}={value}"
