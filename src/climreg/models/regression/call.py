"""Multiple regression and trends."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from climreg.design.breaks import break_shapes, break_times, is_search, with_breaks
from climreg.design.terms import with_references
from climreg.errors import OptionError, check_choice
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.time.periods import Period
from climreg.labelled.time.seasons import Groups
from climreg.models import table
from climreg.models.regression.estimation import EstimatorOptions, LawOptions
from climreg.models.regression.result import Fit
from climreg.models.regression.settings import LEAST_SQUARES
from climreg.results.options import SharedOptions
from climreg.results.problem import Problem, read_problem
from climreg.results.recording import recorded


@recorded
def regress(
    y: Predictand | str,
    x: Predictors | None = None,
    *,
    dim: Hashable | None = None,
    group: Groups | None = None,  # `recorded` acts on it
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    lags: Mapping[str, int | Sequence[int]] | None = None,
    best_lags: bool = False,
    breaks: object = None,
    jump: bool | Literal["only"] = False,
    window: int | Sequence[int] | Literal["all"] | None = None,
    reference: Mapping[str, object] | None = None,
    intercept: bool = True,
    weights: Predictand | None = None,
    errors: str = "auto",
    noise: Predictand | None = None,
    bandwidth: int | None = None,
    method: str = "ols",
    family: str | None = None,
    link: str | None = None,
    trials: float | Predictand | None = None,
    quantile: float | Sequence[float] | None = None,
    scale: str | None = None,
    tail: str | None = None,
    time: bool | None = None,
    period: Period | None = None,
    per: str = "decade",
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    regrid: str | None = None,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Fit:
    r"""Fit y = Xb + e in every cell of y, by least squares unless another way is asked for.

    Parameters
    ----------
    y
        A Series, a DataFrame (one cell a column), a DataArray or an array (samples on axis 0).
        Dask input stays lazy. Or a formula such as "rain ~ log(flow) + soi * phase", whose
        variables are in x.
    x
        The predictors: a DataFrame (pandas, polars or Arrow), Dataset, dict, Series, DataArray or
        array. An array's columns are named x1, x2 and so on. Each predictor is a series that all
        cells share, or a field on y's grid; pass an unlabelled field in a dict. A predictor of text
        is a category, with a term for each level but the first. Rows are paired by period, label or
        position. NaN is a gap, and each cell is fitted on its own rows.
    dim
        The dimension or column along which the samples lie, if it is not time.
    group
        "season", "month", or seasons such as ["JJAS", "OND"]: a fit of each one's yearly means,
        along a new dimension. Predictors are cut into the same seasons, and a yearly one serves
        them all. Lags still count months, so at lag 2 DJF is fitted on October to December.
        `min_valid` and `weighted` may go with it, as for `seasons`. For totals, pass
        `seasons(y, ["DJF", "JJA"], how="sum")` as y instead.
    trend
        Add a term "trend" that is linear in time, in y's units for each `per`.
    cycle
        Fit the annual cycle with the model. "auto" does so for data finer than yearly.
    lags
        The time steps by which each named predictor leads y, as in {"mei": 4}. A list of lags gives
        a term for each.
    best_lags
        Where a predictor has several lags, choose one, together with those of the others. The
        result has `lags`, and its p-values allow for the search. Only a numeric series can be
        searched, and there may be up to a billion combinations.
    breaks
        The times at which the trend bends, such as [1998] or ["1976-06"], for a term "change"
        that is the later slope less the earlier one. Several are named "change[1998]" and so on. A
        cell with no values on one side is blank. "best" finds one break in each cell, as
        `break_time`, and "auto" up to three in a series, without `group`. A search leaves a tenth
        of the values on each side, and the p-values allow for it.
    jump
        Give each break a step as well, as a term "jump"; or with "only", in place of the bend.
        The time of a step is the first of the new level.
    window
        Fit every run of so many years, along a dimension `start`. Several lengths add a dimension
        `window`, and "all" takes every length from 10 years up. An undated record counts steps.
    reference
        For some categories, the level that the others are measured against, as in
        {"phase": "neutral"}. This also makes a numeric predictor a category.
    intercept
        Include the constant term.
    weights
        Inverse error variances, one for each sample; never areas. A row of weight zero is a gap.
    errors
        "serial" allows for serial correlation; "classical" takes the errors as independent.
        "auto" is the first on a time axis and the second elsewhere. Also "neff" (Santer's
        effective sample size), "hac" (Newey-West), "hc3", and "gls" (AR(1)), which alone changes
        the estimates. docs/choosing.md says when to use each.
    noise
        A control run, from which the variance of the estimates comes instead. It is one series for
        all cells, or a field or a table with one for each cell. With a further dimension it is an
        ensemble, which loses its mean at each time and may be as short as the record. If y is
        itself an ensemble, along `member`, `run`, `realization` or `number`, it can be its own
        noise. The fit then records its errors as "control", and all its methods use them.
    bandwidth
        The lags that "hac" sums. By default, 4 (n / 100)^(2/9) rounded down.
    method
        "ols", or for a trend alone "sen": the Theil-Sen slope with a rank test.
    family, link
        "poisson" for counts (link "log", "identity" or "sqrt"), "binomial" for events ("logit",
        "probit" or "cloglog"), "gamma" for amounts ("log", "inverse" or "identity"), or "gev" for
        the maxima of years. The first link is the default.
    trials
        For the binomial family: out of how many each y counts, as one number or a series.
    quantile
        Fit this quantile of y, such as 0.9, in place of its mean. A list adds a dimension.
    scale, tail
        For "gev". The scale is "constant", "varying" with the predictors, or "proportional" to the
        location, as suits rain. The tail is "upper", or "lower" for minima, which is the default
        where `seasons` made minima.
    time
        True takes the rows as consecutive times. False declares them independent.
    period
        The part of y to use, such as (1979, 2010) or "1979-06:". Lags reach outside it.
    per
        The trend's unit of time: "decade", "year", "century", "millennium", "month" or "day".
    min_count
        The fewest values that a cell needs. By default, one more than the model has terms.
    coverage
        The share of the period that a cell needs to count in a map, with a value in the first and
        the last tenth. Others are fitted, but flagged. By default 0.7 on a grid, and 0 for none.
    screen
        Take undeclared markers such as -999 or 1e20 as missing where they cannot be data.
    regrid
        "linear" or "nearest": interpolate a predictor field on another grid to y's cells or
        stations, here and in later predictions.
    alpha, level
        The significance level and the coverage of intervals that the result uses by default.

    Returns
    -------
    Fit
        By default this is a `LeastSquaresFit`. With method="sen" it is a `SenFit`, and after a
        search a `SearchedFit`. With `family` or `quantile` it is a `GLMFit`, a `GEVFit` or a
        `QuantileFit`. With `window` the result is instead a `Running`, and with `group` a
        `Grouped`.

    Notes
    -----
    Least squares finds the coefficients b that make the weighted sum of squared errors smallest:

    .. math:: \sum_t w_t \left(y_t - \sum_j x_{tj} b_j\right)^2

    See "The serial test" in docs/methods.md for the default test, and docs/regression.md for worked
    examples and for formulas.

    The **time axis** is a date or period coordinate, or a dimension, index or column named time,
    date or year; an unnamed index of years counts too. Asking for a trend or a lag also makes one.
    If x is a table with a column of years and y has no times of its own, that column is the axis,
    and without trend=True it is a predictor as well.

    The **cycle** is a mean for each calendar month, or up to four harmonics of the year for finer
    data. Data finer than daily get up to four harmonics of the day as well. These terms count in
    the degrees of freedom, and are left out of the tables. The intercept is then the mean over the
    months sampled, and R2 is measured against the cycle alone. Where the record spans under 17
    months, "auto" leaves the cycle in, with a note.

    Examples
    --------
    >>> import climreg as cr
    >>> fit = cr.regress([2.1, 3.9, 6.2, 7.8, 10.1], {"dose": [1, 2, 3, 4, 5]})
    >>> round(float(fit["dose"]), 2)
    1.99
    """
    options = SharedOptions(
        errors=errors,
        time=True if noise is not None and time is None else time,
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
    is_lag_count = isinstance(bandwidth, int) and bandwidth >= 0
    if bandwidth is not None and not (is_lag_count and errors == "hac"):
        raise OptionError("bandwidth= is a whole number of lags, and goes with errors='hac'.")
    if noise is not None and (errors != "auto" or method != LEAST_SQUARES or time is False):
        raise OptionError(
            "noise= gives the errors of least squares along time. Drop errors=, method= and "
            "time=False."
        )
    problem = read_problem(y, x, options, dim=dim, trend=trend, intercept=intercept, lags=lags)
    if reference is not None:
        terms = with_references(problem.terms, reference)
        problem = replace(problem, terms=terms, references=reference)
    problem = _with_breaks(problem, breaks, jump)
    law = LawOptions(None if family == "gaussian" else family, link, trials, quantile, scale, tail)
    own_options = EstimatorOptions(
        noise=noise,
        bandwidth=bandwidth,
        dim=dim,
        window=window,
        search=_search(breaks, best_lags),
        law=law,
    )
    fit: Fit = _family(method, own_options).find("call", "estimate")(problem, own_options)
    return fit


@recorded
def trend(y: Predictand, *, per: str = "decade", method: str = "ols", **options: Any) -> Fit:
    """Fit a straight line in time to every cell of y. The slope is the term "trend".

    Parameters
    ----------
    y
        A series, a table of stations or a field.
    per
        The slope's unit of time: "decade", "year", "century", "millennium", "month" or "day".
    method
        "ols" is least squares. "sen" is the Theil-Sen slope: the median of the slopes between all
        pairs of values, which outliers hardly move.
    **options
        Any option of `regress`, such as `period`, `group`, `window`, `breaks`, `family` or
        `errors`.

    Returns
    -------
    Fit
        With the terms "intercept" and "trend". The intercept is the value at the middle of the
        period. Some options give another kind of result, as `regress` says.

    Notes
    -----
    This is `regress(y, trend=True)`. It fits the following by least squares, where c(t) is the
    annual cycle of data finer than yearly:

    .. math:: y(t) = a + b (t - t_0) + c(t) + e(t)

    The time t is the year for yearly data, and year + (month - 0.5) / 12 for monthly data.
    Otherwise it is the year plus the elapsed fraction of that year, in the data's own calendar. The
    origin is the middle of the rows used, and is recorded as `trend_origin`. With per="day" the
    calendar's own days are counted, and without dates the slope is for one step.

    By default the test allows for serial correlation. See "The serial test" in docs/methods.md, and
    for worked examples docs/trends.md.

    Examples
    --------
    >>> import pandas as pd
    >>> import climreg as cr
    >>> years = pd.Index([2000, 2001, 2005, 2010], name="year")
    >>> round(float(cr.trend(pd.Series([1.0, 1.1, 1.5, 2.0], years))["trend"]), 6)
    1.0
    """
    return regress(y, trend=True, per=per, method=method, **options)


def _with_breaks(problem: Problem, breaks: object, jump: object) -> Problem:
    shapes = break_shapes(jump)
    if breaks is None:
        if jump:
            raise OptionError(
                "jump= needs the time of the jump. Give breaks= (--breaks), or 'best'."
            )
        return problem
    times = [None] if is_search(breaks) else break_times(breaks, problem.y.rows.axis)
    return replace(problem, terms=with_breaks(problem.terms, times, shapes))


def _search(breaks: object, best_lags: bool) -> str | None:
    check_choice("best_lags", best_lags, [True, False])
    if not is_search(breaks):
        return "lags" if best_lags else None
    if best_lags:
        raise OptionError(
            "One fit searches for lags or for breaks. Find the lags first, and fix them."
        )
    return str(breaks)


def _family(method: str, options: EstimatorOptions) -> table.Family:
    """Give the family that fits what was asked."""
    check_choice("method", method, table.estimators())
    law = options.law
    if law.family is not None or law.quantile is not None:
        return _family_of_law(method, options)
    law.refuse_all_but()
    if options.window is None and options.search is None:
        return table.estimators()[method]
    if method != LEAST_SQUARES:
        raise OptionError("Windows and searches go with least squares. Leave out method=.")
    if options.window is not None:
        return table.options()["window"]
    return table.options()["best_lags" if options.search == "lags" else "breaks"]


def _family_of_law(method: str, options: EstimatorOptions) -> table.Family:
    if (
        method != LEAST_SQUARES
        or options.window is not None
        or options.search
        or options.noise is not None
    ):
        raise OptionError(
            "family= and quantile= go with none of method=, noise=, window= and a search for "
            "breaks or lags, which are for least squares. Leave those out."
        )
    if options.law.family is None:
        return table.options()["quantile"]
    check_choice("family", options.law.family, ["gaussian", *table.laws()])
    return table.options()[f"family={options.law.family}"]
