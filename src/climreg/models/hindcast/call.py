"""Verifying a model on years that it has not seen."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.status import Status
from climreg.design.pool import Pools
from climreg.errors import ClimregError, check_choice
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.time.periods import Period
from climreg.labelled.time.seasons import Groups
from climreg.models.hindcast.options import HindcastOptions
from climreg.models.hindcast.planning import plan_hindcast
from climreg.models.hindcast.result import Hindcast
from climreg.models.hindcast.settings import HindcastSettings
from climreg.models.hindcast.state import HindcastState
from climreg.models.hindcast.statistics import CATEGORY_COORDS, hindcast_statistics
from climreg.models.hindcast.validation import USUAL_WINDOW, Validation
from climreg.models.selection.candidates import term_coords
from climreg.models.selection.method import METHODS, Method
from climreg.models.selection.preparing import TermOptions, prepare_candidates
from climreg.results.options import SharedOptions
from climreg.results.prediction import fitted_row_labels
from climreg.results.prepared import Prepared
from climreg.results.recording import recorded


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
    components: int | Sequence[int] | None = None,
    base: Period | None = None,
    transform: str = "auto",
    family: str | None = None,
    trials: int | None = None,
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
    group: Groups | None = None,  # `recorded` acts on it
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
    regrid: str | None = None,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Hindcast:
    r"""Predict each year of y from other years, in every cell, and score the predictions.

    Each division of the years into those that train the model and those that it predicts is a fold.
    Every step that learns from y is redone in each fold. Monthly and daily rows are withheld by
    calendar year, and rows that have no dates count as years.

    Parameters
    ----------
    y, x
        What is to be predicted and the predictors, or a formula and its table, as for `regress`.
    pool
        A predictor field, such as a model's forecasts, or a dict of several.
    method
        "ols", any method of `select`, or "pcr": regression on the principal components of `pool`,
        weighted by area, beside all of x; or, with no pool, on those of x at unit variance. Or
        "cca": canonical correlation between the leading modes of the pool and those of y.
    validation
        "window" withholds `leave_out` years around each year, and predicts that year. "blocks"
        predicts `leave_out` years at a time. "forward" predicts each year from earlier ones.
    leave_out
        The years in a window or a block. A window is cut short at the ends of the record.
    gap
        Further years withheld beside a block (2 by default), or before a forward year (0).
    min_years
        The years that the first forward prediction learns from. By default, half of them.
    shortlist
        Pass on only this many candidates: those best correlated with y in the fold.
    components
        A fixed number for "pcr"; for "cca", the modes of x, those of y, and the canonical ones. By
        default each fold chooses, up to `max_terms`: 10 for "pcr", and 8 of each kind for "cca".
        One choice serves all of y's cells, and a single series may get none.
    base
        The period that terciles are taken from, such as (1991, 2020). By default, all years. The
        command's option is --terciles-of.
    transform
        "auto" keeps a y that has no negative value at or above zero, and measures its errors on a
        root if it is skewed. Temperatures, known by their units or name, and `anomalies` are
        exempt. "sqrt" and "log" fit the model on that scale, and predict a median. "none" does
        neither.
    family, trials
        "poisson" for counts. "binomial" for zeros and ones, where `predicted` is the probability of
        a one; or for counts out of so many `trials`. Any choice of terms is made by least squares.
        Intervals and terciles come from the law of the count, with its overdispersion. A fold with
        no event, or a separated one, is drawn towards its mean, so that no probability is 0 or 1.
        `transform`, "pcr" and "ridge" do not go with a family.
    intervals
        False gives point predictions alone, in about a sixth of the fits.
    folds
        The folds of each inner validation, which gives the intervals, a penalty or the number of
        components.
    replicates
        Hindcasts of noise for the p-value, drawn from `seed`. With 0 there is no p-value.
    criterion, keep, max_terms, penalty, l1_ratio, rule, f_enter, f_leave, seed
        As for `select`.
    group, dim, trend, cycle, lags, weights, errors, time, period, per
        As for `regress`.
    min_count, coverage, screen, regrid, alpha, level
        As for `regress`.

    Returns
    -------
    Hindcast
        The predictions and their scores. Its method `forecast` predicts new years.

    Notes
    -----
    Skill is measured against each fold's own climatology, which is the mean of its training years:

    .. math:: \text{MSSS} = 1 - \frac{\text{MSE}}{\text{MSE}_\text{climatology}}

    See "Hindcasts" in docs/methods.md for the other scores, and docs/forecast.md for examples.

    - Where y is its own lagged predictor, the rows that would carry a withheld value are withheld
      too.
    - A cell needs 5 verified values, and 10 for a p-value. There may be up to 2,000 folds.
    - Modes that depend on all of y's cells are found at once, so such a y is read into memory, even
      from Dask.
    - The p-value repeats the hindcast up to `replicates` times. The cells of a field share that
      work, unless a predictor is a field. Then, or for one series, it takes most of the time of a
      method that selects.

    Examples
    --------
    >>> import numpy as np
    >>> import climreg as cr
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(40, 3))
    >>> check = cr.hindcast(x[:, 0] + rng.normal(size=40), x)
    >>> bool(check.msss > 0 and check.pvalue < 0.05)
    True
    """
    check_choice("method", method, ["ols", *METHODS, "pcr", "cca"])
    shared = SharedOptions(
        errors=errors,
        time=time,
        cycle=cycle,
        period=period,
        per=per,
        weights=weights,
        min_count=min_count,
        coverage=coverage,
        screen=screen,
        regrid=regrid,
        alpha=alpha,
        level=level,
    )
    options = HindcastOptions(
        method=Method(
            name="pcr" if method == "cca" else method,
            criterion=criterion,
            max_terms=max_terms,
            penalty=penalty,
            l1_ratio=l1_ratio,
            folds=folds,
            rule=rule,
            f_enter=f_enter,
            f_leave=f_leave,
        ),
        shortlist=shortlist,
        components=components,
        transform=transform,
        intervals=intervals,
        replicates=replicates,
        seed=seed,
        family=None if family == "gaussian" else family,
        trials=trials,
        is_canonical=method == "cca",
        base=base,
    )
    withholding = Validation(scheme=validation, leave_out=leave_out, gap=gap, min_years=min_years)
    terms = TermOptions(keep=keep, dim=dim, lags=lags, trend=trend, intercept=True)

    problem = prepare_candidates(y, x, pool, shared, terms)
    if options.method.name == "pcr" and problem.candidates.pools:
        # The components are the pool's alone, and all of x stands beside them.
        problem = replace(problem, n_forced=len(problem.candidates.matrix.spec.terms))
    plan, settings = plan_hindcast(problem, withholding, options)

    state = HindcastState.extending(problem.candidates, plan=plan)
    values = state.run_hindcast()
    _check_transform(values, state, settings)
    if settings.family and not state.grid.ndim and values["status"] == Status.OUT_OF_RANGE:
        raise ClimregError(
            f"{settings.predictand} is not whole numbers from zero up, or passes its trials. For a "
            "binomial count give trials= (--trials); for amounts, leave out family=."
        )

    dataset = _label(problem.prepared, state, values, settings)
    return Hindcast(dataset, state, problem.prepared.origin).finished()


def _check_transform(
    values: Mapping[str, Any], state: HindcastState, settings: HindcastSettings
) -> None:
    """Refuse a series that has no root or logarithm. In a field, such a cell is only flagged."""
    if settings.is_transformed and not state.grid.ndim and values["status"] == Status.NOT_FINITE:
        raise ClimregError(
            f"{settings.predictand} has a value that is infinite, or has no {settings.transform}. "
            "Use transform='auto', which allows zeros and negative values."
        )


def _label(
    prepared: Prepared, state: HindcastState, values: dict[str, Any], settings: HindcastSettings
) -> xr.Dataset:
    """Put what the core gave on y's times and grid. The cycle's coefficients are left out."""
    n_cycle = state.matrix.spec.cycle.size
    values = values | {name: values[name][n_cycle:] for name in ("coef", "frequency")}
    if settings.method in ("pcr", "cca"):
        values["components"] = values["penalty"]

    names = state.reported_terms
    coef_units = state.units(settings.predictand_units)[: len(names)]
    if settings.is_transformed or settings.family:
        coef_units = [""] * len(names)
    dim, times = fitted_row_labels(state)
    coords = term_coords(names, coef_units) | times
    if settings.has_probabilities:
        coords |= CATEGORY_COORDS
    return prepared.label(values, hindcast_statistics(settings, dim), coords, settings)
