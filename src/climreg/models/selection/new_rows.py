"""The candidates at new rows. Only those that the model uses need to be given."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Booleans, Floats
from climreg.design.matrix import evaluate
from climreg.design.new_rows import columns_at
from climreg.design.pool import Pool, Pools, as_pools
from climreg.design.spec import DesignSpec, Part, Term
from climreg.errors import ClimregError, OptionError
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows
from climreg.models.selection.candidates import Candidates


class NewValues(NamedTuple):
    """The arguments `x`, `pool` and `at` of a prediction."""

    x: Any
    pool: Pools | None
    at: Any

    @property
    def are_given(self) -> bool:
        """Whether there are any."""
        return self.x is not None or self.pool is not None or self.at is not None


class NewDesign(NamedTuple):
    """The new `rows`, every column (column, row) there, and those that are `fields`."""

    rows: Rows
    columns: Floats
    fields: dict[int, Source]


def new_design(
    candidates: Candidates, dataset: xr.Dataset, in_use: xr.DataArray, new: NewValues
) -> NewDesign:
    """Give the design at new rows. The terms that are not `in_use` (term,) may be zero there."""
    y = candidates.stand_in(dataset)
    if in_use.chunks is not None:
        # Only where a predictor is missing must a lazy choice be computed.
        with suppress(ClimregError):
            return _design_of(candidates, y, np.ones(in_use.size, np.bool_), new)
    return _design_of(candidates, y, in_use.to_numpy(), new)


def _design_of(candidates: Candidates, y: Samples, in_use: Booleans, new: NewValues) -> NewDesign:
    spec = candidates.matrix.spec
    pools = candidates.pools
    if not pools and new.pool is not None:
        raise OptionError("This model was made without pool=. Pass the new predictors as x.")
    if pools and pools[0].plain and not isinstance(new.x, np.ndarray):
        # The columns of a wide table are found by name, as any predictors are.
        by_name = tuple(Term(name, (Part(name),), name) for name in pools[0].names)
        spec = replace(spec, terms=spec.terms + by_name)
        pools = ()
    new = _with_pools_from_x(new, spec, pools)
    n_terms = len(spec.terms)
    new_pools = _new_pools(pools, new.pool, in_use[n_terms:])

    terms = np.flatnonzero(in_use[:n_terms]).tolist()
    needed = replace(spec, terms=tuple(spec.terms[term] for term in terms))
    only_x_has_rows = new.x is not None and new.at is None and not new_pools
    if spec.variables and not needed.variables and only_x_has_rows:
        # No predictor was chosen, but x still tells which rows are asked for.
        terms = list(range(n_terms))
        needed = spec
    columns = columns_at(needed, y, new.x, new.at, new_pools)
    values, fields = evaluate(needed, columns, columns.timeline.order)

    n_cycle = spec.cycle.size
    places = [*range(n_cycle), *(n_cycle + term for term in terms)]
    design = np.zeros((n_cycle + len(in_use), values.shape[1]))
    design[places] = values
    start = n_cycle + n_terms
    for pool in pools:
        if pool.part in new_pools:
            design[start : start + len(pool.columns)] = pool.at_rows(columns)
        start += len(pool.columns)
    placed_fields = {places[column]: field for column, field in fields.items()}
    return NewDesign(columns.timeline.rows, design, placed_fields)


def _with_pools_from_x(new: NewValues, spec: DesignSpec, pools: Sequence[Pool]) -> NewValues:
    """Find the pools in x, by name or as x itself, unless they were given as `pool`."""
    if not pools or new.pool is not None:
        return new
    names = [str(pool.part.variable) for pool in pools]
    if isinstance(new.x, Mapping) and any(name in new.x for name in names):
        return new._replace(pool={name: new.x[name] for name in names if name in new.x})
    if not spec.variables and not isinstance(new.x, dict):
        return new._replace(x=None, pool=new.x)
    return new


def _new_pools(pools: Sequence[Pool], new: Pools | None, in_use: Booleans) -> dict[Part, Samples]:
    """Find each pool's new values by its name. A lone one needs none."""
    given = as_pools(new, None, screen=True)
    if len(pools) == len(given) == 1:
        return {pools[0].part: next(iter(given.values()))}
    by_part = {}
    start = 0
    for pool in pools:
        name = str(pool.part.variable)
        if name in given:
            by_part[pool.part] = given[name]
        elif in_use[start : start + len(pool.columns)].any():
            raise OptionError(
                f"The model uses cells of {name}. Pass its new values as pool= (--pool)."
            )
        start += len(pool.columns)
    return by_part
