"""A field, or a wide table, whose cells are candidate predictors. They are handled as one array."""

import itertools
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
from climreg.errors import ClimregError, OptionError
from climreg.labelled.align import on_grid
from climreg.labelled.inputs import Predictand, as_predictand
from climreg.labelled.notes import computed, marker_note
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows

Pools = Predictand | Mapping[str, Predictand]


def as_pools(pools: Pools | None, dim: Hashable | None, *, screen: bool) -> dict[str, Samples]:
    """Read one pool, or several in a dict or a list, into memory."""
    given: list[tuple[str | None, Any]] = [] if pools is None else [(None, pools)]
    if isinstance(pools, Mapping) and not isinstance(pools, xr.Dataset):
        given = [(str(name), each) for name, each in pools.items()]
    elif isinstance(pools, list | tuple) and pools and isinstance(pools[0], xr.DataArray):
        given = [(None, each) for each in pools]
    found = {}
    for name, each in given:
        pool = as_predictand(each, dim if dim in getattr(each, "dims", ()) else None, "pool")
        pool = replace(pool, name=name or pool.name)
        if pool.name in found:
            raise OptionError(f"Two pools are named {pool.name!r}. Name them in a dict.")
        found[pool.name] = cleaned(pool, screen=screen)
    return found


def pools_to_dataset(pools: Sequence["Pool"]) -> xr.Dataset:
    """Give the arrays of pools, for a saved result."""
    parts = [pool.to_dataset(_key(place)) for place, pool in enumerate(pools)]
    return xr.merge(parts, combine_attrs="no_conflicts")


def pools_from_dataset(state: xr.Dataset) -> tuple["Pool", ...]:
    """Undo `pools_to_dataset`."""
    keys = itertools.takewhile(state.attrs.__contains__, map(_key, itertools.count()))
    return tuple(Pool.from_dataset(state, key) for key in keys)


def _key(place: int) -> str:
    return f"pool{place + 1}" if place else "pool"


def cleaned(pool: Samples, *, screen: bool) -> Samples:
    """Read a pool into memory, and blank its undeclared markers."""
    if pool.array.ndim < 2:
        raise ClimregError(f"The pool {pool.name} is a single series. Pass it as x.")
    pool = replace(pool, array=computed(pool.array)) if pool.array.chunks else pool
    array, count = pool.array, 0
    if screen and not pool.declares_markers:
        values, count = without_markers(np.moveaxis(array.to_numpy(), 0, -1))
        array = array.copy(deep=False, data=np.moveaxis(values, -1, 0))
    notes = "\n".join([*pool.notes, *marker_note(pool.name, count)])
    array = array.assign_attrs(climreg_notes=notes, climreg_missing="declared")
    return Samples(pool.name, array, pool.rows, pool.bare)


def pool_rows(columns: Columns, part: Part) -> Booleans:
    """Tell at which rows of the timeline any cell of the pool has a value."""
    values, positions = (
        columns.predictors[str(part.variable)].array.to_numpy(),
        columns.positions(part),
    )
    flat = values.reshape(len(values), -1)
    # One cell that has every row saves reading the rest.
    most = np.fmax.reduce(flat, axis=1) if np.isnan(flat[:, 0]).any() else flat[:, 0]
    return np.asarray((positions >= 0) & ~np.isnan(most[positions]))


