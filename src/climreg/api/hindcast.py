"""Verifying a model on years that it has not seen."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.api.calls import recorded
from climreg.api.candidates import pose_candidates
from climreg.api.forecaster import CATEGORY_COORDS, Forecaster, Variables, issued_variables
from climreg.api.hindcast_options import USUAL_WINDOW, Validation
from climreg.api.hindcast_result import Hindcast
from climreg.api.request import Request
from climreg.api.select_options import METHODS, Method
from climreg.core.status import Status
from climreg.design.lead import lead_times
from climreg.design.pool import Pools
from climreg.design.state import FitState
from climreg.errors import ClimregError, check_choice
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.metadata import STATUS_ATTRS, described, labelled_result
from climreg.labelled.time.periods import Period

_SCORES = {
    "r": "correlation of predicted with observed",
    "msss": "mean squared skill score",
    "rps": "ranked probability score",
    "rpss": "ranked probability skill score",
    "roc_area": "ROC area, mean of below and above normal",
    "roc_area_below": "ROC area for below normal",
    "roc_area_above": "ROC area for above normal",
    "reliability": "reliability term of the Brier score, mean of the three categories",
    "coverage": "share of observations inside their intervals",
    "pvalue": "one-sided p-value of r",
    "r_climatology": "correlation of the folds' climatology with observed",
    "msss_trend": "mean squared skill score of a straight trend alone",
    "r_detrended": "correlation once both are detrended",
    "pvalue_detrended": "one-sided p-value of the detrended correlation",
}


@recorded
def hindcast(
    y: Predictand | str,
    x: Predictors | None = None,
    *,
    pool: Pools | None = None,
    method: str = "ols",
    validation: str = "window",
    leave_out: int = USUAL_WINDOW,
    gap: int | None = None,
    min_years: int | None = None,
    shortlist: int | None = None,
    components: int | None = None,
    transform: str = "auto",
    intervals: bool = True,
    replicates: int = 999,
    criterion: str | None = None,
    keep: str | Iterable[str] | None = None,
    max_terms: int | None = None,
    penalty: ArrayLike | None = None,
    l1_ratio: float = 0.5,
    folds: int = 5,
    rule: str | None = None,
    f_enter: float | None = None,
    f_leave: float | None = None,
    seed: int = 0,
    dim: Hashable | None = None,
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    lags: Mapping[str, int | Sequence[int]] | None = None,
    weights: Predictand | None = None,
    errors: str = "auto",
    time: bool | None = None,
    period: Period | None = None,
    per: str = "decade",
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Hindcast:
    """Predict each year of y from other years, in every cell, and score the predictions.

    Every step that learns from y is redone in each fold. `select` and `regress` describe the
    options that are not listed here. Rows that have no dates count as years.

    Parameters
    ----------
    method
        "ols", any method of `select`, or "pcr": regression on the principal components of `pool`,
        weighted by area, beside all of x; or, with no pool, on those of x at unit variance.
    validation
        "window" withholds `leave_out` years around each year, and predicts that year. "blocks"
        predicts `leave_out` years at a time. "forward" predicts each year from earlier ones.
    gap
        Further years withheld beside a block (2 by default), or before a forward year (0).
    min_years
        The years that the first forward prediction learns from. By default, half of them.
    shortlist
        Pass on only this many candidates: those best correlated with y in the fold.
    components
        A fixed number for "pcr". By default each fold chooses from 0 to `max_terms`, or 10.
    transform
        "auto" keeps a y that has no negative value at or above zero, and measures its errors on a
        root if it is skewed. "sqrt" and "log" fit the model on that scale, and predict a median.
        "none" does neither.
    intervals
        False gives point predictions alone, and saves the inner validation.
    folds
        Of each inner validation: for the spread, a penalty or the number of components.
    replicates
        Hindcasts of noise for the p-value, drawn from `seed`. With 0 there is no p-value.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(40, 3))
    >>> check = hindcast(x[:, 0] + rng.normal(size=40), x)
    >>> bool(check.msss > 0 and check.pvalue < 0.05)
    True
    """
    check_choice("method", method, ["ols", *METHODS, "pcr"])
    asked = Request(errors, time, cycle, period, min_count, screen, alpha, level, weights, coverage)
    how = Method(
        method, criterion, max_terms, penalty, l1_ratio, folds, rule, f_enter, f_leave, None
    )
    scheme = Validation(
        validation, leave_out, gap, min_years, shortlist, components, transform, intervals,
        replicates, seed,
    )  # fmt: skip
    posed = pose_candidates(
        y, x, pool, asked, keep=keep, dim=dim, lags=lags, per=per, trend=trend, intercept=True
    )
    candidates, predictand = posed.candidates, posed.problem.y
    model, spec = candidates.model, candidates.model.spec
    if method == "pcr" and candidates.pools:
        posed = replace(posed, n_forced=len(spec.terms))
    plan, settings, notes = scheme.plan(posed, how)
    lead, late = lead_times(predictand, posed.problem.predictors, candidates.parts, spec.clock)
    attrs = posed.attrs | settings | {"forced": posed.n_forced}
    attrs |= {key: each for key, each in {"lead": lead, "late": " ".join(late)}.items() if each}
    attrs["notes"] = "\n".join(dict.fromkeys(posed.notes + notes))

    forecaster, time_dim = Forecaster(candidates, plan), str(predictand.dim)
    found, names = forecaster.validate(), forecaster.terms
    if (
        not predictand.grid.ndim
        and transform in ("sqrt", "log")
        and found["status"] == Status.NOT_FINITE
    ):
        raise ClimregError(
            f"{predictand.name} has a value that is infinite, or has no {transform}. Use "
            "transform='auto', which allows zeros and negative values."
        )
    y_units, n_cycle = predictand.units, spec.cycle.size
    variables: Variables = {
        "observed": ((time_dim,), found["observed"], described(predictand.name, y_units))
    }
    variables |= issued_variables(found, time_dim, attrs)
    variables["rmse"] = ((), found["rmse"], described("root mean squared error", y_units))
    variables |= {
        name: ((), found[name], described(meaning))
        for name, meaning in _SCORES.items()
        if name in found
    }
    variables["coef"] = (
        ("term",),
        found["coef"][n_cycle:],
        described("coefficient, from all years", ""),
    )
    variables["frequency"] = (
        ("term",),
        found["frequency"][n_cycle:],
        described("share of folds that choose it"),
    )
    if method == "pcr":
        variables["components"] = (
            (),
            found["penalty"],
            described("number of components, from all years"),
        )
    variables["nobs"] = ((), found["nobs"], described("number of values verified"))
    variables["status"] = ((), found["status"], STATUS_ATTRS)
    coef_units = (
        [""] * len(names) if plan.transform in ("sqrt", "log") else candidates.units(y_units)
    )
    coords = {
        "term": pd.Index(names, dtype=object),
        "units": ("term", np.array(coef_units[: len(names)], str)),
        **(CATEGORY_COORDS if intervals else {}),
        **({} if model.labels is None else {time_dim: model.labels[model.used].rename(time_dim)}),
    }
    dataset = labelled_result(predictand, variables, coords, attrs)
    state = FitState(
        model, predictand.dim, xr.Dataset({"n_markers": (predictand.grid.dims, found["n_markers"])})
    )
    return Hindcast(state.with_marker_note(dataset), state, forecaster, posed.problem.origin)
