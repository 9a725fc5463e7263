"""Choosing predictors."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.api.calls import recorded
from climreg.api.candidates import pose_candidates
from climreg.api.request import Request
from climreg.api.select_options import METHODS, Method, check_count
from climreg.api.selection import Selection
from climreg.blocks.stream import is_streamed
from climreg.core.selection.run import select_cells
from climreg.design.pool import Pools
from climreg.design.state import FitState
from climreg.errors import check_choice
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.metadata import STATUS_ATTRS, described, labelled_result
from climreg.labelled.time.periods import Period


@recorded
def select(
    y: Predictand | str,
    x: Predictors | None = None,
    *,
    pool: Pools | None = None,
    method: str = "subset",
    criterion: str | None = None,
    keep: str | Iterable[str] | None = None,
    max_terms: int | None = None,
    penalty: ArrayLike | None = None,
    l1_ratio: float = 0.5,
    folds: int = 5,
    rule: str | None = None,
    f_enter: float | None = None,
    f_leave: float | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    dim: Hashable | None = None,
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    lags: Mapping[str, int | Sequence[int]] | None = None,
    intercept: bool = True,
    weights: Predictand | None = None,
    errors: str = "auto",
    time: bool | None = None,
    period: Period | None = None,
    per: str = "decade",
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    level: float = 0.95,
) -> Selection:
    """Choose among the predictors x, in every cell of y.

    The intercept, the cycle and a trend are always in. `regress` describes the options that are
    not listed here.

    Parameters
    ----------
    pool
        A field whose cells are candidates too, or a dict of several. Cells with gaps are left out.
    method
        "subset" finds the best subset exactly. "forward", "backward" and "stepwise" move one term
        at a time. "ridge", "lasso" and "elastic-net" shrink.
    criterion
        For a search: "bic" (the default), "aic", "aicc", "cp", "adj_r2", "press" or "cv"; and for
        steps also "f". For a penalty: "cv"; or for ridge "gcv", its default with classical errors.
    keep
        Terms that are forced in, and not shrunk.
    max_terms
        The most columns that a search may take, those of `keep` included.
    penalty
        One to use, or several to choose from. By default, 100 are tried.
    l1_ratio
        The lasso's share of the elastic net.
    folds
        How many runs of consecutive rows cross-validation holds out in turn.
    rule
        "1se" takes the largest penalty within a standard error of the best, and "min" the best.
        The default is "min" for ridge alone.
    f_enter, f_leave
        Step by these F ratios, 4 and 3.9 unless set, in place of a criterion.
    time_limit
        Seconds after which an exact search settles for the best so far, and flags it.
    seed
        Of the bootstrap in `stability`.
    errors
        "serial", the default on a time axis, charges more for a candidate that red noise could
        mimic. "classical" gives the textbook criteria.

    Examples
    --------
    >>> x = {"a": [1, 2, 3, 4, 5, 6, 7, 8], "b": [1, 0, 0, 1, 1, 0, 0, 1]}
    >>> select([2.1, 3.9, 6.2, 7.8, 9.9, 12.1, 13.8, 16.2], x).chosen
    ['a']
    """
    check_choice("method", method, METHODS)
    check_count("seed", seed, 0)
    asked = Request(errors, time, cycle, period, min_count, screen, 0.05, level, weights, coverage)
    how = Method(
        method, criterion, max_terms, penalty, l1_ratio, folds, rule, f_enter, f_leave, time_limit
    )
    posed = pose_candidates(
        y, x, pool, asked, keep=keep, dim=dim, lags=lags, per=per, trend=trend, intercept=intercept
    )
    candidates, predictand = posed.candidates, posed.problem.y
    model, spec, grid = candidates.model, candidates.model.spec, predictand.grid
    settings, notes = how.checked_settings(posed, len(model.weights), grid.size)
    attrs = {key: value for key, value in posed.attrs.items() if key != "alpha"}
    attrs |= how.recorded(settings) | {"seed": int(seed), "forced": posed.n_forced}
    attrs["notes"] = "\n".join(dict.fromkeys(posed.notes + notes))
    found = candidates.select(select_cells, settings, time_limit)
    variables = {
        "selected": (
            ("term",),
            found["selected"][spec.cycle.size :],
            described("in the chosen model"),
        ),
        "coef": (("term",), found["coef"][spec.cycle.size :], described("coefficient", "")),
        "score": ((), found["score"], described(f"criterion ({settings.criterion})", "")),
        "penalty": ((), found["penalty"], described("penalty", "")),
        "nobs": ((), found["nobs"], described("number of values used")),
        "status": ((), found["status"], STATUS_ATTRS),
    }
    coords = {
        "term": pd.Index(candidates.names, dtype=object),
        "units": ("term", np.array(candidates.units(predictand.units), str)),
    }
    dataset = labelled_result(predictand, variables, coords, attrs)
    kept = {
        "cycle_coef": (("climreg_cycle_column", *grid.dims), found["coef"][: spec.cycle.size]),
        "n_markers": (grid.dims, found["n_markers"]),
    }
    state = FitState(model, predictand.dim, xr.Dataset(kept), not is_streamed(candidates.y))
    path = {
        name.removeprefix("path_"): each for name, each in found.items() if name.startswith("path_")
    }
    return Selection(
        state.with_marker_note(dataset), state, candidates, settings, posed.problem.origin, path
    )
