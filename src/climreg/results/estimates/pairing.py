"""Setting the estimates of two results side by side."""

from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.errors import ClimregError, GridsDifferError, listing
from climreg.labelled import units
from climreg.labelled.align import on_grid
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows
from climreg.results.modelled import Modelled


def check_same_model(first: Modelled[Any, Any], second: Modelled[Any, Any]) -> None:
    """Refuse two fits whose coefficients do not mean the same."""
    one = first.state.matrix.spec
    other = second.state.matrix.spec
    if one.names != other.names or one.levels != other.levels:
        raise ClimregError(
            f"One fit has the terms {listing(one.names)}, and the other {listing(other.names)}. "
            "Fit the same model to both."
        )
    if [part.since for part in first.state.parts] != [part.since for part in second.state.parts]:
        raise ClimregError("The two fits have their breaks at other times. Give both the same.")
    if first.settings.model != second.settings.model:
        raise ClimregError(
            f"One fit is of {first.settings.model}, and the other of {second.settings.model}. Fit "
            "the same model to both."
        )
    pairs = [(first.settings.predictand_units, second.settings.predictand_units)]
    pairs += [(declared, other.units.get(name, "")) for name, declared in one.units.items()]
    if one.clock and other.clock and any(term.is_timed and term.parts for term in one.terms):
        pairs.append((one.clock.per, other.clock.per))
    for own, others in pairs:
        if units.differ_in_size(own, others):
            raise ClimregError(
                f"One fit is in terms of {own}, and the other of {others}. Convert one of them."
            )


def on_cells_of(values: xr.DataArray, grid: xr.DataArray, *, screen: bool = False) -> Source:
    """Place `values`, whose first dimension is not of cells, on another result's map."""
    dim = values.dims[0]
    rows = np.arange(len(values))
    if values.ndim == 1:
        return Source(values.variable.to_base_variable(), screen=screen)
    target = xr.DataArray(np.broadcast_to(np.nan, (1, *grid.shape)), grid.coords, (dim, *grid.dims))
    try:
        return on_grid(
            Samples("the other", values, Rows(len(rows))),
            Samples("y", target, Rows(1)),
            rows,
            screen=screen,
        )
    except GridsDifferError as error:
        raise ClimregError(
            f"The two fits are not on one grid: {error.cause}. Cut both records to the cells that "
            "they share, or regrid one, and fit again."
        ) from None


def like(values: xr.DataArray, grid: xr.DataArray) -> xr.Variable:
    """Give a statistic (term, ...) of one result with the dimensions of another's map."""
    placed = on_cells_of(values, grid).picked()
    spread: xr.Variable = placed.set_dims({values.dims[0]: len(values), **grid.sizes})
    return spread
