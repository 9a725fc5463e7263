"""What each term adds to a fit, and y without some of them."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Booleans
from climreg.design.hypothesis import term_positions
from climreg.design.spec import INTERCEPT, TREND, DesignSpec
from climreg.errors import OptionError
from climreg.models.regression.cells import FittedCells

CYCLE = "cycle"


def contributions(fit: FittedCells) -> xr.DataArray:
    """Give each group of terms about its mean, and the level that they leave, along `term`."""
    spec = fit.spec
    names = list(spec.slope_groups)
    if spec.cycle.size and CYCLE not in names:
        names.insert(0, CYCLE)
    parts = [fit.along_rows(only=_columns_of(spec, [name])) for name in names]
    level = fit.along_rows() - fit.along_rows(only=np.ones(len(fit.state.matrix.columns), np.bool_))
    stacked = fit.dated(xr.Variable.concat([level, *parts], "term"), "contributions")
    return stacked.assign_coords(term=[INTERCEPT, *names])


def adjusted(fit: FittedCells, remove: str | Sequence[str] | None, y: Source) -> xr.DataArray:
    """Give y less the contributions of the terms to `remove`; by default, of all predictors."""
    spec = fit.spec
    if remove is None:
        names = list(dict.fromkeys(term.group for term in spec.terms if not term.is_timed))
    else:
        names = [remove] if isinstance(remove, str) else list(remove)
    if not names or INTERCEPT in names:
        raise OptionError(
            "Name the terms to take out with remove= (--remove), such as 'trend' or 'cycle'. The "
            "mean is always kept."
        )
    if TREND in names:
        # A bent line is one trend.
        names += [term.group for term in spec.terms if term.shape == "bend"]
        names = list(dict.fromkeys(names))
    values = fit.dated(fit.along_rows(y, only=_columns_of(spec, names)), "adjusted")
    step = f"less the fitted {', '.join(names)}"
    return values.assign_attrs(
        long_name=f"{fit.settings.predictand} {step}",
        climreg_steps=step,
        climreg_missing="declared",
    )


def _columns_of(spec: DesignSpec, names: Sequence[str]) -> Booleans:
    """Mark the columns of some terms, or of the annual cycle."""
    n_cycle = spec.cycle.size
    marked = np.zeros(n_cycle + len(spec.terms), np.bool_)
    for name in names:
        if name == CYCLE and name not in spec.groups:
            marked[:n_cycle] = True
        else:
            marked[n_cycle:][term_positions(spec, name)] = True
    return marked
