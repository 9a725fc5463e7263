"""Scoring a forecast against what happened."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.given_forecast.reference import LEAST_FOR_TERCILES, Base
from climreg.core.given_forecast.run import MEMBERS, VALUES, Plan, verify_cells
from climreg.core.hindcast.predictor import Target
from climreg.design.spec import Part
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.align import on_grid
from climreg.labelled.inputs import Predictand
from climreg.labelled.samples import Samples
from climreg.labelled.time.periods import Period
from climreg.labelled.time.seasons import season_name
from climreg.models.hindcast.planning import seasons_of
from climreg.models.hindcast.statistics import CATEGORY_COORDS
from climreg.models.verification.forecast import Forecast, read_forecast
from climreg.models.verification.result import Verification
from climreg.models.verification.settings import VerificationSettings
from climreg.models.verification.statistics import statistics
from climreg.results.kernel import Arrays, Work
from climreg.results.options import SharedOptions
from climreg.results.prediction import fitted_row_labels
from climreg.results.prepared import Prepared, prepare
from climreg.results.problem import Problem, read_problem
from climreg.results.recording import Arguments, recorded

_FORECAST = Part("the forecast")
# At most eight doubles are kept for each row: three values, three probabilities and two terciles.
_BYTES_A_ROW = 64


def _without_groups(verb: Callable[Arguments, Verification]) -> Callable[Arguments, Verification]:
    """Refuse `group`, which `recorded` would act on by averaging each season."""

    @functools.wraps(verb)
    def call(*data: Arguments.args, **options: Arguments.kwargs) -> Verification:
        if options.get("group") is not None:
            raise OptionError(
                "verify takes no group=, since a mean of forecasts is another forecast. Select "
                "the months that you want from it, and verify those."
            )
        return verb(*data, **options)

    return call


@_without_groups
@recorded
def verify(
    observed: Predictand,
    forecast: Any,
    *,
    base: Period | None = None,
    dim: Hashable | None = None,
    cycle: bool | Literal["auto"] = "auto",
    errors: str = "auto",
    time: bool | None = None,
    period: Period | None = None,
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    regrid: str | None = None,
    alpha: float = 0.05,
) -> Verification:
    """Score a forecast as it stands, with no fit.

    Parameters
    ----------
    observed
        A series, a table or a field.
    forecast
        Dated by its target, and paired with the observations as a predictor is. It holds values;
        or an ensemble, along a dimension `member`; or the probabilities of terciles, along a
        dimension `category` of below, normal and above, or in columns of those names. Probabilities
        are shares from 0 to 1, or percentages with the units "%". What `Hindcast.forecast` gave can
        be passed as it is. One observed series may have several forecasts, along a dimension such
        as `model`.
    base
        The period of the observations that gives the climatology and its terciles. The default is
        the times verified.
    errors
        "serial" or "classical", for the test of the correlation.
    dim, cycle, time, period, min_count, coverage, screen, regrid, alpha
        As for `regress`.

    Returns
    -------
    Verification
        With the scores that this kind of forecast has.

    Notes
    -----
    Against daily observations, forecasts that are some days apart are each taken to be for one day.
    For a mean over a range of leads, first average the observations over the same days.
    docs/verification.md has worked examples, and defines the scores.

    Examples
    --------
    >>> import climreg as cr
    >>> float(cr.verify([1.0, 3.0, 2.0, 5.0, 4.0], [2.0, 4.0, 3.0, 6.0, 5.0]).bias)
    1.0
    """
    check_choice("errors", errors, ["auto", "serial", "classical"])
    options = SharedOptions(
        errors=errors,
        time=time,
        cycle=cycle,
        period=period,
        min_count=min_count,
        coverage=coverage,
        screen=screen,
        regrid=regrid,
        alpha=alpha,
    )
    problem = read_problem(observed, None, options, dim=dim)
    given = read_forecast(forecast, problem.y, regrid)
    _refuse_another_season(problem.y, given.samples)
    problem = replace(problem, y=_for_each_forecast(problem.y, given.parts[0]))
    prepared = _at_forecast_times(problem, given)
    in_base = prepared if base is None else _in_base(problem, prepared, base)
    if given.kind != VALUES and in_base.matrix.n_rows < LEAST_FOR_TERCILES:
        raise ClimregError(
            f"Terciles cannot be taken from under {LEAST_FOR_TERCILES} times. Name a longer period "
            "of the observations with base= (--base)."
        )
    if in_base.settings.cycle and not prepared.settings.cycle:
        # Too few rows are verified to fit a cycle, so the base's stands in for it.
        without_cycle = replace(problem, options=replace(options, cycle=False))
        prepared = _at_forecast_times(without_cycle, given)

    plan = Plan(
        kind=given.kind,
        base=_base(in_base, prepared),
        has_own_base=base is not None,
        whole=given.whole,
        errors=prepared.settings.errors,
        min_count=min_count,
    )
    fields = [in_base.state.predictand] if plan.has_own_base else []
    values = prepared.state.run(
        functools.partial(_kernel, plan=plan),
        fields=fields + _paired(given, prepared),
        bytes_a_cell=0 if prepared.state.in_memory else _BYTES_A_ROW * prepared.matrix.n_rows,
    )

    settings = VerificationSettings.extending(
        prepared.settings,
        cycle=in_base.settings.cycle,
        forecast=given.samples.name,
        forecast_kind=given.kind,
        members=len(given.parts) if given.kind == MEMBERS else None,
        base=in_base.settings.period if plan.has_own_base else None,
    )
    row_dim, coords = fitted_row_labels(prepared.state)
    if given.kind != VALUES:
        coords |= CATEGORY_COORDS
    dataset = prepared.label(values, statistics(settings, row_dim), coords, settings)
    return Verification(dataset, prepared.origin).finished()


def _kernel(work: Work, *, plan: Plan) -> Arrays:
    return verify_cells(work.series, work.design, plan, work.schedule)


def _refuse_another_season(y: Samples, forecast: Samples) -> None:
    if y.season and forecast.season and y.season != forecast.season:
        raise ClimregError(
            f"The forecast is for {season_name(forecast.season)}, and the observations are of "
            f"{season_name(y.season)}. Give those of the same season."
        )


def _for_each_forecast(y: Samples, forecast: Samples) -> Samples:
    """Give one observed series the dimensions of several forecasts of it, such as models."""
    if y.array.ndim > 1 or forecast.array.ndim == 1:
        return y
    values = y.array.variable.set_dims({y.dim: y.rows.size, **forecast.grid.sizes})
    array = xr.DataArray(values, forecast.grid.coords, attrs=y.array.attrs)
    array.encoding = y.array.encoding
    return replace(y, array=array, bare=forecast.bare)


def _at_forecast_times(problem: Problem, forecast: Forecast) -> Prepared:
    """Prepare the observations that have a forecast."""
    name = str(_FORECAST.variable)
    return prepare(
        replace(problem, predictors={name: forecast.samples}),
        other_parts=[_FORECAST],
        also_needed=lambda columns: {name: columns.positions(_FORECAST) >= 0},
    )


def _paired(forecast: Forecast, prepared: Prepared) -> list[Source]:
    """Place each part of the forecast at the verified rows, on the grid of the observations."""
    rows = prepared.columns.positions(_FORECAST)[prepared.matrix.used]
    screen = prepared.problem.options.screen
    return [on_grid(part, prepared.problem.y, rows, screen=screen) for part in forecast.parts]


def _in_base(problem: Problem, verified: Prepared, base: Period) -> Prepared:
    """Prepare the observations of the base period, which need have no forecasts."""
    if verified.axis is None:
        raise ClimregError("base= needs rows with times. Date the observations, or leave it out.")
    in_base = prepare(replace(problem, options=replace(problem.options, period=base)))
    if verified.settings.cycle and not in_base.settings.cycle:
        raise ClimregError(
            f"The base period, {in_base.settings.period}, is too short to give an annual cycle. "
            "Choose several whole years."
        )
    return in_base


def _base(in_base: Prepared, verified: Prepared) -> Base:
    """Give the base's design, and its columns at the verified rows."""
    spec = in_base.matrix.spec
    design = in_base.matrix.designer()([])
    rows = verified.matrix.designer()([])
    columns = np.ones((1, rows.n_rows))
    if spec.cycle.size and verified.axis is not None:
        columns = np.vstack([spec.cycle.columns(verified.axis), columns])
    if np.isnan(columns).any():
        raise ClimregError(
            "The base period lacks some calendar months that are verified. Choose whole years."
        )
    target = replace(
        design,
        columns=columns,
        root_weights=rows.root_weights,
        steps=rows.steps,
        seasons=rows.seasons,
    )
    return Base(
        design,
        seasons_of(spec, in_base.axis, design.n_rows),
        Target(target, seasons_of(spec, verified.axis, rows.n_rows)),
    )
