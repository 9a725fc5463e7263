"""Multiple regression and trends."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from climreg.api.calls import recorded
from climreg.api.fit import Fit
from climreg.api.problem import Problem, pose
from climreg.api.request import Request
from climreg.api.result import Origin
from climreg.api.solve import solve
from climreg.core.linear.regression import FitOptions
from climreg.design.clock import YEARS_PER
from climreg.design.columns import transformed_response
from climreg.design.control import Noise, member_dimension
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import TREND, Part, Term
from climreg.design.terms import terms_from_options
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.align import Timeline
from climreg.labelled.inputs import Predictand, Predictors, as_predictand
from climreg.labelled.samples import Samples
from climreg.labelled.time.periods import Period
from climreg.preprocess.anomalies import anomalies


@recorded
def regress(
    y: Predictand | str,
    x: Predictors | None = None,
    *,
    dim: Hashable | None = None,
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    lags: Mapping[str, int | Sequence[int]] | None = None,
    intercept: bool = True,
    weights: Predictand | None = None,
    errors: str = "auto",
    noise: Predictand | None = None,
    bandwidth: int | None = None,
    method: str = "ols",
    time: bool | None = None,
    period: Period | None = None,
    per: str = "decade",
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Fit:
    """Fit y = Xb + e by least squares, in every cell of y.

    Parameters
    ----------
    y
        A Series, a DataFrame (one cell a column), a DataArray or an array (samples on axis 0).
        Dask input stays lazy. Or a formula such as "rain ~ log(flow) + soi * phase", whose
        variables are in x.
    x
        A DataFrame, Dataset, dict, Series, DataArray or array. Each predictor is shared by all
        cells, or is a field on y's grid. Rows are paired by period, label or position.
    dim
        The dimension or column along which the samples lie, if it is not time.
    trend
        Add a term "trend" that is linear in time, in y's units for each `per`.
    cycle
        Fit the annual cycle with the model. "auto" does so for data finer than yearly.
    lags
        The time steps by which each named predictor leads y.
    intercept
        Include the constant term.
    weights
        Inverse error variances, one for each sample. A row of weight zero is a gap.
    errors
        "serial" allows for serial correlation; "classical" takes the errors as independent.
        "auto" is the first on a time axis and the second elsewhere. Also "neff" (Santer's
        effective sample size), "hac" (Newey-West), "hc3", and "gls" (AR(1)), which alone changes
        the estimates.
    noise
        A control run, from which the variance of the estimates comes instead: one series, or one
        for each cell. With a further dimension it is an ensemble, and loses its mean at each time.
    bandwidth
        The lags that "hac" sums. By default, 4 (n / 100)^(2/9) rounded down.
    method
        "ols", or for a trend alone "sen": the Theil-Sen slope with a rank test.
    time
        True takes the rows as consecutive times. False declares them independent.
    period
        The part of y to use, such as (1979, 2010) or "1979-06:". Lags reach outside it.
    per
        "decade", "year", "century", "millennium", "month" or "day".
    min_count
        The fewest values that a cell needs. By default, one more than the model has terms.
    coverage
        The share of the period that a cell needs to count in a map, with a value in the first and
        the last tenth. Others are fitted, but flagged. By default 0.7 on a grid, and 0 for none.
    screen
        Take undeclared markers such as -999 or 1e20 as missing where they cannot be data.
    alpha, level
        The significance level and the coverage of intervals that the result uses by default.

    Examples
    --------
    >>> fit = regress([2.1, 3.9, 6.2, 7.8, 10.1], {"dose": [1, 2, 3, 4, 5]})
    >>> round(float(fit["dose"]), 2)
    1.99
    """
    asked = Request(errors, time, cycle, period, min_count, screen, alpha, level, weights, coverage)
    check_choice("per", per, YEARS_PER)
    if bandwidth is not None and (
        errors != "hac" or not isinstance(bandwidth, int) or bandwidth < 0
    ):
        raise OptionError("bandwidth= is a whole number of lags, and goes with errors='hac'.")
    if noise is not None:
        if errors != "auto" or method != "ols" or time is False:
            raise OptionError(
                "noise= gives the errors of least squares along time. Drop errors=, method= and "
                "time=False."
            )
        asked = replace(asked, time=True)
    problem = pose(y, x, asked, dim=dim, trend=trend, intercept=intercept, lags=lags)
    _check_method(method, problem.terms, asked)
    predictand, (model, timeline, notes) = problem.y, problem.build(per)
    if bandwidth is not None and 2 * bandwidth > len(model.weights):
        raise OptionError(f"bandwidth={bandwidth} is over half of the {len(model.weights)} rows.")
    _check_size(model, min_count)
    chosen, settings = problem.asked.settings(predictand, timeline, model, problem.variables)
    settings |= model_settings(model) | ({"method": method} if method != "ols" else {})
    settings |= {} if bandwidth is None else {"bandwidth": bandwidth}
    control, origin = None, problem.origin
    if noise is not None:
        assert timeline.axis is not None
        run = _as_noise(noise, problem, dim)
        control = Noise.of(run, predictand, timeline.axis, model)
        chosen, origin = "control", Origin.of([*problem.variables, run])
        settings |= {"errors": chosen, "errors_reason": f"the noise is {control.description}"}
        notes += control.notes
    settings["notes"] = "\n".join(dict.fromkeys(notes + _trend_notes(predictand, model)))
    source = asked.source(predictand, timeline, model)
    dataset, state = solve(
        predictand, source, model, FitOptions(chosen, min_count, bandwidth), settings, control
    )
    return Fit(dataset, state, source, origin)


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
        "ols", or "sen" for the median of the slopes between pairs, which outliers hardly move.
    **options
        As for `regress`.

    Examples
    --------
    >>> import pandas as pd
    >>> years = pd.Index([2000, 2001, 2005, 2010], name="year")
    >>> round(float(trend(pd.Series([1.0, 1.1, 1.5, 2.0], years))["trend"]), 6)
    1.0
    """
    return regress(y, trend=True, per=per, method=method, **options)


