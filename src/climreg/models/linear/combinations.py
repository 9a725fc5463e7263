"""Sums and ratios of coefficients: the trend of each segment, a ratio, and the time of a level."""

import functools
from collections.abc import Sequence
from numbers import Real

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.hypotheses import covariance_of
from climreg.core.linear.ratio import fieller_bounds
from climreg.core.significance import t_critical
from climreg.core.student import t_pvalue
from climreg.design.hypothesis import Combination, picking_matrix
from climreg.design.spec import TREND, DesignSpec
from climreg.errors import OptionError
from climreg.models.regression.cells import FittedCells
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import Statistic


def segment_trends(fit: FittedCells, level: float, own_level: float) -> xr.Dataset:
    """Give the trend before the first bend and after each, with its test, along `segment`.

    The intervals are those of Student's t at `own_level`, which after a search is above `level`.
    """
    spec = fit.spec
    places = [place for place, term in enumerate(spec.terms) if term.shape == "bend"]
    if not places:
        raise OptionError("This fit has no bend. Give breaks= (--breaks).")
    trend = spec.names.index(TREND)
    sums = picking_matrix(spec, [trend, *places]).cumsum(axis=0)
    values = fit.revisit(functools.partial(_tests_of_sums, sums, own_level))
    units = spec.terms[trend].units
    along = ("segment",)
    statistics = {
        "coef": Statistic("trend", units, along),
        "stderr": Statistic("standard error", units, along),
        "lower": Statistic(f"lower {100 * level:g}% bound", units, along),
        "upper": Statistic(f"upper {100 * level:g}% bound", units, along),
        "df": Statistic("degrees of freedom", along=along),
        "pvalue": Statistic("two-sided p-value", along=along),
    }
    return fit.label(values, statistics, {"segment": 1 + np.arange(len(sums))})


def ratio(
    fit: FittedCells, numerator: Combination, denominator: Combination, level: float
) -> xr.Dataset:
    """Give the `ratio` of two combinations, and Fieller's bounds for it."""
    if not (numerator.weights.any() or denominator.weights.any()):
        raise OptionError("Both sides of the ratio are numbers. Name a term in one.")
    values = fit.revisit(functools.partial(_ratio_of_cells, [numerator, denominator], level))
    statistics = {
        "ratio": Statistic("ratio", units=""),
        "lower": Statistic(f"lower {100 * level:g}% bound, by Fieller's method", units=""),
        "upper": Statistic(f"upper {100 * level:g}% bound, by Fieller's method", units=""),
    }
    return fit.label(values, statistics, {}).assign_attrs(level=level)


def crossing(fit: FittedCells, value: float, level: float) -> xr.Dataset:
    """Give the `time` at which the line, after its last break, has some value; and its bounds."""
    spec = fit.spec
    if isinstance(value, bool) or not (isinstance(value, Real) and np.isfinite(float(value))):
        raise OptionError(f"{value!r} is not a number in y's units, such as 1.5.")
    height, slope = _last_line(spec)
    assert spec.clock is not None
    found = ratio(fit, Combination(-height, value), Combination(slope), level)
    # Before its start, the last segment is not the fitted line.
    breaks = [spec.clock.column(term.parts[0].since) for term in spec.terms if term.shape]
    trend = fit.state.matrix.columns[spec.cycle.size + spec.names.index(TREND)]
    found = found.where(found["ratio"] >= max([trend.min(), *breaks]))
    times = spec.clock.time(found).rename(ratio="time").assign_attrs(found.attrs)
    for name in ("lower", "upper"):
        times[name].attrs = found[name].attrs
    times["time"].attrs = {"long_name": f"time at which the fitted line is {value:g}"}
    return times


def _last_line(spec: DesignSpec) -> tuple[Floats, Floats]:
    """Give the weights (column,) of the last segment's height at the origin, and of its slope."""
    others = [term for term in spec.terms if term.parts and term.name != TREND and not term.shape]
    if others or TREND not in spec.names or not spec.intercept:
        raise OptionError(
            "A level is crossed by a trend alone, with any breaks. Take predictors out of y first, "
            "with adjusted (--adjusted), and fit the trend of that."
        )
    assert spec.clock is not None
    height = np.zeros(len(spec.terms))
    slope = np.zeros(len(spec.terms))
    for place, term in enumerate(spec.terms):
        if term.name == TREND:
            slope[place] = 1
        elif term.shape == "bend":
            slope[place] = 1
            height[place] = -spec.clock.column(term.parts[0].since)
        else:
            height[place] = 1
    return np.pad(height, (spec.cycle.size, 0)), np.pad(slope, (spec.cycle.size, 0))


def _estimates(fitted: Fitted, weights: Floats) -> Floats:
    """Give sums (sum, cell) of the terms' coefficients. A term of no weight may be NaN."""
    of_terms = weights[:, fitted.design.n_cycle :, None]
    return np.asarray(np.where(of_terms != 0, of_terms * fitted.kept["coef"], 0).sum(axis=1))


def _tests_of_sums(sums: Floats, level: float, fitted: Fitted, work: Work) -> Arrays:
    errors = [covariance_of(fitted, weights[None], work.schedule) for weights in sums]
    coef = _estimates(fitted, sums)
    stderr = np.sqrt([each["covariance"][0, 0] for each in errors])
    df = np.array([each["df"] for each in errors])
    reach = t_critical(df, level) * stderr
    return {
        "coef": coef,
        "stderr": stderr,
        "lower": coef - reach,
        "upper": coef + reach,
        "df": df,
        "pvalue": t_pvalue(coef / stderr, df),
    }


def _ratio_of_cells(
    sides: Sequence[Combination], level: float, fitted: Fitted, work: Work
) -> Arrays:
    weights = np.array([side.weights for side in sides])
    estimates = _estimates(fitted, weights) + [[side.constant] for side in sides]
    # One side may be a number, or a multiple of the other. Then there is one contrast, not two.
    contrasts = weights
    if np.linalg.matrix_rank(weights) < 2:
        contrasts = weights[[np.abs(weights).sum(axis=1).argmax()]]
    mixing = weights @ np.linalg.pinv(contrasts)
    errors = covariance_of(fitted, contrasts, work.schedule)
    covariance = np.einsum("ai,ijc,bj->abc", mixing, errors["covariance"], mixing)
    lower, upper = fieller_bounds(estimates, covariance, t_critical(errors["df"], level))
    with np.errstate(all="ignore"):
        return {"ratio": estimates[0] / estimates[1], "lower": lower, "upper": upper}
