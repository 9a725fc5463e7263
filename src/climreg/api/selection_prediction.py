"""Predictions from a selection."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.api.candidates import Candidates
from climreg.api.prediction import labelled_prediction, new_weights
from climreg.blocks.source import Source
from climreg.blocks.split import over_cells
from climreg.core.arrays import AnyArray, Booleans, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.refit import predicted
from climreg.core.selection.extrapolation import outside_range
from climreg.core.significance import t_critical
from climreg.design.matrix import evaluate
from climreg.design.new_rows import columns_at
from climreg.design.pool import Pool, Pools, as_pools
from climreg.design.spec import Part, Term
from climreg.design.state import FitState
from climreg.errors import ClimregError, OptionError
from climreg.labelled.inputs import Predictors
from climreg.labelled.metadata import described
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows


def predict(
    state: FitState,
    candidates: Candidates,
    dataset: xr.Dataset,
    variance: xr.Variable,
    x: Predictors | None,
    new_pool: Pools | None,
    at: Any,
    level: float,
    weights: ArrayLike,
) -> xr.Dataset:
    """Give the mean, and an interval from the `variance` of held-out errors."""
    model, old, rows = state.matrix, candidates.columns(), None
    columns, fields = old, dict(model.fields)
    if x is not None or new_pool is not None or at is not None:
        chosen = dataset["selected"].any(dataset["status"].dims)
        rows, columns, fields = new_design(
            state, candidates.pools, dataset, chosen, x, new_pool, at
        )
    terms = slice(model.spec.cycle.size, None)
    places, weight = list(fields), new_weights(weights, columns.shape[1])

    def compute(
        cells: Sequence[Cells], kept: Mapping[str, AnyArray], _: Scheduler
    ) -> Mapping[str, AnyArray]:
        coef, new = (
            np.vstack([kept["cycle_coef"], kept["coef"]]),
            dict(zip(places, cells, strict=False)),
        )
        mean = predicted(coef, columns, new)
        reach = t_critical(kept["nobs"] - 1.0, level) * np.sqrt(kept["variance"] / weight)
        before = dict(zip(places, cells[len(places) :], strict=True))
        outside = outside_range(coef, terms, (old, before), (columns, new))
        return {"mean": mean, "lower": mean - reach, "upper": mean + reach, "extrapolated": outside}

    kept = {
        "coef": dataset["coef"].variable,
        "nobs": dataset["nobs"].variable,
        "variance": variance,
    }
    kept["cycle_coef"] = state.cells["cycle_coef"].variable
    sources = [*fields.values(), *(model.fields[place] for place in places)]
    made = state.bytes_made(4 * columns.shape[1])
    found = over_cells(compute, sources, dataset["status"].sizes, kept, made)
    own = {"extrapolated": described("a chosen predictor is outside its range")}
    return labelled_prediction(state, dataset, rows, found, level, own)


def new_design(
    state: FitState,
    pools: Sequence[Pool],
    dataset: xr.Dataset,
    chosen: xr.DataArray,
    x: Any,
    new_pool: Pools | None,
    at: Any,
) -> tuple[Rows, Floats, dict[int, Source]]:
    """Give the new rows and every column there. Those that are not `chosen` may be zero."""
    if chosen.chunks is not None:
        # Only where a predictor is missing must a lazy choice be computed.
        with suppress(ClimregError):
            return _design_of(
                state, pools, dataset, np.ones(chosen.size, np.bool_), x, new_pool, at
            )
    return _design_of(state, pools, dataset, chosen.to_numpy(), x, new_pool, at)


def _design_of(
    state: FitState,
    pools: Sequence[Pool],
    dataset: xr.Dataset,
    wanted: Booleans,
    x: Any,
    new_pool: Pools | None,
    at: Any,
) -> tuple[Rows, Floats, dict[int, Source]]:
    spec = state.matrix.spec
    if not pools and new_pool is not None:
        raise OptionError("This model was made without pool=. Pass the new predictors as x.")
    if pools and pools[0].plain and not isinstance(x, np.ndarray):
        # The columns of a wide table are found by name, as any predictors are.
        own = tuple(Term(name, (Part(name),), name) for name in pools[0].names)
        spec, pools = replace(spec, terms=spec.terms + own), ()
    names = [str(pool.part.variable) for pool in pools]
    if pools and new_pool is None and isinstance(x, Mapping) and any(name in x for name in names):
        new_pool = {name: x[name] for name in names if name in x}
    elif pools and new_pool is None and not spec.variables and not isinstance(x, dict):
        x, new_pool = None, x
    more = _new_pools(pools, new_pool, wanted[len(spec.terms) :])
    places = np.flatnonzero(wanted[: len(spec.terms)]).tolist()
    needed = replace(spec, terms=tuple(spec.terms[k] for k in places))
    if spec.variables and not needed.variables and x is not None and at is None and not more:
        # No predictor was chosen, but x still tells which rows are asked for.
        places, needed = list(range(len(spec.terms))), spec
    columns = columns_at(needed, state.like(dataset), x, at, more)
    values, fields = evaluate(needed, columns, columns.timeline.order)
    n_cycle = spec.cycle.size
    targets = [*range(n_cycle), *(n_cycle + k for k in places)]
    full = np.zeros((n_cycle + len(wanted), values.shape[1]))
    full[targets] = values
    start = n_cycle + len(spec.terms)
    for pool in pools:
        if pool.part in more:
            full[start : start + len(pool.columns)] = pool.at_rows(columns)
        start += len(pool.columns)
    return columns.timeline.rows, full, {targets[k]: field for k, field in fields.items()}


def _new_pools(pools: Sequence[Pool], new: Pools | None, wanted: Booleans) -> dict[Part, Samples]:
    """Find each pool's new values by its name. A lone one needs none."""
    given = as_pools(new, None, screen=True)
    if len(pools) == len(given) == 1:
        return {pools[0].part: next(iter(given.values()))}
    found, start = {}, 0
    for pool in pools:
        name = str(pool.part.variable)
        if name in given:
            found[pool.part] = given[name]
        elif wanted[start : start + len(pool.columns)].any():
            raise OptionError(
                f"The model uses cells of {name}. Pass its new values as pool= (--pool)."
            )
        start += len(pool.columns)
    return found