def _as_noise(noise: Predictand, problem: Problem, dim: Hashable | None) -> Samples:
    """Put the noise through y's functions, and take a single run's mean cycle out of it."""
    run = as_predictand(noise, dim if dim in getattr(noise, "dims", ()) else None, "noise")
    run = transformed_response(run, problem.response, screen=True)
    if member_dimension(run, problem.y) is not None:
        return run
    axis = Timeline.of(run, [], needs_time=True).whole_axis
    assert axis is not None
    dated = run.array.assign_coords({run.dim: axis.labels.rename(run.dim)})
    return replace(run, array=anomalies(dated, dim=run.dim))


def _check_method(method: str, terms: Sequence[Term], asked: Request) -> None:
    check_choice("method", method, ["ols", "sen"])
    is_line = [term.parts for term in terms] == [
        term.parts for term in terms_from_options({}, intercept=True, trend=True, lags=None)
    ]
    plain = asked.weights is None and asked.errors in ("auto", "serial", "classical")
    if method == "sen" and not (is_line and plain):
        raise OptionError(
            "method='sen' fits a trend and an intercept only, with no weights, and with serial or "
            "classical errors. Use least squares for anything else."
        )


def _check_size(model: DesignMatrix, min_count: int | None) -> None:
    spec, n_rows = model.spec, model.columns.shape[1]
    n_terms = len(model.columns) - (spec.cycle.kind == "months")
    if min_count is not None and min_count < len(spec.terms):
        raise OptionError(
            f"min_count={min_count!r} must be no less than the model's {len(spec.terms)} terms."
        )
    # A record too short for a mere line is a bad cell, and flagged like one in a field.
    if n_rows < n_terms + (min_count is None) and len(spec.terms) > 2:
        raise ClimregError(
            f"{n_rows} rows cannot determine {n_terms} terms and their errors: least squares needs "
            f"{n_terms + 1}. Use a longer record or fewer predictors; to choose among many, use "
            "select (lasso or ridge)."
        )


def model_settings(model: DesignMatrix, *more: Part) -> dict[str, Any]:
    """Give the attributes that record a trend's origin and any lags."""
    parts, clock = (
        [part for term in model.spec.terms for part in term.parts] + list(more),
        model.spec.clock,
    )
    settings: dict[str, Any] = {}
    if clock and any(part.variable is None for part in parts):
        settings["trend_origin"] = clock.origin
    if clock and (lagged := [part for part in parts if part.lag]):
        leads = (f"{part.variable} by {clock.duration(part.lag)}" for part in lagged)
        settings["lags"] = ", ".join(dict.fromkeys(leads))
    return settings


def _trend_notes(y: Samples, model: DesignMatrix) -> list[str]:
    clock = model.spec.clock
    if clock is None or TREND not in model.spec.names:
        return []
    if clock.per not in YEARS_PER:
        return [f"{y.name} has no dates, so its trend is per {clock.per.replace('_', ' ')}."]
    return [] if y.units else [f"{y.name} declares no units, so its trend is in {clock.per}-1."]