@dataclass(frozen=True)
class Pool:
    """The cells of a pool that have every row used.

    Attributes
    ----------
    kept
        On the pool's grid: which cells those are. Its attributes are the pool's `units`, and
        `plain` where the cells are the columns of x, and named as such.
    columns : (kept cell, used row)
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
        values = values if np.array_equal(rows, np.arange(len(values))) else values[rows]
        whole = np.isfinite(values.sum(axis=0, dtype=np.float64))
        if not whole.any():
            raise ClimregError(
                f"No cell of the pool {pool.name} has all {len(rows):,} rows. Choose a period that "
                "it covers."
            )
        notes = []
        if not whole.all():
            partial = int(np.count_nonzero(~np.isnan(values[:, ~whole]).all(axis=0)))
            notes = [
                f"Gaps rule out {partial:,} cell{'s' * (partial > 1)} of {pool.name} as candidates."
            ] * bool(partial)
            values = values[:, whole]
        kept = pool.grid.copy(data=whole.reshape(pool.grid.shape))
        kept.attrs = {"units": pool.units, "plain": int(plain), "bare": int(pool.bare)}
        return cls(
            part, kept, values.T.astype(np.float64, copy=False), stored_precision(values.dtype)
        ), notes

    @cached_property
    def names(self) -> list[str]:
        """Such as "sst[lat=5, lon=190]"."""
        kept, places = self.kept, np.nonzero(self.kept.to_numpy())
        if self.plain:
            if kept.attrs["bare"]:
                return [f"x{k}" for k in range(1, kept.size + 1)]
            return list(kept[kept.dims[0]].to_numpy().tolist())
        labels = [
            [
                f"{dim}={each:.7g}" if isinstance(each, float) else f"{dim}={each}"
                for each in kept[dim].to_numpy()[at].tolist()
            ]
            for dim, at in zip(kept.dims, places, strict=True)
        ]
        return [f"{self.part.variable}[{', '.join(cell)}]" for cell in zip(*labels, strict=True)]

    def at_rows(self, columns: Columns) -> Floats:
        """Give the kept cells of a new pool, as (kept cell, row), at the rows of a timeline."""
        new, positions = columns.predictors[str(self.part.variable)], columns.positions(self.part)
        if new.array.ndim != self.kept.ndim + 1:
            raise ClimregError(
                f"The new {self.part.variable} has the sizes {dict(new.array.sizes)}. It needs "
                f"rows, and the cells {dict(self.kept.sizes)}."
            )
        empty = np.broadcast_to(np.nan, (1, *self.kept.shape))
        grid = xr.DataArray(empty, self.kept.coords, ("climreg_row", *self.kept.dims))
        like = Samples(
            f"the model's {self.part.variable}", grid, Rows(1), bool(self.kept.attrs["bare"])
        )
        try:
            cells = on_grid(new, like, np.maximum(positions, 0), screen=False).view(self.kept.sizes)
        except ClimregError as error:
            raise ClimregError(
                f"The new {self.part.variable} lacks cells of the pool that the model was made "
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
            {**grid.coords, **values.coords},
            (*grid.dims, *values.dims[1:]),
            values.name,
            values.attrs,
        )

    def to_dataset(self, key: str) -> xr.Dataset:
        """Give arrays whose names and dimensions clash with none of y's."""
        place = {dim: f"climreg_{key}_{axis}" for axis, dim in enumerate(self.kept.dims)}
        coords = [
            each for each in self.kept.coords.values() if each.ndim and each.dtype.kind in "iufUO"
        ]
        arrays = {
            f"{key}_coord_{k}": (
                [place[dim] for dim in each.dims],
                each.to_numpy().astype(str if each.dtype.kind == "O" else each.dtype),
            )
            for k, each in enumerate(coords)
        }
        arrays[f"{key}_kept"] = (list(place.values()), self.kept.to_numpy().astype(np.int8))
        arrays[f"{key}_columns"] = ([f"climreg_{key}_cell", "climreg_used_row"], self.columns)
        header = {
            "name": self.part.variable,
            "lag": self.part.lag,
            "precision": self.precision,
            "attrs": self.kept.attrs,
            "dims": list(map(str, place)),
            "coords": {
                str(each.name): {k: v for k, v in each.attrs.items() if isinstance(v, str)}
                for each in coords
            },
        }
        return xr.Dataset(arrays, attrs={key: json.dumps(header)})

    @classmethod
    def from_dataset(cls, state: xr.Dataset, key: str) -> Self:
        """Undo `to_dataset`."""
        header = json.loads(state.attrs[key])
        dims, coords = dict(zip(state[f"{key}_kept"].dims, header["dims"], strict=True)), {}
        for k, (name, attrs) in enumerate(header["coords"].items()):
            each = state[f"{key}_coord_{k}"]
            coords[name] = ([dims[dim] for dim in each.dims], each.to_numpy(), attrs)
        kept = xr.DataArray(
            state[f"{key}_kept"].to_numpy() == 1, coords, header["dims"], attrs=header["attrs"]
        )
        return cls(
            Part(header["name"], header["lag"]),
            kept,
            state[f"{key}_columns"].to_numpy(),
            header["precision"],
        )
