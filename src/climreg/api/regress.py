"""Multiple regression and trends."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import xarray as xr

from climreg.api.fit import Fit
from climreg.api.fit_summary import with_cell_notes
from climreg.core.arrays import AnyArray, Spread
from climreg.core.cells import Cells
from climreg.core.regression import TERM_STATISTICS, Options, fit_cells
from climreg.errors import ClimregError, OptionError, check_choice, check_fraction
from climreg.labelled import units
from climreg.labelled.align import Timeline
from climreg.labelled.cells import Source, over_cells
from climreg.labelled.columns import Columns
from climreg.labelled.inputs import Predictand, Predictors, Samples, as_predictand, as_predictors
from climreg.labelled.metadata import STATUS_ATTRS, described, labelled_result
from climreg.labelled.model import YEARS_PER, Model, build_model, terms_from_options
from climreg.labelled.recipe import TREND
from climreg.labelled.state import CELL_STATE, FitState
from climreg.labelled.time import Period

ERRORS = ("auto", "serial", "classical")


def regress(
    y: Predictand,
    x: Predictors | None = None,
    *,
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
    screen: bool = True,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Fit:
    """Fit y = Xb + e by least squares, in every cell of y.

    Parameters
    ----------
    y
        A Series, a DataFrame (one cell a column), a DataArray or an array (samples on axis 0).
        Dask input stays lazy.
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
        "auto" is the first on a time axis and the second elsewhere.
    time
        True takes the rows as consecutive times. False declares them independent.
    period
        The part of y to use, such as (1979, 2010) or "1979-06:". Lags reach outside it.
    per
        "decade", "year", "century", "month" or "day".
    min_count
        The fewest values that a cell needs. By default, one more than the model has terms.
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
    _check_options(errors, time, cycle, per, alpha, level, trend=trend, intercept=intercept)
    predictand = as_predictand(y, dim)
    predictors = as_predictors(x, predictand, predictand.dim, keep_time=not trend)
    terms = terms_from_options(predictors, intercept=intercept, trend=trend, lags=lags)
    lagged = any(part.lag for term in terms for part in term.parts)
    timeline = Timeline.of(
        predictand,
        predictors.values(),
        needs_time=trend or lagged or cycle is True or errors == "serial",
        time=time,
        period=period,
    )
    variables = [predictand, *predictors.values()]
    notes = [note for each in variables for note in each.notes]
    columns = Columns(predictand, predictors, timeline, screen, notes)
    model = build_model(
        columns,
        terms,
        cycle=False if time is False and cycle == "auto" else cycle,
        per=per,
        weights=None if weights is None else as_predictand(weights, name="weights"),
    )
    _check_size(model, min_count)
    chosen, reason = _choose_errors(errors, timeline, time)
    settings = _settings(predictand, timeline, model) | {
        "errors": chosen,
        "errors_reason": reason,
        "alpha": alpha,
        "level": level,
        "notes": "\n".join(dict.fromkeys(notes + _trend_notes(predictand, model))),
    }
    settings |= {"min_count": min_count} if min_count else {}
    if steps := [f"{each.name}: {each.steps}" for each in variables if each.steps]:
        settings["prepared"] = ". ".join(steps)
    source = Source(
        predictand.array.variable,
        {predictand.dim: timeline.order[model.used]},
        screen and not predictand.declares_markers,
    )
    dataset, state = _solve(predictand, source, model, Options(chosen, min_count), settings)
    inputs = [file for each in variables for file in each.files]
    return Fit(dataset, state, source, inputs)


def trend(y: Predictand, *, per: str = "decade", **options: Any) -> Fit:
    """Fit a straight line in time to every cell of y. The slope is the term "trend".

    Parameters
    ----------
    y
        A series, a table of stations or a field.
    per
        The slope's unit of time: "decade", "year", "century", "month" or "day".
    **options
        As for `regress`.

    Examples
    --------
    >>> import pandas as pd
    >>> years = pd.Index([2000, 2001, 2005, 2010], name="year")
    >>> round(float(trend(pd.Series([1.0, 1.1, 1.5, 2.0], years))["trend"]), 6)
    1.0
    """
    return regress(y, trend=True, per=per, **options)


def _check_options(
    errors: str,
    time: bool | None,
    cycle: object,
    per: str,
    alpha: float,
    level: float,
    **flags: bool,
) -> None:
    check_choice("errors", errors, ERRORS)
    check_choice("cycle", cycle, ["auto", True, False])
    check_choice("per", per, YEARS_PER)
    check_fraction("alpha", alpha)
    check_fraction("level", level)
    for name, value in (flags | ({} if time is None else {"time": time})).items():
        check_choice(name, value, [True, False])
    if time is False and errors == "serial":
        raise OptionError("time=False declares the rows independent. Drop it, or errors='serial'.")


