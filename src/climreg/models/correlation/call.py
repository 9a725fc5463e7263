"""Correlating a series or a field with others."""

import operator
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal

import pandas as pd
import xarray as xr

from climreg.design.terms import check_lag_count
from climreg.errors import OptionError, check_choice
from climreg.labelled.inputs import Predictand, Predictors, as_pandas, as_predictand
from climreg.labelled.notes import PENDING, pending_of
from climreg.labelled.predictors import as_predictors
from climreg.labelled.regridding import on_places_of
from climreg.labelled.time.periods import Period
from climreg.labelled.time.seasons import Groups
from climreg.models.correlation import pairs
from climreg.models.correlation.joining import at_one_lag, side_by_side
from climreg.models.correlation.one_predictor import CorrelationOptions, correlate_with
from climreg.models.correlation.result import Correlation
from climreg.results.options import SharedOptions
from climreg.results.origin import Origin
from climreg.results.recording import recorded


@recorded
def correlate(
    y: Predictand,
    x: Predictors | None = None,
    *,
    method: str = "pearson",
    lags: int | Iterable[int] | None = None,
    given: Predictors | None = None,
    dim: Hashable | None = None,
    group: Groups | None = None,  # `recorded` acts on it
    trend: bool = False,
    cycle: bool | Literal["auto"] = "auto",
    weights: Predictand | None = None,
    errors: str = "auto",
    time: bool | None = None,
    period: Period | None = None,
    min_count: int | None = None,
    coverage: float | None = None,
    screen: bool = True,
    regrid: str | None = None,
    alpha: float = 0.05,
    level: float = 0.95,
) -> Correlation:
    r"""Correlate every cell of y with x, once the cycle and anything `given` are taken out of both.

    Parameters
    ----------
    y
        A series, a table or a field.
    x
        A series or a field, or several. Without it, y's columns or variables are correlated in
        pairs. The test treats two series, or two fields, alike; a field is the predictand of a
        series, in either order. A table is a field as y, and several series as x.
    method
        "pearson" or "spearman".
    lags
        The time steps by which x leads y: one number, or several for a dimension `lag`. Each lag
        uses all the pairs that it can.
    given
        Variables to hold fixed, for a partial correlation.
    trend
        Hold a linear trend fixed too.
    group
        One result for each season or month, as for `regress`.
    dim, cycle, weights, errors, time, period, min_count, coverage, screen, regrid, alpha, level
        As for `regress`, except that `errors` cannot be "gls".

    Returns
    -------
    Correlation
        With a dimension `lag` or `predictor` where there are several, or for a table of pairs
        `variable` and `other`.

    Notes
    -----
    With u and v for what is left of x and y once the mean, the cycle and anything held fixed have
    been fitted and taken out,

    .. math:: r = \frac{\sum_t u_t v_t}{\sqrt{\sum_t u_t^2 \sum_t v_t^2}}

    On a time axis the test allows for serial correlation. Where both variables have a trend, a note
    says so, and `pvalue_detrended` gives the p-value beyond it. See "Correlation" in
    docs/methods.md, and for worked examples docs/correlation.md.

    Examples
    --------
    >>> import climreg as cr
    >>> round(float(cr.correlate([1.0, 3.0, 2.0, 5.0, 4.0], [1, 2, 3, 4, 5]).r), 6)
    0.8
    """
    check_choice("method", method, ["pearson", "spearman"])
    check_choice("trend", trend, [True, False])
    if errors == "gls":
        raise OptionError("errors='gls' changes the estimate, so it gives no r. Use regress.")
    shared = SharedOptions(
        errors=errors,
        time=time,
        cycle=cycle,
        period=period,
        weights=weights,
        min_count=min_count,
        coverage=coverage,
        screen=screen,
        regrid=regrid,
        alpha=alpha,
        level=level,
    )
    steps = _checked_lags(lags)
    in_pairs = x is None
    if in_pairs and lags is not None:
        raise OptionError("A table of pairs has no lags. Pass y and x.")

    y, given = _without_given(as_pandas(y), given)
    if x is None:
        predictand = as_predictand(pairs.as_table(y, dim), dim)
        predictors = pairs.variables_of(predictand)
    else:
        predictand = as_predictand(y, dim)
        predictors = as_predictors(x, predictand, predictand.dim, keep_time=False)
    if not predictors:
        raise OptionError("x holds no variable to correlate with.")
    held = as_predictors(given, predictand, predictand.dim)
    predictors = on_places_of(predictand, predictors, regrid)
    held = on_places_of(predictand, held, regrid)

    options = CorrelationOptions(
        shared=shared, method=method, held=held, trend=bool(trend), in_pairs=in_pairs
    )
    parts = {
        name: correlate_with(predictand, predictor, steps, options)
        for name, predictor in predictors.items()
    }
    dataset = side_by_side(parts)
    if not isinstance(lags, Iterable):
        dataset = at_one_lag(dataset)
    if in_pairs:
        dataset = pairs.as_matrix(dataset, predictand.array.dims[1])
    pending = {line: text for part in parts.values() for line, text in pending_of(part).items()}
    dataset.encoding = {PENDING: pending} if pending else {}
    origin = Origin.of([predictand, *predictors.values(), *held.values()])
    return Correlation(dataset, origin).finished()


def _checked_lags(lags: Any) -> list[int]:
    """Read `lags` as a rising list of whole numbers."""
    check_lag_count(lags)
    is_several = isinstance(lags, Iterable) and not isinstance(lags, Mapping)
    try:
        steps = sorted(set(map(operator.index, lags if is_several else [lags or 0])))
    except TypeError:
        steps = []
    if not steps:
        raise OptionError(f"lags={lags!r} is not a whole number, or several such as range(-6, 7).")
    return steps


def _without_given(y: Any, given: Predictors | None) -> tuple[Any, Predictors | None]:
    """Take a variable that `given` names out of y's table."""
    if isinstance(given, str) and isinstance(y, pd.DataFrame) and given in y:
        return y.drop(columns=given), y[given]
    if isinstance(given, str) and isinstance(y, xr.Dataset) and given in y:
        return y.drop_vars(given), y[given]
    return y, given
