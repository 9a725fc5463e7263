"""The search in every cell, and the fit that follows it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.design import Design
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.hypotheses import Hypothesis, joint_tests
from climreg.core.searched import breaks, lags
from climreg.core.searched.candidates import Candidates, with_choices
from climreg.core.searched.pvalues import Search
from climreg.core.significance import t_critical
from climreg.core.status import Status, has_flag, is_fitted
from climreg.core.student import t_pvalue
from climreg.models.regression.kernel import blank_cells
from climreg.results.kernel import Arrays, Kernel, Work
from climreg.results.shared_trend import DETRENDED

_PVALUES = ("pvalue", "pvalue_classical", DETRENDED)
# A lag whose searched p is no more than this was not chosen from noise.
_PLAINLY_REAL = 0.001


class Timing(NamedTuple):
    """What the interval of a break's time needs.

    Attributes
    ----------
    candidates
        The break's columns, by position.
    within : (2,)
        The first and the last time that it could have had, as the trend's column measures them.
    times : (row,)
        The rows' times, as users know them.
    """

    candidates: Mapping[int, Candidates]
    search: Search
    errors: str
    level: float
    times: Floats
    within: Floats = np.array([-np.inf, np.inf])

    def as_known(self, column_times: Floats) -> Floats:
        """Turn the times of some rows, as the trend's column has them, into `times`."""
        (column,) = next(iter(self.candidates.values())).values
        rows = np.searchsorted(column, column_times).clip(max=len(column) - 1)
        return np.where(np.isnan(column_times), np.nan, self.times[rows])


def choose_and_fit(
    fit: Kernel, candidates: Mapping[int, Candidates], work: Work
) -> dict[str, AnyArray]:
    """Give each cell's `choices` (searched column, cell), and what `fit` gives with those."""
    if not candidates:
        return dict(fit(work))
    if next(iter(candidates.values())).kind == "lag":
        choices = lags.best_lags(work.y, work.design, candidates, work.schedule)
    else:
        best = breaks.best_times(work.y, work.design, candidates, work.schedule)
        choices = np.tile(best, (len(candidates), 1))
    values = dict(fit(work._replace(design=with_choices(work.design, candidates, choices))))
    blank_cells(values, np.isnan(choices[0]))
    return values | {"choices": choices}


def fit_best_lags(
    fit: Kernel,
    candidates: Mapping[int, Candidates],
    searches: Mapping[int, Search],
    steps: Sequence[Sequence[float]],
    overlaps: Mapping[int, Floats],
    work: Work,
) -> Arrays:
    """Give the fit and its `lags` (term, cell). `steps` lists the lags that each term may have."""
    values = choose_and_fit(fit, candidates, work)
    places = np.zeros(values["coef"].shape, np.int64)
    places[np.array(list(candidates)) - work.design.n_cycle] = np.nan_to_num(values["choices"])
    chosen = np.array([np.take(own, at) for own, at in zip(steps, places, strict=True)], np.float64)
    is_known = _has_a_choice(values) & ~np.isnan(values["coef"])
    _allow_for(searches, values)
    _widen_fixed_terms(overlaps, places, values)
    return values | {"lags": np.where(is_known, chosen, np.nan)}


def fit_best_break(
    fit: Kernel, timing: Timing, searches: Mapping[int, Search], work: Work
) -> Arrays:
    """Give the fit, and the time of its break with an interval and a test."""
    values = choose_and_fit(fit, timing.candidates, work)
    design = with_choices(work.design, timing.candidates, values["choices"])
    values |= _judged_break(timing, values["choices"][0], design, values, work)
    _allow_for(searches, values)
    return values


def fit_found_bends(
    fit: Kernel, bends: Sequence[tuple[Timing, float]], searches: Mapping[int, Search], work: Work
) -> Arrays:
    """Do as `fit_best_break` for bends that the design has already, each at its column's time."""
    values = dict(fit(work))
    n_cells = work.y.n_cells
    judged = [
        _judged_break(timing, np.full(n_cells, time), work.design, values, work)
        for timing, time in bends
    ]
    for name in ("break_time", "break_lower", "break_upper", "break_pvalue"):
        values[name] = np.array([bend[name] for bend in judged]).reshape(len(bends), n_cells)
    _allow_for(searches, values)
    return values


def _has_a_choice(values: Arrays) -> AnyArray:
    """Tell which cells have a fit of something that varies."""
    return np.asarray(is_fitted(values["status"]) & ~has_flag(values["status"], Status.CONSTANT))


def _allow_for(searches: Mapping[int, Search], values: dict[str, AnyArray]) -> None:
    """Make the p-values of some terms allow for their searches."""
    for name in values.keys() & _PVALUES:
        for term, search in searches.items():
            values[name][term] = search.pvalue(values[name][term])


def _widen_fixed_terms(
    overlaps: Mapping[int, Floats], places: Integers, values: dict[str, AnyArray]
) -> None:
    """Charge the other terms for lags that may have been chosen from noise.

    Such a lag's error is as large as its whole estimate, and a term that overlaps it shares that
    error. `overlaps` (term, candidate) are by searched term, and `places` (term, cell) are chosen.
    """
    if_known = np.ones(places.shape)
    if_chosen = np.ones(places.shape)
    for term, shares in overlaps.items():
        share = shares[:, places[term]]
        may_be_noise = values["pvalue"][term] > _PLAINLY_REAL
        if_known += share
        if_chosen += share * np.where(may_be_noise, np.maximum(values["tvalue"][term] ** 2, 1), 1)
    widening = np.sqrt(if_chosen / if_known)
    values["stderr"] *= widening
    values["tvalue"] /= widening
    widened = widening > 1
    values["pvalue"][widened] = t_pvalue(values["tvalue"][widened], values["df"][widened])


def _judged_break(
    timing: Timing, chosen: Floats, design: Design, values: Arrays, work: Work
) -> dict[str, Floats]:
    """Test a break at its `chosen` time (cell,), and give the interval of that time."""
    positions = list(timing.candidates)
    if len(positions) == 1:
        term = positions[0] - design.n_cycle
        wald = values["tvalue"][term] ** 2
        df = values["df"][term]
        own_pvalue = values["pvalue"][term]
    else:
        vanish = Hypothesis(np.eye(len(design.columns))[positions], np.zeros(2), of_terms=True)
        test = joint_tests(Fitted(design, timing.errors, values), [vanish], work.schedule)
        wald = test["fvalue"][0] * test["df_num"][0]
        df = test["df"][0]
        own_pvalue = test["pvalue"][0]
    pvalue = timing.search.pvalue(own_pvalue, len(positions))

    level = timing.level
    if timing.search.is_rough:
        # The likelihood ratio of a jump's time is the greater of two exponentials, no chi-square.
        level = special.chdtr(1, -2 * np.log1p(-np.sqrt(level)))
    with np.errstate(all="ignore"):
        least_share = 1 - t_critical(df, level) ** 2 / wald
    # A break that may not be there could be anywhere.
    least_share[pvalue > 1 - timing.level] = 0
    lower, upper = breaks.time_bounds(
        work.y, work.design, timing.candidates, least_share, timing.within, work.schedule
    )
    return {
        "break_time": timing.as_known(np.where(_has_a_choice(values), chosen, np.nan)),
        "break_lower": timing.as_known(np.minimum(lower, chosen)),
        "break_upper": timing.as_known(np.maximum(upper, chosen)),
        "break_pvalue": pvalue,
    }