def _check_size(model: Model, min_count: int | None) -> None:
    recipe, n_rows = model.recipe, model.columns.shape[1]
    n_terms = len(model.columns) - (recipe.cycle.kind == "months")
    whole = isinstance(min_count, int | np.integer)
    if min_count is not None and not (whole and min_count >= len(recipe.terms)):
        raise OptionError(
            f"min_count={min_count!r} must be a whole number, and no less than the model's "
            f"{len(recipe.terms)} terms."
        )
    # A record too short for a mere line is a bad cell, and flagged like one in a field.
    if n_rows < n_terms + (min_count is None) and len(recipe.terms) > 2:
        raise ClimregError(
            f"{n_rows} rows cannot determine {n_terms} terms and their errors: least squares needs "
            f"{n_terms + 1}. Use a longer record or fewer predictors; to choose among many, use "
            "select (lasso or ridge)."
        )


def _choose_errors(errors: str, timeline: Timeline, time: bool | None) -> tuple[str, str]:
    if errors != "auto":
        return errors, "as asked"
    if time is False:
        return "classical", "the rows were declared independent"
    if timeline.axis is None:
        return "classical", "the samples have no time axis"
    return "serial", "the samples lie along a time axis"


def _settings(y: Samples, timeline: Timeline, model: Model) -> dict[str, Any]:
    recipe = model.recipe
    settings: dict[str, Any] = {"predictand": y.name, "predictand_units": y.units}
    settings |= {"rows": int(model.used.sum()), "weighted": int((model.weights != 1).any())}
    if timeline.axis is not None:
        axis = timeline.axis.at(np.flatnonzero(model.used))
        settings |= {"period": axis.span(), "time_step": axis.frequency}
    if recipe.cycle.size:
        settings["cycle"] = recipe.cycle.describe()
    if recipe.clock and any(part.variable is None for t in recipe.terms for part in t.parts):
        settings["trend_origin"] = recipe.clock.origin
    lags = {f"{p.variable} by {p.lag}": None for t in recipe.terms for p in t.parts if p.lag}
    return settings | ({"lags": ", ".join(lags)} if lags else {})


def _trend_notes(y: Samples, model: Model) -> list[str]:
    clock = model.recipe.clock
    if clock is None or TREND not in model.recipe.names:
        return []
    if clock.per not in YEARS_PER:
        return [f"{y.name} has no dates, so its trend is per {clock.per}."]
    return [] if y.units else [f"{y.name} declares no units, so its trend is in {clock.per}-1."]


def _solve(
    y: Samples, source: Source, model: Model, options: Options, settings: dict[str, Any]
) -> tuple[xr.Dataset, FitState]:
    design_of = model.designer()

    def compute(cells: Sequence[Cells], spread: Spread) -> dict[str, AnyArray]:
        design = design_of(cells[1:])
        results = fit_cells(cells[0], design, options, spread)
        if y_is_series and options.errors != "classical":
            classical = Options("classical", options.min_count)
            results["pvalue_classical"] = fit_cells(cells[0], design, classical)["pvalue"]
        return results

    y_is_series, grid = y.array.ndim == 1, y.grid
    results = over_cells(compute, [source, *model.fields.values()], grid.sizes)
    per_term = (*TERM_STATISTICS, "pvalue_classical")
    variables = {
        name: (("term",) * (name in per_term), results[name], attrs)
        for name, attrs in _descriptions(y.units).items()
        if name in results
    }
    terms = model.recipe.terms
    coords = {"term": model.recipe.names, "units": ("term", [term.units for term in terms])}
    dataset = labelled_result(y, variables, coords, settings)
    cells = {n: ((*dims, *grid.dims), results[n]) for n, dims in CELL_STATE.items() if n in results}
    state = FitState(model, y.dim, xr.Dataset(cells))
    return (
        dataset if dataset["status"].chunks is not None else with_cell_notes(dataset, state)
    ), state


def _descriptions(y_units: str) -> dict[str, dict[str, Any]]:
    squared = units.power(y_units, 2)
    return {
        "coef": described("coefficient", ""),
        "stderr": described("standard error", ""),
        "tvalue": described("t statistic"),
        "df": described("degrees of freedom"),
        "pvalue": described("two-sided p-value"),
        "pvalue_classical": described("p-value if the errors were independent"),
        "nobs": described("number of values used"),
        "r2": described("share of variance explained"),
        "r2_adj": described("adjusted share of variance explained"),
        "sigma2": described("residual variance, RSS / (n - p)", squared),
        "sigma2_ml": described("maximum-likelihood residual variance, RSS / n", squared),
        "loglik": described("Gaussian log-likelihood"),
        "aic": described("Akaike information criterion"),
        "bic": described("Bayesian information criterion"),
        "status": STATUS_ATTRS,
    }
