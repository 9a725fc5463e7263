"""What a selection chooses among: the terms of x, and the cells of any pools."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import Floats
from climreg.design.matrix import DesignMatrix
from climreg.design.pool import Pool, pools_from_dataset, pools_to_dataset
from climreg.design.spec import Part
from climreg.errors import OptionError, listing
from climreg.labelled import units
from climreg.results.state import State

# A saved file gives up to this many terms variables of their own.
_MOST_NAMED = 100


@dataclass(frozen=True, kw_only=True)
class Candidates(State):
    """A state whose terms are the forced ones, then the others of x, then each pool's cells."""

    pools: tuple[Pool, ...] = ()

    @property
    def names(self) -> list[str]:
        """The names of the terms."""
        return self.matrix.spec.names + [name for pool in self.pools for name in pool.names]

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x, which a plain pool stands for."""
        plain = [name for pool in self.pools if pool.plain for name in pool.names]
        return self.matrix.spec.variables + plain

    @property
    def field_names(self) -> list[str]:
        """The names of the pools that are fields, whose cells make maps."""
        return [str(pool.part.variable) for pool in self.pools if not pool.plain]

    @property
    def parts(self) -> list[Part]:
        """The variables of the terms, each at its lag, and the pools."""
        return super().parts + [pool.part for pool in self.pools]

    def pool_named(self, name: str | None) -> tuple[Pool, slice]:
        """Give a pool, which needs no name if it is the only one, and its place among the terms."""
        names = [str(pool.part.variable) for pool in self.pools]
        if not names:
            raise OptionError("This result was made without pool=, so there is no grid to map.")
        if name is None and len(names) == 1:
            name = names[0]
        if name not in names:
            raise OptionError(f"The pools are {listing(names)}. Name one of them with pool=.")
        place = names.index(name)
        start = len(self.matrix.spec.terms) + sum(len(pool.columns) for pool in self.pools[:place])
        return self.pools[place], slice(start, start + len(self.pools[place].columns))

    def pool_columns(self) -> Floats:
        """Give the cells of all pools as (cell, used row)."""
        return np.vstack([pool.columns for pool in self.pools])

    def kernel_matrix(self) -> DesignMatrix:
        """Give the design matrix with a further column for each cell of a pool."""
        matrix = self.matrix
        if not self.pools:
            return matrix
        precisions = [np.full(len(pool.columns), pool.precision) for pool in self.pools]
        return replace(
            matrix,
            columns=np.vstack([matrix.columns, *(pool.columns for pool in self.pools)]),
            precision=np.concatenate([matrix.precision, *precisions]),
        )

    def units(self, y_units: str) -> list[str]:
        """Give the units of each term's coefficient."""
        coef_units = [term.units for term in self.matrix.spec.terms]
        for pool in self.pools:
            coef_units += [units.ratio(y_units, pool.kept.attrs["units"])] * len(pool.columns)
        return coef_units

    def group_starts(self, n_forced: int) -> tuple[int, ...]:
        """Give the candidate at which each group starts, and last the number of candidates.

        A group, such as a category's levels, enters a model whole. Each cell of a pool is a group.
        """
        terms = self.matrix.spec.terms[n_forced:]
        starts = [
            place
            for place, term in enumerate(terms)
            if place == 0 or term.group != terms[place - 1].group
        ]
        n_cells = sum(len(pool.columns) for pool in self.pools)
        return (*starts, *range(len(terms), len(terms) + n_cells + 1))

    def to_arrays(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the design and the pools as arrays."""
        parts = [super().to_arrays(dataset), pools_to_dataset(self.pools)]
        return xr.merge(parts, combine_attrs="no_conflicts")

    @classmethod
    def from_arrays(cls, arrays: xr.Dataset, dataset: xr.Dataset) -> "Candidates":
        """Undo `to_arrays`."""
        state = State.from_arrays(arrays, dataset)
        return Candidates.extending(state, pools=pools_from_dataset(arrays))


def term_coords(names: list[str], coef_units: list[str]) -> dict[str, Any]:
    """Give the coordinates of the terms. A pool may have very many, so their names are objects."""
    return {"term": pd.Index(names, dtype=object), "units": ("term", np.array(coef_units, str))}


def with_terms_for_saving(dataset: xr.Dataset) -> xr.Dataset:
    """Keep very many terms along a dimension `candidate`, and not as a variable each."""
    if dataset.sizes["term"] > _MOST_NAMED:
        return dataset.rename(term="candidate")
    return dataset


def with_terms_restored(dataset: xr.Dataset) -> xr.Dataset:
    """Undo `with_terms_for_saving`."""
    if "term" in dataset.dims:
        return dataset
    return dataset.rename(candidate="term")
